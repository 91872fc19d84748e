#include "formats/foreign.h"

#include "base/array.h"

#include <elf.h>

enum {
	MOST_NOTE_SEGMENTS = 8,
	MACH_O_FILE_TYPE = 12, // its offset
	MACH_O_CORE = 4,
	SOLARIS_NT_PSTATUS = 10,
	SOLARIS_NT_PSINFO = 13,
	SOLARIS_NT_LWPSTATUS = 16,
};

#define MAGIC(text) text, sizeof(text) - 1
#define KERNEL_DUMP "a dump of a whole machine or its kernel, not of one process"

static const struct {
	const char *magic;
	size_t size;
	const char *description;
} near_misses[] = {
    {MAGIC("BZh"), "bzip2 data; pipe it in with `bzip2 -dc FILE | coreheap COMMAND -`"},
    {MAGIC("\x02\x21\x4c\x18"),
     "lz4's legacy format; pipe it in with `lz4 -dc FILE | coreheap COMMAND -`"},
    {MAGIC("PK\x03\x04"), "a zip archive; take the dump out of it"},
    {MAGIC("KDUMP   "), "a kdump file: " KERNEL_DUMP},
    {MAGIC("makedumpfile"), "a kdump file: " KERNEL_DUMP},
    {MAGIC("PAGEDU64"), "a Windows crash dump: " KERNEL_DUMP},
    {MAGIC("PAGEDUMP"), "a Windows crash dump: " KERNEL_DUMP},
    {MAGIC("--- heapz 1"), "a Java heap profile, which has no native stacks; pprof reads it"},
    {MAGIC("--- symbol"), "the output of `pprof --raw`; give the heap profile itself"},
    {MAGIC("--- contention"), "a profile of lock contention, not of the heap"},
    {MAGIC("--- mutex"), "a profile of lock contention, not of the heap"},
    {MAGIC("--- threadz"), "a profile of threads, not of the heap"},
    {MAGIC("goroutine profile:"), "a profile of goroutines, not of the heap"},
    // The words 0, 3 and 0, of 8 bytes and of 4.
    {MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
     "a CPU profile, not a heap profile"},
    {MAGIC("\0\0\0\0\3\0\0\0\0\0\0\0"), "a CPU profile, not a heap profile"},
};

// Most systems leave the ELF header's OS/ABI byte at 0, and are known by the names of their notes.
static const struct {
	const char *name;
	const char *note; // what those names start with, or NULL
	uint8_t os_abi;   // or 0
} systems[] = {
    {"FreeBSD", "FreeBSD", ELFOSABI_FREEBSD},
    {"NetBSD", "NetBSD", ELFOSABI_NETBSD},
    {"OpenBSD", "OpenBSD", ELFOSABI_OPENBSD},
    {"DragonFly BSD", "DragonFly", 0},
    {"Solaris or illumos", NULL, ELFOSABI_SOLARIS},
    {"HP-UX", NULL, ELFOSABI_HPUX},
    {"QNX", "QNX", 0},
    {"Haiku", "Haiku", 0},
    {"Cygwin", "win32", 0},
};

static const char *const kernel_notes[] = {"VMCOREINFO", "QEMU", "Xen", "VBCORE"};

static bool starts_with(struct ch_cursor in, const char *magic, size_t size)
{
	const uint8_t *bytes = ch_cursor_bytes(&in, size);
	return bytes && memcmp(bytes, magic, size) == 0;
}

static struct ch_error *refuse_system(const char *name)
{
	return ch_error_create(CH_ERROR_UNSUPPORTED,
	                       "this core is from %s, and only those from Linux are supported", name);
}

struct ch_error *ch_foreign_refuse_file(struct ch_cursor file)
{
	if (starts_with(file, MAGIC("\xcf\xfa\xed\xfe")) ||
	    starts_with(file, MAGIC("\xce\xfa\xed\xfe"))) {
		ch_cursor_bytes(&file, MACH_O_FILE_TYPE);
		return ch_cursor_uint(&file, 4) == MACH_O_CORE
		           ? refuse_system("macOS (Mach-O)")
		           : ch_error_create(CH_ERROR_UNSUPPORTED,
		                             "this is a Mach-O binary for macOS, not a core dump");
	}
	for (size_t i = 0; i < CH_LENGTH(near_misses); i++) {
		if (starts_with(file, near_misses[i].magic, near_misses[i].size))
			return ch_error_create(CH_ERROR_UNSUPPORTED, "this is %s", near_misses[i].description);
	}
	return ch_error_create(CH_ERROR_UNSUPPORTED,
	                       "this is not a core dump or a snapshot, nor a heap profile");
}

static struct ch_error *check_note_name(struct ch_cursor name)
{
	for (size_t i = 0; i < CH_LENGTH(systems); i++) {
		if (systems[i].note && starts_with(name, systems[i].note, strlen(systems[i].note)))
			return refuse_system(systems[i].name);
	}
	for (size_t i = 0; i < CH_LENGTH(kernel_notes); i++) {
		if (starts_with(name, kernel_notes[i], strlen(kernel_notes[i])))
			return ch_error_create(CH_ERROR_UNSUPPORTED, "this is " KERNEL_DUMP);
	}
	return NULL;
}

// Solaris names its notes "CORE" too, so only their types tell. One damaged type must not get a
// Linux core refused.
static struct ch_error *check_notes(struct ch_cursor notes)
{
	bool has_solaris_type = false, has_linux_type = false;
	for (struct ch_elf_note note; ch_elf_next_note(&notes, 4, &note);) {
		CH_TRY(check_note_name(note.name));
		has_solaris_type |= ch_elf_note_is(&note, "CORE", SOLARIS_NT_PSTATUS) ||
		                    ch_elf_note_is(&note, "CORE", SOLARIS_NT_PSINFO) ||
		                    ch_elf_note_is(&note, "CORE", SOLARIS_NT_LWPSTATUS);
		has_linux_type |=
		    ch_elf_note_is(&note, "CORE", NT_FILE) || ch_elf_note_is(&note, "CORE", NT_SIGINFO);
	}
	return has_solaris_type && !has_linux_type ? refuse_system("Solaris or illumos") : NULL;
}

struct ch_error *ch_foreign_check_core(struct ch_cursor file, const struct ch_elf_header *header)
{
	for (size_t i = 0; header->os_abi && i < CH_LENGTH(systems); i++) {
		if (systems[i].os_abi == header->os_abi)
			return refuse_system(systems[i].name);
	}
	struct ch_elf_segment entry;
	for (uint32_t i = 0, seen = 0; i < header->segment_count && seen < MOST_NOTE_SEGMENTS &&
	                               ch_elf_read_segment(file, header, i, &entry);
	     i++) {
		if (entry.type != PT_NOTE || entry.offset >= file.left)
			continue;
		seen++;
		CH_TRY(check_notes(ch_cursor_slice(file, entry.offset,
		                                   CH_MIN(entry.file_size, file.left - entry.offset))));
	}
	return NULL;
}
