#include "src/engine/type/rescan.h"

#include "src/engine/type/scan.h"

typedef void searcher(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_run run);

static void search_aligned(struct ch_scanner *scanner, struct ch_slot_place *place,
                           struct ch_run run)
{
	struct ch_sifting words = ch_sift(&scanner->sieve, 0, run.bytes, run.size);
	for (uint64_t at; ch_sifting_next(&words, &at);) {
		uint64_t value = ch_load(run.bytes + at, scanner->word) & scanner->address_mask;
		ch_block block = ch_index_find(scanner->index, value).block;
		if (block != CH_NO_BLOCK && !scanner->graph->entries[block].arrival &&
		    !ch_map_get(&scanner->stale_words, ch_key_pair(scanner->source.vertex, block)).number)
			ch_follow_word(scanner, place, run.address + at, value);
	}
}

// With 32 bits, part of one pointer and a small number beside it often spell another.
static bool overlaps_pointer(const struct ch_scanner *scanner, uint64_t address)
{
	const struct ch_module *module = ch_process_module(scanner->catalog->process, address);
	uint64_t first = address - address % scanner->word, value;
	for (uint64_t at = first; at <= first + scanner->word; at += scanner->word) {
		if (!ch_memory_word(scanner->index->memory, at, &value))
			continue;
		if (ch_index_starting_at(scanner->index, value) != CH_NO_BLOCK ||
		    (module && ch_range_contains(module->extent, value)))
			return true;
	}
	return false;
}

// Tries the unaligned places from `at` up to `end`.
static void search_between(struct ch_scanner *scanner, struct ch_slot_place *place,
                           struct ch_run run, uint64_t at, uint64_t end)
{
	const unsigned word = scanner->word;
	for (; at < end && at + word <= run.size; at++) {
		uint64_t value = ch_load(run.bytes + at, word);
		ch_block block = ch_index_starting_at(scanner->index, value);
		if (block != CH_NO_BLOCK && (run.address + at) % word &&
		    !scanner->graph->entries[block].arrival && !overlaps_pointer(scanner, run.address + at))
			ch_follow_word(scanner, place, run.address + at, value);
	}
}

static void search_unaligned(struct ch_scanner *scanner, struct ch_slot_place *place,
                             struct ch_run run)
{
	const unsigned word = scanner->word;
	if (run.size <= word)
		return;
	struct ch_sifting words = ch_sift_with(&scanner->sieve, scanner->sieve.unaligned, run.address,
	                                       run.bytes, run.size - word);
	search_between(scanner, place, run, 0, words.skip);
	for (uint64_t at; ch_sifting_next(&words, &at);)
		search_between(scanner, place, run, at + 1, at + word);
	search_between(scanner, place, run, words.skip + words.count * word, run.size);
}

static void search_range(struct ch_scanner *scanner, struct ch_slot_place *place,
                         struct ch_range range, searcher *search)
{
	uint64_t size = range.end - range.start;
	struct ch_run run = {range.start, size,
	                     size < 4096 ? ch_index_bytes(scanner->index, range.start, size) : NULL};
	if (run.bytes) {
		search(scanner, place, run);
		return;
	}
	while (ch_memory_next_run(scanner->index->memory, &range, &run))
		search(scanner, place, run);
}

static void search_block(struct ch_scanner *scanner, ch_block block)
{
	const struct ch_vertex_entry *entry = &scanner->graph->entries[block];
	if (!entry->arrival)
		return;
	// Characters were searched for aligned pointers already.
	const struct ch_reading *reading = ch_reading_at(scanner, block);
	const struct ch_type *type = reading->identity.type;
	bool may_be_mistyped = type && type->kind != CH_TYPE_CHAR &&
	                       (entry->is_doubted || reading->identity.evidence < CH_EVIDENCE_POINTER);
	if (!reading->has_bytes && !may_be_mistyped)
		return;
	struct ch_hit hit = ch_index_block(scanner->index, block);
	ch_enter(scanner, block, &hit);
	if (may_be_mistyped)
		search_range(scanner, ch_own_words(scanner), scanner->source.extent, search_aligned);
	if (reading->has_bytes)
		search_range(scanner, ch_own_words(scanner), scanner->source.extent, search_unaligned);
}

void ch_drain(struct ch_scanner *scanner)
{
	for (ch_worklist_run(scanner, CH_TURN_WORDS); scanner->awaited.count;
	     ch_worklist_run(scanner, CH_TURN_WORDS)) {
		for (; scanner->awaited.count; scanner->awaited.count--) {
			ch_block block = scanner->awaited.items[scanner->awaited.count - 1];
			struct ch_hit hit = ch_index_block(scanner->index, block);
			if (!scanner->graph->entries[block].is_confirmed)
				ch_scan_block(scanner, &hit);
		}
	}
}

void ch_rescan_conservatively(struct ch_scanner *scanner)
{
	size_t count = scanner->graph->blocks->count;
	if (scanner->graph->reached == count)
		return;
	scanner->source =
	    (struct ch_source){.vertex = count + scanner->roots->unaligned, .block = CH_NO_BLOCK};
	CH_FOR_EACH (range, &scanner->roots->memory)
		search_range(scanner, ch_own_words(scanner), *range, search_unaligned);
	for (ch_block block = 0; block < count; block++)
		search_block(scanner, block);

	__typeof__(*scanner->newly_reached) reached = {0};
	scanner->newly_reached = &reached;
	for (ch_drain(scanner); reached.count; ch_drain(scanner)) {
		for (; reached.count; reached.count--)
			search_block(scanner, reached.items[reached.count - 1]);
	}
	scanner->newly_reached = NULL;
	CH_ARRAY_RELEASE(&reached);
}
