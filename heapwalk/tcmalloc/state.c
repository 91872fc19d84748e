#include "heapwalk/tcmalloc/state.h"

#include "base/text.h"

bool ch_tc_scan_refill(struct ch_tc_scan *scan)
{
	struct ch_run *run = &scan->run;
	while (scan->rest.start >= scan->rest.end ||
	       !ch_memory_next_run(scan->tc->memory, &scan->rest, run)) {
		if (scan->next_range == scan->ranges->count)
			return false;
		scan->rest = scan->ranges->items[scan->next_range++];
	}
	uint64_t skip = CH_MIN(-run->address % scan->tc->word, run->size);
	*run = (struct ch_run){run->address + skip, run->size - skip, run->bytes + skip};
	return true;
}

size_t ch_tc_span_after(const struct ch_tc *tc, uint64_t address)
{
	size_t first = 0;
	for (size_t count = tc->spans.count; count;) {
		size_t half = count / 2;
		if (tc->spans.items[first + half].end <= address) {
			first += half + 1;
			count -= half + 1;
		} else {
			count = half;
		}
	}
	return first;
}

const struct ch_tc_span *ch_tc_small_span(const struct ch_tc *tc, uint64_t address)
{
	size_t index = ch_tc_span_after(tc, address);
	if (index == tc->spans.count)
		return NULL;
	const struct ch_tc_span *span = &tc->spans.items[index];
	return span->kind == CH_TC_SMALL && span->start <= address ? span : NULL;
}

bool ch_tc_is_library(const struct ch_module *module)
{
	return module->path && ch_starts_with(ch_base_name(module->path), "libtcmalloc");
}
