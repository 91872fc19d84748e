// The result of `list` on standard output, a line for each block.
#pragma once

#include "src/query/listing.h"
#include "src/render/display.h"

enum ch_list_format {
	CH_LIST_AS_TSV,
	CH_LIST_AS_NDJSON,
	CH_LIST_AS_JSON,
};

void ch_print_listing(const struct ch_display *display, const struct ch_listing *chosen,
                      enum ch_list_format format);
