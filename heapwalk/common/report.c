#include "heapwalk/common/report.h"

#include "base/text.h"
#include "heapwalk/common/unsupported.h"

bool ch_walk_is_missing(const struct ch_walk *walk, uint64_t address)
{
	const struct ch_memory *memory = &walk->process->memory;
	uint64_t word;
	return ch_memory_segment(memory, address) && !ch_memory_word(memory, address, &word);
}

// With no list of mappings, any address that the dump does not hold may have been mapped.
static bool may_be_missing(const struct ch_walk *walk, uint64_t address)
{
	return ch_walk_is_missing(walk, address) ||
	       (walk->process->lacks_mappings && address >= CH_LOWEST_ADDRESS &&
	        !ch_memory_segment(&walk->process->memory, address));
}

void ch_walk_report_structure(struct ch_walk *walk, uint64_t address, const char *format, ...)
{
	CH_AUTO_TEXT text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	if (walk->lacks_memory || may_be_missing(walk, address))
		ch_walk_warn(walk, CH_WARNING_MISSING_MEMORY, "%s", ch_text_string(&text));
	else
		ch_walk_report(walk, (struct ch_finding){.kind = CH_DAMAGE_STRUCTURE, .address = address},
		               "%s", ch_text_string(&text));
}

void ch_walk_report(struct ch_walk *walk, struct ch_finding finding, const char *format, ...)
{
	walk->partial = true;
	if (walk->findings->count >= CH_MOST_FINDINGS)
		return;
	CH_AUTO_TEXT text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	finding.allocator = walk->allocator.name;
	finding.message = ch_arena_strdup(walk->arena, ch_text_string(&text));
	ch_findings_add(walk->findings, finding);
}

void ch_walk_warn_unreadable(struct ch_walk *walk, const char *format, ...)
{
	CH_AUTO_TEXT text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	ch_walk_warn(walk,
	             walk->process->partial ? CH_WARNING_MISSING_MEMORY : CH_WARNING_UNREADABLE_HEAP,
	             "%s", ch_text_string(&text));
}

void ch_walk_warn(struct ch_walk *walk, const char *code, const char *format, ...)
{
	CH_AUTO_TEXT text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	walk->partial = true;
	ch_warn(walk->warnings, code, "%s: %s", walk->allocator.name, ch_text_string(&text));
}

void ch_walk_warn_unsupported(struct ch_walk *walk, const char *name)
{
	walk->partial = true;
	ch_warn_of_unsupported(name, walk->warnings);
}
