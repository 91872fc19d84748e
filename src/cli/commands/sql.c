#include "base/user_error.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/cli/sql_console.h"
#include "src/query/show.h"

#include <string.h>

// Any star but that of count(*) may stand for them.
static bool may_read_retention(const char *query)
{
	for (const char *star = query; (star = strchr(star, '*')); star++) {
		if (star[1] != ')')
			return true;
	}
	return strcasestr(query, "retained") || strcasestr(query, "dominator");
}

// A query cannot read a table that it does not name, and a dump is analysed faster without them.
static enum ch_detail detail_for(const char *query)
{
	if (!query || strcasestr(query, "edges"))
		return CH_DETAIL_GRAPH;
	if (!strcasestr(query, "blocks") && !strcasestr(query, "objects"))
		return CH_DETAIL_TOTALS;
	return may_read_retention(query) ? CH_DETAIL_GRAPH : CH_DETAIL_BLOCKS;
}

static bool calls(const char *query, const char *function)
{
	for (const char *at = query; (at = strcasestr(at, function));) {
		at += strlen(function);
		// A quoted name, or a comment, may come before the parenthesis.
		if (strspn(at + strspn(at, " \t\r\n\f\"`]"), "(/-"))
			return true;
	}
	return false;
}

// What field() and text() need is kept only for a query that may call them.
static struct ch_error *load(struct ch_cli *cli, const char *query,
                             const struct ch_snapshot **snapshot, struct ch_analysis **dump)
{
	const char *path = cli->operands.items[0];
	*dump = NULL;
	if (query && !calls(query, "field") && !calls(query, "text"))
		return ch_load_up_to(cli, path, detail_for(query), snapshot);
	struct ch_analysis *analysis;
	CH_TRY(cli->batch
	           ? ch_load_dump(cli, path, (struct ch_dump_needs){.any_address = true}, &analysis)
	           : ch_load_to_browse(cli, path, &analysis));
	*snapshot = analysis->snapshot;
	*dump = ch_can_show(analysis) ? analysis : NULL;
	return NULL;
}

static struct ch_error *check_usage(const struct ch_cli *cli, const char *query)
{
	const struct ch_options *options = &cli->options;
	if (options->json && options->format.is_set && options->format.value != CH_ROWS_JSON)
		return ch_error_usage("choose either --json or --format");
	if (options->memory.is_percent)
		return ch_error_usage("--memory takes a size, such as 4GiB");
	if (query && ch_sql_is_blank(query))
		return ch_error_usage("the query is empty");
	if (!query && cli->batch)
		return ch_error_usage("standard input holds the commands, so sql needs a QUERY");
	if (!query && strcmp(cli->operands.items[0], "-") == 0)
		return ch_error_usage("the input comes from standard input, so sql needs a QUERY");
	return NULL;
}

struct ch_error *ch_run_sql(struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	const char *query = cli->operands.count > 1 ? cli->operands.items[1] : NULL;
	CH_TRY(check_usage(cli, query));
	ch_time timeout = 0;
	CH_TRY(ch_cli_read_time("timeout", options->timeout, &timeout));
	const struct ch_snapshot *snapshot;
	struct ch_analysis *dump;
	CH_TRY(load(cli, query, &snapshot, &dump));
	CH_AUTO(ch_sql) *sql = NULL;
	CH_TRY(ch_sql_create(
	    snapshot, options->memory.is_set ? options->memory.bytes : CH_SQL_USUAL_MEMORY, &sql));
	ch_sql_read_contents(sql, dump, NULL);

	enum ch_rows_format format = options->json ? CH_ROWS_JSON : options->format.value;
	struct ch_display display = cli->display;
	if (format == CH_ROWS_JSON && !options->rows.is_set)
		display.most_rows = SIZE_MAX;
	struct ch_sql_query statements = {
	    .text = query,
	    .milliseconds = (timeout + CH_MILLISECOND - 1) / CH_MILLISECOND,
	    .time_remedy = "raise --timeout, or leave it out",
	    .memory_remedy = "raise --memory, or lift the limit with --memory 0",
	};
	return ch_sql_console_run(&display, format, sql, statements);
}
