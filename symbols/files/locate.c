#include "symbols/files/locate.h"

#include "symbols/files/context.h"

#include <elf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <unistd.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct search {
	struct ch_image *image;
	const struct ch_symbols_options *options;
	struct ch_build_id id;
	uint32_t checksum; // from the debuglink, which stands in for a missing build-id
	bool (*accepts)(struct search *search, const struct ch_elf *file);
	struct ch_elf *found;
};

static struct search search_for(struct ch_image *image)
{
	return (struct search){
	    .image = image,
	    .options = &image->symbols->options,
	    .id = {image->module->build_id, image->module->build_id_size},
	};
}

// A debug file is sought under many names, so only one that is seen to be there is worth a word.
static void note_failure(const struct search *search, const char *path, int cause)
{
	struct ch_image *image = search->image;
	const char *mapped = image->module->mapped_file;
	if (search->found == &image->binary ? !mapped || strcmp(path, mapped) != 0
	                                    : cause != ENOEXEC && access(path, F_OK) == 0)
		ch_image_note_unopened(image, path, cause);
}

__attribute__((format(printf, 2, 3))) static void try_path(struct search *search,
                                                           const char *format, ...)
{
	if (search->found->elf)
		return;
	CH_AUTO_TEXT path = {0};
	CH_TEXT_ADD_VARARGS(&path, format);
	if (!ch_elf_open(ch_text_string(&path), search->found))
		note_failure(search, ch_text_string(&path), errno);
	else if (!search->accepts(search, search->found))
		ch_elf_close(search->found);
}

// A path of the dumped machine.
static void try_rooted(struct search *search, const char *path)
{
	if (search->options->sysroot)
		try_path(search, "%s/%s", search->options->sysroot, path);
	try_path(search, "%s", path);
}

static void try_debug_dirs(struct search *search, const char *name)
{
	for (size_t i = 0; i < search->options->debug_dir_count; i++)
		try_path(search, "%s/%s", search->options->debug_dirs[i], name);
}

static void try_debug_trees(struct search *search, const char *name)
{
	try_debug_dirs(search, name);
	CH_AUTO_FREE char *system = ch_format(SYSTEM_DEBUG_DIR "/%s", name);
	try_rooted(search, system);
}

static void try_build_id(struct search *search, const char *suffix)
{
	if (search->id.size < 2 || search->id.size > CH_MAX_BUILD_ID)
		return;
	CH_AUTO_FREE char *hex = ch_build_id_hex(search->id);
	CH_AUTO_FREE char *name = ch_format(".build-id/%.2s/%s%s", hex, hex + 2, suffix);
	try_debug_trees(search, name);
	try_debug_dirs(search, name + strlen(".build-id/"));
}

static void try_server(struct search *search, enum ch_served what)
{
	if (search->found->elf || !search->options->uses_debuginfod || search->image->is_local_only ||
	    search->id.size > CH_MAX_BUILD_ID)
		return;
	CH_AUTO_FREE char *path =
	    ch_debuginfod_fetch(&search->image->symbols->debuginfod, what, search->id);
	if (path)
		try_path(search, "%s", path);
}

static char *folder_of(const char *path)
{
	const char *name = ch_base_name(path);
	return name == path ? ch_strdup("./") : ch_strndup(path, name - path);
}

// The dynamic section gives away the sizes of code and tables. The loader relocates some entries.
static bool dynamic_agrees(const struct ch_image *image, const struct ch_elf *file, uint64_t bias)
{
	const struct ch_memory *memory = &image->symbols->process->memory;
	GElf_Phdr dynamic;
	if (!ch_elf_next_segment(file, PT_DYNAMIC, &(size_t){0}, &dynamic) ||
	    bias + dynamic.p_vaddr != image->module->dynamic)
		return false;
	const uint8_t *stored = ch_elf_bytes(file, dynamic.p_offset, dynamic.p_filesz);
	uint64_t word = memory->word_size, dumped;
	for (uint64_t at = 0; stored && at + word <= dynamic.p_filesz; at += word) {
		uint64_t value = ch_load(stored + at, word);
		if (value && ch_memory_word(memory, image->module->dynamic + at, &dumped) &&
		    dumped != value && dumped != value + bias)
			return false;
	}
	return stored;
}

// Whether every file mapping of the module lies where the file's program headers would put it.
static bool mappings_agree(const struct ch_image *image, const struct ch_elf *file)
{
	const struct ch_process *process = image->symbols->process;
	struct ch_range extent = image->module->extent;
	GElf_Phdr load;
	if (!ch_elf_next_segment(file, PT_LOAD, &(size_t){0}, &load))
		return false;
	uint64_t bias = extent.start - (load.p_vaddr - load.p_offset);
	GElf_Ehdr header;
	if (image->module == process->executable && !process->is_profile &&
	    gelf_getehdr(file->elf, &header) &&
	    bias + header.e_entry != ch_process_auxv(process, AT_ENTRY))
		return false;
	if (image->module->dynamic && !dynamic_agrees(image, file, bias))
		return false;
	CH_FOR_EACH (segment, &process->memory.segments) {
		if (!segment->path || !segment->access || !ch_range_contains(extent, segment->start))
			continue;
		bool agrees = false;
		for (size_t at = 0; !agrees && ch_elf_next_segment(file, PT_LOAD, &at, &load);) {
			agrees = segment->start - segment->file_offset == bias + load.p_vaddr - load.p_offset &&
			         segment->end < bias + load.p_vaddr + load.p_memsz + process->page_size;
		}
		if (!agrees)
			return false;
	}
	return true;
}

// A library withdraws one of its symbols by zeroing the value in memory, as the recorder does.
static bool is_withdrawn_symbol(const struct ch_elf *file, uint64_t offset, uint8_t dumped)
{
	GElf_Shdr table;
	if (dumped || !gelf_getshdr(ch_elf_section(file, ".dynsym"), &table) ||
	    offset - table.sh_offset >= table.sh_size || gelf_getclass(file->elf) != ELFCLASS64)
		return false;
	return (offset - table.sh_offset) % sizeof(Elf64_Sym) - offsetof(Elf64_Sym, st_value) <
	       sizeof(Elf64_Addr);
}

// Without a build-id, the first page is the evidence: program headers, dynamic symbols and the
// like. The ELF header is left out, since stripping changes it.
static bool headers_agree(const struct ch_image *image, const struct ch_elf *file)
{
	const struct ch_process *process = image->symbols->process;
	if (process->is_profile)
		return mappings_agree(image, file);
	GElf_Ehdr header;
	GElf_Phdr load;
	if (!gelf_getehdr(file->elf, &header) || header.e_machine != process->cpu->elf_machine ||
	    !ch_elf_next_segment(file, PT_LOAD, &(size_t){0}, &load))
		return false;
	uint64_t end = load.p_flags & PF_W ? header.e_phoff + header.e_phnum * header.e_phentsize
	                                   : CH_MIN(load.p_filesz, process->page_size);
	if (end <= header.e_phoff)
		return mappings_agree(image, file);
	uint64_t size = end - header.e_phoff;
	const uint8_t *dumped =
	    ch_memory_bytes(&process->memory, image->module->extent.start + header.e_phoff, size);
	if (!dumped)
		return mappings_agree(image, file);
	const uint8_t *stored = ch_elf_bytes(file, header.e_phoff, size);
	for (uint64_t i = 0; stored && i < size; i++) {
		if (dumped[i] != stored[i] && !is_withdrawn_symbol(file, header.e_phoff + i, dumped[i]))
			return false;
	}
	return stored;
}

static bool has_wanted_id(struct search *search, const struct ch_elf *file)
{
	return ch_build_id_equal(search->id, ch_elf_build_id(file));
}

static bool is_the_binary(struct search *search, const struct ch_elf *file)
{
	if (ch_elf_lacks_code(file))
		return false;
	if (search->id.size ? has_wanted_id(search, file) : headers_agree(search->image, file))
		return true;
	if (!search->image->mismatch)
		search->image->mismatch = ch_strdup(file->path);
	return false;
}

static bool is_the_debug_file(struct search *search, const struct ch_elf *file)
{
	if (!search->id.size && !search->checksum)
		return false;
	bool is_useful =
	    file->has_dwarf || (ch_elf_lacks_code(file) && ch_elf_section(file, ".symtab"));
	return is_useful && (search->id.size ? has_wanted_id(search, file)
	                                     : ch_elf_checksum(file) == search->checksum);
}

static bool is_the_shared_debug_file(struct search *search, const struct ch_elf *file)
{
	return ch_build_id_equal(search->id, ch_elf_shared_debug_id(file));
}

static bool is_executable(const struct ch_image *image)
{
	const struct ch_process *process = image->symbols->process;
	return image->module == (process->executable ? process->executable : process->modules.items);
}

// Crashpad knows a library only by its soname.
static void try_library_folders(struct search *search, const char *name)
{
	static const char *const folders[] = {"lib/x86_64-linux-gnu",
	                                      "lib/aarch64-linux-gnu",
	                                      "lib/i386-linux-gnu",
	                                      "lib64",
	                                      "lib32",
	                                      "lib"};
	const struct ch_module *executable = search->image->symbols->process->executable;
	CH_AUTO_FREE char *home = folder_of(executable && executable->path ? executable->path : "");
	CH_AUTO_FREE char *beside = ch_format("%s%s", home, name);
	try_rooted(search, beside);
	for (size_t i = 0; i < 2 * CH_LENGTH(folders); i++) {
		CH_AUTO_FREE char *path = ch_format("%s/%s/%s", i % 2 ? "" : "/usr", folders[i / 2], name);
		try_rooted(search, path);
	}
}

// The loader knows its own path only from the executable's first page, which qemu-user leaves out.
// musl's loader is its C library too.
static void try_interpreter(struct search *search)
{
	struct ch_image *image = search->image;
	const struct ch_process *process = image->symbols->process;
	if (search->found->elf || image->module->has_headers || !process->executable ||
	    image->module == process->executable ||
	    image->module->extent.start != ch_process_auxv(process, AT_BASE))
		return;
	const struct ch_elf *program = &ch_image_of(image->symbols, process->executable)->binary;
	GElf_Phdr header;
	if (!program->elf || !ch_elf_next_segment(program, PT_INTERP, &(size_t){0}, &header))
		return;
	const uint8_t *path = ch_elf_bytes(program, header.p_offset, header.p_filesz);
	if (path && memchr(path, 0, header.p_filesz))
		try_rooted(search, (const char *)path);
}

void ch_locate_binary(struct ch_image *image)
{
	struct search search = search_for(image);
	search.accepts = is_the_binary;
	search.found = &image->binary;
	if (search.options->executable && is_executable(image))
		try_path(&search, "%s", search.options->executable);
	bool was_given_wrong = image->mismatch;

	const char *path = image->module->path ? image->module->path : "";
	try_rooted(&search, path);
	if (image->module->mapped_file)
		try_path(&search, "%s", image->module->mapped_file);
	try_build_id(&search, "");
	try_debug_dirs(&search, ch_base_name(path));
	try_debug_dirs(&search, path);
	if (search.options->sysroot)
		try_path(&search, "%s/%s", search.options->sysroot, ch_base_name(path));
	if (search.options->executable) {
		CH_AUTO_FREE char *folder = folder_of(search.options->executable);
		try_path(&search, "%s%s", folder, ch_base_name(path));
	}
	if (search.id.size && *path && !strchr(path, '/'))
		try_library_folders(&search, path);
	try_interpreter(&search);
	try_server(&search, CH_SERVED_BINARY);
	if (image->binary.elf)
		free(CH_MOVE(image->unopened));
	if (image->binary.elf && !was_given_wrong)
		free(CH_MOVE(image->mismatch));
}

static void try_debug_name(struct search *search, const char *name)
{
	const struct ch_image *image = search->image;
	try_debug_dirs(search, name);
	const char *homes[] = {image->binary.path, image->module->path};
	for (size_t i = 0; i < CH_LENGTH(homes); i++) {
		if (!homes[i])
			continue;
		CH_AUTO_FREE char *folder = folder_of(homes[i]);
		CH_AUTO_FREE char *beside = ch_format("%s%s", folder, name);
		try_rooted(search, beside);
		try_path(search, "%s.debug/%s", folder, name);
		try_debug_trees(search, beside);
	}
}

// Unpacking the C library's DWARF takes many times longer than all else for a small dump, and says
// nothing of the user's source. Used whenever it happens to be installed, it would also make the
// snapshots of two machines differ.
static bool is_unasked_c_library(const struct ch_image *image, const char *debug_path)
{
	const struct ch_symbols_options *options = &image->symbols->options;
	if (!debug_path || !strstr(debug_path, SYSTEM_DEBUG_DIR "/"))
		return false;
	for (size_t i = 0; i < options->debug_dir_count; i++) {
		if (ch_starts_with(debug_path, options->debug_dirs[i]))
			return false;
	}
	return ch_module_is_c_library(image->module);
}

void ch_locate_debug(struct ch_image *image)
{
	struct search search = search_for(image);
	search.accepts = is_the_debug_file;
	search.found = &image->debug;
	if (!search.id.size)
		search.id = ch_elf_build_id(&image->binary);
	const char *link =
	    image->binary.elf ? dwelf_elf_gnu_debuglink(image->binary.elf, &search.checksum) : NULL;

	if (search.options->executable && is_executable(image))
		try_path(&search, "%s", search.options->executable);
	try_build_id(&search, ".debug");
	if (link)
		try_debug_name(&search, ch_base_name(link));
	if (image->module->path) {
		const char *name = ch_base_name(image->module->path);
		CH_AUTO_FREE char *with_suffix = ch_format("%s.debug", name);
		try_debug_name(&search, with_suffix);
		try_debug_name(&search, name);
	}
	try_build_id(&search, "");
	try_server(&search, CH_SERVED_DEBUG_FILE);
	image->skips_dwarf = is_unasked_c_library(image, image->debug.path);
}

void ch_locate_shared_debug(struct ch_image *image, const char *name, struct ch_build_id id)
{
	struct search search = search_for(image);
	search.id = id;
	search.accepts = is_the_shared_debug_file;
	search.found = &image->shared_debug;
	try_build_id(&search, ".debug");
	if (name[0] == '/')
		try_rooted(&search, name);
	if (ch_starts_with(name, SYSTEM_DEBUG_DIR "/"))
		try_debug_dirs(&search, name + strlen(SYSTEM_DEBUG_DIR "/"));
	try_debug_dirs(&search, ch_base_name(name));

	// A relative name starts from the file itself, not from a link to it in .build-id.
	const char *path = ch_image_dwarf_file(image)->path;
	CH_AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
	if (real) {
		CH_AUTO_FREE char *folder = folder_of(real);
		try_path(&search, "%s%s", folder, name);
		try_path(&search, "%s%s", folder, ch_base_name(name));
	}
	try_server(&search, CH_SERVED_DEBUG_FILE);
}
