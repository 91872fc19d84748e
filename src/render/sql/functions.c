#include "src/render/sql/functions.h"

// In code units, of which none takes more than four bytes in UTF-8. A value holds at most 1 MiB.
enum {
	LONGEST_TEXT = 250000
};

static void give(sqlite3_context *call, struct ch_datum datum)
{
	if (datum.kind == CH_DATUM_INTEGER)
		sqlite3_result_int64(call, datum.integer);
	else if (datum.kind == CH_DATUM_REAL)
		sqlite3_result_double(call, datum.real);
	else if (datum.kind == CH_DATUM_TEXT)
		sqlite3_result_text(call, ch_text_string(&datum.text), (int)datum.text.length,
		                    SQLITE_TRANSIENT); // NOLINT(performance-no-int-to-ptr)
	ch_text_release(&datum.text);
}

// NULL when the call has its result: an error, or NULL for what is no address.
static struct ch_analysis *begin(sqlite3_context *call, sqlite3_value *argument, uint64_t *address)
{
	struct ch_sql_contents *contents = sqlite3_user_data(call);
	if (!contents->analysis) {
		contents->was_missed = true;
		sqlite3_result_error(call, "field() and text() need a dump, which holds memory contents",
		                     -1);
		return NULL;
	}
	if (sqlite3_value_type(argument) != SQLITE_INTEGER)
		return NULL;
	*address = sqlite3_value_int64(argument);
	return contents->analysis;
}

static void read_field(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	(void)count;
	uint64_t address;
	struct ch_analysis *analysis = begin(call, arguments[0], &address);
	const char *path = (const char *)sqlite3_value_text(arguments[1]);
	if (analysis && path)
		give(call, ch_field_read(analysis, address, path, LONGEST_TEXT));
}

// A pointer to characters comes out of field() as text already, so text stays as it is.
static void read_text(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	(void)count;
	uint64_t address;
	struct ch_analysis *analysis = begin(call, arguments[0], &address);
	if (analysis)
		give(call, ch_text_read(analysis, address, LONGEST_TEXT));
	else if (sqlite3_value_type(arguments[0]) == SQLITE_TEXT &&
	         !((struct ch_sql_contents *)sqlite3_user_data(call))->was_missed)
		sqlite3_result_value(call, arguments[0]);
}

int ch_sql_add_functions(sqlite3 *database, struct ch_sql_contents *contents)
{
	int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
	int status =
	    sqlite3_create_function(database, "field", 2, flags, contents, read_field, NULL, NULL);
	return status != SQLITE_OK ? status
	                           : sqlite3_create_function(database, "text", 1, flags, contents,
	                                                     read_text, NULL, NULL);
}
