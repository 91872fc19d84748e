// The data of the page. It holds no memory contents.
#pragma once

#include "base/words.h"
#include "src/query/overview.h"
#include "src/render/display.h"

#include <jansson.h>

// `paths` are those of the inputs. Every row is listed, whatever limit the display has.
json_t *ch_page_data(struct ch_display display, const struct ch_overview *overview,
                     const ch_words *paths);
