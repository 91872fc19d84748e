#include "symbols/dwarf/load.h"

#include "base/text.h"
#include "symbols/dwarf/split.h"
#include "symbols/files/context.h"
#include "symbols/files/locate.h"
#include "symbols/files/sections.h"

#include <elfutils/libdwelf.h>

// False if the DWARF needs a dwz file that is not to be had.
static bool find_shared_debug(struct ch_image *image)
{
	const struct ch_elf *file = ch_image_dwarf_file(image);
	if (image->shared_debug.elf ||
	    (!ch_elf_section(file, ".gnu_debugaltlink") && !ch_elf_section(file, ".debug_sup")))
		return true;
	struct ch_build_id id;
	const char *name = ch_elf_shared_debug_link(file, &id);
	if (name)
		ch_locate_shared_debug(image, name, id);
	if (name && !image->shared_debug.elf && !image->missing_part)
		image->missing_part = ch_strdup(name);
	return image->shared_debug.elf;
}

static Dwarf *begin_dwarf(const struct ch_image *image, struct ch_elf *file)
{
	const struct ch_symbols_options *options = &image->symbols->options;
	ch_sections_unpack(file, options->jobs, options->cache);
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

// Left to itself, libdw would open whatever lies at the dwz file's path, and take it without
// checking its build-id.
static bool attach_shared_dwarf(struct ch_image *image)
{
	if (!find_shared_debug(image))
		return false;
	if (image->shared_debug.elf) {
		image->shared_dwarf = begin_dwarf(image, &image->shared_debug);
		if (!image->shared_dwarf)
			return false;
		dwarf_setalt(image->dwarf, image->shared_dwarf);
		return true;
	}
	// libdw knows other names for the link's section.
	return dwelf_dwarf_gnu_debugaltlink(image->dwarf, &(const char *){0}, &(const void *){0}) == 0;
}

// libdw passes over a section that it cannot unpack, and goes on with the others.
static bool is_still_packed(const struct ch_elf *file)
{
	static const char *const needed[] = {".debug_info", ".debug_abbrev", ".debug_str"};
	GElf_Shdr header;
	for (size_t i = 0; i < CH_LENGTH(needed); i++) {
		if (gelf_getshdr(ch_elf_section(file, needed[i]), &header) &&
		    header.sh_flags & SHF_COMPRESSED)
			return true;
	}
	return false;
}

Dwarf *ch_image_dwarf(struct ch_image *image)
{
	if (image->loaded.dwarf)
		return image->dwarf;
	image->loaded.dwarf = true;
	struct ch_elf *file = ch_image_dwarf_file(image);
	image->dwarf = file ? begin_dwarf(image, file) : NULL;
	if (image->dwarf && (is_still_packed(file) || !attach_shared_dwarf(image)))
		dwarf_end(CH_MOVE(image->dwarf));
	return image->dwarf;
}

static bool is_compressed(const struct ch_elf *file)
{
	GElf_Shdr header;
	return !gelf_getshdr(ch_elf_section(file, ".debug_info"), &header) ||
	       header.sh_flags & SHF_COMPRESSED;
}

bool ch_image_has_types(struct ch_image *image)
{
	const struct ch_elf *file = ch_image_dwarf_file(image);
	if (!file)
		return false;
	if (image->loaded.dwarf || !is_compressed(file))
		return ch_split_has_units(image);
	return find_shared_debug(image);
}
