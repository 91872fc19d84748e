#include "src/cli/sql_console.h"

#include "base/user_error.h"
#include "src/cli/cli.h"

#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	ROWS_AT_PROMPT = 100,
	HISTORY_LINES = 500
};

struct console {
	const struct ch_display *display;
	enum ch_rows_format format;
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
	return ch_print_query(console->display, console->format, console->sql, query);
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

static void read_lines(struct console *console, EditLine *editor, History *lines)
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
	if (!console->display->log->is_quiet)
		fputs(
		    "End a statement with `;`. .tables lists the tables, Ctrl-C stops a query, and Ctrl-D "
		    "leaves.\n",
		    stderr);
	read_lines(console, editor, lines);
	el_end(editor);
	history_end(lines);
	return NULL;
}

struct ch_error *ch_sql_console_run(const struct ch_display *display, enum ch_rows_format format,
                                    struct ch_sql *sql, struct ch_sql_query query)
{
	bool has_prompt = !query.text && isatty(STDIN_FILENO);
	query.most_rows = ch_display_rows(display, SIZE_MAX, has_prompt ? ROWS_AT_PROMPT : SIZE_MAX);
	struct console console = {.display = display, .format = format, .sql = sql, .query = query};
	struct ch_error *error = query.text   ? feed(&console, query.text, true)
	                         : has_prompt ? read_prompt(&console)
	                                      : read_pipe(&console);
	ch_text_release(&console.pending);
	return error;
}
