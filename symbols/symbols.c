#include "symbols/context.h"
#include "symbols/split.h"
#include "symbols/unwind.h"

#include <elfutils/libdwfl.h>

static const char *keep(struct ch_symbols *symbols, const char *text)
{
	return text ? ch_arena_strdup(&symbols->arena, text) : NULL;
}

struct ch_symbols *ch_symbols_create(const struct ch_process *process,
                                     const struct ch_symbols_options *options)
{
	elf_version(EV_CURRENT);
	struct ch_symbols *symbols = CH_NEW(struct ch_symbols);
	symbols->process = process;
	symbols->images =
	    ch_arena_alloc(&symbols->arena, process->modules.count, sizeof(*symbols->images));
	const char **dirs = ch_arena_alloc(&symbols->arena, options->debug_dir_count, sizeof(*dirs));
	for (size_t i = 0; i < options->debug_dir_count; i++)
		dirs[i] = keep(symbols, options->debug_dirs[i]);
	symbols->options = *options;
	symbols->options.executable = keep(symbols, options->executable);
	symbols->options.sysroot = keep(symbols, options->sysroot);
	symbols->options.debug_dirs = dirs;
	return symbols;
}

void ch_symbols_destroy(struct ch_symbols *symbols)
{
	if (!symbols)
		return;
	ch_unwinder_destroy(symbols->unwinder);
	for (size_t i = 0; i < symbols->process->modules.count; i++)
		ch_image_release(&symbols->images[i]);
	struct ch_map *maps[] = {
	    &symbols->units,
	    &symbols->inline_namespaces,
	    &symbols->spellings,
	    &symbols->privacies,
	    &symbols->typedef_names,
	    &symbols->function_names,
	    &symbols->full_names,
	    &symbols->template_texts,
	    &symbols->die_types,
	    &symbols->types,
	    &symbols->declarations,
	    &symbols->vtables,
	    &symbols->function_classes,
	    &symbols->pc_infos,
	};
	for (size_t i = 0; i < CH_LENGTH(maps); i++)
		ch_map_release(maps[i]);
	ch_debuginfod_release(&symbols->debuginfod);
	ch_arena_release(&symbols->arena);
	free(symbols);
}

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

bool ch_symbols_read(struct ch_symbols *symbols, uint64_t address, size_t size, void *out)
{
	if (ch_memory_read(&symbols->process->memory, address, size, out))
		return true;
	const struct ch_image *image = ch_image_at(symbols, address);
	const uint8_t *bytes = image ? ch_image_constant_bytes(image, address, size) : NULL;
	if (bytes)
		memcpy(out, bytes, size);
	return bytes;
}

bool ch_symbols_word(struct ch_symbols *symbols, uint64_t address, uint64_t *word)
{
	*word = 0;
	return ch_symbols_read(symbols, address, symbols->process->cpu->word_size, word);
}

bool ch_symbols_is_code(struct ch_symbols *symbols, uint64_t address)
{
	const struct ch_segment *segment = ch_memory_segment(&symbols->process->memory, address);
	if (segment && segment->access & CH_EXECUTE)
		return true;
	// gcore does not record the access of the mappings that it leaves out.
	const struct ch_image *image = ch_image_at(symbols, address);
	if (!image)
		return false;
	const struct ch_elf *file = ch_image_headers(image);
	if (!file->elf)
		return !segment || !segment->present;
	GElf_Phdr load;
	for (size_t at = 0; ch_elf_next_segment(file, PT_LOAD, &at, &load);) {
		if (address - image->bias - load.p_vaddr < load.p_memsz)
			return load.p_flags & PF_X;
	}
	return false;
}
