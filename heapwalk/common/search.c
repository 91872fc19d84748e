#include "heapwalk/common/search.h"

bool ch_scan_refill(struct ch_scan *scan)
{
	struct ch_run *run = &scan->run;
	while (scan->rest.start >= scan->rest.end ||
	       !ch_memory_next_run(scan->memory, &scan->rest, run)) {
		if (!scan->ranges || scan->next_range == scan->ranges->count)
			return false;
		scan->rest = scan->ranges->items[scan->next_range++];
	}
	uint64_t skip = CH_MIN(-run->address % scan->memory->word_size, run->size);
	*run = (struct ch_run){run->address + skip, run->size - skip, run->bytes + skip};
	return true;
}
