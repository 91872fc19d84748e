// Where glibc keeps thread-locals.
#pragma once

#include "symbols/files/image.h"

// Fills image->tls.
void ch_tls_locate(struct ch_image *image);
// The address of the module's block in one thread; 0 if it has none, or that is not certain.
uint64_t ch_tls_block(const struct ch_image *image, const struct ch_thread *thread);
