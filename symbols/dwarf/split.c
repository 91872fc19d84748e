// libdw finds and opens split units itself, and checks their ids. It reads packages from elfutils
// 0.191 on.
#include "symbols/dwarf/split.h"

#include "base/text.h"
#include "symbols/dwarf/die.h"
#include "symbols/dwarf/load.h"
#include "symbols/files/sections.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MAX_FD_PATH = 32
};

static bool is_special_file(const char *path)
{
	struct stat status;
	return path && stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static char *real_path(struct ch_image *image)
{
	const struct ch_elf *file = ch_image_dwarf_file(image);
	return file && file->path ? realpath(file->path, NULL) : NULL;
}

char *ch_split_package(struct ch_image *image)
{
	CH_AUTO_FREE char *path = real_path(image);
	CH_AUTO_FREE char *package = path ? ch_format("%s.dwp", path) : NULL;
	return package && access(package, F_OK) == 0 ? CH_MOVE(package) : NULL;
}

// The paths at which libdw looks: beside the binary, and in the folder of the compilation.
struct candidates {
	char *beside, *built;
};

static struct candidates candidates_for(const char *binary, Dwarf_Die *skeleton, const char *name)
{
	if (name[0] == '/')
		return (struct candidates){ch_strdup(name), ch_strdup(name)};
	CH_AUTO_FREE char *home = ch_strndup(binary, strrchr(binary, '/') - binary);
	const char *folder = ch_die_own_string(skeleton, DW_AT_comp_dir);
	folder = folder ? folder : "";
	return (struct candidates){ch_format("%s/%s", home, name),
	                           ch_format("%s/%s/%s", *folder == '/' ? "" : home, folder, name)};
}

static const char *dwo_name(Dwarf_Die *skeleton)
{
	const char *name = ch_die_own_string(skeleton, DW_AT_dwo_name);
	return name ? name : ch_die_own_string(skeleton, DW_AT_GNU_dwo_name);
}

// The skeleton's name for its file, with MAX_FD_PATH bytes that may be written to; or NULL.
static char *writable_name(struct ch_image *image, Dwarf_Die *skeleton)
{
	struct ch_elf *file = ch_image_dwarf_file(image);
	Elf_Scn *section = ch_elf_section(file, ".debug_str");
	Elf_Data *data = elf_getdata(section, NULL);
	if (!data || !data->d_buf)
		return NULL;
	if (!image->strings) {
		image->strings = memcpy(ch_alloc(data->d_size + MAX_FD_PATH, 1), data->d_buf, data->d_size);
		ch_section_replace(file, section, image->strings, data->d_size);
	}
	size_t offset = (uintptr_t)dwo_name(skeleton) - (uintptr_t)image->strings;
	return offset < data->d_size ? image->strings + offset : NULL;
}

static Dwarf_Die ask_libdw(Dwarf_Die *skeleton)
{
	Dwarf_Die split = {0};
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	return split;
}

// Only libdw can tie a split unit to its skeleton, and only from the file that the skeleton names.
// So for the one call, the skeleton names the copy.
static Dwarf_Die ask_with_copy(struct ch_image *image, Dwarf_Die *skeleton, int fd)
{
	char *name = writable_name(image, skeleton), saved[MAX_FD_PATH];
	if (!name)
		return ask_libdw(skeleton);
	memcpy(saved, name, sizeof(saved));
	snprintf(name, MAX_FD_PATH, "/proc/self/fd/%d", fd);
	Dwarf_Die split = ask_libdw(skeleton);
	memcpy(name, saved, sizeof(saved));
	return split;
}

static bool has_unit_of(int fd, Dwarf_Die *skeleton)
{
	uint64_t wanted = 0, id = 0;
	uint8_t type;
	bool found = false;
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &wanted, NULL, NULL);
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	for (Dwarf_CU *cu = NULL;
	     !found && dwarf_get_units(dwarf, cu, &cu, NULL, &type, NULL, NULL) == 0;)
		found = type == DW_UT_split_compile &&
		        dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 && id == wanted;
	dwarf_end(dwarf);
	return found;
}

// A copy that libdw can read, if the file needs one and is the skeleton's; or -1. libdw tries a
// skeleton only once, so a file of another build must not be offered.
static int joined_copy(struct ch_image *image, const char *path, Dwarf_Die *skeleton)
{
	struct ch_elf file;
	if (!ch_elf_open(path, &file)) {
		ch_image_note_unopened(image, path, errno);
		return -1;
	}
	int fd = ch_sections_need_joining(&file) ? ch_sections_join(&file) : -1;
	ch_elf_close(&file);
	if (fd < 0 || has_unit_of(fd, skeleton))
		return fd;
	close(fd);
	return -1;
}

static Dwarf_Die find_split_unit(struct ch_image *image, Dwarf_Die *skeleton, const char *name)
{
	CH_AUTO_FREE char *binary = real_path(image);
	CH_AUTO_FREE char *package = ch_split_package(image);
	if (!binary)
		return (Dwarf_Die){0};
	struct candidates paths = candidates_for(binary, skeleton, name);
	CH_AUTO_FREE char *beside = paths.beside;
	CH_AUTO_FREE char *built = paths.built;
	// libdw would block on a FIFO.
	if (is_special_file(package) || is_special_file(beside) || is_special_file(built))
		return (Dwarf_Die){0};
	int fd = joined_copy(image, beside, skeleton);
	fd = fd < 0 ? joined_copy(image, built, skeleton) : fd;
	if (fd < 0)
		return ask_libdw(skeleton);
	Dwarf_Die split = ask_with_copy(image, skeleton, fd);
	close(fd);
	return split;
}

bool ch_split_resolve(struct ch_image *image, Dwarf_Die *root)
{
	const char *name = dwo_name(root);
	if (!name)
		return false;
	bool is_new = !ch_map_get(&image->split_units, ch_die_key(root)).number;
	Dwarf_Die split = is_new ? find_split_unit(image, root, name) : ask_libdw(root);
	if (split.addr) {
		ch_map_add(&image->split_units, ch_die_key(root));
		*root = split;
	} else if (!image->missing_part) {
		image->missing_part = ch_strdup(name);
	}
	return split.addr;
}

bool ch_split_has_units(struct ch_image *image)
{
	Dwarf *dwarf = ch_image_dwarf(image);
	Dwarf_Die root;
	uint8_t type;
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &root, NULL) == 0;) {
		if (root.addr && (type != DW_UT_skeleton || ch_split_resolve(image, &root)))
			return true;
	}
	return false;
}
