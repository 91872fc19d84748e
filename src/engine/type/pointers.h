// Following plain pointers, typed and untyped.
#pragma once

#include "src/engine/type/readings.h"
#include "src/engine/type/scan.h"

// Follows a pointer to the place's target.
void ch_follow_pointer(struct ch_scanner *scanner, struct ch_slot_place *place, uint64_t from,
                       uint64_t value);
// For a pointer that turned out not to be what its way expects.
void ch_follow_untyped_instead(struct ch_scanner *scanner, const struct ch_pointer *pointer);
// Follows another address as an untyped word from the same place.
void ch_follow_beside(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      uint64_t address);

// Scans a block that has just got its first edge, unless it is storage: that waits for its
// container.
void ch_scan_or_await(struct ch_scanner *scanner, const struct ch_hit *hit);

// Adds the edge and its reading, which may be unknown, and scans the block if that is new.
void ch_arrive(struct ch_scanner *scanner, const struct ch_pointer *pointer,
               const struct ch_hit *hit, uint32_t kind, uint32_t reading);

// The kind of a typed pointer that leads to this offset in something of this identity.
uint32_t ch_typed_kind(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_identity *identity, uint64_t offset);
