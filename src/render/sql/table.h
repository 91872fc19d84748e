// What a table is, apart from SQLite. Its items are numbered from 0, and read from the snapshot.
#pragma once

#include "src/query/groups.h"
#include "src/query/mixed_tally.h"
#include "src/query/retention.h"
#include "src/query/views.h"
#include "src/render/sql/index.h"
#include "src/render/sql/sql.h"

// The blocks in the order of a text that depends only on their row.
struct ch_sql_text_index {
	CH_ARRAY(const char *) texts; // each once, ascending
	struct ch_sql_index blocks;
};

struct ch_sql_owner_sums {
	struct ch_mixed_tally self, total;
	uint64_t waste;
};

struct ch_sql_frame_place {
	uint32_t thread, depth;
};

// What a table takes the snapshot's `live` to be. There is a model for each.
enum ch_sql_scope {
	CH_SQL_OF_BLOCKS,
	CH_SQL_OF_OBJECTS,
	CH_SQL_OF_BOTH, // each slab's objects and parts stand in its place
	CH_SQL_SCOPE_COUNT,
};

// The snapshot, and what is derived from it. The indexes and the paths are made at first use.
struct ch_sql_model {
	const struct ch_snapshot *snapshot;
	struct ch_view *view; // that it belongs to, or NULL
	struct ch_groups *types;
	struct ch_sql_owner_sums *owners;
	struct ch_tally *threads;
	const char **thread_names, **paths;
	CH_ARRAY(struct ch_sql_frame_place) frames;
	struct ch_sql_text_index by_state, by_type, by_owner;
	struct ch_sql_index by_owner_id, by_target;
	struct ch_retention *retention; // of the view's base, so that it is what `why` gives
	struct ch_arena arena;
	struct ch_text scratch;

	// Of the query that is running.
	uint64_t visited;
	bool lacks_table;
};

void ch_sql_model_init(struct ch_sql_model *model, const struct ch_snapshot *snapshot,
                       enum ch_sql_scope scope);
void ch_sql_model_release(struct ch_sql_model *model);
// As ch_owner_name. It lasts as long as the model.
const char *ch_sql_owner_path(struct ch_sql_model *model, uint32_t owner);

struct ch_sql_column {
	const char *name;
	enum ch_sql_kind kind;
	bool is_unique;
	// Exactly the items that have this value, which is of the column's kind. NULL if that takes a
	// scan.
	struct ch_sql_span (*find)(struct ch_sql_model *model, struct ch_sql_value value);
	// All items in this column's order, or NULL.
	const uint32_t *(*order)(struct ch_sql_model *model);
};

struct ch_sql_table {
	const char *name;
	const struct ch_sql_column *columns; // ends with one that has no name
	// Why the snapshot cannot give this table, or NULL. The function may be NULL too.
	const char *(*lack)(const struct ch_snapshot *snapshot);
	size_t (*count)(const struct ch_sql_model *model);
	// Its text lasts until the next call.
	struct ch_sql_value (*cell)(struct ch_sql_model *model, size_t item, int column);
	// The blocks that are its items, if column 0 is their address. Ranges of that need no scan.
	const struct ch_blocks *(*blocks)(const struct ch_snapshot *snapshot);
	enum ch_sql_scope scope;
};

extern const struct ch_sql_table ch_sql_blocks, ch_sql_free_blocks, ch_sql_edges;
extern const struct ch_sql_table ch_sql_objects, ch_sql_object_edges;
extern const struct ch_sql_table ch_sql_types, ch_sql_owners, ch_sql_sites, ch_sql_calls;
extern const struct ch_sql_table ch_sql_threads, ch_sql_frames, ch_sql_modules;

const char *ch_sql_lack_of_heap(const struct ch_snapshot *snapshot);

#define CH_SQL_NO_VALUE ((struct ch_sql_value){.kind = CH_SQL_NULL})

static inline struct ch_sql_value ch_sql_number(uint64_t number)
{
	return (struct ch_sql_value){.kind = CH_SQL_INTEGER, .integer = (int64_t)number};
}

// NULL for 0.
static inline struct ch_sql_value ch_sql_known(uint64_t number)
{
	return number ? ch_sql_number(number) : CH_SQL_NO_VALUE;
}

// NULL for no text or an empty one.
static inline struct ch_sql_value ch_sql_text(const char *text)
{
	return (struct ch_sql_value){.kind = text && *text ? CH_SQL_TEXT : CH_SQL_NULL, .text = text};
}

static inline struct ch_sql_value ch_sql_name(const struct ch_sql_model *model, ch_name name)
{
	return ch_sql_text(ch_snapshot_text(model->snapshot, name));
}
