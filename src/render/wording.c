#include "src/render/wording.h"

#include "src/query/memory.h"

#include <inttypes.h>

const struct ch_use_name ch_use_names[CH_USE_COUNT] = {
    [CH_USE_LIVE] = {"live", "live heap"},
    [CH_USE_CACHED] = {"cached", "free, in the allocator's caches"},
    [CH_USE_FREE] = {"free", "free in the allocator"},
    [CH_USE_OVERHEAD] = {"overhead", "allocator overhead"},
    [CH_USE_UNWALKED] = {"unwalked", "heap that could not be walked"},
    [CH_USE_STACKS] = {"stacks", "thread stacks"},
    [CH_USE_FILES] = {"files", "mapped files"},
    [CH_USE_OTHER] = {"other", "other mappings"},
    [CH_USE_RESERVED] = {"reserved", "reserved address space, which takes no memory"},
};

char *ch_mapping_name(const struct ch_snapshot *snapshot, const struct ch_mapping *mapping)
{
	const char *path = ch_snapshot_text(snapshot, mapping->path);
	if (!*path)
		return ch_format("anonymous memory at 0x%" PRIx64, mapping->start);
	// The vdso's name is in brackets.
	return mapping->use == CH_USE_FILES || *path == '['
	           ? ch_strdup(path)
	           : ch_format("static data of %s", ch_base_name(path));
}

// The use's largest mapping, unless many alike far outweigh it.
static void add_leader(const struct ch_snapshot *snapshot, enum ch_use use, struct ch_text *text)
{
	const struct ch_mapping *largest = NULL;
	CH_FOR_EACH (mapping, &snapshot->account.mappings)
		largest = !largest && mapping->use == use ? mapping : largest;
	const struct ch_region *region = ch_account_leading_region(&snapshot->account, use, false);
	if (region && region->count > 1 &&
	    (!largest || region->extent.bytes / 2 > largest->extent.bytes)) {
		ch_text_format(
		    text, ", led by %s (%s in %s mappings)", ch_snapshot_text(snapshot, region->label),
		    ch_size_figure(region->extent.bytes).text, ch_count_figure(region->count).text);
	} else if (largest) {
		CH_AUTO_FREE char *name = ch_mapping_name(snapshot, largest);
		ch_text_format(text, ", led by %s (%s)", name, ch_size_figure(largest->extent.bytes).text);
	}
}

char *ch_account_summary(const struct ch_snapshot *snapshot)
{
	const struct ch_account *account = &snapshot->account;
	enum ch_use largest = ch_account_largest_use(account);
	uint64_t total = ch_account_total(account).bytes;
	struct ch_text text = {0};
	ch_text_format(&text, "%s mapped", ch_size_figure(total).text);
	if (ch_use_is_known(snapshot, CH_USE_LIVE))
		ch_text_format(&text, ", %s of it live heap",
		               ch_percent_figure(account->uses[CH_USE_LIVE].bytes, total).text);
	if (largest == CH_USE_LIVE)
		return ch_text_take(&text);
	ch_text_format(&text, "; %s is %s", ch_percent_figure(account->uses[largest].bytes, total).text,
	               ch_use_names[largest].label);
	if (largest == CH_USE_FREE && account->used_basis)
		ch_text_format(&text, ", with %s of that in memory",
		               ch_size_figure(account->uses[largest].used).text);
	if (largest == CH_USE_STACKS && account->stack_in_use)
		ch_text_format(&text, ", with only %s in use", ch_size_figure(account->stack_in_use).text);
	add_leader(snapshot, largest, &text);
	return ch_text_take(&text);
}

char *ch_size_class_name(const struct ch_usage *row)
{
	switch (row->kind) {
	case CH_RUN_SLAB:
		return ch_format("%s bytes", ch_count_figure(row->key).text);
	case CH_RUN_MIXED:
		return ch_format("up to %s bytes", ch_count_figure(row->key).text);
	case CH_RUN_LARGE:
		return ch_format("large, up to %s", ch_size_figure(row->key).text);
	case CH_RUN_SPARE:
		return ch_strdup("free pages");
	default:
		return ch_strdup("(other)");
	}
}

char *ch_arena_name(const struct ch_usage *row)
{
	if (row->kind == CH_RUN_OTHER)
		return ch_strdup("(other)");
	return row->key == CH_NO_ARENA ? ch_strdup("no arena") : ch_format("arena %" PRIu64, row->key);
}

char *ch_gate_message(const struct ch_gate *gate)
{
	static const char *const subjects[CH_MEASURE_COUNT] = {
	    "the live blocks take", "the leaks come to", "the live blocks grew by", "the process uses",
	    "the used memory grew by"};
	struct ch_verdict verdict = gate->verdict;
	if (verdict.lack)
		return ch_format("cannot judge, since %s", verdict.lack);
	bool is_heap_growth = gate->measure == CH_MEASURE_GROWTH && !gate->is_from_budget;
	CH_AUTO_TEXT remark = {0};
	if (verdict.matches_nothing)
		ch_text_add(&remark, "; the pattern matches nothing");
	if (gate->unseen)
		ch_text_format(&remark, "; most of the growth, %s, lies outside it, see --fail-over-used",
		               ch_size_figure(gate->unseen).text);
	return ch_format("%s %s bytes, %s the limit of %s%s",
	                 is_heap_growth ? "the live heap grew by" : subjects[gate->measure],
	                 ch_count_figure(verdict.bytes).text,
	                 gate->outcome == CH_FAILED ? "over" : "within",
	                 ch_count_figure(verdict.limit).text, ch_text_string(&remark));
}
