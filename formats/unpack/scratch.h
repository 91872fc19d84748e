// A sparse temporary file with no name, so that it cannot outlive the process. It lies in TMPDIR,
// or else in /var/tmp, since /tmp is often kept in memory.
#pragma once

#include "base/file.h"

#include <stdatomic.h>

struct ch_scratch {
	int fd;
	const char *folder;
	_Atomic uint64_t stored; // bytes that are not holes
};

struct ch_error *ch_scratch_create(struct ch_scratch **ret);
void ch_scratch_destroy(struct ch_scratch *scratch);
CH_DEFINE_AUTO(ch_scratch)

// The free bytes where such a file would lie, or 0 if none can be made.
uint64_t ch_scratch_room(void);

// Leaves pages of zeros as holes, so no byte may be written twice. Several threads may write.
struct ch_error *ch_scratch_write(struct ch_scratch *scratch, uint64_t offset, const void *bytes,
                                  size_t size);
// Gives the file its size, and hands it over for reading.
struct ch_error *ch_scratch_finish(struct ch_scratch *scratch, uint64_t size, struct ch_file **ret);
