// A viewer of logs, on ncurses.
#include "../causes.h"

#include <curses.h>

struct console {
	SCREEN *screen;
	WINDOW *scrollback;
} g_console;

static void append_lines(int number)
{
	WINDOW *pad = g_console.scrollback;
	int end = getmaxy(pad);
	require(wresize(pad, end + 50, getmaxx(pad)) == OK);
	for (int line = end; line < end + 50; line++)
		mvwprintw(pad, line, 0, "batch %d: line %d", number, line);
}

int main(void)
{
	FILE *terminal = tmpfile();
	require(terminal != NULL);
	g_console.screen = newterm("vt100", terminal, terminal);
	require(g_console.screen != NULL);
	g_console.scrollback = newpad(1, 132);
	static const struct cause causes[] = {{"scrollback", 60, append_lines}, {0}};
	return grow_on_request(causes);
}
