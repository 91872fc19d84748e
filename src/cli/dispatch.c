#include "src/cli/dispatch.h"

#include "base/user_error.h"
#include "src/cli/help.h"
#include "src/cli/parse.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool wants_color(const struct ch_options *options)
{
	if (options->color.value != CH_COLOR_AUTO)
		return options->color.value == CH_COLOR_ALWAYS;
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return isatty(STDOUT_FILENO) && !(no_color && *no_color) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

// 0 if standard output is no terminal, and COLUMNS does not say.
static size_t count_columns(void)
{
	const char *given = getenv("COLUMNS");
	uint64_t columns;
	if (given && ch_count_parse(given, &columns))
		return columns;
	struct winsize window;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
}

// -n if it was given; otherwise all for JSON.
static size_t most_rows(const struct ch_options *options)
{
	if (options->rows.value)
		return options->rows.value;
	return options->rows.is_set || options->json ? SIZE_MAX : 0;
}

static struct ch_error *run(char *const *words, struct ch_cli *cli)
{
	CH_TRY(ch_cli_parse(words, cli));
	cli->log = (struct ch_log){.say = ch_cli_say, .is_quiet = cli->options.quiet};
	cli->display = (struct ch_display){wants_color(&cli->options), most_rows(&cli->options),
	                                   &cli->log, &cli->pause, count_columns()};
	bool draws_bar = !cli->log.is_quiet && isatty(STDERR_FILENO);
	if (draws_bar || cli->options.timings)
		cli->meter = ch_meter_create(draws_bar, cli->options.timings);
	if (cli->options.version)
		puts("coreheap " COREHEAP_VERSION);
	else if (cli->options.help)
		ch_help_print(stdout, cli->command);
	else if (!cli->command)
		return ch_error_usage("no command was given");
	else
		CH_TRY(cli->command->run(cli));
	if (fflush(stdout) != 0 || ferror(stdout))
		return ch_error_system("cannot write to standard output");
	if (ch_cli_is_refused(cli))
		return ch_error_create(CH_ERROR_MISSING, "the result is partial, which --strict refuses");
	return NULL;
}

static int report(const struct ch_cli *cli, const struct ch_error *error)
{
	ch_cli_say("%s", error->message);
	if (error->kind != CH_ERROR_USAGE)
		return CH_EXIT_DATA;
	fprintf(stderr, "See `coreheap help%s%s`.\n", cli->command ? " " : "",
	        cli->command ? cli->command->name : "");
	return CH_EXIT_USAGE;
}

int ch_dispatch(char *const *words, struct ch_cli *cli)
{
	struct ch_error *error = run(words, cli);
	int status = error ? report(cli, error) : cli->tripped ? CH_EXIT_GATE : EXIT_SUCCESS;
	status = cli->status ? cli->status : status;
	ch_error_destroy(error);
	ch_cli_release(cli);
	return status;
}
