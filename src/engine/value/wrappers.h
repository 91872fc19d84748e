// The one value that another only wraps: an optional's, a variant's or a smart pointer's.
#pragma once

#include "src/engine/value/reader.h"

enum ch_content {
	CH_CONTENT_UNKNOWN, // also for a type that wraps nothing
	CH_CONTENT_EMPTY,
	CH_CONTENT_INSIDE,  // as in an optional, a variant or an atomic
	CH_CONTENT_POINTED, // as by a smart pointer; its type may be NULL
};

enum ch_content ch_content_of(const struct ch_reader *reader, struct ch_lvalue wrapper,
                              struct ch_lvalue *ret);
