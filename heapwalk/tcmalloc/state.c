#include "heapwalk/tcmalloc/state.h"

void ch_tc_report_break(struct ch_tc *tc, struct ch_tc_break at, const char *where,
                        const char *loss)
{
	bool may_be_lost = tc->walk->lacks_memory && !ch_tc_small_span(tc, at.stray) &&
	                   (ch_memory_segment(tc->memory, at.stray) || !tc->walk->process->partial);
	// Without the central lists, nothing says whether a thread was changing this one.
	if (may_be_lost || ch_tc_is_salvaged(tc) ||
	    !ch_tc_small_span(tc, at.is_repeat ? at.stray : at.last)) {
		ch_walk_report_structure(tc->walk, 0,
		                         "a list of free %u-byte blocks in %s breaks off after %#" PRIx64
		                         ", at %#" PRIx64 "; %s",
		                         tc->classes[at.class].size, where, at.last, at.stray, loss);
		return;
	}
	struct ch_finding finding = {.kind = CH_DAMAGE_DOUBLE_FREE, .address = at.stray};
	if (!at.is_repeat)
		finding = (struct ch_finding){
		    .kind = CH_DAMAGE_LINK,
		    .address = at.last,
		    .found = at.stray,
		    .expected = at.stray ? "a link to a free block of its size, or the end of the list"
		                         : "a link to another free block"};
	finding.block =
	    (struct ch_range){finding.address, finding.address + tc->classes[at.class].size};
	finding.is_free = true;
	if (at.is_repeat)
		ch_walk_report(tc->walk, finding,
		               "a block was freed twice: a list in %s comes to it a second time; %s", where,
		               loss);
	else
		ch_walk_report(tc->walk, finding, "the link of a free block in %s is overwritten; %s",
		               where, loss);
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
