// Finds mimalloc's variables in each module's data. Blocks are found without them; they tell that
// a copy is there and of which generation, and where its arenas are.
//
// Every generation has a static heap for the main thread, with a queue of pages for each size
// class, and each queue holds its size. Only mimalloc 2 also has queues of free spans, each of
// which holds its number of slices.
#include "heapwalk/mimalloc/state.h"

enum {
	MOST_HEAP_HEADER = 1536, // before the queues
	ARENA_WORDS = 24,        // before its bitmaps
	MOST_ARENA_BLOCKS = 1 << 22,
};

struct survey {
	bool has_queues, has_spans;
	uint64_t page; // any that the main heap holds
};

static bool has_column(const struct ch_mi *mi, uint64_t address, unsigned stride, unsigned unit,
                       const uint8_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (ch_mi_load(mi, address + i * stride, mi->memory->word_size) !=
		    (uint64_t)values[i] * unit)
			return false;
	return true;
}

// The size follows a queue's two ends and, in mimalloc 3, its count.
static unsigned size_offset(unsigned entry_size, unsigned word)
{
	return CH_MIN(entry_size - word, 3 * word);
}

bool ch_mi_is_queue_table(const struct ch_mi *mi, uint64_t address, unsigned entry_size)
{
	static const uint8_t words[] = {1,  1,  2,  3,  4,  5,  6,  7,  8,  10, 12,  14,  16,
	                                20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160};
	unsigned word = mi->memory->word_size;
	return has_column(mi, address + size_offset(entry_size, word), entry_size, word, words,
	                  CH_LENGTH(words));
}

static bool is_span_table(const struct ch_mi *mi, uint64_t first_count)
{
	static const uint8_t slices[] = {1, 1, 2, 3, 4, 5, 6, 7, 10, 12, 14, 16, 20, 24, 28, 32};
	return has_column(mi, first_count, 3 * mi->memory->word_size, 1, slices, CH_LENGTH(slices));
}

static void note_queues(struct ch_mi *mi, uint64_t table, unsigned entry_size,
                        struct survey *survey)
{
	survey->has_queues = true;
	for (uint64_t i = 0, first; i < CH_MI_QUEUES && !survey->page; i++)
		if (ch_memory_word(mi->memory, table + i * entry_size, &first))
			survey->page = first;
	struct ch_mi_heap_layout layout;
	for (uint64_t back = 0; entry_size == CH_MI_QUEUE_SIZE && back < MOST_HEAP_HEADER; back += 8)
		if (ch_mi_is_heap(mi, table - back, &layout) && layout.queues == back)
			CH_PUSH(&mi->main_heaps, table - back);
}

// Both tables begin with two entries of the same size.
static void survey_run(struct ch_mi *mi, struct ch_run run, struct survey *survey)
{
	uint64_t word = mi->memory->word_size;
	for (uint64_t at = -run.address % word; at + 6 * word <= run.size; at += word) {
		uint64_t value = ch_load(run.bytes + at, word);
		if (value != 1 && value != word)
			continue;
		for (uint64_t size = 3 * word; size <= 5 * word; size += word) {
			uint64_t table = run.address + at - size_offset(size, word);
			if (ch_load(run.bytes + at + size, word) != value)
				continue;
			if (value == 1)
				survey->has_spans |= is_span_table(mi, run.address + at);
			else if (ch_mi_is_queue_table(mi, table, size))
				note_queues(mi, table, size, survey);
		}
	}
}

// An arena has its start, its number of blocks and the length of a bitmap of them in a row, and
// soon after that pointers to the bitmaps, which follow it.
static void try_arena(struct ch_mi *mi, uint64_t at, uint64_t block_size)
{
	uint64_t start = ch_mi_word(mi, at), blocks = ch_mi_word(mi, at + 8);
	if (!start || start % block_size || start >> 56 || !blocks || blocks > MOST_ARENA_BLOCKS ||
	    ch_mi_word(mi, at + 16) != (blocks + 63) / 64)
		return;
	uint64_t end = start + blocks * block_size;
	if (!ch_memory_segment(mi->memory, start) || !ch_memory_segment(mi->memory, end - 1))
		return;
	for (uint64_t i = 3; i < ARENA_WORDS; i++) {
		if (ch_mi_word(mi, at + 8 * i) - at <= 8 * (ARENA_WORDS + (blocks + 63) / 64)) {
			ch_ranges_add(&mi->arenas, start, end);
			return;
		}
	}
}

// The record of an arena is a variable, or has pages of its own that a variable points to.
static void find_arenas(struct ch_mi *mi, struct ch_run run, uint64_t block_size)
{
	for (uint64_t at = -run.address % 8; at + 8 <= run.size; at += 8) {
		uint64_t value = ch_load(run.bytes + at, 8);
		if (!value || value % 4096)
			continue;
		try_arena(mi, run.address + at, block_size);
		for (uint64_t offset = 0; offset <= 32; offset += 8)
			try_arena(mi, value + offset, block_size);
	}
}

// mimalloc 3 keeps a page's record at its start, or apart; mimalloc 1 in the header of a segment.
static const char *other_generation(const struct ch_mi *mi, const struct survey *survey)
{
	if (survey->has_spans)
		return "a 32-bit mimalloc 2";
	unsigned word = mi->memory->word_size;
	uint64_t segment = survey->page & -((uint64_t)word << 19);
	uint64_t index = ch_mi_load(mi, survey->page, 1);
	bool is_first = survey->page - segment >= (index + 1) * 8 * word &&
	                survey->page - segment <= (index + 2) * 16 * word;
	return is_first ? "mimalloc 1" : "a mimalloc 3 of unknown layout";
}

static void survey_module(struct ch_mi *mi, const struct ch_mi *third,
                          const struct ch_module *module, const ch_ranges *variables)
{
	struct survey survey = {0};
	size_t earlier = mi->main_heaps.count;
	struct ch_run run;
	CH_FOR_EACH (range, variables)
		for (struct ch_range rest = *range; ch_memory_next_run(mi->memory, &rest, &run);)
			survey_run(mi, run, &survey);

	bool is_library = ch_module_is_named(module, CH_MI_LIBRARY);
	if (is_library)
		ch_ranges_add(&mi->code, module->extent.start, module->extent.end);
	if (survey.has_queues && survey.has_spans && mi->memory->word_size == 8) {
		mi->has_pages |= survey.page != 0;
		CH_FOR_EACH (range, variables)
			for (struct ch_range rest = *range;
			     mi->builds.count && ch_memory_next_run(mi->memory, &rest, &run);)
				find_arenas(mi, run, mi->builds.items[0].segment->size);
		return;
	}
	mi->main_heaps.count = earlier;
	// A copy that no thread has allocated from hides nothing.
	if (ch_mi_is_record(third, survey.page) || (third->builds.count && mi->walk->partial))
		return;
	if (survey.page && ch_walk_is_missing(mi->walk, survey.page))
		mi->has_pages = true;
	else if (survey.page && !ch_mi_segment_at(mi, survey.page))
		ch_walk_warn_unsupported(mi->walk, other_generation(mi, &survey));
	else if (is_library && !survey.has_spans && !mi->segments.count && !third->has_page_map)
		ch_walk_warn_unsupported(mi->walk, "a mimalloc of unknown layout");
}

void ch_mi_find_statics(struct ch_mi *mi, const struct ch_mi *third)
{
	CH_FOR_EACH (module, &mi->walk->process->modules) {
		ch_ranges variables = {0};
		ch_module_variables(mi->walk->process, module, &variables);
		survey_module(mi, third, module, &variables);
		CH_ARRAY_RELEASE(&variables);
	}
	ch_ranges_normalize(&mi->arenas);
	ch_ranges_normalize(&mi->code);
}
