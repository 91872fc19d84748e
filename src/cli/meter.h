// Shows progress on standard error: a bar on a terminal, and each stage's time under --timings.
#pragma once

#include "base/alloc.h"
#include "base/progress.h"

#include <stdbool.h>

struct ch_meter;

struct ch_meter *ch_meter_create(bool draws_bar, bool prints_times);
void ch_meter_destroy(struct ch_meter *meter);
CH_DEFINE_AUTO(ch_meter)

// A meter like `model`, for work that runs beside that one's. It draws nothing and keeps its times
// until ch_meter_show, which may be called from any thread. Both take NULL for "no progress".
struct ch_meter *ch_meter_create_held(const struct ch_meter *model);
void ch_meter_show(struct ch_meter *meter);

// Nothing else may be printed while one of its stages lasts.
struct ch_progress *ch_meter_progress(struct ch_meter *meter);
