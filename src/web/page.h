// The web page: one HTML document that holds its style, its script and its data.
#pragma once

#include "base/text.h"
#include "src/query/tree.h"

#include <jansson.h>

// Adds the document. Unless it is served, its policy lets it make no request at all.
void ch_page_render(const json_t *data, bool is_served, struct ch_text *html);

// The tree as a column for each figure, with no paths: a fraction of the size of `tree --json`.
json_t *ch_page_tree(const struct ch_tree *tree);
