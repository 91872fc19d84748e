#include "src/engine/model/pool_evidence.h"

void ch_pool_evidence_release(struct ch_pool_evidence *evidence)
{
	CH_ARRAY_RELEASE(&evidence->suspects);
	CH_ARRAY_RELEASE(&evidence->targets);
	ch_map_release(&evidence->free_slots);
}
