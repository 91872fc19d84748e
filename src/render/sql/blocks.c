// The tables with a row for each block or pointer.
#include "src/query/paths.h"
#include "src/render/sql/table.h"

#include <string.h>

static const char *lack_unless(const struct ch_snapshot *snapshot, bool is_there)
{
	if (ch_sql_lack_of_heap(snapshot) || is_there)
		return ch_sql_lack_of_heap(snapshot);
	return "this snapshot holds only totals, as in `types` and `owners`; use the dump, or a "
	       "snapshot made with `coreheap snap --graph DUMP`";
}

static const char *lack_of_blocks(const struct ch_snapshot *snapshot)
{
	return lack_unless(snapshot, snapshot->has_blocks);
}

static struct ch_sql_span block_at(const struct ch_blocks *blocks, uint64_t address)
{
	size_t block = ch_blocks_count_before(blocks, address);
	bool is_there = block < blocks->count && blocks->address[block] == address;
	return (struct ch_sql_span){.first = block, .end = block + is_there};
}

enum block_column {
	ADDRESS,
	SIZE,
	STATE,
	TYPE,
	OWNER,
	OWNER_ID,
	CALL_ID,
	POOL,
	RETAINED,
	DOMINATOR
};

static const char *row_text(struct ch_sql_model *model, uint32_t index, enum block_column column)
{
	const struct ch_row *row = ch_snapshot_row(model->snapshot, index);
	if (column == OWNER)
		return ch_sql_owner_path(model, row->owner);
	return column == TYPE ? ch_row_type(model->snapshot, row) : ch_state_name(row->state);
}

// A slab has neither figure, since pointers lead to its objects and not to it.
static struct ch_sql_value retention_cell(struct ch_sql_model *model, size_t item,
                                          enum block_column column)
{
	const struct ch_snapshot *base = model->view->base;
	if (!base->edges.first || ch_row_is_of_slabs(ch_row_of(model->snapshot, item)))
		return CH_SQL_NO_VALUE;
	if (!model->retention)
		model->retention = ch_retention_create(base);
	ch_block block = base->slabs.count
	                     ? ch_blocks_search(&base->live, model->snapshot->live.address[item])
	                     : item;
	if (column == RETAINED)
		return ch_sql_number(model->retention->bytes[block]);
	ch_block dominator = model->retention->dominators->parent[block];
	return dominator == CH_NO_BLOCK ? CH_SQL_NO_VALUE
	                                : ch_sql_number(ch_shown_extent(base, dominator).start);
}

static struct ch_sql_value block_cell(struct ch_sql_model *model, size_t block, int column)
{
	const struct ch_snapshot *snapshot = model->snapshot;
	const uint32_t *calls = snapshot->sites.call_of_block;
	switch (column) {
	case ADDRESS:
		return ch_sql_number(snapshot->live.address[block]);
	case SIZE:
		return ch_sql_number(ch_blocks_size(&snapshot->live, block));
	case OWNER_ID:
		return ch_sql_number(ch_row_of(snapshot, block)->owner);
	case CALL_ID:
		return ch_sql_known(calls ? calls[block] : 0);
	case POOL:
		return ch_sql_name(model, ch_row_of(snapshot, block)->pool);
	case RETAINED:
	case DOMINATOR:
		return retention_cell(model, block, column);
	default:
		return ch_sql_text(row_text(model, snapshot->row[block], column));
	}
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static const char **search(const struct ch_sql_text_index *index, const char *text)
{
	if (!index->texts.count)
		return NULL;
	return bsearch(&text, index->texts.items, index->texts.count, sizeof(text), compare_texts);
}

static const struct ch_sql_text_index *text_index(struct ch_sql_model *model,
                                                  enum block_column column)
{
	struct ch_sql_text_index *index = column == OWNER  ? &model->by_owner
	                                  : column == TYPE ? &model->by_type
	                                                   : &model->by_state;
	if (index->blocks.first)
		return index;
	const struct ch_snapshot *snapshot = model->snapshot;
	for (size_t row = 0; row < ch_snapshot_row_count(snapshot); row++)
		CH_PUSH(&index->texts, row_text(model, row, column));
	CH_SORT(&index->texts, compare_texts);
	size_t kept = 0;
	CH_FOR_EACH (text, &index->texts) {
		if (!kept || strcmp(*text, index->texts.items[kept - 1]) != 0)
			index->texts.items[kept++] = *text;
	}
	index->texts.count = kept;
	CH_AUTO_FREE uint32_t *ranks = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*ranks));
	for (size_t row = 0; row < ch_snapshot_row_count(snapshot); row++)
		ranks[row] = search(index, row_text(model, row, column)) - index->texts.items;
	ch_sql_index_build(&index->blocks, snapshot->row, snapshot->live.count, ranks, kept);
	return index;
}

static struct ch_sql_span find_text(const struct ch_sql_text_index *index, const char *text)
{
	const char **found = search(index, text);
	return found ? ch_sql_index_find(&index->blocks, found - index->texts.items)
	             : (struct ch_sql_span){0};
}

static struct ch_sql_span find_address(struct ch_sql_model *model, struct ch_sql_value value)
{
	return block_at(&model->snapshot->live, value.integer);
}

static struct ch_sql_span find_state(struct ch_sql_model *model, struct ch_sql_value value)
{
	return find_text(text_index(model, STATE), value.text);
}

static struct ch_sql_span find_type(struct ch_sql_model *model, struct ch_sql_value value)
{
	return find_text(text_index(model, TYPE), value.text);
}

static struct ch_sql_span find_owner(struct ch_sql_model *model, struct ch_sql_value value)
{
	return find_text(text_index(model, OWNER), value.text);
}

static struct ch_sql_span find_owner_id(struct ch_sql_model *model, struct ch_sql_value value)
{
	const struct ch_snapshot *snapshot = model->snapshot;
	if ((uint64_t)value.integer >= snapshot->owners.count)
		return (struct ch_sql_span){0};
	if (!model->by_owner_id.first) {
		CH_AUTO_FREE uint32_t *owners = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*owners));
		for (size_t row = 0; row < ch_snapshot_row_count(snapshot); row++)
			owners[row] = ch_snapshot_row(snapshot, row)->owner;
		ch_sql_index_build(&model->by_owner_id, snapshot->row, snapshot->live.count, owners,
		                   snapshot->owners.count);
	}
	return ch_sql_index_find(&model->by_owner_id, value.integer);
}

static const uint32_t *order_by_state(struct ch_sql_model *model)
{
	return text_index(model, STATE)->blocks.items;
}

static const uint32_t *order_by_type(struct ch_sql_model *model)
{
	return text_index(model, TYPE)->blocks.items;
}

static const uint32_t *order_by_owner(struct ch_sql_model *model)
{
	return text_index(model, OWNER)->blocks.items;
}

static const struct ch_blocks *live_blocks(const struct ch_snapshot *snapshot)
{
	return &snapshot->live;
}

static size_t count_blocks(const struct ch_sql_model *model)
{
	return model->snapshot->live.count;
}

static const struct ch_sql_column block_columns[] = {
    [ADDRESS] = {"address", CH_SQL_ADDRESS, .find = find_address, .is_unique = true},
    [SIZE] = {"size", .kind = CH_SQL_INTEGER},
    [STATE] = {"state", CH_SQL_TEXT, .find = find_state, .order = order_by_state},
    [TYPE] = {"type", CH_SQL_TEXT, .find = find_type, .order = order_by_type},
    [OWNER] = {"owner", CH_SQL_TEXT, .find = find_owner, .order = order_by_owner},
    [OWNER_ID] = {"owner_id", CH_SQL_INTEGER, .find = find_owner_id},
    [CALL_ID] = {"call_id", .kind = CH_SQL_INTEGER},
    [POOL] = {"pool", .kind = CH_SQL_TEXT},
    [RETAINED] = {"retained", .kind = CH_SQL_INTEGER},
    [DOMINATOR] = {"dominator", .kind = CH_SQL_ADDRESS},
    {0},
};

const struct ch_sql_table ch_sql_blocks = {
    "blocks",   block_columns, lack_of_blocks,   count_blocks,
    block_cell, live_blocks,   CH_SQL_OF_BLOCKS,
};

static const char *lack_of_objects(const struct ch_snapshot *snapshot)
{
	if (lack_of_blocks(snapshot) || !snapshot->predates_pools)
		return lack_of_blocks(snapshot);
	return "this snapshot is from a release that did not look for pools; use the dump";
}

const struct ch_sql_table ch_sql_objects = {
    "objects",  block_columns, lack_of_objects,   count_blocks,
    block_cell, live_blocks,   CH_SQL_OF_OBJECTS,
};

static const struct ch_blocks *free_blocks(const struct ch_snapshot *snapshot)
{
	return &snapshot->free;
}

static size_t count_free(const struct ch_sql_model *model)
{
	return model->snapshot->free.count;
}

static struct ch_sql_value free_cell(struct ch_sql_model *model, size_t block, int column)
{
	const struct ch_blocks *blocks = &model->snapshot->free;
	return ch_sql_number(column == SIZE ? ch_blocks_size(blocks, block) : blocks->address[block]);
}

static struct ch_sql_span find_free(struct ch_sql_model *model, struct ch_sql_value value)
{
	return block_at(&model->snapshot->free, value.integer);
}

static const struct ch_sql_column free_columns[] = {
    [ADDRESS] = {"address", CH_SQL_ADDRESS, .find = find_free, .is_unique = true},
    [SIZE] = {"size", .kind = CH_SQL_INTEGER},
    {0},
};

const struct ch_sql_table ch_sql_free_blocks = {
    "free_blocks", free_columns, lack_of_blocks,   count_free,
    free_cell,     free_blocks,  CH_SQL_OF_BLOCKS,
};

enum edge_column {
	SOURCE,
	TARGET,
	OFFSET,
	VIA,
	OWNING,
	WEAK
};

static const char *lack_of_edges(const struct ch_snapshot *snapshot)
{
	return lack_unless(snapshot, snapshot->edges.first);
}

static size_t count_edges(const struct ch_sql_model *model)
{
	return model->snapshot->edges.count;
}

static struct ch_sql_value edge_cell(struct ch_sql_model *model, size_t edge, int column)
{
	const struct ch_snapshot *snapshot = model->snapshot;
	const struct ch_edges *edges = &snapshot->edges;
	bool is_root = edge >= edges->first[snapshot->live.count];
	switch (column) {
	case SOURCE:
		return is_root ? CH_SQL_NO_VALUE
		               : ch_sql_number(snapshot->live.address[ch_edge_source(snapshot, edge)]);
	case TARGET:
		return ch_sql_number(snapshot->live.address[edges->target[edge]]);
	case OFFSET:
		return is_root || edges->offset[edge] == UINT32_MAX ? CH_SQL_NO_VALUE
		                                                    : ch_sql_number(edges->offset[edge]);
	case VIA:
		return ch_sql_text(edges->via[edge] ? ch_sql_owner_path(model, edges->via[edge]) : NULL);
	case WEAK:
		return ch_sql_number(ch_edge_is_weak(edges, edge));
	default:
		return ch_sql_number(edges->owning_edge[edges->target[edge]] == edge);
	}
}

static struct ch_sql_span find_source(struct ch_sql_model *model, struct ch_sql_value value)
{
	struct ch_sql_span block = find_address(model, value);
	const uint32_t *first = model->snapshot->edges.first;
	return (struct ch_sql_span){.first = first[block.first], .end = first[block.end]};
}

static struct ch_sql_span find_target(struct ch_sql_model *model, struct ch_sql_value value)
{
	const struct ch_snapshot *snapshot = model->snapshot;
	struct ch_sql_span block = find_address(model, value);
	if (block.first == block.end)
		return (struct ch_sql_span){0};
	if (!model->by_target.first)
		ch_sql_index_build(&model->by_target, snapshot->edges.target, snapshot->edges.count, NULL,
		                   snapshot->live.count);
	return ch_sql_index_find(&model->by_target, block.first);
}

static const struct ch_sql_column edge_columns[] = {
    [SOURCE] = {"source", CH_SQL_ADDRESS, .find = find_source},
    [TARGET] = {"target", CH_SQL_ADDRESS, .find = find_target},
    [OFFSET] = {"offset", .kind = CH_SQL_INTEGER},
    [VIA] = {"via", .kind = CH_SQL_TEXT},
    [OWNING] = {"owning", .kind = CH_SQL_INTEGER},
    [WEAK] = {"weak", .kind = CH_SQL_INTEGER},
    {0},
};

const struct ch_sql_table ch_sql_edges = {
    "edges", edge_columns, lack_of_edges, count_edges, edge_cell, NULL, CH_SQL_OF_BLOCKS,
};

const struct ch_sql_table ch_sql_object_edges = {
    "object_edges", edge_columns, lack_of_edges, count_edges, edge_cell, NULL, CH_SQL_OF_BOTH,
};
