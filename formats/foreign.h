// Files that people take for a Linux core or a heap profile, and what to tell them.
#pragma once

#include "formats/elf.h"

// The error for a file that no reader recognizes.
struct ch_error *ch_foreign_refuse_file(struct ch_cursor file);
// An error that names the system, if this ELF core is not of a Linux process.
struct ch_error *ch_foreign_check_core(struct ch_cursor file, const struct ch_elf_header *header);
