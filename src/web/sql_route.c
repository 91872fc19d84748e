#include "src/web/sql_route.h"

#include "base/user_error.h"
#include "src/render/json/json.h"
#include "src/web/served.h"

#include <math.h>
#include <string.h>

enum {
	MOST_ROWS = 1000,
	LARGEST_RESULT = 8 << 20,
	QUERY_MILLISECONDS = 5000,
	// A client that has closed only its sending side, as `nc -N` does, looks like one that has
	// gone. This is how long it still gets.
	HANG_UP_MILLISECONDS = 1000,
	MOST_QUERIES = CH_SERVER_CONNECTIONS * 3 / 4, // so that other requests can still connect
};

// JavaScript rounds a larger number.
#define LARGEST_EXACT ((INT64_C(1) << 53) - 1)

struct table {
	const struct ch_served *served;
	const struct ch_request *request;
	json_t *columns, *rows;
	size_t size;
};

static void add_columns(void *context, const char *const *names, size_t count)
{
	struct table *table = context;
	for (size_t i = 0; i < count; i++)
		json_array_append_new(table->columns, *names[i] ? ch_json_text(names[i]) : json_string(""));
}

static json_t *json_value(const struct ch_sql_value *value)
{
	if (value->kind == CH_SQL_NULL)
		return json_null();
	if (value->kind == CH_SQL_INTEGER && value->integer >= -LARGEST_EXACT &&
	    value->integer <= LARGEST_EXACT)
		return json_integer(value->integer);
	if (value->kind == CH_SQL_REAL && isfinite(value->real))
		return json_real(value->real);
	return json_string(value->text);
}

static bool add_row(void *context, const struct ch_sql_value *values, size_t count)
{
	struct table *table = context;
	for (size_t i = 0; i < count; i++)
		table->size += strlen(values[i].text) + 1;
	if (table->size > LARGEST_RESULT)
		return false;
	json_t *row = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(row, json_value(&values[i]));
	json_array_append_new(table->rows, row);
	return true;
}

static bool must_stop(void *context, uint64_t elapsed)
{
	const struct table *table = context;
	return table->served->is_ending ||
	       (elapsed >= HANG_UP_MILLISECONDS && ch_request_has_hung_up(table->request));
}

static struct ch_error *run_query(const struct ch_served *served, const struct ch_request *request,
                                  const char *text, json_t **ret)
{
	json_auto_t *columns = json_array(), *rows = json_array();
	struct table table = {.served = served, .request = request, .columns = columns, .rows = rows};
	struct ch_sql_query query = {
	    .text = text,
	    .most_rows = MOST_ROWS,
	    .milliseconds = QUERY_MILLISECONDS,
	    .must_stop = must_stop,
	    .time_remedy = "narrow it with WHERE or LIMIT, or run it with `coreheap sql INPUT QUERY`, "
	                   "which has no time limit",
	    .memory_remedy = "run it with `coreheap sql --memory 0 INPUT QUERY`",
	    .on_columns = add_columns,
	    .on_row = add_row,
	    .context = &table,
	};
	struct ch_sql_result result;
	struct ch_error *error = ch_sql_run(served->sql, &query, &result);
	if (error) {
		error->kind = CH_ERROR_USAGE; // whatever stopped it, the remedy is another query
		return error;
	}
	bool has_more = result.is_cut || table.size > LARGEST_RESULT;
	*ret = json_pack("{sO sO sb}", "columns", columns, "rows", rows, "more", has_more);
	return NULL;
}

struct ch_error *ch_serve_sql(void *context, const struct ch_request *request, json_t **ret)
{
	struct ch_served *served = context;
	const char *text = ch_request_parameter(request, "query");
	if (!text)
		return ch_error_usage("`query` must be given");
	struct ch_error *error =
	    ++served->queries <= MOST_QUERIES
	        ? run_query(served, request, text, ret)
	        : ch_error_usage("%d other queries are running or waiting; send this one again when "
	                         "they have ended",
	                         MOST_QUERIES);
	served->queries--;
	return error;
}
