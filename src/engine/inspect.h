// What an address is, and what the object there holds. Unlike a snapshot, this has memory contents.
#pragma once

#include "src/engine/analysis.h"

enum ch_location {
	CH_IN_LIVE_BLOCK,
	CH_IN_FREE_BLOCK,
	CH_IN_ALLOCATOR,
	CH_IN_VARIABLE,
	CH_IN_MODULE,
	CH_IN_STACK,
	CH_IN_MAPPING,
	CH_IN_NOTHING,
};

// Strings are safe to print.
struct ch_shown_field {
	uint64_t offset;
	const char *name; // "config.port", "[3].id"; NULL for a word of no known type
	const char *type; // or NULL
	const char *value;
	ch_block target; // the live block that it points into, or CH_NO_BLOCK
	bool has_length;
	uint64_t length;  // of a string or a container
	const char *text; // the bytes of an untyped word, with a dot for each that is no ASCII; or NULL
};

struct ch_inspection {
	enum ch_location location;
	struct ch_range extent; // of the block, variable, module or mapping
	ch_block block;         // when it is live
	const char *name;       // of the allocator, variable, module, thread or mapped file; or NULL
	const char *evidence;   // why a live block has its type
	CH_ARRAY(struct ch_shown_field) fields;
	bool has_more_fields;
	struct ch_arena arena;
};

// The analysis must have been made with this address as its `watch`, or with `watches_all`.
struct ch_inspection *ch_inspect(struct ch_analysis *analysis, uint64_t address,
                                 size_t most_fields);

struct ch_inspect_options {
	size_t most_fields;
	bool is_full;             // strings are not cut
	const struct ch_type *as; // what lies at the address, whatever the analysis says; or NULL
};

struct ch_inspection *ch_inspect_with(struct ch_analysis *analysis, uint64_t address,
                                      struct ch_inspect_options options);

// The type that a user names, such as "Session", "char[16]" or "std::vector<int>". The dump must
// hold one at the address.
struct ch_error *ch_inspect_find_type(struct ch_analysis *analysis, const char *name,
                                      uint64_t address, const struct ch_type **ret);

void ch_inspection_destroy(struct ch_inspection *inspection);
CH_DEFINE_AUTO(ch_inspection)
