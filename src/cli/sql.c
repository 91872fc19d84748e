// Statements come from the command line, from a pipe or from a prompt. Only the prompt carries on
// after an error or Ctrl-C.
#include "src/cli/input.h"
#include "src/cli/sql_print.h"

#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
	ROWS_AT_PROMPT = 100,
	HISTORY_LINES = 500
};

struct console {
	const struct ch_cli *cli;
	struct ch_sql *sql;
	struct ch_sql_query query;
	struct ch_text pending; // the start of a statement
	bool has_quit;
};

static atomic_bool was_interrupted;

static void on_interrupt(int signal_number)
{
	(void)signal_number;
	was_interrupted = true;
}

static bool is_interrupted(void *context, uint64_t elapsed)
{
	(void)context, (void)elapsed;
	return was_interrupted;
}

static struct ch_error *run_text(const struct console *console, const char *text)
{
	struct ch_sql_query query = console->query;
	query.text = text;
	return ch_print_query(console->cli, console->sql, query);
}

static struct ch_error *run_dot_command(struct console *console, const char *line)
{
	CH_AUTO_FREE char *word = ch_strndup(line, strcspn(line, " ;\t\r\n"));
	if (strcmp(word, ".tables") == 0 || strcmp(word, ".schema") == 0 || strcmp(word, ".help") == 0)
		return run_text(console, "SELECT name AS \"table\", (SELECT group_concat(name, ', ') FROM "
		                         "pragma_table_info(t.name)) AS columns FROM sqlite_master t");
	console->has_quit = strcmp(word, ".quit") == 0 || strcmp(word, ".exit") == 0;
	return console->has_quit ? NULL
	                         : ch_error_usage("there is no `%s`, only .tables and .quit", word);
}

// Runs the statements that the text completes. At the end, the last needs no semicolon.
static struct ch_error *feed(struct console *console, const char *text, bool is_end)
{
	if (*text == '.' && ch_sql_is_blank(ch_text_string(&console->pending)))
		return run_dot_command(console, text);
	ch_text_add(&console->pending, text);
	if (!is_end && !strchr(text, ';'))
		return NULL;
	CH_AUTO_FREE char *all = ch_text_take(&console->pending);
	const char *rest = all;
	for (size_t length; (length = ch_sql_statement_length(rest)); rest += length) {
		CH_AUTO_FREE char *statement = ch_strndup(rest, length);
		CH_TRY(run_text(console, statement));
	}
	if (is_end)
		return run_text(console, rest);
	ch_text_add(&console->pending, rest);
	return NULL;
}

static struct ch_error *read_pipe(struct console *console)
{
	CH_AUTO_FREE char *line = NULL;
	size_t room = 0;
	for (ssize_t length; !console->has_quit && (length = getline(&line, &room, stdin)) > 0;) {
		if (strlen(line) != (size_t)length)
			return ch_error_usage("standard input holds a zero byte, so it is not SQL");
		CH_TRY(feed(console, line, false));
	}
	return ferror(stdin) ? ch_error_system("cannot read standard input") : feed(console, "", true);
}

static char *prompt_of(EditLine *editor)
{
	const struct console *console;
	el_get(editor, EL_CLIENTDATA, &console);
	return ch_sql_is_blank(ch_text_string(&console->pending)) ? "sql> " : "...> ";
}

static void converse(struct console *console, EditLine *editor, History *lines)
{
	while (!console->has_quit) {
		was_interrupted = false;
		int length;
		const char *line = el_gets(editor, &length);
		if (!line) {
			fputc('\n', stderr);
			ch_text_truncate(&console->pending, 0);
			console->has_quit = !was_interrupted;
			continue;
		}
		HistEvent event;
		if (length > 1)
			history(lines, &event, H_ENTER, line);
		struct ch_error *error = feed(console, line, false);
		if (error)
			ch_cli_say("%s", error->message);
		ch_error_destroy(error);
	}
}

static struct ch_error *read_prompt(struct console *console)
{
	// In an ASCII locale the editor would drop the arrows of an owner's path.
	if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1)
		setlocale(LC_CTYPE, "C.UTF-8");
	EditLine *editor = el_init("coreheap", stdin, stderr, stderr);
	History *lines = history_init();
	if (!editor || !lines)
		ch_out_of_memory();
	HistEvent event;
	history(lines, &event, H_SETSIZE, HISTORY_LINES);
	el_set(editor, EL_HIST, history, lines);
	el_set(editor, EL_EDITOR, "emacs");
	el_set(editor, EL_SIGNAL, 1);
	el_set(editor, EL_CLIENTDATA, console);
	el_set(editor, EL_PROMPT, prompt_of);
	signal(SIGINT, on_interrupt);
	console->query.must_stop = is_interrupted;
	if (!console->cli->options.quiet)
		fputs(
		    "End a statement with `;`. .tables lists the tables, Ctrl-C stops a query, and Ctrl-D "
		    "leaves.\n",
		    stderr);
	converse(console, editor, lines);
	el_end(editor);
	history_end(lines);
	return NULL;
}

// A query cannot read a table that it does not name, and a dump is analysed faster without them.
static enum ch_detail detail_for(const char *query)
{
	if (!query || strcasestr(query, "edges"))
		return CH_DETAIL_GRAPH;
	return strcasestr(query, "blocks") ? CH_DETAIL_BLOCKS : CH_DETAIL_TOTALS;
}

static struct ch_error *check_usage(struct ch_cli *cli, const char *query)
{
	struct ch_options *options = &cli->options;
	if (options->json && options->format.is_set && options->format.value != CH_ROWS_JSON)
		return ch_error_usage("choose either --json or --format");
	options->json |= options->format.value == CH_ROWS_JSON;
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
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(ch_input_load_between(cli, cli->operands.items[0], CH_DETAIL_TOTALS, detail_for(query),
	                             &snapshot));
	CH_AUTO(ch_sql) *sql = NULL;
	CH_TRY(ch_sql_create(
	    snapshot, options->memory.is_set ? options->memory.bytes : CH_SQL_USUAL_MEMORY, &sql));

	bool has_prompt = !query && isatty(STDIN_FILENO);
	struct console console = {.cli = cli, .sql = sql};
	console.query.most_rows = ch_cli_rows(cli, SIZE_MAX, has_prompt ? ROWS_AT_PROMPT : SIZE_MAX);
	console.query.milliseconds = (timeout + CH_MILLISECOND - 1) / CH_MILLISECOND;
	console.query.time_remedy = "raise --timeout, or leave it out";
	console.query.memory_remedy = "raise --memory, or lift the limit with --memory 0";
	struct ch_error *error = query        ? feed(&console, query, true)
	                         : has_prompt ? read_prompt(&console)
	                                      : read_pipe(&console);
	ch_text_release(&console.pending);
	return error;
}
