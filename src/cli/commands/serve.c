#include "base/user_error.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/cli/page.h"
#include "src/render/json/json.h"
#include "src/web/page.h"
#include "src/web/routes.h"
#include "src/web/served.h"

#include <signal.h>
#include <stdio.h>

static struct ch_error *announce(const struct ch_cli *cli, const char *url)
{
	if (cli->options.json) {
		json_t *result = ch_json_result(&cli->display);
		json_object_set_new(result, "url", json_string(url));
		ch_json_print(result);
	} else {
		puts(url);
	}
	if (fflush(stdout) != 0)
		return ch_error_system("cannot write to standard output");
	if (!cli->log.is_quiet)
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
	struct ch_server_options options = {cli->options.port.value, &page, ch_routes, served,
	                                    &served->lock};
	CH_TRY(ch_server_create(options, &server));
	CH_TRY(announce(cli, ch_server_url(server)));
	int received;
	sigwait(&endings, &received);
	served->is_ending = true;
	return NULL;
}

struct ch_error *ch_run_serve(struct ch_cli *cli)
{
	if (cli->options.port.value > UINT16_MAX)
		return ch_error_usage("--port: no port is higher than %u", UINT16_MAX);
	CH_TRY(ch_server_check(cli->options.port.value));
	const struct ch_snapshot *snapshots[2] = {0};
	size_t last = cli->operands.count - 1;
	if (last)
		CH_TRY(ch_load_up_to(cli, cli->operands.items[0], CH_DETAIL_BLOCKS, &snapshots[0]));
	struct ch_analysis *analysis;
	CH_TRY(ch_load_to_browse(cli, cli->operands.items[last], &analysis));
	snapshots[last] = analysis->snapshot;

	json_auto_t *summary = NULL;
	CH_TRY(ch_cli_page_data(cli, snapshots, &summary));
	if (ch_cli_is_refused(cli))
		return NULL;
	CH_AUTO(ch_served) *served = NULL;
	CH_TRY(ch_served_create(&cli->display, last ? snapshots[0] : NULL, analysis, summary, &served));
	return serve_until_signal(cli, served);
}
