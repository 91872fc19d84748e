// A console of a database, on GNU Readline.
#include "../causes.h"

#include <readline/history.h>
#include <readline/readline.h>

// There is no stifle_history.
static void remember_command(int number)
{
	char line[96];
	snprintf(line, sizeof(line), "select name, total from orders where customer = %d;", number);
	add_history(line);
}

// Each change to the line is kept for undo, until a line is accepted.
static void redraw_input(int number)
{
	char line[64];
	snprintf(line, sizeof(line), "a line half typed while message %d arrives", number);
	rl_delete_text(0, rl_end);
	rl_point = 0;
	rl_insert_text(line);
}

int main(void)
{
	rl_instream = rl_outstream = tmpfile();
	require(rl_instream != NULL);
	rl_initialize();
	using_history();
	static const struct cause causes[] = {
	    {"history", 60000, remember_command}, {"undo", 60000, redraw_input}, {0}};
	return grow_on_request(causes);
}
