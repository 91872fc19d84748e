// An ELF file that is open for reading. Zero-initialised, it is closed.
#pragma once

#include "base/array.h"
#include "base/map.h"

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

struct ch_build_id {
	const uint8_t *bytes;
	size_t size; // 0 for none
};

struct ch_mapped {
	void *bytes; // NULL for none
	size_t size;
};

struct ch_elf {
	Elf *elf;
	int fd; // -1 for an image in memory, and when descriptors are scarce
	bool has_dwarf;
	char *path;                          // NULL for an image in memory
	void *copy;                          // the image in memory
	CH_ARRAY(void *) buffers;            // the contents of sections that were replaced
	CH_ARRAY(struct ch_mapped) mappings; // the same, where they lie in the cache
	struct ch_map packed_checksums;      // of some that were unpacked, by their index
};

// False, with errno set, unless the path names a regular ELF file. ENOEXEC is for another file.
bool ch_elf_open(const char *path, struct ch_elf *ret);
bool ch_elf_from_memory(const void *bytes, size_t size, struct ch_elf *ret);
void ch_elf_close(struct ch_elf *file);

struct ch_build_id ch_elf_build_id(const struct ch_elf *file);
bool ch_build_id_equal(struct ch_build_id a, struct ch_build_id b);
// The caller frees it.
char *ch_build_id_hex(struct ch_build_id id);

// The section of this name, if the file holds its contents; or NULL.
Elf_Scn *ch_elf_section(const struct ch_elf *file, const char *name);
// The name of the dwz file that the DWARF refers into, and the id that it must have; or NULL.
const char *ch_elf_shared_debug_link(const struct ch_elf *file, struct ch_build_id *id);
// That id, of a dwz file: its build-id, or with `dwz -5` the checksum in .debug_sup.
struct ch_build_id ch_elf_shared_debug_id(const struct ch_elf *file);
// It was made by `objcopy --only-keep-debug` or the like.
bool ch_elf_lacks_code(const struct ch_elf *file);

// Steps through the program headers of one type. `cursor` starts at 0.
bool ch_elf_next_segment(const struct ch_elf *file, uint32_t type, size_t *cursor, GElf_Phdr *ret);
// The file's bytes in place, or NULL unless all lie inside it.
const uint8_t *ch_elf_bytes(const struct ch_elf *file, uint64_t offset, uint64_t size);
// The CRC-32 of the whole file, as .gnu_debuglink records it.
uint32_t ch_elf_checksum(const struct ch_elf *file);
