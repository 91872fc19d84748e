#include "src/engine/type/rescan.h"

#include "base/parallel.h"
#include "src/engine/type/scan.h"

enum {
	SHARE = 64 * 64,         // blocks, which are whole words of a bitmap
	LARGEST_SHARED = 4 << 20 // threads share the search of a larger block by itself
};

struct finder {
	struct ch_scanner *scanner;
	const struct ch_sieve *sieve;
	ch_vertex source;
	bool only_looks; // and so changes nothing, and can be one of several threads
	bool has_found;
};

typedef void searcher(struct finder *finder, struct ch_run run);

static void follow(struct finder *finder, uint64_t from, uint64_t value)
{
	finder->has_found = true;
	if (!finder->only_looks)
		ch_follow_word(finder->scanner, ch_own_words(finder->scanner), from, value);
}

static void search_aligned(struct finder *finder, struct ch_run run)
{
	const struct ch_scanner *scanner = finder->scanner;
	struct ch_sifting words = ch_sift(finder->sieve, 0, run.bytes, run.size);
	for (uint64_t at; ch_sifting_next(&words, &at);) {
		uint64_t value = ch_load(run.bytes + at, scanner->word) & scanner->address_mask;
		ch_block block = ch_index_find(scanner->index, value).block;
		if (block != CH_NO_BLOCK && !scanner->graph->entries[block].arrival &&
		    !ch_map_get(&scanner->stale_words, ch_key_pair(finder->source, block)).number)
			follow(finder, run.address + at, value);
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
static void search_between(struct finder *finder, struct ch_run run, uint64_t at, uint64_t end)
{
	const struct ch_scanner *scanner = finder->scanner;
	const unsigned word = scanner->word;
	for (; at < end && at + word <= run.size; at++) {
		uint64_t value = ch_load(run.bytes + at, word);
		ch_block block = ch_index_starting_at(scanner->index, value);
		if (block != CH_NO_BLOCK && (run.address + at) % word &&
		    !scanner->graph->entries[block].arrival && !overlaps_pointer(scanner, run.address + at))
			follow(finder, run.address + at, value);
	}
}

static void search_unaligned(struct finder *finder, struct ch_run run)
{
	const struct ch_scanner *scanner = finder->scanner;
	const unsigned word = scanner->word;
	if (run.size <= word)
		return;
	struct ch_sifting words = ch_sift_with(finder->sieve, finder->sieve->unaligned, run.address,
	                                       run.bytes, run.size - word);
	search_between(finder, run, 0, words.skip);
	for (uint64_t at; ch_sifting_next(&words, &at);)
		search_between(finder, run, at + 1, at + word);
	search_between(finder, run, words.skip + words.count * word, run.size);
}

static void search_range(struct finder *finder, struct ch_range range, searcher *search)
{
	const struct ch_scanner *scanner = finder->scanner;
	uint64_t size = range.end - range.start;
	struct ch_run run = {range.start, size,
	                     size < 4096 ? ch_index_bytes(scanner->index, range.start, size) : NULL};
	if (run.bytes) {
		search(finder, run);
		return;
	}
	while (ch_memory_next_run(scanner->index->memory, &range, &run))
		search(finder, run);
}

static void search_block(struct finder *finder, ch_block block)
{
	struct ch_scanner *scanner = finder->scanner;
	const struct ch_vertex_entry *entry = &scanner->graph->entries[block];
	if (!entry->arrival)
		return;
	// Characters were searched for aligned pointers already.
	const struct ch_reading *reading = ch_reading_at(scanner, block);
	const struct ch_type *type = reading->identity.type;
	bool may_be_mistyped = type && type->kind != CH_TYPE_CHAR &&
	                       (entry->is_doubted || reading->identity.evidence < CH_EVIDENCE_POINTER);
	if (reading->identity.is_leaf || (!reading->has_bytes && !may_be_mistyped))
		return;
	struct ch_hit hit = ch_index_block(scanner->index, block);
	struct ch_range extent = {hit.start, hit.start + hit.size};
	if (finder->only_looks && hit.size > LARGEST_SHARED) {
		finder->has_found = true;
		return;
	}
	finder->source = block;
	if (!finder->only_looks)
		ch_enter(scanner, block, &hit);
	if (may_be_mistyped)
		search_range(finder, extent, search_aligned);
	if (reading->has_bytes)
		search_range(finder, extent, search_unaligned);
}

struct survey {
	struct ch_scanner *scanner;
	uint64_t *finds; // a bit for each block
};

static void look_at_blocks(void *context, size_t share)
{
	const struct survey *survey = context;
	const size_t first = share * SHARE,
	             end = CH_MIN(first + SHARE, survey->scanner->graph->blocks->count);
	struct ch_sieve sieve = survey->scanner->sieve;
	sieve.jobs = 1;
	for (size_t block = first; block < end; block++) {
		struct finder finder = {.scanner = survey->scanner, .sieve = &sieve, .only_looks = true};
		search_block(&finder, block);
		survey->finds[block / 64] |= (uint64_t)finder.has_found << block % 64;
	}
}

// Nearly all have nothing to follow, so threads first look for those that do.
static void search_blocks(struct finder *finder)
{
	const size_t count = finder->scanner->graph->blocks->count;
	CH_AUTO_FREE uint64_t *finds = ch_alloc(count / 64 + 1, sizeof(*finds));
	ch_parallel_for(finder->scanner->options->jobs, count / SHARE + 1, look_at_blocks,
	                &(struct survey){finder->scanner, finds});
	for (size_t word = 0; word <= count / 64; word++) {
		for (uint64_t bits = finds[word]; bits; bits &= bits - 1)
			search_block(finder, 64 * word + __builtin_ctzll(bits));
	}
}

void ch_drain(struct ch_scanner *scanner)
{
	for (ch_worklist_run(scanner, CH_TURN_LAST); scanner->awaited.count;
	     ch_worklist_run(scanner, CH_TURN_LAST)) {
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
	struct finder finder = {.scanner = scanner, .sieve = &scanner->sieve};
	CH_FOR_EACH (range, &scanner->roots->memory)
		search_range(&finder, *range, search_unaligned);
	search_blocks(&finder);

	__typeof__(*scanner->newly_reached) reached = {0};
	scanner->newly_reached = &reached;
	for (ch_drain(scanner); reached.count; ch_drain(scanner)) {
		for (; reached.count; reached.count--)
			search_block(&finder, reached.items[reached.count - 1]);
	}
	scanner->newly_reached = NULL;
	CH_ARRAY_RELEASE(&reached);
}
