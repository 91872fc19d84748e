// Rust's names as the source has them, from the full paths that DWARF and symbols give.
#pragma once

#include "symbols/spelling/spelling.h"

// What a name alone does not tell. Zero-initialised, it knows nothing.
struct ch_rust_crates {
	const char *own;         // the crate that has `main`, or NULL
	struct ch_map namesakes; // a set, by ch_rust_namesake_key
};

// For a type's name that several modules of one crate define.
uint64_t ch_rust_namesake_key(struct ch_slice crate, struct ch_slice name);

// "Vec<User>", "serde_json::Value", "<closure in main>". Its bare name is the full path, except
// in the program's own crate. A tuple's is "core::primitive::tuple".
struct ch_spelling ch_spell_rust_type(struct ch_arena *arena, const struct ch_rust_crates *crates,
                                      const char *text);

// A function or static, with its modules and without generic arguments: "store::Hub::add",
// "std::vec::Vec::push". What a macro declares goes by the name that the macro was given.
const char *ch_spell_rust_item(struct ch_arena *arena, const struct ch_rust_crates *crates,
                               const char *text);
