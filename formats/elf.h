// The parts of ELF that a core and the images inside it have in common. libelf is of no use here:
// it refuses a table that is cut short, and an image in a dump has only its first page.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct ch_elf_header {
	unsigned word_size;
	uint8_t os_abi;
	uint16_t type, machine;
	uint64_t segments_offset;
	uint32_t segment_count;
};

struct ch_elf_segment {
	uint32_t type, flags;
	uint64_t offset, address, file_size, memory_size, align;
};

struct ch_elf_note {
	uint32_t type;
	struct ch_cursor name, content;
};

bool ch_elf_has_magic(struct ch_cursor image);
struct ch_error *ch_elf_read_header(struct ch_cursor image, struct ch_elf_header *header);
// False when the image ends before this entry does.
bool ch_elf_read_segment(struct ch_cursor image, const struct ch_elf_header *header, uint32_t index,
                         struct ch_elf_segment *segment);
// False at the end of the notes; `notes->overrun` is then set if the last one was not whole.
bool ch_elf_next_note(struct ch_cursor *notes, unsigned align, struct ch_elf_note *note);
bool ch_elf_note_is(const struct ch_elf_note *note, const char *name, uint32_t type);
// CH_READ, CH_WRITE and CH_EXECUTE.
unsigned ch_elf_access(const struct ch_elf_segment *segment);
