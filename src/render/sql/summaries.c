// The tables that a snapshot has without its blocks. They are small, so each makes its whole row,
// in the order of its columns, and picks one cell.
#include "src/render/sql/table.h"

// clang-format off
#define NUMBER(name) {name, .kind = CH_SQL_INTEGER}
#define ADDRESS(name) {name, .kind = CH_SQL_ADDRESS}
#define TEXT(name) {name, .kind = CH_SQL_TEXT}
#define ID(finder) {"id", CH_SQL_INTEGER, .find = (finder), .is_unique = true}
// clang-format on
#define TALLY_COLUMNS NUMBER("count"), NUMBER("bytes")
#define TALLY_CELLS(tally) ch_sql_number((tally).count), ch_sql_number((tally).bytes)
#define FRAME_COLUMNS                                                                              \
	ADDRESS("pc"), TEXT("function"), TEXT("file"), NUMBER("line"), TEXT("module"), NUMBER("inlined")
#define FRAME_CELLS(model, frame)                                                                  \
	ch_sql_number((frame)->pc), ch_sql_name(model, (frame)->function),                             \
	    ch_sql_name(model, (frame)->file), ch_sql_known((frame)->line),                            \
	    ch_sql_name(model, (frame)->module), ch_sql_number((frame)->inlined)

static struct ch_sql_span only_item(uint64_t item, size_t count)
{
	return item < count ? (struct ch_sql_span){.first = item, .end = item + 1}
	                    : (struct ch_sql_span){0};
}

static size_t count_types(const struct ch_sql_model *model)
{
	return model->types->list.count;
}

static const struct ch_sql_column type_columns[] = {
    TEXT("name"), TALLY_COLUMNS, NUMBER("waste"), NUMBER("objects"), {0}};

static struct ch_sql_value type_cell(struct ch_sql_model *model, size_t item, int column)
{
	const struct ch_group *type = &model->types->list.items[item];
	struct ch_sql_value cells[] = {ch_sql_text(type->name), TALLY_CELLS(type->tally),
	                               ch_sql_number(type->waste), ch_sql_number(type->objects)};
	return cells[column];
}

const struct ch_sql_table ch_sql_types = {
    "types", type_columns, ch_sql_lack_of_heap, count_types, type_cell, NULL, CH_SQL_OF_BLOCKS,
};

static size_t count_owners(const struct ch_sql_model *model)
{
	return model->snapshot->owners.count;
}

static struct ch_sql_span find_owner(struct ch_sql_model *model, struct ch_sql_value id)
{
	return only_item(id.integer, count_owners(model));
}

static const struct ch_sql_column owner_columns[] = {
    ID(find_owner),
    NUMBER("parent"),
    TEXT("name"),
    TEXT("label"),
    TEXT("declared_type"),
    TEXT("file"),
    NUMBER("line"),
    TALLY_COLUMNS,
    NUMBER("total_count"),
    NUMBER("total_bytes"),
    NUMBER("waste"),
    NUMBER("objects"),
    NUMBER("total_objects"),
    {0},
};

static struct ch_sql_value owner_cell(struct ch_sql_model *model, size_t item, int column)
{
	const struct ch_owner *owner = &model->snapshot->owners.items[item];
	const struct ch_sql_owner_sums *sums = &model->owners[item];
	struct ch_sql_value cells[] = {
	    ch_sql_number(item),
	    item ? ch_sql_number(owner->parent) : CH_SQL_NO_VALUE,
	    ch_sql_text(ch_sql_owner_path(model, item)),
	    ch_sql_name(model, owner->label),
	    ch_sql_name(model, owner->declared_type),
	    ch_sql_name(model, owner->file),
	    ch_sql_known(owner->line),
	    TALLY_CELLS(sums->self),
	    TALLY_CELLS(sums->total),
	    ch_sql_number(sums->waste),
	    ch_sql_number(sums->self.objects),
	    ch_sql_number(sums->total.objects),
	};
	return cells[column];
}

const struct ch_sql_table ch_sql_owners = {
    "owners", owner_columns, ch_sql_lack_of_heap, count_owners, owner_cell, NULL, CH_SQL_OF_BLOCKS,
};

static size_t count_threads(const struct ch_sql_model *model)
{
	return model->snapshot->threads.count;
}

static const struct ch_sql_column thread_columns[] = {
    NUMBER("id"), TEXT("name"), TALLY_COLUMNS, {0}};

static struct ch_sql_value thread_cell(struct ch_sql_model *model, size_t item, int column)
{
	const struct ch_tally *held = &model->threads[item + 1];
	bool is_known = !ch_sql_lack_of_heap(model->snapshot);
	struct ch_sql_value cells[] = {
	    ch_sql_number(model->snapshot->threads.items[item].id),
	    ch_sql_text(model->thread_names[item]),
	    is_known ? ch_sql_number(held->count) : CH_SQL_NO_VALUE,
	    is_known ? ch_sql_number(held->bytes) : CH_SQL_NO_VALUE,
	};
	return cells[column];
}

const struct ch_sql_table ch_sql_threads = {
    "threads", thread_columns, NULL, count_threads, thread_cell, NULL, CH_SQL_OF_BLOCKS,
};

static size_t count_frames(const struct ch_sql_model *model)
{
	return model->frames.count;
}

static const struct ch_sql_column frame_columns[] = {
    NUMBER("thread"), NUMBER("depth"), FRAME_COLUMNS, {0}};

static struct ch_sql_value frame_cell(struct ch_sql_model *model, size_t item, int column)
{
	struct ch_sql_frame_place place = model->frames.items[item];
	const struct ch_snapshot_thread *thread = &model->snapshot->threads.items[place.thread];
	struct ch_sql_value cells[] = {ch_sql_number(thread->id), ch_sql_number(place.depth),
	                               FRAME_CELLS(model, &thread->frames.items[place.depth])};
	return cells[column];
}

const struct ch_sql_table ch_sql_frames = {
    "frames", frame_columns, NULL, count_frames, frame_cell, NULL, CH_SQL_OF_BLOCKS,
};

static size_t count_modules(const struct ch_sql_model *model)
{
	return model->snapshot->modules.count;
}

static const struct ch_sql_column module_columns[] = {
    TEXT("name"),  TEXT("path"), TEXT("build_id"), ADDRESS("start"), ADDRESS("end"),
    TEXT("debug"), {0},
};

static struct ch_sql_value module_cell(struct ch_sql_model *model, size_t item, int column)
{
	const struct ch_snapshot_module *module = &model->snapshot->modules.items[item];
	struct ch_sql_value cells[] = {
	    ch_sql_text(ch_base_name(ch_snapshot_text(model->snapshot, module->path))),
	    ch_sql_name(model, module->path),
	    ch_sql_name(model, module->build_id),
	    ch_sql_number(module->start),
	    ch_sql_number(module->end),
	    ch_sql_text(ch_debug_names[module->debug]),
	};
	return cells[column];
}

const struct ch_sql_table ch_sql_modules = {
    "modules", module_columns, NULL, count_modules, module_cell, NULL, CH_SQL_OF_BLOCKS,
};

static const char *lack_of_sites(const struct ch_snapshot *snapshot)
{
	return snapshot->sites.is_known
	           ? NULL
	           : "no allocation sites were recorded; use `coreheap run --sites -- COMMAND`";
}

static size_t count_sites(const struct ch_sql_model *model)
{
	return model->snapshot->sites.rows.count;
}

static const struct ch_sql_column site_columns[] = {
    TEXT("name"), NUMBER("call_id"), TEXT("state"), TEXT("type"), TEXT("owner"), TALLY_COLUMNS, {0},
};

static struct ch_sql_value site_cell(struct ch_sql_model *model, size_t item, int column)
{
	const struct ch_snapshot *snapshot = model->snapshot;
	const struct ch_site_row *site = &snapshot->sites.rows.items[item];
	const struct ch_row *row = site->row ? &snapshot->rows.items[site->row - 1] : NULL;
	const char *owner = row ? ch_sql_owner_path(model, row->owner) : NULL; // it uses the scratch
	uint32_t call = ch_allocating_call(snapshot, site->call, (struct ch_site_view){0});
	struct ch_sql_value cells[] = {
	    ch_sql_text(ch_call_name(snapshot, call, false, &model->scratch)),
	    ch_sql_known(site->call),
	    ch_sql_text(row ? ch_state_name(row->state) : NULL),
	    ch_sql_text(row ? ch_row_type(snapshot, row) : NULL),
	    ch_sql_text(owner),
	    TALLY_CELLS(site->in_use),
	};
	return cells[column];
}

const struct ch_sql_table ch_sql_sites = {
    "sites", site_columns, lack_of_sites, count_sites, site_cell, NULL, CH_SQL_OF_BLOCKS,
};

// Call 0 is empty, and is left out.
static size_t count_calls(const struct ch_sql_model *model)
{
	return CH_MAX(model->snapshot->sites.calls.count, 1) - 1;
}

static struct ch_sql_span find_call(struct ch_sql_model *model, struct ch_sql_value id)
{
	return only_item((uint64_t)id.integer - 1, count_calls(model));
}

static const struct ch_sql_column call_columns[] = {
    ID(find_call), NUMBER("caller"), FRAME_COLUMNS, {0}};

static struct ch_sql_value call_cell(struct ch_sql_model *model, size_t item, int column)
{
	const struct ch_call *call = &model->snapshot->sites.calls.items[item + 1];
	struct ch_sql_value cells[] = {ch_sql_number(item + 1), ch_sql_known(call->caller),
	                               FRAME_CELLS(model, &call->frame)};
	return cells[column];
}

const struct ch_sql_table ch_sql_calls = {
    "calls", call_columns, lack_of_sites, count_calls, call_cell, NULL, CH_SQL_OF_BLOCKS,
};
