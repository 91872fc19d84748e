#include "base/user_error.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/cli/sql_console.h"

#include <string.h>

// A query cannot read a table that it does not name, and a dump is analysed faster without them.
static enum ch_detail detail_for(const char *query)
{
	if (!query || strcasestr(query, "edges"))
		return CH_DETAIL_GRAPH;
	return strcasestr(query, "blocks") || strcasestr(query, "objects") ? CH_DETAIL_BLOCKS
	                                                                   : CH_DETAIL_TOTALS;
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
	CH_TRY(ch_load_up_to(cli, cli->operands.items[0], detail_for(query), &snapshot));
	CH_AUTO(ch_sql) *sql = NULL;
	CH_TRY(ch_sql_create(
	    snapshot, options->memory.is_set ? options->memory.bytes : CH_SQL_USUAL_MEMORY, &sql));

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
