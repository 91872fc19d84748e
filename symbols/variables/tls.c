// The ABI fixes the place of the executable's block. For a library the loader decides, and notes
// it in the private part of its link_map. That part moves between versions, but these fields have
// always been adjacent, and the first four repeat the PT_TLS header, so they are found by shape:
//
//   l_tls_initimage_size, l_tls_blocksize, l_tls_align, l_tls_firstbyte_offset,
//   l_tls_offset, l_tls_modid
//
// A block with an offset lies at that distance from every thread pointer. Any other is allocated
// on first use, and listed under the module's id in the thread's vector (dtv). Ids are reused after
// dlclose, so an entry counts only if the vector is as new as the generation of the id's slot.
#include "symbols/variables/tls.h"

#include "base/threads/musl_thread.h"
#include "symbols/files/context.h"

enum {
	MAX_LINK_MAPS = 1 << 16,
	MAX_DYNAMIC_ENTRIES = 4096,
	LINK_MAP_WORDS = 256,
	MAX_STATIC_OFFSET = 1 << 30,
	MAX_SLOT_LISTS = 1024,
	MAX_LOADER_DATA = 1 << 20,
};

// The word at this index from an address, or 0 if the dump lacks it.
static uint64_t word_at(const struct ch_process *process, uint64_t address, int64_t index)
{
	uint64_t word;
	address += (uint64_t)index * process->cpu->word_size;
	return ch_memory_word(&process->memory, address, &word) ? word : 0;
}

static uint64_t first_link_map(const struct ch_process *process)
{
	uint64_t dynamic = process->executable ? process->executable->dynamic : 0;
	for (int64_t i = 0; dynamic && i < MAX_DYNAMIC_ENTRIES; i++) {
		uint64_t tag = word_at(process, dynamic, 2 * i);
		if (tag == DT_DEBUG)
			return word_at(process, word_at(process, dynamic, 2 * i + 1), 1);
		if (tag == DT_NULL)
			break;
	}
	return 0;
}

// A link_map starts with l_addr, l_name, l_ld and l_next.
static uint64_t find_link_map(const struct ch_process *process, const struct ch_module *module)
{
	uint64_t map = first_link_map(process);
	for (unsigned i = 0; map && i < MAX_LINK_MAPS; i++, map = word_at(process, map, 3)) {
		if (word_at(process, map, 2) == module->dynamic)
			return map;
	}
	return 0;
}

// Each list is a length, the next list, and pairs of a generation and a link_map.
static bool generation_in(const struct ch_process *process, uint64_t list, uint64_t id,
                          uint64_t map, uint64_t *generation)
{
	for (unsigned i = 0; list && i < MAX_SLOT_LISTS; i++, list = word_at(process, list, 1)) {
		uint64_t length = word_at(process, list, 0);
		if (!length || length > MAX_LINK_MAPS)
			return false;
		if (id < length) {
			*generation = word_at(process, list, 2 + 2 * id);
			return word_at(process, list, 3 + 2 * id) == map;
		}
		id -= length;
	}
	return false;
}

// Some word of the loader's data points at the first list of slots.
static bool find_generation(const struct ch_process *process, uint64_t id, uint64_t map,
                            uint64_t *generation)
{
	const struct ch_module *loader = ch_process_module(process, ch_process_auxv(process, AT_BASE));
	if (!loader)
		return false;
	unsigned word = process->cpu->word_size;
	uint64_t budget = MAX_LOADER_DATA;
	CH_FOR_EACH (range, &loader->data) {
		for (uint64_t at = range->start / word * word; at < range->end && budget; budget--) {
			if (generation_in(process, word_at(process, at, 0), id, map, generation))
				return true;
			at += word;
		}
	}
	return false;
}

// musl notes the image's address, its size, the block's size, its alignment, its offset and the
// module's id. Every thread's vector lists every block.
static struct ch_tls_place place_in_musl(const struct ch_process *process, uint64_t map,
                                         const GElf_Phdr *header)
{
	for (int64_t i = 0; map && i < LINK_MAP_WORDS; i++) {
		if (word_at(process, map, i) == word_at(process, map, 0) + header->p_vaddr &&
		    word_at(process, map, i + 1) == header->p_filesz &&
		    word_at(process, map, i + 2) == header->p_memsz)
			return (struct ch_tls_place){.kind = CH_TLS_DYNAMIC,
			                             .id = word_at(process, map, i + 5)};
	}
	return (struct ch_tls_place){0};
}

static struct ch_tls_place place_of_library(const struct ch_image *image, const GElf_Phdr *header)
{
	const struct ch_process *process = image->symbols->process;
	uint64_t map = find_link_map(process, image->module);
	if (ch_process_runs_on_musl(process))
		return place_in_musl(process, map, header);
	for (int64_t i = 0; map && i < LINK_MAP_WORDS; i++) {
		if (word_at(process, map, i) != header->p_filesz ||
		    word_at(process, map, i + 1) != header->p_memsz ||
		    word_at(process, map, i + 2) != header->p_align ||
		    word_at(process, map, i + 3) != (header->p_vaddr & (header->p_align - 1)))
			continue;
		int64_t offset = word_at(process, map, i + 4);
		struct ch_tls_place place = {.id = word_at(process, map, i + 5)};
		if (offset > 0 && offset < MAX_STATIC_OFFSET) {
			place.kind = CH_TLS_STATIC;
			place.offset = process->cpu->tls_below_thread_pointer ? -offset : offset;
		} else if (place.id && find_generation(process, place.id, map, &place.generation)) {
			place.kind = CH_TLS_DYNAMIC;
		}
		return place;
	}
	return (struct ch_tls_place){0};
}

// The block keeps the alignment of its image: it comes as near to the thread pointer as that lets
// it, above a two-word control block on the CPUs where it lies above.
static struct ch_tls_place place_of_executable(const struct ch_cpu *cpu, const GElf_Phdr *header)
{
	uint64_t mask = header->p_align ? header->p_align - 1 : 0, control = 2 * cpu->word_size;
	uint64_t offset = cpu->tls_below_thread_pointer
	                      ? -(header->p_memsz + (-(header->p_vaddr + header->p_memsz) & mask))
	                      : control + ((header->p_vaddr - control) & mask);
	return (struct ch_tls_place){.kind = CH_TLS_STATIC, .offset = offset};
}

uint64_t ch_tls_size(const struct ch_image *image)
{
	GElf_Phdr header;
	if (image->module->tls_size || image->module->has_headers ||
	    !ch_elf_next_segment(ch_image_headers(image), PT_TLS, &(size_t){0}, &header))
		return image->module->tls_size;
	return header.p_memsz;
}

void ch_tls_locate(struct ch_image *image)
{
	const struct ch_process *process = image->symbols->process;
	GElf_Phdr header;
	if (!ch_elf_next_segment(ch_image_headers(image), PT_TLS, &(size_t){0}, &header))
		return;
	image->tls = image->module == process->executable ? place_of_executable(process->cpu, &header)
	                                                  : place_of_library(image, &header);
}

uint64_t ch_tls_offset(struct ch_image *image, uint64_t location)
{
	GElf_Phdr header;
	bool is_address = location >= ch_tls_size(image) &&
	                  ch_elf_next_segment(ch_image_headers(image), PT_TLS, &(size_t){0}, &header) &&
	                  location - header.p_vaddr < header.p_memsz;
	return is_address ? location - header.p_vaddr : location;
}

uint64_t ch_tls_block(const struct ch_image *image, const struct ch_thread *thread)
{
	const struct ch_process *process = image->symbols->process;
	uint64_t pointer = thread->thread_pointer;
	bool is_below = process->cpu->tls_below_thread_pointer;
	if (!pointer || image->tls.kind == CH_TLS_UNKNOWN ||
	    (is_below && word_at(process, pointer, 0) != pointer))
		return 0;
	if (image->tls.kind == CH_TLS_STATIC)
		return pointer + image->tls.offset;
	if (ch_process_runs_on_musl(process))
		return ch_musl_tls_block(process, pointer, image->tls.id);

	// Entries are two words. Entry -1 holds the length, and entry 0 the generation.
	uint64_t vector = word_at(process, pointer, is_below ? 1 : 0);
	if (image->tls.id > word_at(process, vector, -2) ||
	    word_at(process, vector, 0) < image->tls.generation)
		return 0;
	uint64_t block = word_at(process, vector, 2 * image->tls.id);
	return ch_memory_segment(&process->memory, block) ? block : 0;
}
