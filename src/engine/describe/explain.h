// Which descriptions applied to a program's types, and why the others did not.
#pragma once

#include "src/engine/describe/catalog.h"

// The strings live as long as the catalog.
struct ch_description_use {
	const struct ch_section *section;
	const char *type;    // NULL if the section met no type
	const char *problem; // NULL if it applied
	bool is_users;
};

typedef CH_ARRAY(struct ch_description_use) ch_description_uses;

// One for each section and each type that it was tried on so far, and one for each of the user's
// sections that met none. They are in the order of their files and lines.
void ch_catalog_explain(struct ch_type_catalog *catalog, ch_description_uses *outcomes);

// Warns of each of the user's sections that applied to no type.
void ch_catalog_report(struct ch_type_catalog *catalog, ch_warnings *warnings);
