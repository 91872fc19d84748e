// A stopped process, as a dump describes it. It points into the dump's file, which must outlive it.
#pragma once

#include "base/arena.h"
#include "base/cpu.h"
#include "base/model/memory.h"
#include "base/warnings.h"

#include <time.h>

enum {
	CH_MAX_BUILD_ID = 64
};

// Only a Linux process has ELF modules, and a heap that can be walked.
enum ch_os {
	CH_OS_LINUX,
	CH_OS_WINDOWS,
	CH_OS_MACOS,
	CH_OS_OTHER,
};

struct ch_thread {
	uint32_t id;
	bool has_registers;
	bool is_in_system_call;               // false when the dump does not tell
	uint64_t registers[CH_MAX_REGISTERS]; // by DWARF number
	uint64_t pc;
	uint64_t thread_pointer; // 0 when the dump leaves it out
	// Vector registers in the writer's own layout, since compilers park pointers in them.
	CH_ARRAY(struct ch_run) vector_state;
};

// An executable or a shared library.
struct ch_module {
	const char *path;       // as the process knew it, less " (deleted)"; untrusted
	struct ch_range extent; // from the ELF header to the end of .bss
	uint64_t bias;          // added to an address in the file, gives the address in the process
	bool has_headers;       // if not, the extent is that of its file mappings and bias is unknown
	ch_ranges data;         // writable segments, .bss included
	uint64_t dynamic;       // the address of the dynamic section, or 0
	uint64_t tls_size, tls_align;
	// For a running process, a path that may lead to the file even if it was deleted; or NULL.
	const char *mapped_file;
	uint8_t build_id[CH_MAX_BUILD_ID];
	unsigned build_id_size; // 0 when the dump does not tell
	uint64_t inode;         // only a heap profile tells
	uint32_t pdb_age;       // on Windows, where the build-id is the GUID of the PDB file
};

// Only a running process tells which of its pages are in memory. The ranges are normalized.
struct ch_residency {
	bool is_known;
	ch_ranges pages;
	ch_ranges forced; // mappings that copying brought in whole; they are not among the pages
};

void ch_residency_release(struct ch_residency *residency);

struct ch_process {
	const struct ch_cpu *cpu;
	enum ch_os os;
	const char *format;         // "core", "minidump"
	const char *name;           // the kernel's short name for it, or NULL
	uint32_t pid;               // 0 when not known
	int signal;                 // 0 for none
	uint32_t exception_code;    // what Windows and macOS have in place of a signal; 0 for none
	const char *exception_name; // or NULL
	bool has_fault_address;
	uint64_t fault_address;
	uint64_t page_size;
	struct ch_memory memory;
	struct ch_residency residency;
	CH_ARRAY(struct ch_thread) threads; // the one that took the signal is first
	// By address, and disjoint but for the vdso, which may lie between the loader's code and data.
	CH_ARRAY(struct ch_module) modules;
	const struct ch_module *executable; // NULL when not known
	struct ch_cursor auxv;
	bool partial;         // memory or threads are missing; the warnings say which
	bool lacks_mappings;  // it describes only the memory that it holds
	bool has_only_stacks; // the writer made no attempt to capture a heap
	bool is_profile;      // a heap profile: only the mappings of files are known, and not the CPU
	struct timespec written; // when that profile was
	ch_warnings warnings;
	struct ch_arena arena;
};

void ch_process_destroy(struct ch_process *process);
CH_DEFINE_AUTO(ch_process)

// For a reader, once the memory is finished: see CH_LOWEST_ADDRESS. It warns of any loss.
void ch_process_drop_null_page(struct ch_process *process);

// The value of an AT_* entry, or 0.
uint64_t ch_process_auxv(const struct ch_process *process, uint64_t type);
// The module whose extent contains the address, or NULL.
const struct ch_module *ch_process_module(const struct ch_process *process, uint64_t address);
// Adds the ranges that hold a module's variables, and normalizes them.
void ch_module_variables(const struct ch_process *process, const struct ch_module *module,
                         ch_ranges *ranges);
// Lower-case hex, with any PDB age after it; empty when there is no build-id.
void ch_module_build_id(const struct ch_module *module, char hex[2 * CH_MAX_BUILD_ID + 1]);

// It is one of glibc's own: libc, libm, libpthread or the loader.
bool ch_module_is_c_library(const struct ch_module *module);
