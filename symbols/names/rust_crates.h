// What the names of a module's Rust code depend on.
#pragma once

#include "symbols/files/image.h"

// Outlines the module when first asked.
const struct ch_rust_crates *ch_rust_crates_of(struct ch_image *image);
