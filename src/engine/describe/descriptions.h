// What coreheap is told of libraries and programs, as it is written. docs/descriptions.md has the
// language. Nothing here looks at a program: catalog.h applies it to one.
#pragma once

#include "base/arena.h"
#include "src/engine/describe/hints.h"

enum ch_section_kind {
	CH_SECTION_HINTS,
	CH_SECTION_TYPE,
	CH_SECTION_PREFIX,
	CH_SECTION_LEAKED,
	CH_SECTION_STRIPPED,
	CH_SECTION_NAMES,
	CH_SECTION_DEFINE,
	CH_SECTION_CHAINS,
	CH_SECTION_PART,
	CH_SECTION_STRUCT,
	CH_SECTION_OBJECT,
};

// `key argument = value if condition`
struct ch_setting {
	const char *key, *value;
	const char *argument, *condition;    // or NULL
	const char *as, *at, *times, *width; // what follows these words in a `pointer`; or NULL
	unsigned line;
};

// `[kind subject]`, and the lines up to the next.
struct ch_section {
	enum ch_section_kind kind;
	bool is_rust; // a [rust-type], which is a [type] for the types of that language alone
	const char *subject;
	const char *path;
	unsigned line;
	CH_ARRAY(struct ch_setting) settings;
};

// Zero-initialised, it is empty.
struct ch_descriptions {
	ch_hints hints;
	CH_ARRAY(struct ch_section) sections;
	struct ch_arena arena;
};

// Adds a user's file. The path must outlive the descriptions. An error names the file and line.
struct ch_error *ch_descriptions_read(const char *path, struct ch_descriptions *descriptions);
// Adds those of descriptions/. The tests check them, so a run need not.
struct ch_error *ch_descriptions_add_built_in(struct ch_descriptions *descriptions, bool checks);
void ch_descriptions_release(struct ch_descriptions *descriptions);

// The first setting with this key, or NULL.
const struct ch_setting *ch_setting_of(const struct ch_section *section, const char *key);

// Whether the name matches one of the patterns, which spaces separate. `*` stands for any text.
bool ch_patterns_match(const char *patterns, const char *name);

struct ch_built_in_file {
	const char *path, *text;
};

extern const struct ch_built_in_file ch_built_in_files[]; // ends with a NULL path
