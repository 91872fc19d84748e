#include "base/model/pools.h"

void ch_pools_release(struct ch_pools *pools)
{
	CH_ARRAY_RELEASE(&pools->pools);
	CH_ARRAY_RELEASE(&pools->slabs);
	ch_blocks_release(&pools->objects);
	CH_ARRAY_RELEASE(&pools->stated);
	ch_arena_release(&pools->arena);
}
