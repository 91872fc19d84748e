// libdw finds and opens split units itself, and checks their ids. It reads packages from elfutils
// 0.191 on.
#include "symbols/split.h"

#include "base/text.h"
#include "symbols/die.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_special_file(const char *path)
{
	struct stat status;
	return path && stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static char *real_path(const struct ch_image *image)
{
	const struct ch_elf *file = ch_image_dwarf_file(image);
	return file && file->path ? realpath(file->path, NULL) : NULL;
}

char *ch_split_package(const struct ch_image *image)
{
	CH_AUTO_FREE char *path = real_path(image);
	CH_AUTO_FREE char *package = path ? ch_format("%s.dwp", path) : NULL;
	return package && access(package, F_OK) == 0 ? CH_MOVE(package) : NULL;
}

// libdw looks beside the binary and in the folder of the compilation, and would block on a FIFO.
static bool is_safe_to_open(const struct ch_image *image, Dwarf_Die *skeleton, const char *name)
{
	CH_AUTO_FREE char *home = real_path(image);
	CH_AUTO_FREE char *package = ch_split_package(image);
	if (!home || is_special_file(package))
		return false;
	if (name[0] == '/')
		return !is_special_file(name);
	*strrchr(home, '/') = 0;
	const char *folder = ch_die_own_string(skeleton, DW_AT_comp_dir);
	folder = folder ? folder : "";
	CH_AUTO_FREE char *beside = ch_format("%s/%s", home, name);
	CH_AUTO_FREE char *built = ch_format("%s/%s/%s", *folder == '/' ? "" : home, folder, name);
	return !is_special_file(beside) && !is_special_file(built);
}

bool ch_split_resolve(struct ch_image *image, Dwarf_Die *root)
{
	const char *name = ch_die_own_string(root, DW_AT_dwo_name);
	name = name ? name : ch_die_own_string(root, DW_AT_GNU_dwo_name);
	if (!name)
		return false;
	Dwarf_Die split = {0};
	if (is_safe_to_open(image, root, name))
		dwarf_cu_info(root->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	if (split.addr)
		*root = split;
	else if (!image->missing_part)
		image->missing_part = ch_strdup(name);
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
