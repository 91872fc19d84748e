// LeakSanitizer's patterns, which are tried on the function, the source file and the module of
// each frame of an allocation stack.
#pragma once

#include <stdbool.h>

// Zero-initialised, it matches nothing.
struct ch_stack_pattern {
	char *text;
	// LeakSanitizer's names of C++ functions have parts that a snapshot's lack. For a pattern that
	// spells any, this is what is left without them; otherwise NULL.
	char *short_function;
};

struct ch_stack_pattern ch_stack_pattern_parse(const char *text);
void ch_stack_pattern_release(struct ch_stack_pattern *pattern);

// LeakSanitizer's rule. The pattern may lie anywhere in the name. `*` is any text, a leading `^` is
// the start of the name, and `$` is its end.
bool ch_sanitizer_match(const char *pattern, const char *name);

bool ch_stack_pattern_matches_function(const struct ch_stack_pattern *pattern, const char *name);
bool ch_stack_pattern_matches_file(const struct ch_stack_pattern *pattern, const char *path);
bool ch_stack_pattern_matches_module(const struct ch_stack_pattern *pattern, const char *path);
