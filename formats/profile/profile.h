// The heap profiles that gperftools and jemalloc write.
#pragma once

#include "base/file.h"
#include "base/model/process.h"
#include "base/model/raw_sites.h"

#define CH_WARNING_UNLISTED_STACKS "unlisted-stacks"

struct ch_profile {
	struct ch_raw_sites sites;
	struct ch_process *process; // only its modules, their mappings and the warnings
};

// The first few thousand bytes are enough to tell.
bool ch_is_profile(const uint8_t *head, size_t size);
// A profile that is cut short is read as far as it goes, and its process is then partial. Any other
// fault is an error that names the line. The result does not point into the file.
struct ch_error *ch_profile_read(const struct ch_file *file, struct ch_profile **ret);
void ch_profile_destroy(struct ch_profile *profile);
CH_DEFINE_AUTO(ch_profile)
