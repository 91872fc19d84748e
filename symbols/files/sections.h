// Debug sections in forms that libdw reads slowly, or not at all.
#pragma once

#include "symbols/files/elf_file.h"
#include "symbols/symbols.h"

// Gives the section contents from ch_alloc, which the file then owns. libelf has a raw and a
// converted descriptor for a section. Both are changed, since libdw's choice depends on its
// version.
void ch_section_replace(struct ch_elf *file, Elf_Scn *section, void *bytes, size_t size);

// Unpacks the compressed debug sections that coreheap reads, and hides the others from libdw. One
// that is damaged stays as it is.
void ch_sections_unpack(struct ch_elf *file, unsigned jobs, struct ch_cache_options cache);
// A hash of the sections that DIEs and their names lie in, once they are unpacked.
uint64_t ch_sections_hash_dies(const struct ch_elf *file, unsigned jobs);

// The .dwo file has sections compressed with zstd, or several of one name.
bool ch_sections_need_joining(const struct ch_elf *file);
// Writes an ELF file in memory that has one plain section for each name of a debug section. Returns
// its descriptor, or -1.
int ch_sections_join(struct ch_elf *file);
