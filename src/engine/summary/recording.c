// The allocator's own tables say which blocks are live, and the recorder's are asked only about
// those. So the work is bounded by the heap, and a damaged record costs one site.
#include "src/engine/summary/recording.h"

#include "base/text.h"

#include <inttypes.h>

enum {
	WORD = 8,
	PAGE = 4096,
	SEARCHED_DATA = 4 * PAGE, // of each module; the recorder has less than that before its header
	USUALLY_UNSEEN = 100,     // at most: the blocks that an allocator makes for itself
	DIRECTORY_SIZE = CH_RECORDER_LEAVES * WORD,
	LEAF_SIZE = CH_RECORDER_SLOTS * sizeof(uint32_t),
};

#define DAMAGED UINT32_MAX

#define FIELD(bytes, type, member)                                                                 \
	ch_load((bytes) + offsetof(struct type, member), sizeof(((struct type *)NULL)->member))

static const uint8_t *find_header(const struct ch_memory *memory, const struct ch_module *module)
{
	CH_FOR_EACH (data, &module->data) {
		struct ch_range rest = {data->start,
		                        data->start + CH_MIN(data->end - data->start, SEARCHED_DATA)};
		for (struct ch_run run; ch_memory_next_run(memory, &rest, &run);) {
			for (uint64_t at = -run.address % WORD; at + WORD <= run.size; at += WORD) {
				if (memcmp(run.bytes + at, CH_RECORDER_MAGIC, WORD) != 0)
					continue;
				const uint8_t *header =
				    ch_memory_bytes(memory, run.address + at, sizeof(struct ch_recorder_header));
				if (header && memcmp(header, CH_RECORDER_MAGIC, sizeof(CH_RECORDER_MAGIC)) == 0 &&
				    FIELD(header, ch_recorder_header, self) == run.address + at)
					return header;
			}
		}
	}
	return NULL;
}

// The mapping that an entry of a table points at; 0 if it is empty, missing or cannot be one.
static uint64_t mapping_at(const struct ch_memory *memory, uint64_t table, uint64_t index)
{
	uint64_t address;
	bool is_read = ch_memory_word(memory, table + index * WORD, &address);
	return is_read && address % PAGE == 0 && address <= INT64_MAX ? address : 0;
}

static void add_mappings(const struct ch_memory *memory, uint64_t table, uint64_t count,
                         uint64_t size, ch_ranges *ranges)
{
	struct ch_range rest = {table, table + count * WORD};
	for (struct ch_run run; ch_memory_next_run(memory, &rest, &run);) {
		for (uint64_t i = 0; i < run.size / WORD; i++) {
			uint64_t start =
			    ch_load(run.bytes + i * WORD, WORD) ? mapping_at(memory, run.address, i) : 0;
			if (start)
				ch_ranges_add(ranges, start, start + size);
		}
	}
}

static void find_memory(const struct ch_memory *memory, struct ch_recording *recording)
{
	ch_ranges directories = {0};
	add_mappings(memory, recording->directories, CH_RECORDER_DIRECTORIES, DIRECTORY_SIZE,
	             &directories);
	ch_ranges_normalize(&directories); // so that no byte is read twice, however they overlap
	CH_FOR_EACH (range, &directories) {
		CH_PUSH(&recording->memory, *range);
		add_mappings(memory, range->start, (range->end - range->start) / WORD, LEAF_SIZE,
		             &recording->memory);
	}
	CH_ARRAY_RELEASE(&directories);
	add_mappings(memory, recording->chunks, CH_RECORDER_CHUNKS, CH_RECORDER_CHUNK_SIZE,
	             &recording->memory);
}

void ch_recording_find(const struct ch_process *process, struct ch_recording *ret)
{
	*ret = (struct ch_recording){0};
	const uint8_t *header = NULL;
	CH_FOR_EACH (module, &process->modules) {
		if (!header && process->memory.word_size == WORD &&
		    (header = find_header(&process->memory, module)))
			ret->library = module;
	}
	if (!header)
		return;
	CH_FOR_EACH (data, &ret->library->data)
		CH_PUSH(&ret->memory, *data);
	ret->directories = FIELD(header, ch_recorder_header, directories);
	ret->chunks = FIELD(header, ch_recorder_header, chunks);
	ret->is_readable = FIELD(header, ch_recorder_header, version) == CH_RECORDER_VERSION &&
	                   ch_range_contains(ret->library->extent, ret->directories) &&
	                   ch_range_contains(ret->library->extent, ret->chunks);
	if (ret->is_readable) {
		ret->flags = FIELD(header, ch_recorder_header, flags);
		ret->interval = FIELD(header, ch_recorder_header, interval);
		ret->allocator = ch_process_module(process, FIELD(header, ch_recorder_header, allocator));
		find_memory(&process->memory, ret);
	}
	ch_ranges_normalize(&ret->memory);
}

void ch_recording_release(struct ch_recording *recording)
{
	CH_ARRAY_RELEASE(&recording->memory);
}

struct leaf {
	uint64_t key;         // 1 + its number among all leaves
	bool is_absent;       // nothing was ever recorded in its range
	const uint8_t *slots; // NULL when the dump lacks it
};

struct reader {
	const struct ch_recording *recording;
	const struct ch_memory *memory;
	struct ch_raw_sites *sites;
	struct leaf leaves[2];  // the last of each kind
	struct ch_map stacks;   // by id: 1 + the index in `sites`, or DAMAGED
	struct ch_map places;   // by id: the address
	struct ch_map unloaded; // by a module's id: what stands for its address 0
};

static struct leaf find_leaf(const struct reader *reader, struct ch_recorder_index index)
{
	uint64_t directory, leaf = 0;
	if (!ch_memory_word(reader->memory, reader->recording->directories + index.directory * WORD,
	                    &directory) ||
	    (directory && !ch_memory_word(reader->memory, directory + index.leaf * WORD, &leaf)))
		return (struct leaf){0};
	return (struct leaf){.is_absent = !leaf,
	                     .slots = leaf ? ch_memory_bytes(reader->memory, leaf, LEAF_SIZE) : NULL};
}

static uint32_t id_of_block(struct reader *reader, uint64_t address)
{
	struct ch_recorder_index index = ch_recorder_index_of(address);
	if (index.directory >= CH_RECORDER_DIRECTORIES)
		return 0;
	uint64_t key = 1 + index.directory * CH_RECORDER_LEAVES + index.leaf;
	struct leaf *leaf = &reader->leaves[index.leaf % 2];
	if (leaf->key != key) {
		*leaf = find_leaf(reader, index);
		leaf->key = key;
	}
	if (!leaf->slots)
		return leaf->is_absent ? 0 : DAMAGED;
	return ch_load(leaf->slots + index.slot * sizeof(uint32_t), sizeof(uint32_t)) &
	       ~(uint32_t)CH_RECORDER_WATCHED;
}

static const uint8_t *record(const struct reader *reader, uint32_t id, size_t size)
{
	uint64_t offset = id % CH_RECORDER_CHUNK_SIZE;
	uint64_t chunk =
	    mapping_at(reader->memory, reader->recording->chunks, id / CH_RECORDER_CHUNK_SIZE);
	if (!id || id % WORD || !chunk || offset + size > CH_RECORDER_CHUNK_SIZE)
		return NULL;
	return ch_memory_bytes(reader->memory, chunk + offset, size);
}

// 0 if it is damaged.
static uint64_t read_place(struct reader *reader, uint32_t id)
{
	const uint8_t *place = record(reader, id, sizeof(struct ch_recorded_place));
	uint32_t module_id = place ? FIELD(place, ch_recorded_place, module) : 0;
	const uint8_t *module = record(reader, module_id, sizeof(struct ch_recorded_module));
	if (!module)
		return 0;
	uint64_t pc = FIELD(place, ch_recorded_place, pc);
	if (FIELD(module, ch_recorded_module, is_loaded))
		return pc;
	union ch_value *base = ch_map_at(&reader->unloaded, module_id);
	if (!base->number) {
		size_t at = offsetof(struct ch_recorded_module, name);
		CH_AUTO_FREE char *name =
		    ch_strndup((const char *)module + at, sizeof(struct ch_recorded_module) - at);
		base->number = ch_raw_sites_add_unloaded(reader->sites, name);
	}
	uint64_t offset = pc - FIELD(module, ch_recorded_module, bias);
	return offset <= UINT32_MAX ? base->number + offset : 0;
}

static uint32_t read_stack(struct reader *reader, uint32_t id)
{
	size_t head = offsetof(struct ch_recorded_stack, places);
	const uint8_t *stack = record(reader, id, head);
	uint64_t depth = stack ? FIELD(stack, ch_recorded_stack, depth) : 0;
	if (!depth || depth > CH_RECORDER_DEPTH ||
	    !(stack = record(reader, id, head + depth * sizeof(uint32_t))))
		return DAMAGED;
	uint64_t addresses[CH_RECORDER_DEPTH];
	for (size_t i = 0; i < depth; i++) {
		uint32_t place = ch_load(stack + head + i * sizeof(place), sizeof(place));
		addresses[i] = ch_map_get(&reader->places, place).number;
		if (!addresses[i] && !(addresses[i] = read_place(reader, place)))
			return DAMAGED;
		ch_map_at(&reader->places, place)->number = addresses[i];
	}
	ch_raw_sites_add(reader->sites, addresses, depth)->weight = ch_sample_weight(
	    (double)FIELD(stack, ch_recorded_stack, charge), reader->recording->interval);
	return reader->sites->stacks.count;
}

static uint32_t stack_of(struct reader *reader, uint32_t id)
{
	if (!id || id == DAMAGED)
		return id;
	union ch_value *known = ch_map_at(&reader->stacks, id);
	if (!known->number)
		known->number = read_stack(reader, id);
	return known->number;
}

static bool check_header(const struct ch_recording *recording, ch_warnings *warnings)
{
	if (!recording->is_readable) {
		ch_warn(
		    warnings, CH_WARNING_NO_SITES,
		    "the recorder's tables are damaged, or of a version that this coreheap cannot read");
		return false;
	}
	if (recording->flags & CH_RECORDER_OUTRANKED) {
		ch_warn(warnings, CH_WARNING_NO_SITES,
		        "the recorder saw no allocation, since the malloc in %s comes before it. An "
		        "allocator that is linked into the executable cannot be interposed: link it as a "
		        "shared library, and put the recorder first in LD_PRELOAD",
		        recording->allocator ? ch_base_name(recording->allocator->path) : "another module");
		return false;
	}
	if (recording->flags & CH_RECORDER_BYPASSED)
		ch_warn(warnings, CH_WARNING_INEXACT_SITES,
		        "a library was loaded with RTLD_DEEPBIND, and so allocates unseen by the recorder. "
		        "Its blocks have no site, or that of a block which it freed for another module");
	if (recording->flags & CH_RECORDER_STARVED)
		ch_warn(warnings, CH_WARNING_INEXACT_SITES,
		        "the recorder ran out of memory, so some blocks have no site");
	if (recording->flags & CH_RECORDER_CUT_SHORT)
		ch_warn(warnings, CH_WARNING_INEXACT_SITES,
		        "the process was forked while another thread was unwinding, so some allocation "
		        "stacks end early");
	return true;
}

bool ch_recording_read(const struct ch_recording *recording, const struct ch_process *process,
                       const struct ch_blocks *live, ch_warnings *warnings,
                       struct ch_raw_sites *sites)
{
	if (!recording->library || !check_header(recording, warnings))
		return false;
	struct reader reader = {.recording = recording, .memory = &process->memory, .sites = sites};
	sites->sampling_period = recording->interval;
	sites->stack_of_block = ch_alloc_column(live->count, sizeof(*sites->stack_of_block));
	uint64_t lost = 0, unseen = 0;
	for (size_t block = 0; block < live->count; block++) {
		uint32_t stack = stack_of(&reader, id_of_block(&reader, live->address[block]));
		lost += stack == DAMAGED;
		unseen += !stack;
		sites->stack_of_block[block] = stack == DAMAGED ? 0 : stack;
	}
	if (lost)
		ch_warn(warnings, CH_WARNING_INEXACT_SITES,
		        "the recorder's tables are damaged or not in the dump, so %" PRIu64
		        " block%s no site",
		        lost, lost == 1 ? " has" : "s have");
	if (!recording->interval && unseen > live->count / 2 && unseen > USUALLY_UNSEEN)
		ch_warn(warnings, CH_WARNING_INEXACT_SITES,
		        "the recorder did not see most blocks being allocated. An allocator that is linked "
		        "into a module, or called by other names, cannot be interposed");
	ch_map_release(&reader.stacks);
	ch_map_release(&reader.places);
	ch_map_release(&reader.unloaded);
	return true;
}
