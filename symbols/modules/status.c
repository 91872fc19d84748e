// What was found for each module, and the warnings about what was not.
#include "symbols/dwarf/load.h"
#include "symbols/dwarf/split.h"
#include "symbols/files/context.h"

#include <elfutils/libdwfl.h>

static enum ch_debug_status status_of(struct ch_image *image)
{
	if (!image->loaded.files)
		return CH_DEBUG_NOT_LOADED;
	if (ch_image_has_types(image))
		return CH_DEBUG_DWARF;
	if (ch_image_headers(image)->elf)
		return CH_DEBUG_SYMBOLS;
	return image->mismatch ? CH_DEBUG_MISMATCH : CH_DEBUG_MISSING;
}

enum ch_debug_status ch_symbols_status(struct ch_symbols *symbols, const struct ch_module *module)
{
	return status_of(&symbols->images[module - symbols->process->modules.items]);
}

enum ch_debug_status ch_symbols_survey(struct ch_symbols *symbols, const struct ch_module *module)
{
	// The executable is always reported on, so it may as well be loaded.
	if (module == symbols->process->executable)
		ch_image_dwarf(ch_image_of(symbols, module));
	enum ch_debug_status status = ch_symbols_status(symbols, module);
	if (status != CH_DEBUG_NOT_LOADED)
		return status;
	struct ch_image image = {.symbols = symbols, .module = module, .is_local_only = true};
	ch_image_open(&image);
	status = status_of(&image);
	ch_image_release(&image);
	return status;
}

static void report_image(struct ch_image *image, ch_warnings *warnings)
{
	const struct ch_process *process = image->symbols->process;
	const struct ch_module *module = image->module;
	if (module->extent.start == ch_process_auxv(process, AT_SYSINFO_EHDR))
		return;
	bool is_executable = module == process->executable;
	const char *path = module->path ? module->path : "a module";
	const char *options =
	    is_executable ? "--exe, --sysroot or --debug-dir" : "--sysroot or --debug-dir";
	char id[2 * CH_MAX_BUILD_ID + 1];
	ch_module_build_id(module, id);
	CH_AUTO_FREE char *wanted = *id ? ch_format("build-id %s", id) : ch_strdup("no build-id");

	if (image->mismatch)
		ch_warn(warnings, CH_WARNING_BUILD_ID_MISMATCH,
		        "%s is not the build that was dumped (%s) and was not used; pass the right file "
		        "with %s",
		        image->mismatch, wanted, options);
	else if (!image->binary.elf && image->unopened)
		ch_warn(warnings, CH_WARNING_MISSING_BINARY, "%s (%s) was not read, since %s", path, wanted,
		        image->unopened);
	else if (!image->binary.elf)
		ch_warn(warnings, CH_WARNING_MISSING_BINARY, "%s (%s) was not found; pass it with %s", path,
		        wanted, options);

	const struct ch_elf *dwarf_file = ch_image_dwarf_file(image);
	if (image->binary.elf && image->unopened && (!dwarf_file || image->missing_part)) {
		ch_warn(warnings, CH_WARNING_NO_DEBUG_INFO,
		        "the debug information of %s was not read, since %s", path, image->unopened);
		return;
	}
	bool lacks_dwarf =
	    (is_executable || image->loaded.dwarf) && !ch_image_dwarf(image) && !image->missing_part;
	if (lacks_dwarf && dwarf_file && dwarf_file->path)
		ch_warn(warnings, CH_WARNING_NO_DEBUG_INFO,
		        "the debug information in %s could not be read: it is damaged, or compressed with "
		        "neither zlib nor zstd",
		        dwarf_file->path);
	else if (lacks_dwarf && is_executable && ch_image_headers(image)->elf)
		ch_warn(warnings, CH_WARNING_NO_DEBUG_INFO,
		        "%s (%s) has no readable debug information; build it with -g, or pass its debug "
		        "file with --debug-dir",
		        path, wanted);
	CH_AUTO_FREE char *package = image->missing_part ? ch_split_package(image) : NULL;
	if (package)
		ch_warn(warnings, CH_WARNING_NO_DEBUG_INFO,
		        "the debug information of %s needs %s, which was not found, and could not be read "
		        "from %s: a package must be of the same build, and needs elfutils 0.191 or later "
		        "(this is %s)",
		        path, image->missing_part, package, dwfl_version(NULL));
	else if (image->missing_part)
		ch_warn(warnings, CH_WARNING_NO_DEBUG_INFO,
		        "the debug information of %s needs %s, which was not found, or is damaged or of "
		        "another build",
		        path, image->missing_part);
}

void ch_symbols_report(struct ch_symbols *symbols, ch_warnings *warnings)
{
	const struct ch_process *process = symbols->process;
	if (process->os != CH_OS_LINUX)
		return;
	if (process->executable)
		report_image(ch_image_of(symbols, process->executable), warnings);
	for (size_t i = 0; i < process->modules.count; i++) {
		struct ch_image *image = &symbols->images[i];
		if (image->loaded.files && image->module != process->executable)
			report_image(image, warnings);
	}
	if (symbols->debuginfod.failure)
		ch_warn(warnings, CH_WARNING_NO_DEBUG_INFO, "DEBUGINFOD_URLS is set, but %s",
		        symbols->debuginfod.failure);
}
