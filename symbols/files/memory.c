// The memory of the process, with the binaries standing in for what the dump lacks.
#include "symbols/files/context.h"

bool ch_symbols_read(struct ch_symbols *symbols, uint64_t address, size_t size, void *out)
{
	if (ch_memory_read(&symbols->process->memory, address, size, out))
		return true;
	const struct ch_image *image = ch_image_at(symbols, address);
	const uint8_t *bytes = image ? ch_image_constant_bytes(image, address, size) : NULL;
	if (bytes)
		memcpy(out, bytes, size);
	return bytes;
}

bool ch_symbols_word(struct ch_symbols *symbols, uint64_t address, uint64_t *word)
{
	*word = 0;
	return ch_symbols_read(symbols, address, symbols->process->cpu->word_size, word);
}

bool ch_symbols_is_in_section(struct ch_symbols *symbols, uint64_t address, const char *name)
{
	const struct ch_image *image = ch_image_at(symbols, address);
	const struct ch_elf *file = image ? ch_image_headers(image) : NULL;
	Elf_Scn *section = file && file->elf ? ch_elf_section(file, name) : NULL;
	GElf_Shdr header;
	return section && gelf_getshdr(section, &header) &&
	       address - image->bias - header.sh_addr < header.sh_size;
}

bool ch_symbols_is_code(struct ch_symbols *symbols, uint64_t address)
{
	const struct ch_segment *segment = ch_memory_segment(&symbols->process->memory, address);
	if (segment && segment->access & CH_EXECUTE)
		return true;
	// gcore does not record the access of the mappings that it leaves out.
	const struct ch_image *image = ch_image_at(symbols, address);
	if (!image)
		return false;
	const struct ch_elf *file = ch_image_headers(image);
	if (!file->elf)
		return !segment || !segment->present;
	GElf_Phdr load;
	for (size_t at = 0; ch_elf_next_segment(file, PT_LOAD, &at, &load);) {
		if (address - image->bias - load.p_vaddr < load.p_memsz)
			return load.p_flags & PF_X;
	}
	return false;
}
