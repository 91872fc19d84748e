#include "symbols/files/image.h"

#include "symbols/files/context.h"
#include "symbols/files/locate.h"

#include <errno.h>

enum {
	MAX_VDSO_SIZE = 1 << 20
};

void ch_image_open(struct ch_image *image)
{
	image->loaded.files = true;
	const struct ch_process *process = image->symbols->process;
	const struct ch_module *module = image->module;
	if (process->os != CH_OS_LINUX)
		return;
	if (module->extent.start == ch_process_auxv(process, AT_SYSINFO_EHDR)) {
		image->is_local_only = true;
		const struct ch_segment *segment =
		    ch_memory_segment(&process->memory, module->extent.start);
		if (segment && segment->present)
			ch_elf_from_memory(segment->bytes, CH_MIN(segment->present, MAX_VDSO_SIZE),
			                   &image->binary);
	} else {
		ch_locate_binary(image);
	}
	if (!image->binary.has_dwarf)
		ch_locate_debug(image);

	GElf_Phdr load;
	image->bias = module->bias;
	if (!module->has_headers &&
	    ch_elf_next_segment(ch_image_headers(image), PT_LOAD, &(size_t){0}, &load))
		image->bias = module->extent.start - (load.p_vaddr - load.p_offset);
}

struct ch_image *ch_image_of(struct ch_symbols *symbols, const struct ch_module *module)
{
	struct ch_image *image = &symbols->images[module - symbols->process->modules.items];
	if (!image->loaded.files) {
		*image = (struct ch_image){.symbols = symbols, .module = module};
		ch_image_open(image);
	}
	return image;
}

struct ch_image *ch_image_at(struct ch_symbols *symbols, uint64_t address)
{
	const struct ch_module *module = ch_process_module(symbols->process, address);
	return module ? ch_image_of(symbols, module) : NULL;
}

struct ch_image *ch_image_nth(struct ch_symbols *symbols, size_t rank)
{
	const struct ch_process *process = symbols->process;
	if (rank >= process->modules.count)
		return NULL;
	size_t first = process->executable ? process->executable - process->modules.items : 0;
	return ch_image_of(symbols, &process->modules.items[(first + rank) % process->modules.count]);
}

void ch_image_note_unopened(struct ch_image *image, const char *path, int cause)
{
	bool is_absent = cause == ENOENT || cause == ENOTDIR || cause == EISDIR || cause == EINVAL ||
	                 cause == ENAMETOOLONG;
	if (!is_absent && !image->unopened)
		image->unopened = ch_format("%s could not be opened: %s", path,
		                            cause == ENOEXEC ? "it is not an ELF file" : strerror(cause));
}

void ch_image_release(struct ch_image *image)
{
	CH_ARRAY_RELEASE(&image->thread_locals);
	ch_spans *tables[] = {&image->symtab, &image->tls_symtab, &image->code, &image->variables,
	                      &image->tls_variables};
	for (size_t i = 0; i < CH_LENGTH(tables); i++)
		CH_ARRAY_RELEASE(tables[i]);
	struct ch_map *maps[] = {
	    &image->variables_by_name, &image->spelled_stems,    &image->by_name,
	    &image->aliases,           &image->embedders,        &image->by_size,
	    &image->vtables,           &image->exports,          &image->split_units,
	    &image->crates.namesakes,  &image->name_index.words, &image->counted_stems,
	    &image->variable_counts};
	for (size_t i = 0; i < CH_LENGTH(maps); i++)
		ch_map_release(maps[i]);
	dwarf_end(image->dwarf);
	dwarf_end(image->shared_dwarf);
	ch_elf_close(&image->binary);
	ch_elf_close(&image->debug);
	ch_elf_close(&image->shared_debug);
	ch_elf_close(&image->mini_debug);
	free(image->symbol_store);
	free(image->mismatch);
	free(image->unopened);
	free(image->missing_part);
}

const struct ch_elf *ch_image_headers(const struct ch_image *image)
{
	return image->binary.elf ? &image->binary : &image->debug;
}

struct ch_elf *ch_image_dwarf_file(struct ch_image *image)
{
	if (image->debug.has_dwarf && !image->skips_dwarf)
		return &image->debug;
	return image->binary.has_dwarf ? &image->binary : NULL;
}

const uint8_t *ch_image_constant_bytes(const struct ch_image *image, uint64_t address, size_t size)
{
	GElf_Phdr load;
	for (size_t at = 0; ch_elf_next_segment(&image->binary, PT_LOAD, &at, &load);) {
		uint64_t offset = address - image->bias - load.p_vaddr;
		if (!(load.p_flags & PF_W) && offset < load.p_filesz && size <= load.p_filesz - offset)
			return ch_elf_bytes(&image->binary, load.p_offset + offset, size);
	}
	return NULL;
}
