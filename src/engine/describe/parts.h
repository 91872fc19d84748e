// A container that is made of several kinds of blocks, such as a B-tree or a table with a shared
// header. Each [part] section describes one kind, and the first stands for the container itself.
#pragma once

#include "src/engine/describe/shape.h"

enum {
	CH_MOST_PARTS = 16
};

enum ch_series_kind {
	CH_SERIES_LINKS,
	CH_SERIES_ELEMENTS,
	CH_SERIES_KEYS,
	CH_SERIES_VALUES,
	CH_SERIES_WORDS,
};

// One address for each `$index` below the count at which the condition holds.
struct ch_series {
	enum ch_series_kind kind;
	const struct ch_formula *address;
	const struct ch_formula *count, *given, *condition; // or NULL
	unsigned target;                                    // of links: the number of a part
};

struct ch_container_part {
	const struct ch_section *section;
	const struct ch_formula *size, *valid, *waste; // or NULL
	uint64_t hook, slack;
	ch_name name;
	const struct ch_series *series;
	size_t series_count;
};

// Binds the part of this name, and all that it links to. The binding's problem tells of a failure.
void ch_parts_bind(struct ch_binding *binding, const char *first, struct ch_container *layout);
