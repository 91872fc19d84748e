// The recorder's own memory. Nothing here locks or calls malloc, and errno is left alone.
#pragma once

#include "base/model/recorder_layout.h"

#include <stddef.h>

extern struct ch_recorder_header ch_header;

void ch_header_flag(uint32_t flag);

// The zeroed mapping that `*link` points at, which is made on first use. NULL without memory.
void *ch_store_mapping(void **link, size_t size);

// Zeroed room for a record, which is never given back. NULL without memory.
void *ch_store_add(size_t size, uint32_t *id);

void ch_store_start(void);
