// libelf unpacks zstd only from 0.189 on, and only if it was built to. libdw reads the first
// section of each name, but gcc gives every type unit of a .dwo file a section of its own.
#include "symbols/files/sections.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
	COMPRESS_ZSTD = 2, // ELFCOMPRESS_ZSTD, which elf.h has from glibc 2.37 on
	// A header's size is believed up to this ratio, which is also libelf's limit for zlib.
	MAX_RATIO = 1032,
	ALWAYS_PLAUSIBLE = 1 << 20,
};

// Steps through the debug sections, from NULL. Returns the next one's name, or NULL.
static const char *next_debug_section(const struct ch_elf *file, Elf_Scn **section,
                                      GElf_Shdr *header)
{
	size_t names;
	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	while ((*section = elf_nextscn(file->elf, *section))) {
		const char *name =
		    gelf_getshdr(*section, header) ? elf_strptr(file->elf, names, header->sh_name) : NULL;
		if (name && ch_starts_with(name, ".debug_") && header->sh_type != SHT_NOBITS)
			return name;
	}
	return NULL;
}

void ch_section_replace(struct ch_elf *file, Elf_Scn *section, void *bytes, size_t size)
{
	CH_PUSH(&file->buffers, bytes);
	Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
	for (size_t i = 0; i < CH_LENGTH(views); i++) {
		if (!views[i])
			continue;
		views[i]->d_buf = bytes;
		views[i]->d_size = size;
		views[i]->d_type = ELF_T_BYTE;
	}
}

static bool is_zstd(Elf_Scn *section, const GElf_Shdr *header, GElf_Chdr *packing)
{
	return header->sh_flags & SHF_COMPRESSED && gelf_getchdr(section, packing) &&
	       packing->ch_type == COMPRESS_ZSTD;
}

void ch_sections_unpack_zstd(struct ch_elf *file)
{
	GElf_Shdr header;
	GElf_Chdr packing;
	for (Elf_Scn *section = NULL; next_debug_section(file, &section, &header);) {
		Elf_Data *data = is_zstd(section, &header, &packing) ? elf_getdata(section, NULL) : NULL;
		size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
		if (!data || data->d_size < skipped ||
		    packing.ch_size > ALWAYS_PLAUSIBLE + (uint64_t)MAX_RATIO * data->d_size)
			continue;
		CH_AUTO_FREE void *bytes = ch_alloc(packing.ch_size, 1);
		size_t size = ZSTD_decompress(bytes, packing.ch_size, (const char *)data->d_buf + skipped,
		                              data->d_size - skipped);
		header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		if (size == packing.ch_size && gelf_update_shdr(section, &header))
			ch_section_replace(file, section, CH_MOVE(bytes), size);
	}
}

bool ch_sections_need_joining(const struct ch_elf *file)
{
	CH_AUTO_MAP seen = {0};
	GElf_Shdr header;
	GElf_Chdr packing;
	Elf_Scn *section = NULL;
	for (const char *name; (name = next_debug_section(file, &section, &header));) {
		if (is_zstd(section, &header, &packing) ||
		    !ch_map_add(&seen, ch_hash_bytes(name, strlen(name))))
			return true;
	}
	return false;
}

// Adds the name to the table of names, which starts with an empty one.
static Elf_Scn *add_section(Elf *out, const char *name, uint32_t type, struct ch_text *names)
{
	GElf_Shdr header = {.sh_name = names->length, .sh_type = type, .sh_addralign = 1};
	ch_text_add_bytes(names, name, strlen(name) + 1);
	Elf_Scn *section = elf_newscn(out);
	return section && gelf_update_shdr(section, &header) ? section : NULL;
}

static bool append(Elf_Scn *section, void *bytes, size_t size)
{
	Elf_Data *data = elf_newdata(section);
	if (data)
		*data = (Elf_Data){bytes, ELF_T_BYTE, EV_CURRENT, size, 0, 1};
	return data;
}

static bool write_joined(const struct ch_elf *file, Elf *out)
{
	GElf_Ehdr model;
	if (!out || !gelf_getehdr(file->elf, &model) || !gelf_newehdr(out, gelf_getclass(file->elf)))
		return false;
	CH_AUTO_TEXT names = {0};
	ch_text_add_bytes(&names, "", 1);
	Elf_Scn *table = add_section(out, ".shstrtab", SHT_STRTAB, &names), *section = NULL;
	CH_AUTO_MAP by_name = {0};
	GElf_Shdr header;
	uint64_t total = 0;
	for (const char *name; (name = next_debug_section(file, &section, &header));) {
		// Sections that overlap could add up to far more than the file holds.
		total += header.sh_size;
		if (!ch_elf_bytes(file, 0, total) ||
		    (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
			return false;
		union ch_value *joined = ch_map_at(&by_name, ch_hash_bytes(name, strlen(name)));
		if (!joined->pointer)
			joined->pointer = add_section(out, name, SHT_PROGBITS, &names);
		Elf_Data *data = elf_getdata(section, NULL);
		if (!data || !append(joined->pointer, data->d_buf, data->d_size))
			return false;
	}
	model.e_shstrndx = elf_ndxscn(table);
	model.e_phnum = model.e_phoff = 0;
	return append(table, names.bytes, names.length) && gelf_update_ehdr(out, &model) &&
	       elf_update(out, ELF_C_WRITE) > 0;
}

int ch_sections_join(struct ch_elf *file)
{
	ch_sections_unpack_zstd(file);
	int fd = memfd_create("dwo", MFD_CLOEXEC);
	if (fd < 0)
		return -1;
	Elf *out = elf_begin(fd, ELF_C_WRITE, NULL);
	bool is_written = write_joined(file, out);
	elf_end(out);
	if (is_written)
		return fd;
	close(fd);
	return -1;
}
