#include "symbols/files/elf_file.h"

#include "base/cursor.h"
#include "base/file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

static bool keep_if_elf(struct ch_elf *file)
{
	GElf_Ehdr header;
	if (!file->elf || !gelf_getehdr(file->elf, &header)) {
		ch_elf_close(file);
		return false;
	}
	file->has_dwarf = ch_elf_section(file, ".debug_info") || ch_elf_section(file, ".zdebug_info");
	return true;
}

bool ch_elf_open(const char *path, struct ch_elf *ret)
{
	*ret = (struct ch_elf){0};
	int fd = ch_open_regular(path);
	if (fd < 0)
		return false;
	*ret = (struct ch_elf){.fd = fd, .path = ch_strdup(path)};
	ret->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!keep_if_elf(ret)) {
		errno = ENOEXEC;
		return false;
	}
	// The file is mapped. Its descriptor only tells libdw in which folder to look for split units,
	// so it is given up once half of those allowed are taken.
	if (fd >= getdtablesize() / 2 && elf_cntl(ret->elf, ELF_C_FDREAD) == 0) {
		close(fd);
		ret->fd = -1;
	}
	return true;
}

bool ch_elf_from_memory(const void *bytes, size_t size, struct ch_elf *ret)
{
	// libelf may write to an image, and the dump is mapped read-only.
	*ret = (struct ch_elf){.fd = -1, .copy = memcpy(ch_alloc(size, 1), bytes, size)};
	ret->elf = elf_memory(ret->copy, size);
	return keep_if_elf(ret);
}

void ch_elf_close(struct ch_elf *file)
{
	elf_end(file->elf);
	if (file->path && file->fd >= 0)
		close(file->fd);
	free(file->path);
	free(file->copy);
	CH_FOR_EACH (buffer, &file->buffers)
		free(*buffer);
	CH_ARRAY_RELEASE(&file->buffers);
	CH_FOR_EACH (mapping, &file->mappings)
		munmap(mapping->bytes, mapping->size);
	CH_ARRAY_RELEASE(&file->mappings);
	ch_map_release(&file->packed_checksums);
	*file = (struct ch_elf){0};
}

struct ch_build_id ch_elf_build_id(const struct ch_elf *file)
{
	const void *bytes = NULL;
	ssize_t size = file->elf ? dwelf_elf_gnu_build_id(file->elf, &bytes) : 0;
	return (struct ch_build_id){bytes, size > 0 ? size : 0};
}

bool ch_build_id_equal(struct ch_build_id a, struct ch_build_id b)
{
	return a.size && a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

char *ch_build_id_hex(struct ch_build_id id)
{
	char *hex = ch_alloc(2 * id.size + 1, 1);
	for (size_t i = 0; i < 2 * id.size; i++)
		hex[i] = "0123456789abcdef"[id.bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
	return hex;
}

static Elf_Scn *find_section(const struct ch_elf *file, const char *name, GElf_Shdr *header)
{
	size_t names;
	if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *own =
		    gelf_getshdr(section, header) ? elf_strptr(file->elf, names, header->sh_name) : NULL;
		if (own && strcmp(own, name) == 0)
			return section;
	}
	return NULL;
}

Elf_Scn *ch_elf_section(const struct ch_elf *file, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(file, name, &header);
	return section && header.sh_type != SHT_NOBITS ? section : NULL;
}

static struct ch_cursor section_cursor(const struct ch_elf *file, const char *name)
{
	Elf_Data *data = elf_getdata(ch_elf_section(file, name), NULL);
	return data ? ch_cursor_over(data->d_buf, data->d_size) : (struct ch_cursor){0};
}

// .debug_sup has a version, a flag, a file name and a checksum. Returns the name, or NULL.
static const char *read_debug_sup(const struct ch_elf *file, bool is_supplementary,
                                  struct ch_build_id *checksum)
{
	struct ch_cursor in = section_cursor(file, ".debug_sup");
	uint64_t version = ch_cursor_uint(&in, 2), flag = ch_cursor_uint(&in, 1);
	const char *name = ch_cursor_string(&in);
	uint64_t size = ch_cursor_uint(&in, 1); // a ULEB128, which for any checksum is one byte
	const uint8_t *bytes = ch_cursor_bytes(&in, size);
	if (in.overrun || version != 5 || flag != is_supplementary || size >= 0x80)
		return NULL;
	*checksum = (struct ch_build_id){bytes, size};
	return name;
}

const char *ch_elf_shared_debug_link(const struct ch_elf *file, struct ch_build_id *id)
{
	struct ch_cursor in = section_cursor(file, ".gnu_debugaltlink");
	const char *name = ch_cursor_string(&in);
	*id = (struct ch_build_id){in.next, in.left};
	return name ? name : read_debug_sup(file, false, id);
}

struct ch_build_id ch_elf_shared_debug_id(const struct ch_elf *file)
{
	struct ch_build_id checksum;
	return read_debug_sup(file, true, &checksum) ? checksum : ch_elf_build_id(file);
}

bool ch_elf_lacks_code(const struct ch_elf *file)
{
	GElf_Shdr header;
	return find_section(file, ".text", &header) && header.sh_type == SHT_NOBITS;
}

bool ch_elf_next_segment(const struct ch_elf *file, uint32_t type, size_t *cursor, GElf_Phdr *ret)
{
	while (file->elf && gelf_getphdr(file->elf, (*cursor)++, ret)) {
		if (ret->p_type == type)
			return true;
	}
	return false;
}

const uint8_t *ch_elf_bytes(const struct ch_elf *file, uint64_t offset, uint64_t size)
{
	size_t total;
	const uint8_t *bytes = (const uint8_t *)elf_rawfile(file->elf, &total);
	return bytes && offset <= total && size <= total - offset ? bytes + offset : NULL;
}

uint32_t ch_elf_checksum(const struct ch_elf *file)
{
	size_t size;
	const char *bytes = elf_rawfile(file->elf, &size);
	return bytes ? crc32_z(0, (const Bytef *)bytes, size) : 0;
}
