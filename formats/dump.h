// Reading a dump of any supported format.
#pragma once

#include "base/file.h"
#include "base/model/process.h"

// Whether a file that opens with these bytes is in a supported format.
bool ch_is_dump(const uint8_t *head, size_t size);

#define CH_SIZE_UNCLAIMED UINT64_MAX

// Where the content of such a file ends, by its own headers: 0 if it cannot be read at all, and
// CH_SIZE_UNCLAIMED if these bytes do not tell.
uint64_t ch_dump_claimed_size(const uint8_t *head, size_t size);

// Recognises the format by content. Damage that leaves something to read is no error: the process
// is then marked partial and carries warnings. Messages do not repeat the file's path.
struct ch_error *ch_dump_read(const struct ch_file *file, struct ch_process **ret);
