#include "src/analysis/rescue.h"

#include "src/analysis/trace/agenda.h"
#include "src/analysis/trace/pointer.h"
#include "src/analysis/trace/scan.h"

typedef void searcher(struct ch_tracer *tracer, struct ch_node *node, struct ch_run run);

static void search_aligned(struct ch_tracer *tracer, struct ch_node *node, struct ch_run run)
{
	struct ch_sifting words = ch_sift(&tracer->sieve, 0, run.bytes, run.size);
	for (uint64_t at; ch_sifting_next(&words, &at);) {
		uint64_t value = ch_load(run.bytes + at, tracer->word) & tracer->address_mask;
		ch_block block = ch_index_find(tracer->index, value).block;
		if (block != CH_NO_BLOCK && !ch_class_of(tracer, block))
			ch_follow_word(tracer, ch_word_site(tracer, node), run.address + at, value);
	}
}

// With 32 bits, part of one pointer and a small number beside it often spell another.
static bool overlaps_pointer(const struct ch_tracer *tracer, uint64_t address)
{
	const struct ch_module *module = ch_process_module(tracer->typer.process, address);
	uint64_t first = address - address % tracer->word, value;
	for (uint64_t at = first; at <= first + tracer->word; at += tracer->word) {
		if (!ch_memory_word(tracer->index->memory, at, &value))
			continue;
		bool is_start;
		ch_index_floor(tracer->index, value, &is_start);
		if (is_start || (module && ch_range_contains(module->extent, value)))
			return true;
	}
	return false;
}

// Tries the unaligned places from `at` up to `end`.
static void search_between(struct ch_tracer *tracer, struct ch_node *node, struct ch_run run,
                           uint64_t at, uint64_t end)
{
	const unsigned word = tracer->word;
	for (; at < end && at + word <= run.size; at++) {
		bool is_start;
		uint64_t value = ch_load(run.bytes + at, word);
		ch_block block = ch_index_floor(tracer->index, value, &is_start);
		if (is_start && (run.address + at) % word && !ch_class_of(tracer, block) &&
		    !overlaps_pointer(tracer, run.address + at))
			ch_follow_word(tracer, ch_word_site(tracer, node), run.address + at, value);
	}
}

static void search_unaligned(struct ch_tracer *tracer, struct ch_node *node, struct ch_run run)
{
	const unsigned word = tracer->word;
	if (run.size <= word)
		return;
	struct ch_sifting words = ch_sift_with(&tracer->sieve, tracer->sieve.unaligned, run.address,
	                                       run.bytes, run.size - word);
	search_between(tracer, node, run, 0, words.skip);
	for (uint64_t at; ch_sifting_next(&words, &at);)
		search_between(tracer, node, run, at + 1, at + word);
	search_between(tracer, node, run, words.skip + words.count * word, run.size);
}

static void search_range(struct ch_tracer *tracer, struct ch_node *node, struct ch_range range,
                         searcher *search)
{
	uint64_t size = range.end - range.start;
	struct ch_run run = {range.start, size,
	                     size < 4096 ? ch_index_bytes(tracer->index, range.start, size) : NULL};
	if (run.bytes) {
		search(tracer, node, run);
		return;
	}
	while (ch_memory_next_run(tracer->index->memory, &range, &run))
		search(tracer, node, run);
}

static void search_block(struct ch_tracer *tracer, ch_block block)
{
	const struct ch_class *class = ch_class_of(tracer, block);
	if (!class)
		return;
	// Characters were searched for aligned pointers already.
	const struct ch_type *type = class->identity.type;
	bool may_be_mistyped = type && type->kind != CH_TYPE_CHAR &&
	                       (class->is_inferred || ch_map_get(&tracer->doubted, block).number);
	if (!class->has_bytes && !may_be_mistyped)
		return;
	struct ch_hit hit = ch_index_block(tracer->index, block);
	tracer->source =
	    (struct ch_source){.block = block, .extent = {hit.start, hit.start + hit.size}};
	if (may_be_mistyped)
		search_range(tracer, class->node, tracer->source.extent, search_aligned);
	if (class->has_bytes)
		search_range(tracer, class->node, tracer->source.extent, search_unaligned);
}

void ch_rescue(struct ch_tracer *tracer, const struct ch_roots *roots)
{
	size_t count = tracer->index->blocks->count;
	if (tracer->claimed == count)
		return;
	struct ch_owner owner = {.kind = CH_OWNER_GROUP,
	                         .label = ch_names_add(tracer->owners.names, "(unaligned pointer)")};
	struct ch_node *node =
	    ch_owners_add(&tracer->owners, NULL, owner, (struct ch_origin){.band = CH_BAND_MAPPING});
	tracer->source = (struct ch_source){.block = CH_NO_BLOCK};
	CH_FOR_EACH (range, &roots->memory)
		search_range(tracer, node, *range, search_unaligned);
	for (ch_block block = 0; block < count; block++)
		search_block(tracer, block);

	ch_block_list claimed = {0};
	tracer->newly_claimed = &claimed;
	while (tracer->agenda.count) {
		ch_agenda_run(tracer);
		for (; claimed.count; claimed.count--)
			search_block(tracer, claimed.items[claimed.count - 1]);
	}
	tracer->newly_claimed = NULL;
	CH_ARRAY_RELEASE(&claimed);
}
