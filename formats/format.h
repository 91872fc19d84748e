// The contract between dump.c and the reader of one format.
#pragma once

#include "base/file.h"
#include "base/model/process.h"

struct ch_dump_format {
	const char *name;
	bool (*recognize)(const struct ch_file *file);
	// See ch_dump_claimed_size.
	uint64_t (*claimed_size)(struct ch_cursor head);
	struct ch_error *(*read)(const struct ch_file *file, struct ch_process *process);
	bool needs_joining; // the reader leaves every segment where the file has it
};

extern const struct ch_dump_format ch_format_elf_core, ch_format_minidump;
