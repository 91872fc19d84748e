// Files are named by folder and extension, since the names of many files seldom follow a pattern.
// Elsewhere, what looks generated is replaced by a star.
#include "src/engine/summary/region_names.h"

#include <elf.h>

enum {
	LONGEST_EXTENSION = 5,
	TEMPORARY_LETTERS = 6, // what mkstemp makes up
};

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// A hash, a number, or the letters of a temporary name.
static bool is_generated(const char *word, size_t length)
{
	if (strspn(word, DIGITS "abcdefABCDEF") == length && strcspn(word, DIGITS) < length)
		return true;
	return length == TEMPORARY_LETTERS && strcspn(word + 1, UPPER) < length - 1 &&
	       strspn(word, UPPER) < length;
}

// `end` must not lie inside a word.
static void add_folded(struct ch_text *label, const char *text, const char *end)
{
	while (text < end) {
		size_t length = strspn(text, DIGITS LOWER UPPER);
		if (length && is_generated(text, length)) {
			ch_text_add(label, "*");
			text += length;
			continue;
		}
		for (const char *word_end = text + CH_MAX(length, 1); text < word_end;) {
			size_t digits = strspn(text, DIGITS);
			ch_text_add_bytes(label, digits ? "*" : text, 1);
			text += CH_MAX(digits, 1);
		}
	}
}

// A core does not mark shared mappings. The kernel's names for the files behind them tell.
static bool name_shared(const struct ch_segment *segment, struct ch_region_name *name)
{
	const char *path = segment->path;
	if (segment->is_deleted && strcmp(path, "/dev/zero") == 0) {
		ch_text_add(&name->label, "shared anonymous memory");
		name->confidence = CH_CONFIDENCE_INFERRED;
	} else if (segment->is_deleted && ch_starts_with(path, "/SYSV")) {
		ch_text_add(&name->label, "System V shared memory");
		name->confidence = CH_CONFIDENCE_INFERRED;
	} else if (ch_starts_with(path, "/memfd:")) {
		add_folded(&name->label, path + 1, path + strlen(path));
	} else if (ch_starts_with(path, "/dev/shm/") || ch_starts_with(path, "/run/shm/")) {
		add_folded(&name->label, path, path + strlen(path));
	} else {
		return false;
	}
	name->kind = CH_REGION_SHARED;
	return true;
}

static void name_file(const char *path, struct ch_text *label)
{
	const char *base = ch_base_name(path), *dot = strrchr(base, '.');
	if (!*path)
		ch_text_add(label, "files with no name");
	// Devices, and the kernel's own objects, which lie in no folder.
	if (base <= path + 1 || ch_starts_with(path, "/dev/")) {
		add_folded(label, path, path + strlen(path));
		return;
	}
	add_folded(label, path, base);
	size_t letters = dot && dot > base ? strspn(dot + 1, LOWER) : 0;
	bool has_extension = letters && letters <= LONGEST_EXTENSION && !dot[1 + letters];
	ch_text_format(label, "*%s", has_extension ? dot : "");
}

static void name_module_file(const struct ch_process *process, const struct ch_module *module,
                             struct ch_text *label)
{
	size_t folder = ch_base_name(module->path) - module->path;
	ch_text_add(label, module == process->executable ? "the program's file" : "libraries");
	if (module != process->executable && folder > 1) {
		ch_text_add(label, " in ");
		ch_text_add_bytes(label, module->path, folder - 1);
	}
}

void ch_name_region(const struct ch_process *process, const struct ch_segment *segment,
                    uint64_t address, struct ch_region_name *name)
{
	const struct ch_module *module = ch_process_module(process, address);
	bool is_vdso = segment->start == ch_process_auxv(process, AT_SYSINFO_EHDR);
	// A qemu-user core names no files, but what a module cannot write comes from its file.
	bool is_file = segment->path || (!(segment->access & CH_WRITE) && module && !is_vdso);
	ch_text_truncate(&name->label, 0);
	name->kind = is_file ? CH_REGION_FILES : CH_REGION_ANONYMOUS;
	name->confidence = CH_CONFIDENCE_DECLARED;
	name->is_of_module = module;
	if (segment->path && name_shared(segment, name))
		return;
	if (is_file && module) {
		name_module_file(process, module, &name->label);
	} else if (is_file) {
		name_file(segment->path, &name->label);
	} else if (is_vdso) {
		ch_text_add(&name->label, "[vdso]");
	} else if (module) {
		ch_text_format(&name->label, "static data of %s", ch_base_name(module->path));
	} else if (segment->access & CH_EXECUTE) {
		ch_text_add(&name->label, "anonymous executable memory");
		name->confidence = CH_CONFIDENCE_INFERRED;
	} else {
		ch_text_add(&name->label, "anonymous memory");
		name->confidence = CH_CONFIDENCE_GUESS;
	}
}
