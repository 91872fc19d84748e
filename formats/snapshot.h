// The snapshot file (.chs). docs/snapshot-format.md describes its bytes.
#pragma once

#include "base/model/snapshot.h"
#include "base/output.h"

// True if the bytes start as a snapshot does, however damaged the rest may be.
bool ch_is_snapshot(const uint8_t *bytes, size_t size);

// Stores the per-block columns and the edges too, if the model has them. The caller commits.
struct ch_error *ch_snapshot_write(const struct ch_snapshot *snapshot, struct ch_output *output);

// Refuses a file that is cut, changed or of a newer version, and any model that fails
// ch_snapshot_check. Without `with_blocks` the per-block sections are checksummed but not unpacked.
struct ch_error *ch_snapshot_read(const uint8_t *bytes, size_t size, bool with_blocks,
                                  struct ch_snapshot **ret);

// Proves what reports rely on: that indexes are in range, that sums agree and fit in 62 bits, that
// the owners form a tree of bounded depth and the owning edges a forest.
struct ch_error *ch_snapshot_check(const struct ch_snapshot *snapshot);
