#include "src/cli/help.h"
#include "base/user_error.h"
#include "src/cli/complete.h"
#include "src/cli/man.h"
#include "src/cli/parse.h"

#include <stdio.h>

struct ch_error *ch_run_help(struct ch_cli *cli)
{
	static void (*const printers[])(FILE *) = {ch_man_print, ch_bash_print, ch_zsh_print,
	                                           ch_fish_print};
	if (cli->options.manual.is_set) {
		if (cli->operands.count)
			return ch_error_usage("--format covers all commands, so `%s` is one too many",
			                      cli->operands.items[0]);
		printers[cli->options.manual.value](stdout);
		return NULL;
	}
	const struct ch_command *command = NULL;
	if (cli->operands.count)
		CH_TRY(ch_command_find(cli->operands.items[0], &command));
	ch_help_print(stdout, command);
	return NULL;
}
