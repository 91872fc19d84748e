// The mappings of a process, and how much of each the kernel would put in a core by default.
#pragma once

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"

#include <sys/types.h>

enum ch_content {
	CH_CONTENT_NONE,
	CH_CONTENT_HEADER,  // its first page, where an ELF file has its build-id
	CH_CONTENT_TOUCHED, // all; pages that the page tables lack are zero
	CH_CONTENT_SHARED,  // all; pages that the page tables lack may have been written by others
	CH_CONTENT_WHOLE,
};

struct ch_mapping {
	uint64_t start, end;
	unsigned flags;   // PF_R, PF_W and PF_X
	const char *path; // NULL for anonymous memory
	uint64_t file_offset;
	enum ch_content content;
	bool has_guards; // pages of MADV_GUARD_INSTALL, as glibc puts below thread stacks
	uint64_t core_offset, core_size; // left for the writer of the core
};

struct ch_mappings {
	CH_ARRAY(struct ch_mapping) list; // by address
	char *text;                       // holds the paths
};

struct ch_error *ch_mappings_read(pid_t thread, struct ch_mappings *mappings);
void ch_mappings_release(struct ch_mappings *mappings);

// A path to the very file that is mapped there, deleted or not. Only root may open it.
char *ch_mapping_file(pid_t thread, uint64_t start, uint64_t end);
