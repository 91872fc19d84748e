#include "heapwalk/tcmalloc/state.h"

#include "base/text.h"

void ch_tc_warn(struct ch_tc *tc, const char *code, const char *format, ...)
{
	CH_AUTO_TEXT text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	tc->walk->partial = true;
	ch_warn(tc->walk->warnings, code, "tcmalloc: %s", ch_text_string(&text));
}

static void add_finding(struct ch_tc *tc, struct ch_finding finding, const char *message)
{
	tc->walk->partial = true;
	finding.allocator = "tcmalloc";
	finding.message = ch_arena_strdup(tc->walk->arena, message);
	ch_findings_add(tc->walk->findings, finding);
}

void ch_tc_damage(struct ch_tc *tc, const char *format, ...)
{
	CH_AUTO_TEXT text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	if (tc->walk->process->partial || tc->lacks_spans)
		ch_tc_warn(tc, CH_WARNING_MISSING_MEMORY, "%s", ch_text_string(&text));
	else
		add_finding(tc, (struct ch_finding){.kind = CH_DAMAGE_STRUCTURE}, ch_text_string(&text));
}

void ch_tc_report_break(struct ch_tc *tc, struct ch_tc_break at, const char *where,
                        const char *loss)
{
	bool may_be_lost = (tc->walk->process->partial || tc->lacks_spans) &&
	                   !ch_tc_small_span(tc, at.stray) &&
	                   (ch_memory_segment(tc->memory, at.stray) || !tc->walk->process->partial);
	// Without the central lists, nothing says whether a thread was changing this one.
	if (may_be_lost || ch_tc_is_salvaged(tc) ||
	    !ch_tc_small_span(tc, at.is_repeat ? at.stray : at.last)) {
		ch_tc_damage(tc,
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
	CH_AUTO_FREE char *message =
	    at.is_repeat
	        ? ch_format("a block was freed twice: a list in %s comes to it a second time; %s",
	                    where, loss)
	        : ch_format("the link of a free block in %s is overwritten; %s", where, loss);
	add_finding(tc, finding, message);
}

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
