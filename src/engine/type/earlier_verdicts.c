#include "src/engine/type/earlier_verdicts.h"

#include "src/engine/type/readings.h"

struct ch_earlier_verdicts {
	CH_ARRAY(struct ch_reading) readings;
	CH_ARRAY(struct kept_verdict {
		uint64_t address;
		uint32_t size; // its low bits
		uint32_t reading;
	}) verdicts;
};

struct ch_earlier_verdicts *ch_verdicts_keep(const struct ch_scanner *scanner)
{
	if (!scanner->verdicts)
		return NULL;
	struct ch_earlier_verdicts *kept = CH_NEW(struct ch_earlier_verdicts);
	CH_FOR_EACH (reading, &scanner->readings) {
		// A fit is made anew, since the pools' objects may say better. What lies beyond it waits
		// for that.
		if ((*reading)->identity.evidence == CH_EVIDENCE_FIT) {
			ch_earlier_verdicts_destroy(kept);
			return NULL;
		}
		CH_PUSH(&kept->readings, **reading);
	}
	const struct ch_blocks *blocks = scanner->graph->blocks;
	for (ch_block block = 0; block < blocks->count; block++) {
		if (scanner->verdicts[block])
			CH_PUSH(&kept->verdicts,
			        (struct kept_verdict){blocks->address[block], ch_blocks_size(blocks, block),
			                              scanner->verdicts[block]});
	}
	return kept;
}

void ch_verdicts_restore(struct ch_scanner *scanner, const struct ch_earlier_verdicts *earlier)
{
	if (!earlier)
		return;
	CH_FOR_EACH (kept, &earlier->verdicts) {
		const struct ch_hit hit = ch_index_find(scanner->index, kept->address);
		if (hit.block == CH_NO_BLOCK || hit.offset || (uint32_t)hit.size != kept->size)
			continue;
		ch_set_verdict(scanner, hit.block,
		               kept->reading == CH_READING_DISPUTED
		                   ? CH_READING_DISPUTED
		                   : ch_reading_add(scanner, &earlier->readings.items[kept->reading]));
	}
}

void ch_earlier_verdicts_destroy(struct ch_earlier_verdicts *earlier)
{
	if (!earlier)
		return;
	CH_ARRAY_RELEASE(&earlier->readings);
	CH_ARRAY_RELEASE(&earlier->verdicts);
	free(earlier);
}
