// Answers each line of standard input from one analysis, which no query changes.
#include "base/user_error.h"
#include "src/cli/commands.h"
#include "src/cli/dispatch.h"
#include "src/cli/load.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

// Otherwise libiberty declares a basename that conflicts with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

static int answer(const struct ch_cli *batch, const char *line)
{
	const struct ch_options *given = &batch->options;
	struct ch_cli cli = {.batch = batch,
	                     .pause = batch->pause,
	                     .options = {.rows = given->rows,
	                                 .color = given->color,
	                                 .json = given->json,
	                                 .strict = given->strict,
	                                 .quiet = given->quiet}};
	char **words = buildargv(line);
	int status = ch_dispatch(words, &cli);
	freeargv(words);
	// A failed write counts against this answer alone.
	fflush(stdout);
	clearerr(stdout);
	return status;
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

static struct ch_error *answer_all(struct ch_cli *cli)
{
	CH_AUTO_FREE char *line = NULL;
	CH_TRY(mark_end(cli, 0));
	for (size_t capacity = 0; read_line(&line, &capacity);) {
		const char *start = line + strspn(line, " \t");
		int code = *start && *start != '#' ? answer(cli, start) : 0;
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
	struct ch_analysis *analysis;
	CH_TRY(ch_load_dump(cli, path, (struct ch_dump_needs){.any_address = true}, &analysis));
	return answer_all(cli);
}
