#include "src/cli/help.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum {
	FIRST_COLUMN = 25
};

const char *const ch_manual_formats[] = {"man", "bash", "zsh", "fish", NULL};

char *ch_option_describe(const struct ch_option *option)
{
	struct ch_text text = {0};
	ch_text_add(&text, option->help);
	for (size_t i = 0; option->choices && option->choices[i]; i++)
		ch_text_format(&text, "%s%s", i ? ", " : ": ", option->choices[i]);
	return ch_text_take(&text);
}

static void print_options(FILE *out, const char *heading, const struct ch_option *options)
{
	fprintf(out, "\n%s:\n", heading);
	for (const struct ch_option *option = options; option->name; option++) {
		char letter[] = {'-', option->letter, ',', '\0'};
		CH_AUTO_FREE char *form = ch_format("%3s --%s %s", option->letter ? letter : "",
		                                    option->name, option->value ? option->value : "");
		CH_AUTO_FREE char *description = ch_option_describe(option);
		fprintf(out, "  %-*s %s\n", FIRST_COLUMN, form, description);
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
	fputs("coreheap " CH_HELP_PURPOSE ".\n\nUsage: coreheap COMMAND [OPTIONS]\n\nCommands:\n", out);
	for (const struct ch_command *command = ch_commands; command->name; command++) {
		CH_AUTO_FREE char *form = ch_format("%s %s", command->name, command->operands);
		fprintf(out, "  %-*s %s\n", FIRST_COLUMN, form, command->summary);
	}
	fputs("\n" CH_HELP_OPERANDS "\n", out);
	print_options(out, "Common options", ch_common_options);
	fputs("\nExamples:\n", out);
	for (const struct ch_command *command = ch_commands; command->name; command++)
		print_example(out, command->examples);
	fputs("\nExit codes: " CH_HELP_EXIT_CODES "\n", out);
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
