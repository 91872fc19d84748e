// A block that malloc or free has in hand looks live, though the program holds no pointer to it.
#pragma once

#include "src/analysis/trace/tracer.h"

// Gives no leak verdict to the unreached blocks that such a call may explain, and warns of them.
void ch_claim_for_calls_in_flight(struct ch_tracer *tracer, ch_warnings *warnings);
