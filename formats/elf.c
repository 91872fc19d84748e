#include "formats/elf.h"

#include "base/model/memory.h"

#include <elf.h>

static unsigned segment_entry_size(unsigned word_size)
{
	return word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

bool ch_elf_has_magic(struct ch_cursor image)
{
	const uint8_t *magic = ch_cursor_bytes(&image, SELFMAG);
	return magic && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

struct ch_error *ch_elf_read_header(struct ch_cursor image, struct ch_elf_header *header)
{
	struct ch_cursor in = image;
	const uint8_t *ident = ch_cursor_bytes(&in, EI_NIDENT);
	if (!ident)
		return ch_error_create(CH_ERROR_MISSING, "the file is cut short inside its ELF header");
	if (ident[EI_DATA] == ELFDATA2MSB)
		return ch_error_create(CH_ERROR_UNSUPPORTED, "big-endian files are not supported");
	if (ident[EI_DATA] != ELFDATA2LSB ||
	    (ident[EI_CLASS] != ELFCLASS32 && ident[EI_CLASS] != ELFCLASS64))
		return ch_error_corrupt("the ELF header is damaged: unknown word size or byte order");

	unsigned word = header->word_size = ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	header->os_abi = ident[EI_OSABI];
	header->type = ch_cursor_uint(&in, 2);
	header->machine = ch_cursor_uint(&in, 2);
	ch_cursor_bytes(&in, 4 + word); // e_version, e_entry
	header->segments_offset = ch_cursor_uint(&in, word);
	uint64_t sections_offset = ch_cursor_uint(&in, word);
	ch_cursor_bytes(&in, 4 + 2); // e_flags, e_ehsize
	uint64_t entry_size = ch_cursor_uint(&in, 2);
	header->segment_count = ch_cursor_uint(&in, 2);
	if (in.overrun)
		return ch_error_create(CH_ERROR_MISSING, "the file is cut short inside its ELF header");
	if (header->segment_count && entry_size != segment_entry_size(word))
		return ch_error_corrupt("the ELF header is damaged: wrong size of program headers");

	// The true count is in the first section header, which comes last and may be cut off. The
	// segments then end where the first one's content begins.
	if (header->segment_count == PN_XNUM) {
		size_t field = word == 8 ? offsetof(Elf64_Shdr, sh_info) : offsetof(Elf32_Shdr, sh_info);
		in = ch_cursor_slice(image, sections_offset, field + 4);
		ch_cursor_bytes(&in, field);
		header->segment_count = ch_cursor_uint(&in, 4);
		struct ch_elf_segment first;
		if ((in.overrun || !sections_offset) && ch_elf_read_segment(image, header, 0, &first) &&
		    first.offset > header->segments_offset)
			header->segment_count =
			    CH_MIN((first.offset - header->segments_offset) / entry_size, UINT32_MAX);
	}
	return NULL;
}

bool ch_elf_read_segment(struct ch_cursor image, const struct ch_elf_header *header, uint32_t index,
                         struct ch_elf_segment *segment)
{
	unsigned word = header->word_size;
	ch_cursor_bytes(&image, header->segments_offset);
	ch_cursor_bytes(&image, (uint64_t)index * segment_entry_size(word));
	segment->type = ch_cursor_uint(&image, 4);
	if (word == 8)
		segment->flags = ch_cursor_uint(&image, 4);
	segment->offset = ch_cursor_uint(&image, word);
	segment->address = ch_cursor_uint(&image, word);
	ch_cursor_bytes(&image, word); // p_paddr
	segment->file_size = ch_cursor_uint(&image, word);
	segment->memory_size = ch_cursor_uint(&image, word);
	if (word != 8)
		segment->flags = ch_cursor_uint(&image, 4);
	segment->align = ch_cursor_uint(&image, word);
	return !image.overrun;
}

static struct ch_cursor take_padded(struct ch_cursor *in, uint64_t size, uint64_t padding)
{
	struct ch_cursor field = ch_cursor_slice(*in, 0, size);
	ch_cursor_bytes(in, size);
	ch_cursor_bytes(in, CH_MIN(padding, in->left));
	return field;
}

bool ch_elf_next_note(struct ch_cursor *notes, unsigned align, struct ch_elf_note *note)
{
	if (!notes->left)
		return false;
	uint64_t name_size = ch_cursor_uint(notes, 4), size = ch_cursor_uint(notes, 4);
	note->type = ch_cursor_uint(notes, 4);
	note->name = take_padded(notes, name_size, -(sizeof(Elf64_Nhdr) + name_size) % align);
	note->content = take_padded(notes, size, -size % align);
	return !notes->overrun;
}

bool ch_elf_note_is(const struct ch_elf_note *note, const char *name, uint32_t type)
{
	return note->type == type && note->name.left == strlen(name) + 1 &&
	       memcmp(note->name.next, name, note->name.left) == 0;
}

unsigned ch_elf_access(const struct ch_elf_segment *segment)
{
	return (segment->flags & PF_R ? CH_READ : 0) | (segment->flags & PF_W ? CH_WRITE : 0) |
	       (segment->flags & PF_X ? CH_EXECUTE : 0);
}
