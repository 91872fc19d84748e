#include "heapwalk/mimalloc/state.h"

#include "base/text.h"

void ch_mi_warn(struct ch_mi *mi, const char *code, const char *format, ...)
{
	CH_AUTO_TEXT text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	ch_warn(mi->walk->warnings, code, "mimalloc: %s", ch_text_string(&text));
	mi->walk->partial = true;
}

void ch_mi_report(struct ch_mi *mi, struct ch_finding finding, const char *format, ...)
{
	mi->walk->partial = true;
	if (mi->walk->findings->count >= CH_MOST_FINDINGS)
		return;
	CH_AUTO_TEXT text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	finding.message = ch_arena_strdup(mi->walk->arena, ch_text_string(&text));
	finding.allocator = "mimalloc";
	ch_findings_add(mi->walk->findings, finding);
}

void ch_mi_damage(struct ch_mi *mi, uint64_t address, const char *format, ...)
{
	CH_AUTO_TEXT text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	const struct ch_process *process = mi->walk->process;
	bool may_be_mapped = process->lacks_mappings || ch_memory_segment(mi->memory, address);
	if (process->partial || (may_be_mapped && !ch_memory_bytes(mi->memory, address, 1)))
		ch_mi_warn(mi, CH_WARNING_MISSING_MEMORY, "%s", ch_text_string(&text));
	else
		ch_mi_report(mi, (struct ch_finding){.kind = CH_DAMAGE_STRUCTURE, .address = address}, "%s",
		             ch_text_string(&text));
}

// Pages and segments both begin with their extent.
static int compare_with_extent(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const struct ch_range *extent = element;
	return address < extent->start ? -1 : address >= extent->end;
}

struct ch_mi_page *ch_mi_page_at(const struct ch_mi *mi, uint64_t address)
{
	return !mi->pages.count ? NULL
	                        : bsearch(&address, mi->pages.items, mi->pages.count,
	                                  sizeof(*mi->pages.items), compare_with_extent);
}

const struct ch_mi_segment *ch_mi_segment_at(const struct ch_mi *mi, uint64_t address)
{
	return !mi->segments.count ? NULL
	                           : bsearch(&address, mi->segments.items, mi->segments.count,
	                                     sizeof(*mi->segments.items), compare_with_extent);
}

uint64_t ch_mi_untouched(const struct ch_mi *mi, struct ch_range range)
{
	uint64_t bytes = range.end - range.start;
	for (struct ch_run run; ch_memory_next_run(mi->memory, &range, &run);)
		bytes -= run.size;
	return bytes;
}
