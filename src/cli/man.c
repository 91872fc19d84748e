#include "src/cli/man.h"

#include "src/cli/help.h"

#include <string.h>

// Keeps quotes and hyphens as they must be typed, and text from being taken for a request.
static void print_escaped(FILE *out, const char *text, size_t length)
{
	static const char *const escapes[128] = {
	    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['`'] = "\\(ga",
	    ['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha"};
	for (size_t i = 0; i < length; i++) {
		unsigned char c = text[i];
		if (c == '.' && (!i || text[i - 1] == '\n'))
			fputs("\\&", out);
		if (c < CH_LENGTH(escapes) && escapes[c])
			fputs(escapes[c], out);
		else
			fputc(c, out);
	}
}

static void print_text(FILE *out, const char *before, const char *text, const char *after)
{
	fputs(before, out);
	print_escaped(out, text, strlen(text));
	fputs(after, out);
}

static void print_options(FILE *out, const struct ch_option *options)
{
	for (const struct ch_option *option = options; option && option->name; option++) {
		fputs(".TP\n", out);
		if (option->letter)
			fprintf(out, "\\fB\\-%c\\fR, ", option->letter);
		print_text(out, "\\fB\\-\\-", option->name, "\\fR");
		if (option->value)
			print_text(out, " \\fI", option->value, "\\fR");
		CH_AUTO_FREE char *description = ch_option_describe(option);
		print_text(out, "\n", description,
		           option->kind == CH_OPTION_TEXTS ? ". May be repeated.\n" : ".\n");
	}
}

static void print_command(FILE *out, const struct ch_command *command)
{
	print_text(out, ".SS \"", command->name, " ");
	print_text(out, "", command->operands, "\"\n");
	print_text(out, "", command->summary, ".\n");
	print_text(out, "", command->details, "");
	print_options(out, command->options);
	fputs(".PP\n.RS 4\n.EX\n", out);
	for (const char *example = command->examples; *example;) {
		size_t length = strcspn(example, "\n") + 1;
		fputs("coreheap ", out);
		print_escaped(out, example, length);
		example += length;
	}
	fputs(".EE\n.RE\n", out);
}

void ch_man_print(FILE *out)
{
	fputs(".nr HY 0\n.TH COREHEAP 1 \"\" \"coreheap " COREHEAP_VERSION
	      "\" \"User Commands\"\n.ad l\n",
	      out);
	print_text(out, ".SH NAME\ncoreheap \\- ", CH_HELP_PURPOSE, "\n");
	fputs(".SH SYNOPSIS\n\\fBcoreheap\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n", out);
	print_text(out, ".SH DESCRIPTION\n",
	           "coreheap reads the dump of an unmodified C or C++ program, and names the owner and "
	           "type of each block of its heap.\nIt saves that as a small snapshot, and compares "
	           "snapshots.\n" CH_HELP_OPERANDS,
	           "\n.SH COMMANDS\n");
	for (const struct ch_command *command = ch_commands; command->name; command++)
		print_command(out, command);
	fputs(
	    ".SH OPTIONS\nThese are common to the commands, and may stand before or after operands.\n",
	    out);
	print_options(out, ch_common_options);
	print_text(out, ".SH \"EXIT STATUS\"\n", CH_HELP_EXIT_CODES, "\n");
	fputs(".SH ENVIRONMENT\n"
	      ".TP\n.B COREHEAP_CACHE_SIZE\nThe most that the cache of debug information may hold "
	      "(default: 2G). 0 turns it off.\n"
	      ".TP\n.B DEBUGINFOD_URLS\nServers to ask for missing binaries and debug files.\n"
	      ".TP\n.B NO_COLOR\nTurns colour off.\n"
	      ".TP\n.B TMPDIR\nWhere packed dumps are unpacked, and running processes are copied.\n"
	      ".TP\n.B XDG_CACHE_HOME\nThe cache is the folder coreheap in it (default: ~/.cache).\n"
	      ".SH \"SEE ALSO\"\n.BR core (5),\n.BR gcore (1)\n"
	      ".PP\nThe full manual is in\n.I share/doc/coreheap\nunder the prefix of the "
	      "installation.\n",
	      out);
}
