// Rust's enums and unions.
#pragma once

#include "src/engine/type/scan.h"

// For a slot whose type is one of them.
ch_slot_scanner ch_scan_rust_union;

// Scans the place as one member of the union that lies there.
void ch_scan_alternative(struct ch_scanner *scanner, struct ch_slot_place *place,
                         struct ch_view view, size_t member);
