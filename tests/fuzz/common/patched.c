// Nearly all of a core is zero or never read, so a mutation of its bytes is nearly always lost.
// Here the first byte of the input picks a core, and the rest is a list of patches. A patch names a
// page and then one of its words that is not zero, so that a page of tables weighs as much as a
// page of free blocks. Most values are made from the core itself, since a random one is too easily
// refused. Runs of zeros, or of any one filler word, are zeroed and marked as holes, which scans
// pass over.
#include "tests/fuzz/common/patched.h"

#include "formats/dump.h"

#include <glob.h>
#include <stdio.h>

enum {
	PAGE = 4096,
	HOLE = 512,
	MOST_PATCHES = 64,
};

struct word {
	struct ch_segment *segment;
	uint64_t offset;
};

struct page {
	size_t first, count; // among the words
};

struct core {
	struct ch_file *file;
	struct ch_process *process;
	CH_ARRAY(const uint8_t *) origins; // of each segment, in the file
	CH_ARRAY(struct word) words;
	CH_ARRAY(struct page) pages;
};

struct undo {
	void *at;
	uint64_t old;
	unsigned size;
};

static CH_ARRAY(struct core) cores;
static CH_ARRAY(struct undo) undos;
static uint64_t last_address;

// Moves what is adjacent in both the process and the file into one allocation, so that it can be
// written, and so that ASan sees a read past its end.
static void copy_segments(struct core *core)
{
	struct ch_segment *segments = core->process->memory.segments.items;
	size_t count = core->process->memory.segments.count;
	for (size_t first = 0, next; first < count; first = next) {
		const uint8_t *origin = segments[first].bytes;
		uint64_t size = segments[first].present;
		for (next = first + 1; size && next < count && segments[next].bytes == origin + size &&
		                       segments[next].start == segments[first].start + size;)
			size += segments[next++].present;
		uint8_t *copy = size ? ch_alloc(size, 1) : NULL;
		for (size_t i = first; i < next; i++) {
			CH_PUSH(&core->origins, segments[i].bytes);
			if (copy)
				segments[i].bytes = copy + (segments[i].start - segments[first].start);
		}
	}
}

// A library holds thousands of pointers to its own code and constants, which are of no interest.
static bool is_worth_patching(const struct ch_process *process, uint64_t address, uint64_t value)
{
	const struct ch_segment *target = ch_memory_segment(&process->memory, value);
	const struct ch_module *module = ch_process_module(process, address);
	return value && !(module && target && target->path && !(target->access & CH_WRITE));
}

// In the metadata of Google's TCMalloc, a run of one value is the class of as many pages.
static bool may_hold_page_classes(const struct ch_segment *segment)
{
	return (segment->start >> 42 & 7) == 3;
}

static void load_segment(struct core *core, struct ch_segment *segment, const uint8_t *origin)
{
	struct ch_memory *memory = &core->process->memory;
	for (uint64_t at = 0; at < segment->present; at += HOLE) {
		uint64_t size = CH_MIN(HOLE, segment->present - at);
		if (size == HOLE && memcmp(origin + at, origin + at + 8, size - 8) == 0 &&
		    !(origin[at] && may_hold_page_classes(segment)))
			ch_ranges_add(&memory->zeros, segment->start + at, segment->start + at + size);
		else
			memcpy((uint8_t *)segment->bytes + at, origin + at, size);
	}
}

static void list_words(struct core *core, struct ch_segment *segment)
{
	const struct ch_memory *memory = &core->process->memory;
	struct ch_range rest = {segment->start, segment->end};
	uint64_t last_page = UINT64_MAX;
	for (struct ch_run run; ch_memory_next_run(memory, &rest, &run);) {
		for (uint64_t at = 0; at + memory->word_size <= run.size; at += memory->word_size) {
			uint64_t value = ch_load(run.bytes + at, memory->word_size), address = run.address + at;
			if (!is_worth_patching(core->process, address, value))
				continue;
			if (address / PAGE != last_page)
				CH_PUSH(&core->pages, (struct page){.first = core->words.count});
			last_page = address / PAGE;
			core->pages.items[core->pages.count - 1].count++;
			CH_PUSH(&core->words, (struct word){segment, address - segment->start});
		}
	}
}

static void load_cores(void)
{
	const char *folder = getenv("FUZZ_CORES");
	CH_AUTO_FREE char *pattern = ch_format("%s/*", folder ? folder : "");
	glob_t paths;
	if (!folder || glob(pattern, 0, NULL, &paths) != 0) {
		fputs("FUZZ_CORES must name a folder of cores\n", stderr);
		abort();
	}
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		struct core core = {0};
		if (ch_file_open(paths.gl_pathv[i], &core.file) || ch_dump_read(core.file, &core.process))
			abort();
		copy_segments(&core);
		struct ch_memory *memory = &core.process->memory;
		for (size_t at = 0; at < core.origins.count; at++)
			load_segment(&core, &memory->segments.items[at], core.origins.items[at]);
		ch_ranges_normalize(&memory->zeros);
		CH_FOR_EACH (segment, &memory->segments) {
			if (segment->access & CH_WRITE)
				list_words(&core, segment);
		}
		CH_PUSH(&cores, core);
	}
	globfree(&paths);
}

static void store(const void *at, uint64_t value, unsigned size)
{
	CH_PUSH(&undos, (struct undo){(void *)at, ch_load(at, size), size});
	memcpy((void *)at, &value, size);
}

static uint64_t address_of(struct word word)
{
	return word.segment->start + word.offset;
}

static size_t pick_word(const struct core *core, uint32_t choice)
{
	struct page page = core->pages.items[(choice & 0xffff) % core->pages.count];
	return page.first + (choice >> 16) % page.count;
}

static uint64_t new_value(const struct core *core, struct word word, size_t index, unsigned way,
                          uint32_t operand)
{
	unsigned size = core->process->memory.word_size;
	uint64_t old = ch_load(word.segment->bytes + word.offset, size), address = address_of(word);
	struct word other = core->words.items[pick_word(core, operand)];
	struct word near = core->words.items[(index + (int8_t)operand) % core->words.count];
	uint64_t hidden = address >> 12; // glibc's safe-linking
	unsigned shift = operand % size * 8;
	const uint64_t values[] = {
	    0,
	    operand & 0xff,
	    (int32_t)operand,
	    old ^ 1ull << operand % 64,
	    old + (int8_t)operand,
	    old + (int8_t)operand * 16ll,
	    old + (int16_t)operand * (int64_t)PAGE,
	    (old & ~(0xffull << shift)) | (uint64_t)(operand >> 8 & 0xff) << shift,
	    (1ull << operand % 64) + (int8_t)(operand >> 8),
	    ch_load(other.segment->bytes + other.offset, size),
	    ch_load(near.segment->bytes + near.offset, size),
	    address_of(other),
	    address + (int8_t)operand * (int64_t)size,
	    (address + (int8_t)operand * 16ll) ^ hidden,
	    other.segment->end - (operand >> 24),
	    other.segment->end - (address & -16) + (int8_t)(operand >> 24) * 8ll,
	};
	return values[way % CH_LENGTH(values)];
}

// A patch is 4 bytes that pick a word, a step to a neighbour that may be zero, a way to change it,
// and 4 bytes of operand. The last way cuts the dump short there.
static void patch(const struct core *core, struct ch_cursor *in)
{
	size_t index = pick_word(core, ch_cursor_uint(in, 4));
	struct word word = core->words.items[index];
	unsigned step = ch_cursor_uint(in, 1), way = ch_cursor_uint(in, 1);
	uint32_t operand = ch_cursor_uint(in, 4);
	const struct ch_memory *memory = &core->process->memory;
	if (step >= 128)
		word.offset += (step - 192ull) * memory->word_size;
	struct ch_segment *segment = word.segment;
	if (in->overrun || word.offset >= segment->present ||
	    segment->present - word.offset < memory->word_size ||
	    ch_ranges_contain(&memory->zeros, address_of(word)))
		return;
	last_address = address_of(word);
	if (way < UINT8_MAX) {
		store(segment->bytes + word.offset, new_value(core, word, index, way, operand),
		      memory->word_size);
		return;
	}
	store(&segment->lost, segment->lost + segment->present - word.offset, sizeof(segment->lost));
	store(&segment->present, word.offset, sizeof(segment->present));
}

// A segment that was cut is saved whole.
static void save(const struct core *core, const char *path)
{
	FILE *out = fopen(path, "wb");
	if (!out)
		abort();
	fwrite(core->file->bytes, 1, core->file->size, out);
	for (size_t i = 0; i < core->origins.count; i++) {
		const struct ch_segment *segment = &core->process->memory.segments.items[i];
		if (segment->present &&
		    fseek(out, core->origins.items[i] - core->file->bytes, SEEK_SET) == 0)
			fwrite(segment->bytes, 1, segment->present, out);
	}
	fclose(out);
}

const struct ch_process *fuzz_patched_process(const uint8_t *bytes, size_t size)
{
	if (!cores.count)
		load_cores();
	while (undos.count) {
		const struct undo *undo = &undos.items[--undos.count];
		memcpy(undo->at, &undo->old, undo->size);
	}
	last_address = 0;
	struct ch_cursor in = ch_cursor_over(bytes, size);
	const struct core *core = &cores.items[ch_cursor_uint(&in, 1) % cores.count];
	for (unsigned i = 0; i < MOST_PATCHES && in.left; i++)
		patch(core, &in);
	const char *path = getenv("FUZZ_SAVE");
	if (path)
		save(core, path);
	return core->process;
}

uint64_t fuzz_patched_address(void)
{
	return last_address;
}
