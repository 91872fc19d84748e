// Allocation sites by name: what each call is called, and the flat table of them.
#pragma once

#include "src/query/totals.h"

// Zero-initialised: what is in use, by function, with the share of libraries and of wrappers around
// malloc given to their callers.
struct ch_site_view {
	bool allocated;      // all that was ever allocated
	bool by_line;        // "parse (config.c:12)"
	bool library_frames; // libraries and wrappers count as allocating functions
};

// The name of a call, or of call 0. It holds no address that differs between runs, unless the code
// lies in no module. Replaces `name`, and returns its string.
const char *ch_call_name(const struct ch_snapshot *snapshot, uint32_t call, bool by_line,
                         struct ch_text *name);
// The innermost call of the stack that allocated the block; 0 if that is not known.
static inline uint32_t ch_call_of(const struct ch_snapshot *snapshot, ch_block block)
{
	const uint32_t *calls = snapshot->sites.call_of_block;
	return calls && block != CH_NO_BLOCK ? calls[block] : 0;
}

// The call of this stack that counts as having allocated: the innermost in the user's own code.
uint32_t ch_allocating_call(const struct ch_snapshot *snapshot, uint32_t call,
                            struct ch_site_view view);
// The name of each call in `names`. Release with free().
ch_name *ch_name_calls(const struct ch_snapshot *snapshot, struct ch_site_view view,
                       struct ch_names *names);

static inline struct ch_tally ch_site_tally(const struct ch_site_row *row, struct ch_site_view view)
{
	return view.allocated ? row->allocated : row->in_use;
}

struct ch_site_sum {
	const char *name;
	const struct ch_snapshot_frame *frame; // one of those that have this name
	struct ch_tally flat;                  // what it allocated itself
	struct ch_tally cumulative;            // with what it called, each block counted once
};

struct ch_site_table {
	CH_ARRAY(struct ch_site_sum) list; // by flat bytes, then cumulative
	struct ch_tally total;             // what the flat figures add up to
	struct ch_names names;
};

// The snapshot must outlive the result.
struct ch_site_table *ch_site_table_create(const struct ch_snapshot *snapshot,
                                           struct ch_site_view view);
void ch_site_table_rank_by_blocks(struct ch_site_table *table);
void ch_site_table_destroy(struct ch_site_table *table);
CH_DEFINE_AUTO(ch_site_table)
