// What a reference or a raw pointer of one word says of its block, in Rust.
#pragma once

#include "src/engine/type/identify/evidence.h"

// It points to one value. Nothing in Rust lets that stand for an array, or for a larger struct
// that starts with it, unless a description says which.
struct ch_identity ch_identify_rust_target(const struct ch_sighting *seen);
