#include "src/cli/help.h"
#include "src/cli/parse.h"

#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
	EXIT_GATE = 1,
	EXIT_USAGE = 2,
	EXIT_DATA = 3
};

static void on_bus_error(int signal_number)
{
	(void)signal_number;
	static const char message[] = "coreheap: an input shrank or failed while it was being read\n";
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_DATA);
}

static void do_nothing(int signal_number)
{
	(void)signal_number;
}

// With this, no jansson call fails for want of memory.
static void *allocate(size_t size)
{
	return ch_realloc(NULL, size, 1);
}

// Otherwise a file could take the number of a closed stream, and receive what is printed.
static void occupy_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			break;
	}
}

static bool wants_color(const struct ch_options *options)
{
	if (options->color.value != CH_COLOR_AUTO)
		return options->color.value == CH_COLOR_ALWAYS;
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return isatty(STDOUT_FILENO) && !(no_color && *no_color) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

static struct ch_error *run(char *const *words, struct ch_cli *cli)
{
	CH_TRY(ch_cli_parse(words, cli));
	cli->use_color = wants_color(&cli->options);
	bool draws_bar = !cli->options.quiet && isatty(STDERR_FILENO);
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
	if (cli->partial && cli->options.strict)
		return ch_error_create(CH_ERROR_MISSING, "the result is partial, which --strict refuses");
	return NULL;
}

static int report(const struct ch_cli *cli, const struct ch_error *error)
{
	ch_cli_say("%s", error->message);
	if (error->kind != CH_ERROR_USAGE)
		return EXIT_DATA;
	fprintf(stderr, "See `coreheap help%s%s`.\n", cli->command ? " " : "",
	        cli->command ? cli->command->name : "");
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		ch_help_print(stderr, NULL);
		return EXIT_USAGE;
	}
	ch_alloc_prepare();
	occupy_closed_streams();
	// A write past the file-size limit then fails like any other. Unlike SIG_IGN, a handler is not
	// passed on to the command of `run`.
	if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
	// Inputs are mapped, so this is how a failed read arrives.
	signal(SIGBUS, on_bus_error);
	json_set_alloc_funcs(allocate, free);

	struct ch_cli cli = {0};
	struct ch_error *error = run(argv + 1, &cli);
	int status = error ? report(&cli, error) : cli.tripped ? EXIT_GATE : EXIT_SUCCESS;
	status = cli.status ? cli.status : status;
	ch_error_destroy(error);
	ch_cli_release(&cli);
	return status;
}
