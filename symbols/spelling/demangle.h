// Itanium C++ names, as the demangler spells them. The caller frees each result.
#pragma once

// Without parameters, version or clone suffix. A name that is not mangled loses only those.
char *ch_demangle_symbol(const char *symbol) __attribute__((returns_nonnull));
// From an encoded type such as "N2mq5TopicE"; NULL if it is not one.
char *ch_demangle_type(const char *encoded);
