// Four things keep a query from writing: the authorizer allows only reading, a statement must call
// itself read-only, no database can be attached, and all temporary data stays in memory.
#include "src/render/sql/connection.h"

#include "base/units.h"
#include "src/render/sql/functions.h"
#include "src/render/sql/tokens.h"
#include "src/render/sql/vtab.h"

#include <inttypes.h>
#include <string.h>

enum {
	// Some of SQLite's functions take time that is the product of two lengths.
	LONGEST_VALUE = 1 << 20,
	LONGEST_PATTERN = 1000,
};

struct ch_sql_connection {
	sqlite3 *database;
	struct ch_sql_model models[CH_SQL_SCOPE_COUNT];
	uint64_t memory;
	struct ch_sql_contents contents;

	// Of the query that is running.
	bool was_refused;
};

static bool is_one_of(const char *word, const char *const *words)
{
	while (*words && sqlite3_stricmp(word, *words) != 0)
		words++;
	return *words;
}

static bool is_allowed(int action, const char *first, const char *second)
{
	static const char *const pragmas[] = {"table_info", "table_xinfo", "table_list",
	                                      "function_list", NULL};
	static const char *const barred[] = {"load_extension", "fts3_tokenizer", NULL};
	switch (action) {
	case SQLITE_SELECT:
	case SQLITE_READ:
	case SQLITE_RECURSIVE:
		return true;
	case SQLITE_FUNCTION:
		return !is_one_of(second, barred);
	case SQLITE_PRAGMA:
		return is_one_of(first, pragmas);
	case SQLITE_UPDATE: // asked, but not done, when json_each and its like are first used
		return strcmp(first, "sqlite_master") == 0;
	default:
		return false;
	}
}

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *database, const char *view)
{
	(void)database, (void)view;
	if (is_allowed(action, first, second))
		return SQLITE_OK;
	((struct ch_sql_connection *)context)->was_refused = true;
	return SQLITE_DENY;
}

struct ch_error *ch_sql_connection_create(const struct ch_snapshot *snapshot, uint64_t memory,
                                          struct ch_sql_connection **ret)
{
	CH_AUTO(ch_sql_connection) *sql = CH_NEW(struct ch_sql_connection);
	sql->memory = memory;
	for (enum ch_sql_scope scope = 0; scope < CH_SQL_SCOPE_COUNT; scope++)
		ch_sql_model_init(&sql->models[scope], snapshot, scope);
	sqlite3_hard_heap_limit64((sqlite3_int64)CH_MIN(memory, INT64_MAX));
	if (sqlite3_open_v2(":memory:", &sql->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
	                    NULL) != SQLITE_OK ||
	    ch_sql_add_tables(sql->database, sql->models) != SQLITE_OK ||
	    ch_sql_add_functions(sql->database, &sql->contents) != SQLITE_OK ||
	    sqlite3_exec(sql->database, "PRAGMA temp_store = MEMORY; PRAGMA query_only = ON", NULL,
	                 NULL, NULL) != SQLITE_OK)
		return ch_error_create(CH_ERROR_SYSTEM, "cannot start SQLite: %s",
		                       sqlite3_errmsg(sql->database));
	sqlite3_db_config(sql->database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_limit(sql->database, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_limit(sql->database, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
	sqlite3_limit(sql->database, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, LONGEST_PATTERN);
	sqlite3_set_authorizer(sql->database, authorize, sql);
	*ret = CH_MOVE(sql);
	return NULL;
}

void ch_sql_connection_destroy(struct ch_sql_connection *sql)
{
	if (!sql)
		return;
	sqlite3_close(sql->database);
	for (enum ch_sql_scope scope = 0; scope < CH_SQL_SCOPE_COUNT; scope++)
		ch_sql_model_release(&sql->models[scope]);
	free(sql);
}

void ch_sql_connection_read_contents(struct ch_sql_connection *sql, struct ch_analysis *analysis)
{
	sql->contents.analysis = analysis;
}

static struct ch_error *refusal(void)
{
	return ch_error_create(CH_ERROR_USAGE, "not allowed: queries are read-only");
}

static struct ch_error *failure(const struct ch_sql_connection *sql, int status,
                                struct ch_sql_result *result)
{
	result->lacks_memory = status == SQLITE_NOMEM;
	const char *message = sqlite3_errmsg(sql->database);
	if (status == SQLITE_NOMEM)
		return ch_error_create(CH_ERROR_SYSTEM, "the query needs more than its %s of memory",
		                       ch_size_figure(sql->memory).text);
	if (status == SQLITE_TOOBIG)
		return ch_error_create(CH_ERROR_SYSTEM, "the query makes a value of more than %s",
		                       ch_size_figure(LONGEST_VALUE).text);
	if (sql->was_refused || ch_ends_with(message, " may not be modified"))
		return refusal();
	bool lacks_table = sql->contents.was_missed;
	for (enum ch_sql_scope scope = 0; scope < CH_SQL_SCOPE_COUNT; scope++)
		lacks_table |= sql->models[scope].lacks_table;
	return ch_error_create(lacks_table ? CH_ERROR_MISSING : CH_ERROR_USAGE, "%s", message);
}

// The columns of a statement, and the row at which it stands.
struct row {
	size_t count;
	bool *is_address;
	struct ch_text *texts;
	struct ch_sql_value *values;
};

static void release_row(struct row *row)
{
	for (size_t i = 0; i < row->count; i++)
		ch_text_release(&row->texts[i]);
	free(row->is_address);
	free(row->texts);
	free(row->values);
}

static void begin_rows(sqlite3_stmt *statement, const struct ch_sql_query *query, struct row *row)
{
	row->count = sqlite3_column_count(statement);
	row->is_address = ch_alloc(row->count, sizeof(*row->is_address));
	row->texts = ch_alloc(row->count, sizeof(*row->texts));
	row->values = ch_alloc(row->count, sizeof(*row->values));
	CH_AUTO_FREE const char **names = ch_alloc(row->count, sizeof(*names));
	for (int i = 0; i < (int)row->count; i++) {
		const char *type = sqlite3_column_decltype(statement, i);
		const char *name = sqlite3_column_name(statement, i);
		row->is_address[i] = type && strcmp(type, CH_SQL_ADDRESS_TYPE) == 0;
		ch_text_add_safe(&row->texts[i], name ? name : "", name ? strlen(name) : 0);
		names[i] = ch_text_string(&row->texts[i]);
	}
	if (query->on_columns)
		query->on_columns(query->context, names, row->count);
}

// False if memory ran out.
static bool read_value(sqlite3_stmt *statement, int column, struct row *row)
{
	struct ch_sql_value *value = &row->values[column];
	struct ch_text *text = &row->texts[column];
	int type = sqlite3_column_type(statement, column);
	*value = (struct ch_sql_value){.kind = type == SQLITE_NULL ? CH_SQL_NULL : CH_SQL_TEXT};
	if (type == SQLITE_INTEGER) {
		value->kind = row->is_address[column] ? CH_SQL_ADDRESS : CH_SQL_INTEGER;
		value->integer = sqlite3_column_int64(statement, column);
	} else if (type == SQLITE_FLOAT) {
		value->kind = CH_SQL_REAL;
		value->real = sqlite3_column_double(statement, column);
	}
	ch_text_truncate(text, 0);
	if (value->kind == CH_SQL_ADDRESS) {
		ch_text_format(text, "0x%" PRIx64, (uint64_t)value->integer);
	} else if (value->kind != CH_SQL_NULL) {
		const unsigned char *bytes = sqlite3_column_text(statement, column);
		if (!bytes)
			return false;
		ch_text_add_safe(text, bytes, sqlite3_column_bytes(statement, column));
	}
	value->text = ch_text_string(text);
	return true;
}

static struct ch_error *step_through(struct ch_sql_connection *sql, sqlite3_stmt *statement,
                                     const struct ch_sql_query *query, struct ch_sql_result *result)
{
	__attribute__((cleanup(release_row))) struct row row = {0};
	int status = sqlite3_step(statement);
	if (status == SQLITE_ROW || status == SQLITE_DONE)
		begin_rows(statement, query, &row);
	for (bool wants_more = true; status == SQLITE_ROW; status = sqlite3_step(statement)) {
		if (!wants_more) {
			result->is_cut = true;
			return NULL;
		}
		for (int i = 0; i < (int)row.count; i++) {
			if (!read_value(statement, i, &row))
				return failure(sql, SQLITE_NOMEM, result);
		}
		result->rows++;
		wants_more = query->on_row(query->context, row.values, row.count) &&
		             result->rows != query->most_rows;
	}
	return status == SQLITE_DONE ? NULL : failure(sql, status, result);
}

struct ch_error *ch_sql_connection_run(struct ch_sql_connection *sql,
                                       const struct ch_sql_query *query, struct ch_sql_result *ret)
{
	*ret = (struct ch_sql_result){0};
	sql->was_refused = sql->contents.was_missed = false;
	for (enum ch_sql_scope scope = 0; scope < CH_SQL_SCOPE_COUNT; scope++) {
		sql->models[scope].lacks_table = false;
		sql->models[scope].visited = 0;
	}
	CH_AUTO_FREE char *text = ch_strdup(query->text);
	ch_sql_unquote_addresses(text);

	sqlite3_stmt *statement;
	const char *rest;
	int status = sqlite3_prepare_v2(sql->database, text, -1, &statement, &rest);
	if (status != SQLITE_OK)
		return failure(sql, status, ret);
	struct ch_error *error = NULL;
	if (!ch_sql_is_blank(rest))
		error = ch_error_create(CH_ERROR_USAGE, "give one statement at a time");
	else if (statement)
		error =
		    sqlite3_stmt_readonly(statement) ? step_through(sql, statement, query, ret) : refusal();
	sqlite3_finalize(statement);
	for (enum ch_sql_scope scope = 0; scope < CH_SQL_SCOPE_COUNT; scope++)
		ret->visited += sql->models[scope].visited;
	return error;
}
