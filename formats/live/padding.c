#include "formats/live/padding.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

enum {
	MOST_SEGMENTS = 64
};

// The mapping that holds the ELF header for this one, or NULL.
static const struct ch_live_mapping *front_of(const struct ch_live_mappings *mappings,
                                              const struct ch_live_mapping *mapping)
{
	if (!mapping->path)
		return mapping->scope == CH_COPY_WHOLE ? mapping : NULL; // the vdso
	const struct ch_live_mapping *front = mapping;
	while (front->file_offset && front > mappings->list.items)
		front--;
	return front->path && strcmp(front->path, mapping->path) == 0 ? front : NULL;
}

uint64_t ch_padding_find(int memory, const struct ch_live_mappings *mappings,
                         const struct ch_live_mapping *mapping, size_t size)
{
	if (mapping->flags != (PF_R | PF_X) || mapping->is_shared)
		return 0;
	const struct ch_live_mapping *front = front_of(mappings, mapping);
	Elf64_Ehdr header;
	if (!front || pread(memory, &header, sizeof(header), front->start) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_phnum > MOST_SEGMENTS)
		return 0;
	Elf64_Phdr segments[MOST_SEGMENTS];
	ssize_t table_size = header.e_phnum * sizeof(*segments);
	if (pread(memory, segments, table_size, front->start + header.e_phoff) != table_size)
		return 0;

	// These are offsets in the file. Debuggers read the vdso's section headers from memory.
	uint64_t end = mapping->file_offset + (mapping->end - mapping->start), used = 0;
	for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_offset < end)
			used = CH_MAX(used, segment->p_offset + segment->p_memsz);
	}
	if (used <= mapping->file_offset)
		return 0;
	if (!mapping->path)
		used = CH_MAX(used, header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize);
	return used <= end - size ? mapping->end - size : 0;
}
