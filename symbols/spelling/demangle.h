// Itanium C++ and Rust names, as the demanglers spell them. The caller frees each result.
#pragma once

// Without parameters, version or clone suffix. A name that is not mangled loses only those.
char *ch_demangle_symbol(const char *symbol) __attribute__((returns_nonnull));
// From an encoded type such as "N2mq5TopicE"; NULL if it is not one.
char *ch_demangle_type(const char *encoded);
// From a legacy or v0 symbol of Rust, without its hash or suffix; NULL if it is neither.
char *ch_demangle_rust(const char *symbol);
