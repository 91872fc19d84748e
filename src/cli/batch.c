// Each line is answered by a child process, which inherits the analysis. So a command may use it up
// as it does when it runs alone, and no answer can depend on an earlier one.
#include "src/cli/batch.h"

#include "src/cli/commands.h"
#include "src/cli/dispatch.h"
#include "src/cli/input.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// Otherwise libiberty declares a basename that conflicts with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

struct ch_error *ch_batch_check(const struct ch_cli *cli)
{
	static const char *const served[] = {"top",  "tree", "leaks", "why", "show",
	                                     "list", "info", "frag",  "diff"};
	const struct ch_options *options = &cli->options;
	if (options->pid.is_set || options->exe || options->sysroot || options->debug_dirs.count ||
	    options->hints.count)
		return ch_error_usage("the dump has been analysed, so it is too late for --pid, --exe, "
		                      "--sysroot, --debug-dir and --hints");
	CH_FOR_EACH (operand, &cli->operands) {
		if (strcmp(*operand, "-") == 0)
			return ch_error_usage("standard input (`-`) holds the commands");
	}
	for (size_t i = 0; i < CH_LENGTH(served); i++) {
		if (strcmp(served[i], cli->command->name) == 0)
			return NULL;
	}
	return ch_error_usage("%s cannot share an analysis; run it by itself", cli->command->name);
}

static _Noreturn void answer(const struct ch_cli *batch, struct ch_kept *kept, const char *line)
{
	const struct ch_options *given = &batch->options;
	struct ch_cli cli = {.kept = kept,
	                     .pause = batch->pause,
	                     .options = {.rows = given->rows,
	                                 .color = given->color,
	                                 .json = given->json,
	                                 .strict = given->strict,
	                                 .quiet = given->quiet}};
	int status = ch_dispatch(buildargv(line), &cli);
	fflush(stdout);
	// exit() would move the offset of standard input, which the parent shares.
	_exit(status);
}

static struct ch_error *ask(const struct ch_cli *cli, struct ch_kept *kept, const char *line,
                            int *code)
{
	pid_t child = fork();
	if (child < 0)
		return ch_error_system("cannot start a process to answer");
	if (!child)
		answer(cli, kept, line);
	int status;
	while (waitpid(child, &status, 0) < 0) {
		if (errno != EINTR)
			return ch_error_system("cannot wait for the answer");
	}
	// With nobody left to read, end as any other command does.
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE)
		raise(SIGPIPE);
	if (WIFSIGNALED(status))
		ch_cli_say("the answer was cut short: %s", strsignal(WTERMSIG(status)));
	*code = WIFEXITED(status) ? WEXITSTATUS(status) : CH_EXIT_DATA;
	return NULL;
}

static struct ch_error *mark_end(const struct ch_cli *cli, int code)
{
	if (cli->options.mark)
		printf("%s %d\n", cli->options.mark, code);
	return fflush(stdout) ? ch_error_system("cannot write to standard output") : NULL;
}

static bool read_line(char **line, size_t *capacity)
{
	if (isatty(STDIN_FILENO))
		fputs("coreheap> ", stderr);
	ssize_t length = getline(line, capacity, stdin);
	while (length > 0 && strchr(" \t\r\n", (*line)[length - 1]) &&
	       !(length > 1 && (*line)[length - 2] == '\\'))
		(*line)[--length] = '\0';
	return length >= 0;
}

static struct ch_error *answer_all(struct ch_cli *cli, struct ch_kept *kept)
{
	CH_AUTO_FREE char *line = NULL;
	CH_TRY(mark_end(cli, 0));
	for (size_t capacity = 0; read_line(&line, &capacity);) {
		const char *start = line + strspn(line, " \t");
		int code = 0;
		if (*start && *start != '#')
			CH_TRY(ask(cli, kept, start, &code));
		cli->status = CH_MAX(cli->status, code);
		CH_TRY(mark_end(cli, code));
	}
	return ferror(stdin) ? ch_error_system("cannot read standard input") : NULL;
}

struct ch_error *ch_run_batch(struct ch_cli *cli)
{
	const char *path = cli->operands.items[0];
	if (strcmp(path, "-") == 0)
		return ch_error_usage("standard input holds the commands, so it cannot hold the dump");
	// If this were inherited as ignored, there would be no exit code to wait for.
	signal(SIGCHLD, SIG_DFL);
	CH_AUTO(ch_input) *input = NULL;
	CH_AUTO(ch_analysis) *analysis = NULL;
	CH_TRY(ch_input_open_dump(cli, path, &input));
	input->analysis.watches_all = true;
	CH_TRY(ch_input_analyze(cli, path, input, CH_DETAIL_GRAPH, &analysis));
	ch_input_accept(cli, NULL, analysis->snapshot);
	return answer_all(cli, &(struct ch_kept){path, input, analysis, analysis->snapshot});
}
