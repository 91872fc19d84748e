// The mappings of a process, and how much of each the kernel would put in a core by default.
#pragma once

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"

#include <sys/types.h>

// How much of a mapping is copied.
enum ch_copy_scope {
	CH_COPY_NONE,
	CH_COPY_HEADER,  // its first page, where an ELF file has its build-id
	CH_COPY_TOUCHED, // all; pages that the page tables lack are zero
	CH_COPY_SHARED,  // all; pages that the page tables lack may have been written by others
	CH_COPY_WHOLE,
};

struct ch_live_mapping {
	uint64_t start, end;
	unsigned flags;   // PF_R, PF_W and PF_X
	const char *path; // NULL for anonymous memory
	uint64_t file_offset;
	uint64_t resident; // bytes
	enum ch_copy_scope scope;
	bool has_guards; // pages of MADV_GUARD_INSTALL, as glibc puts below thread stacks
	bool is_shared;
	bool is_forked;      // it is anonymous memory that a fork leaves as it was at that moment
	bool has_userfaults; // it is registered with userfaultfd
	uint64_t core_offset, core_size; // left for the writer of the core
};

struct ch_live_mappings {
	CH_ARRAY(struct ch_live_mapping) list; // by address
	char *text;                            // holds the paths
};

struct ch_error *ch_live_mappings_read(pid_t thread, struct ch_live_mappings *mappings);
void ch_live_mappings_release(struct ch_live_mappings *mappings);

// A path to the very file that is mapped there, deleted or not. Only root may open it.
char *ch_live_mapping_file(pid_t thread, uint64_t start, uint64_t end);
