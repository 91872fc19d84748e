// qemu-user leaves out every executable mapping that begins with an ELF header, which on aarch64 is
// each module's first. The loader's list is still there. The executable's dynamic section leads to
// it, and lies in the first data after its code. The private part of a link_map moves between
// versions, so the module's bounds and its TLS sizes are found there by shape.
#include "formats/bare_modules.h"

#include <elf.h>

enum {
	LINK_MAP_WORDS = 192,
	LEAST_PAGE = 4096,
	MOST_LINK_MAPS = 1 << 14,
	MOST_DYNAMIC_BYTES = 16 << 10,
	MOST_PIECES = 16, // mappings of one module
};

enum {
	L_ADDR,
	L_NAME,
	L_LD,
	L_NEXT
};

static uint64_t word_at(const struct ch_memory *memory, uint64_t address, unsigned index)
{
	uint64_t word;
	return ch_memory_word(memory, address + (uint64_t)index * memory->word_size, &word) ? word : 0;
}

// The adjacent mappings from a module's first to its first writable one.
static struct ch_range up_to_data(const struct ch_memory *memory, const struct ch_segment *segment)
{
	struct ch_range range = {segment->start, segment->end};
	for (int i = 0; i < MOST_PIECES && segment && !(segment->access & CH_WRITE); i++) {
		segment = ch_memory_segment_after(memory, range.end);
		range.end = segment ? segment->end : range.end;
	}
	return range;
}

static uint64_t first_link_map(const struct ch_memory *memory, struct ch_range executable)
{
	unsigned word = memory->word_size;
	for (struct ch_run run; ch_memory_next_run(memory, &executable, &run);) {
		for (uint64_t at = 0; at + 2 * word <= run.size; at += word) {
			if (ch_load(run.bytes + at, word) != DT_DEBUG)
				continue;
			uint64_t map = word_at(memory, ch_load(run.bytes + at + word, word), 1);
			if (map && run.address + at - word_at(memory, map, L_LD) < MOST_DYNAMIC_BYTES)
				return map;
		}
	}
	return 0;
}

static void add_module(struct ch_process *process, struct ch_module module)
{
	const struct ch_segment *segment;
	uint64_t at = module.extent.start;
	for (int i = 0; i < MOST_PIECES && (segment = ch_memory_segment_after(&process->memory, at)) &&
	                segment->start < module.extent.end;
	     i++, at = segment->end) {
		// What the dump holds beside code includes the data that is read-only after relocation.
		if (segment->present && !(segment->access & CH_EXECUTE))
			ch_ranges_add(&module.data, segment->start, CH_MIN(segment->end, module.extent.end));
	}
	ch_ranges_normalize(&module.data);
	CH_PUSH(&process->modules, module);
}

// l_tls_initimage, its size, the block's size, its alignment, the image's offset from that, the
// block's offset, and the module's id. musl has all but the image's offset.
static void read_tls(const uint64_t *words, bool is_musl, struct ch_module *module)
{
	uint64_t align = words[3], id = words[is_musl ? 5 : 6];
	if (ch_range_contains(module->extent, words[0]) && words[2] && words[1] <= words[2] && align &&
	    !(align & (align - 1)) && (is_musl || words[4] == words[0] % align) && id &&
	    id < MOST_LINK_MAPS) {
		module->tls_size = words[2];
		module->tls_align = align;
	}
}

static bool read_link_map(const struct ch_memory *memory, uint64_t map, uint64_t executable,
                          struct ch_module *module)
{
	uint64_t words[LINK_MAP_WORDS];
	for (unsigned i = 0; i < LINK_MAP_WORDS; i++)
		words[i] = word_at(memory, map, i);
	*module = (struct ch_module){.dynamic = words[L_LD]};
	uint64_t start = words[L_ADDR] ? words[L_ADDR] : executable;
	bool is_musl = false;
	for (unsigned i = L_NEXT + 1; i + 7 <= LINK_MAP_WORDS && !module->tls_size; i++) {
		if (module->extent.end) {
			read_tls(words + i, is_musl, module);
			continue;
		}
		// l_map_start and l_map_end; in musl, the start and a length in whole pages.
		is_musl = words[i + 1] < start && words[i + 1] % LEAST_PAGE == 0;
		uint64_t end = words[i + 1] + (is_musl ? start : 0);
		if (words[i] == start && start < module->dynamic && module->dynamic < end &&
		    ch_memory_segment(memory, start) && ch_memory_segment(memory, end - 1))
			module->extent = (struct ch_range){start, end};
	}
	return module->extent.end;
}

// For a module that no link_map gives bounds to. The mapping after its data may be the rest of
// .bss.
static void add_by_mappings(struct ch_process *process, const struct ch_segment *first)
{
	struct ch_range extent = up_to_data(&process->memory, first);
	const struct ch_segment *next = ch_memory_segment(&process->memory, extent.end);
	extent.end = next && next->access & CH_WRITE ? next->end : extent.end;
	add_module(process, (struct ch_module){.extent = extent});
}

static int by_start(const void *left, const void *right)
{
	const struct ch_module *a = left, *b = right;
	return CH_COMPARE(a->extent.start, b->extent.start);
}

static void sort_and_drop_overlaps(struct ch_process *process)
{
	CH_SORT(&process->modules, by_start);
	size_t kept = 0;
	CH_FOR_EACH (module, &process->modules) {
		if (kept && module->extent.start < process->modules.items[kept - 1].extent.end)
			CH_ARRAY_RELEASE(&module->data);
		else
			process->modules.items[kept++] = *module;
	}
	process->modules.count = kept;
}

void ch_bare_modules_add(struct ch_process *process)
{
	const struct ch_memory *memory = &process->memory;
	uint64_t headers = ch_process_auxv(process, AT_PHDR);
	const struct ch_segment *first = ch_memory_segment(memory, headers);
	if (!first || first->present || first->lost || ch_process_module(process, headers))
		return;
	uint64_t loader = ch_process_auxv(process, AT_BASE);
	if (!loader) {
		add_by_mappings(process, first);
	} else {
		uint64_t map = first_link_map(memory, up_to_data(memory, first));
		const struct ch_segment *code = ch_memory_segment(memory, loader);
		for (size_t i = 0; map && i < CH_MIN(memory->segments.count, MOST_LINK_MAPS); i++) {
			struct ch_module module;
			if (read_link_map(memory, map, first->start, &module) &&
			    !ch_memory_bytes(memory, module.extent.start, 1))
				add_module(process, module);
			// Where the size of a page is not fixed, musl 1.2.3 measures itself before it knows it.
			else if (word_at(memory, map, L_ADDR) == loader && code && !code->present)
				add_by_mappings(process, CH_MOVE(code));
			map = word_at(memory, map, L_NEXT);
		}
	}
	sort_and_drop_overlaps(process);
}
