#include "src/cli/serve.h"

#include "src/cli/input.h"
#include "src/cli/report.h"
#include "src/web/page.h"

#include <signal.h>

static struct ch_error *announce(const struct ch_cli *cli, const char *url)
{
	if (cli->options.json) {
		json_t *result = ch_json_result(cli);
		json_object_set_new(result, "url", json_string(url));
		ch_json_print(result);
	} else {
		puts(url);
	}
	if (fflush(stdout) != 0)
		return ch_error_system("cannot write to standard output");
	if (!cli->options.quiet)
		ch_cli_say("open this address in a browser, and keep it to yourself; Ctrl-C stops");
	return NULL;
}

static struct ch_error *serve_until_signal(const struct ch_cli *cli, struct ch_served *served)
{
	CH_AUTO_TEXT page = {0};
	ch_page_render(served->summary, true, &page);
	// They are blocked before the server's threads start, so that only sigwait takes them.
	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &endings, NULL);

	CH_AUTO(ch_server) *server = NULL;
	struct ch_server_options options = {cli->options.port.value, &page, ch_routes, served};
	CH_TRY(ch_server_create(options, &server));
	CH_TRY(announce(cli, ch_server_url(server)));
	int received;
	sigwait(&endings, &received);
	served->is_ending = true;
	return NULL;
}

static struct ch_error *serve(struct ch_cli *cli, struct ch_snapshot *old,
                              struct ch_analysis *analysis)
{
	struct ch_snapshot *snapshot = analysis->snapshot;
	json_auto_t *summary = NULL;
	CH_TRY(ch_page_data(cli, old, snapshot, &summary));
	if (cli->partial && cli->options.strict)
		return NULL; // refused on the way out
	CH_AUTO(ch_sql) *sql = NULL;
	CH_TRY(ch_sql_create(snapshot, CH_SQL_USUAL_MEMORY, &sql));
	bool has_blocks = snapshot->edges.first && ch_totals_of(snapshot).has_blocks;
	CH_AUTO(ch_catalog) *catalog = has_blocks ? ch_catalog_create(snapshot) : NULL;
	json_object_set_new(
	    summary, "served",
	    json_pack("{sb sb}", "blocks", has_blocks, "fields", has_blocks && analysis->tracer));
	struct ch_served served = {
	    .analysis = analysis, .catalog = catalog, .sql = sql, .summary = summary};
	return serve_until_signal(cli, &served);
}

struct ch_error *ch_run_serve(struct ch_cli *cli)
{
	if (cli->options.port.value > UINT16_MAX)
		return ch_error_usage("--port: no port is higher than %u", UINT16_MAX);
	CH_TRY(ch_server_check(cli->options.port.value));
	CH_AUTO(ch_snapshot) *old = NULL;
	if (cli->operands.count > 1)
		CH_TRY(ch_input_load(cli, cli->operands.items[0], CH_DETAIL_TOTALS, &old));
	const char *path = cli->operands.items[cli->operands.count - 1];
	CH_AUTO(ch_input) *input = NULL;
	CH_AUTO(ch_analysis) *analysis = NULL;
	CH_TRY(ch_input_explore(cli, path, &input, &analysis));
	ch_input_accept(cli, old ? path : NULL, analysis->snapshot);
	return serve(cli, old, analysis);
}
