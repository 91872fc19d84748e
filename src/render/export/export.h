// A snapshot in the formats of other viewers. They are described in docs/sql.md.
#pragma once

#include "src/query/sites.h"
#include "src/render/export/sink.h"

struct ch_export {
	const struct ch_snapshot *snapshot; // it must have a heap
	bool by_site;                       // if so, it must have sites
	struct ch_site_view view;
};

enum ch_export_format {
	CH_EXPORT_PPROF,
	CH_EXPORT_FOLDED,
	CH_EXPORT_HEAPSNAPSHOT,
};

// An error if the snapshot lacks the data for this format.
struct ch_error *ch_export_check(const struct ch_export *export, enum ch_export_format format);

// What the format's viewers will show wrongly, or NULL.
const char *ch_export_caveat(const struct ch_export *export, enum ch_export_format format);

// The export must have passed ch_export_check. Messages do not repeat the path.
struct ch_error *ch_export_write(const struct ch_export *export, enum ch_export_format format,
                                 const char *path);

// Gzipped profile.proto.
void ch_export_pprof(const struct ch_export *export, struct ch_sink *sink);
// A line for each stack, as flamegraph.pl reads it.
void ch_export_folded(const struct ch_export *export, struct ch_sink *sink);
// V8's JSON, as Chrome's DevTools read it. The snapshot must have edges and, by site, the call of
// each block.
void ch_export_heapsnapshot(const struct ch_export *export, struct ch_sink *sink);
