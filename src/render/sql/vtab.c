// One virtual table module serves every table. A plan finds the items by one column's value, or
// takes them in one column's order, or takes a range of addresses, or scans. EXPLAIN QUERY PLAN
// shows its name: "type=", "by type", "range" or "scan".
#include "src/render/sql/vtab.h"

#include "base/units.h"

#include <string.h>

static const struct ch_sql_table *const tables[] = {
    &ch_sql_blocks, &ch_sql_free_blocks, &ch_sql_edges,   &ch_sql_types,
    &ch_sql_owners, &ch_sql_threads,     &ch_sql_frames,  &ch_sql_modules,
    &ch_sql_sites,  &ch_sql_calls,       &ch_sql_objects, &ch_sql_object_edges,
};

// A plan's number is its column, and these.
enum {
	COLUMN_MASK = 0xff,
	FINDS = 1 << 8,
	ORDERS = 1 << 9,
	HAS_LOW = 1 << 10,
	HAS_HIGH = 1 << 11,
	DESCENDS = 1 << 12,
};

struct vtab {
	sqlite3_vtab base;
	const struct ch_sql_table *table;
	struct ch_sql_model *model;
};

struct cursor {
	sqlite3_vtab_cursor base;
	struct ch_sql_span left;
	bool descends;
};

static int declare(sqlite3 *database, const struct ch_sql_table *table)
{
	CH_AUTO_TEXT text = {0};
	for (const struct ch_sql_column *column = table->columns; column->name; column++) {
		const char *type = column->kind == CH_SQL_ADDRESS ? CH_SQL_ADDRESS_TYPE
		                   : column->kind == CH_SQL_TEXT  ? "TEXT"
		                                                  : "INTEGER";
		ch_text_format(&text, "%s\"%s\" %s", text.length ? ", " : "CREATE TABLE x(", column->name,
		               type);
	}
	ch_text_add(&text, ")");
	return sqlite3_declare_vtab(database, text.bytes);
}

// The third word is the table's name.
static int connect_table(sqlite3 *database, void *models, int count, const char *const *words,
                         sqlite3_vtab **ret, char **message)
{
	(void)count, (void)message;
	for (size_t i = 0; i < CH_LENGTH(tables); i++) {
		if (strcmp(words[2], tables[i]->name) == 0 && declare(database, tables[i]) == SQLITE_OK) {
			struct vtab *vtab = CH_NEW(struct vtab);
			*vtab = (struct vtab){.table = tables[i],
			                      .model = (struct ch_sql_model *)models + tables[i]->scope};
			*ret = &vtab->base;
			return SQLITE_OK;
		}
	}
	return SQLITE_ERROR;
}

static int disconnect_table(sqlite3_vtab *vtab)
{
	free(vtab);
	return SQLITE_OK;
}

static int fail(sqlite3_vtab *vtab, char *message)
{
	sqlite3_free(vtab->zErrMsg);
	vtab->zErrMsg = message;
	return SQLITE_ERROR;
}

static double expected_rows(const struct ch_sql_column *column, double all)
{
	if (column->is_unique)
		return 1;
	return column->kind == CH_SQL_ADDRESS ? 2 : 3 + all / 20;
}

static bool plan_find(const struct ch_sql_table *table, double all, sqlite3_index_info *info)
{
	const struct ch_sql_column *best = NULL;
	int chosen = 0;
	for (int i = 0; i < info->nConstraint; i++) {
		const struct sqlite3_index_constraint *term = &info->aConstraint[i];
		if (!term->usable || term->op != SQLITE_INDEX_CONSTRAINT_EQ || term->iColumn < 0)
			continue;
		const struct ch_sql_column *column = &table->columns[term->iColumn];
		if (column->find && sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0 &&
		    (!best || expected_rows(column, all) < expected_rows(best, all))) {
			best = column;
			chosen = i;
		}
	}
	if (!best)
		return false;
	info->aConstraintUsage[chosen].argvIndex = 1;
	info->aConstraintUsage[chosen].omit = best->kind == CH_SQL_ADDRESS; // it may be given as text
	info->idxNum = FINDS | (int)(best - table->columns);
	info->idxStr = sqlite3_mprintf("%s=", best->name);
	info->estimatedCost = expected_rows(best, all);
	return true;
}

// SQLite tests the bound again, so it may be taken as inclusive.
static bool take_bound(sqlite3_index_info *info, int strict, int inclusive, int argument)
{
	for (int i = 0; i < info->nConstraint; i++) {
		const struct sqlite3_index_constraint *term = &info->aConstraint[i];
		if (term->usable && term->iColumn == 0 && (term->op == strict || term->op == inclusive)) {
			info->aConstraintUsage[i].argvIndex = argument;
			return true;
		}
	}
	return false;
}

static bool plan_range(double all, sqlite3_index_info *info)
{
	bool low = take_bound(info, SQLITE_INDEX_CONSTRAINT_GT, SQLITE_INDEX_CONSTRAINT_GE, 1);
	bool high = take_bound(info, SQLITE_INDEX_CONSTRAINT_LT, SQLITE_INDEX_CONSTRAINT_LE, 1 + low);
	bool is_ordered = info->nOrderBy == 1 && info->aOrderBy[0].iColumn == 0;
	if (!low && !high && !is_ordered)
		return false;
	info->orderByConsumed = is_ordered;
	info->idxNum = (low ? HAS_LOW : 0) | (high ? HAS_HIGH : 0) |
	               (is_ordered && info->aOrderBy[0].desc ? DESCENDS : 0);
	info->idxStr = sqlite3_mprintf(low || high ? "range" : "scan");
	info->estimatedCost = all / (low ? 4 : 1) / (high ? 4 : 1);
	return true;
}

// With this, GROUP BY needs no memory.
static bool plan_order(const struct ch_sql_table *table, sqlite3_index_info *info)
{
	int column = info->nOrderBy == 1 ? info->aOrderBy[0].iColumn : -1;
	if (column < 0 || !table->columns[column].order)
		return false;
	info->orderByConsumed = true;
	info->idxNum = ORDERS | column | (info->aOrderBy[0].desc ? DESCENDS : 0);
	info->idxStr = sqlite3_mprintf("by %s", table->columns[column].name);
	return true;
}

// SQLite's integers are signed, so to it an address with the top bit set is out of order.
static bool has_ordered_addresses(const struct vtab *vtab)
{
	if (!vtab->table->blocks)
		return false;
	const struct ch_blocks *blocks = vtab->table->blocks(vtab->model->snapshot);
	return !blocks->count || blocks->address[blocks->count - 1] <= INT64_MAX;
}

static int plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
	struct vtab *vtab = (struct vtab *)base;
	const struct ch_sql_table *table = vtab->table;
	const char *lack = table->lack ? table->lack(vtab->model->snapshot) : NULL;
	if (lack) {
		vtab->model->lacks_table = true;
		return fail(base, sqlite3_mprintf("there is no `%s`: %s", table->name, lack));
	}
	double all = (double)table->count(vtab->model) + 100; // so that a look-up always costs less
	info->estimatedCost = all;
	if (!plan_find(table, all, info) && !(has_ordered_addresses(vtab) && plan_range(all, info)) &&
	    !plan_order(table, info))
		info->idxStr = sqlite3_mprintf("scan");
	info->needToFreeIdxStr = true;
	info->estimatedRows = (sqlite3_int64)info->estimatedCost;
	return SQLITE_OK;
}

// False if no integer equals the value.
static bool to_integer(sqlite3_value *value, int64_t *ret)
{
	int type = sqlite3_value_numeric_type(value);
	*ret = sqlite3_value_int64(value);
	return type == SQLITE_INTEGER ||
	       (type == SQLITE_FLOAT && (double)*ret == sqlite3_value_double(value));
}

static int find(struct vtab *vtab, const struct ch_sql_column *column, sqlite3_value *wanted,
                struct ch_sql_span *ret)
{
	struct ch_sql_value value = {.kind = column->kind};
	bool may_match = true;
	if (column->kind == CH_SQL_TEXT) {
		value.text = (const char *)sqlite3_value_text(wanted);
		may_match = value.text;
	} else if (column->kind == CH_SQL_ADDRESS &&
	           sqlite3_value_numeric_type(wanted) == SQLITE_TEXT) {
		const char *text = (const char *)sqlite3_value_text(wanted);
		uint64_t address;
		if (!text || !ch_address_parse(text, &address))
			return fail(&vtab->base, sqlite3_mprintf("%.80Q is not an address", text));
		value.integer = (int64_t)address;
	} else {
		may_match = to_integer(wanted, &value.integer);
	}
	*ret = may_match ? column->find(vtab->model, value) : (struct ch_sql_span){0};
	return SQLITE_OK;
}

static int start(sqlite3_vtab_cursor *base, int number, const char *name, int count,
                 sqlite3_value **arguments)
{
	(void)name;
	struct cursor *cursor = (struct cursor *)base;
	struct vtab *vtab = (struct vtab *)base->pVtab;
	const struct ch_sql_table *table = vtab->table;
	const struct ch_sql_column *column = &table->columns[number & COLUMN_MASK];
	cursor->descends = number & DESCENDS;
	if (number & FINDS)
		return find(vtab, column, arguments[0], &cursor->left);
	cursor->left = (struct ch_sql_span){.list = number & ORDERS ? column->order(vtab->model) : NULL,
	                                    .end = table->count(vtab->model)};
	const struct ch_snapshot *snapshot = vtab->model->snapshot;
	int64_t bound;
	if (number & HAS_LOW && to_integer(arguments[0], &bound) && bound >= 0)
		cursor->left.first = ch_blocks_count_before(table->blocks(snapshot), bound);
	if (number & HAS_HIGH && to_integer(arguments[count - 1], &bound) && bound >= 0)
		cursor->left.end = ch_blocks_count_before(table->blocks(snapshot), (uint64_t)bound + 1);
	return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *vtab, sqlite3_vtab_cursor **ret)
{
	(void)vtab;
	*ret = &CH_NEW(struct cursor)->base;
	return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
	free(cursor);
	return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base)
{
	struct cursor *cursor = (struct cursor *)base;
	if (cursor->descends)
		cursor->left.end--;
	else
		cursor->left.first++;
	return SQLITE_OK;
}

// SQLite asks this once at each row.
static int is_at_end(sqlite3_vtab_cursor *base)
{
	const struct cursor *cursor = (struct cursor *)base;
	bool has_row = cursor->left.first < cursor->left.end;
	((struct vtab *)base->pVtab)->model->visited += has_row;
	return !has_row;
}

static size_t item_of(const sqlite3_vtab_cursor *base)
{
	const struct cursor *cursor = (const struct cursor *)base;
	size_t at = cursor->descends ? cursor->left.end - 1 : cursor->left.first;
	return cursor->left.list ? cursor->left.list[at] : at;
}

static int read_cell(sqlite3_vtab_cursor *cursor, sqlite3_context *result, int column)
{
	struct vtab *vtab = (struct vtab *)cursor->pVtab;
	struct ch_sql_value value = vtab->table->cell(vtab->model, item_of(cursor), column);
	if (value.kind == CH_SQL_TEXT) // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's constant
		sqlite3_result_text(result, value.text, -1, SQLITE_TRANSIENT);
	else if (value.kind != CH_SQL_NULL)
		sqlite3_result_int64(result, value.integer);
	return SQLITE_OK;
}

static int read_row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *ret)
{
	*ret = (sqlite3_int64)item_of(cursor);
	return SQLITE_OK;
}

static const sqlite3_module module = {
    .xCreate = connect_table,
    .xConnect = connect_table,
    .xBestIndex = plan,
    .xDisconnect = disconnect_table,
    .xDestroy = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start,
    .xNext = advance,
    .xEof = is_at_end,
    .xColumn = read_cell,
    .xRowid = read_row_id,
};

int ch_sql_add_tables(sqlite3 *database, struct ch_sql_model models[CH_SQL_SCOPE_COUNT])
{
	int status = sqlite3_create_module(database, "snapshot", &module, models);
	for (size_t i = 0; i < CH_LENGTH(tables) && status == SQLITE_OK; i++) {
		CH_AUTO_FREE char *text =
		    ch_format("CREATE VIRTUAL TABLE %s USING snapshot", tables[i]->name);
		status = sqlite3_exec(database, text, NULL, NULL, NULL);
	}
	return status;
}
