#include "src/cli/help.h"

#include "base/text.h"
#include "src/cli/parse.h"

#include <string.h>

enum {
	FIRST_COLUMN = 25
};

static void print_options(FILE *out, const char *heading, const struct ch_option *options)
{
	fprintf(out, "\n%s:\n", heading);
	for (const struct ch_option *option = options; option->name; option++) {
		char letter[] = {'-', option->letter, ',', '\0'};
		CH_AUTO_FREE char *form = ch_format("%3s --%s %s", option->letter ? letter : "",
		                                    option->name, option->value ? option->value : "");
		fprintf(out, "  %-*s %s", FIRST_COLUMN, form, option->help);
		for (size_t i = 0; option->choices && option->choices[i]; i++)
			fprintf(out, "%s%s", i ? ", " : ": ", option->choices[i]);
		fputc('\n', out);
	}
}

// Returns the next example.
static const char *print_example(FILE *out, const char *examples)
{
	int length = strcspn(examples, "\n") + 1;
	fprintf(out, "  coreheap %.*s", length, examples);
	return examples + length;
}

static void print_overview(FILE *out)
{
	fputs("coreheap finds every live allocation in a core dump, and says which variable holds it.\n"
	      "\nUsage: coreheap COMMAND [OPTIONS]\n\nCommands:\n",
	      out);
	for (const struct ch_command *command = ch_commands; command->name; command++) {
		CH_AUTO_FREE char *form = ch_format("%s %s", command->name, command->operands);
		fprintf(out, "  %-*s %s\n", FIRST_COLUMN, form, command->summary);
	}
	fputs("\nA DUMP is a core file. An INPUT is a dump or a snapshot (.chs).\n", out);
	print_options(out, "Common options", ch_common_options);
	fputs("\nExamples:\n", out);
	for (const struct ch_command *command = ch_commands; command->name; command++)
		print_example(out, command->examples);
	fputs("\nExit codes: 0 done; 1 a gate tripped; 2 wrong usage; 3 an input or output failed,\n"
	      "a gate lacks the data to judge, or the result is partial under --strict.\n",
	      out);
}

void ch_help_print(FILE *out, const struct ch_command *command)
{
	if (!command) {
		print_overview(out);
		return;
	}
	fprintf(out, "Usage: coreheap %s %s [OPTIONS]\n\n%s.\n%s", command->name, command->operands,
	        command->summary, command->details);
	if (command->options)
		print_options(out, "Options", command->options);
	print_options(out, "Common options", ch_common_options);
	fputs("\nExamples:\n", out);
	for (const char *examples = command->examples; *examples;)
		examples = print_example(out, examples);
}

struct ch_error *ch_run_help(struct ch_cli *cli)
{
	const struct ch_command *command = NULL;
	if (cli->operands.count)
		CH_TRY(ch_command_find(cli->operands.items[0], &command));
	ch_help_print(stdout, command);
	return NULL;
}
