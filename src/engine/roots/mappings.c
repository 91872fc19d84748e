#include "src/engine/roots/mappings.h"

#include <elf.h>

void ch_mappings_find(const struct ch_process *process, const struct ch_heap *heap,
                      const ch_ranges *foreign, ch_ranges *mappings)
{
	ch_ranges excluded = {0};
	CH_FOR_EACH (allocator, &heap->allocators) {
		CH_FOR_EACH (range, &allocator->managed)
			CH_PUSH(&excluded, *range);
	}
	CH_FOR_EACH (range, foreign)
		CH_PUSH(&excluded, *range);
	CH_FOR_EACH (module, &process->modules)
		CH_PUSH(&excluded, module->extent);
	ch_ranges_normalize(&excluded);
	CH_FOR_EACH (segment, &process->memory.segments) {
		struct ch_range rest = {segment->start, segment->end}, gap;
		if (!segment->access || segment->end > process->cpu->address_mask ||
		    ch_range_contains(rest, ch_process_auxv(process, AT_RANDOM)))
			continue;
		while (ch_ranges_next_gap(&excluded, &rest, &gap)) {
			if (segment->is_continuation && mappings->count &&
			    mappings->items[mappings->count - 1].end == gap.start)
				mappings->items[mappings->count - 1].end = gap.end;
			else
				CH_PUSH(mappings, gap);
		}
	}
	CH_ARRAY_RELEASE(&excluded);
}
