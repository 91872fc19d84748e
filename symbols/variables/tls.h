// Where glibc and musl keep thread-locals.
#pragma once

#include "symbols/files/image.h"

// Of the module's block. A dump may tell nothing of a static program's, but its file does.
uint64_t ch_tls_size(const struct ch_image *image);
// Fills image->tls.
void ch_tls_locate(struct ch_image *image);
// The offset in the module's block that a location gives. With -gsplit-dwarf, gcc 12 gives the
// address in the block's template instead.
uint64_t ch_tls_offset(struct ch_image *image, uint64_t location);
// The address of the module's block in one thread; 0 if it has none, or that is not certain.
uint64_t ch_tls_block(const struct ch_image *image, const struct ch_thread *thread);
