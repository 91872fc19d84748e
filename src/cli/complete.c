// What a word may be is told by the name that help gives it, such as FILE or DIR.
#include "src/cli/complete.h"

#include "base/text.h"
#include "src/cli/commands.h"

#include <string.h>

enum word_kind {
	ANY_TEXT,
	A_FILE,
	A_FOLDER,
	A_COMMAND, // of coreheap
	A_PROGRAM, // with its arguments
	KIND_COUNT
};

static enum word_kind kind_of_value(const struct ch_option *option)
{
	if (strcmp(option->value, "DIR") == 0)
		return A_FOLDER;
	return strcmp(option->value, "FILE") == 0 || strcmp(option->value, "PATH") == 0 ? A_FILE
	                                                                                : ANY_TEXT;
}

static enum word_kind kind_of_operands(const struct ch_command *command)
{
	if (strstr(command->operands, "COMMAND"))
		return ch_starts_with(command->operands, "--") ? A_PROGRAM : A_COMMAND;
	return ch_starts_with(command->operands, "DIR") ? A_FOLDER : A_FILE;
}

static void print_choices(FILE *out, const struct ch_option *option)
{
	for (size_t i = 0; option->choices[i]; i++)
		fprintf(out, "%s%s", i ? " " : "", option->choices[i]);
}

// For the inside of single quotes. `quote` stands for one, and `specials` get a backslash.
static void print_quoted(FILE *out, const char *text, const char *quote, const char *specials)
{
	for (; *text; text++) {
		if (*text == '\'')
			fputs(quote, out);
		else
			fprintf(out, "%s%c", strchr(specials, *text) ? "\\" : "", *text);
	}
}

// Each kind is a word for _coreheap_offer; a choice is `words` and the list.
static const char *const bash_kinds[KIND_COUNT] = {"text", "file", "folder", "command", "program"};

static void print_bash_options(FILE *out, const struct ch_option *options)
{
	for (const struct ch_option *option = options; option && option->name; option++) {
		fprintf(out, "\t\t\t[--%s]='", option->name);
		if (option->choices) {
			fputs("words ", out);
			print_choices(out, option);
		} else if (option->value) {
			fputs(bash_kinds[kind_of_value(option)], out);
		}
		fputs("'\n", out);
		if (option->letter && option->value)
			fprintf(out, "\t\t\t[-%c]=%s\n", option->letter, bash_kinds[kind_of_value(option)]);
	}
}

static const char bash_logic[] =
    "_coreheap_offer() {\n"
    "\tlocal word=$1 how\n"
    "\tcase $2 in\n"
    "\twords\\ *) how=(-W \"${2#words }\") ;;\n"
    "\tcommand) how=(-W \"$commands\") ;;\n"
    "\tfile) how=(-f) ;;\n"
    "\tfolder) how=(-d) ;;\n"
    "\tprogram) how=(-c) ;;\n"
    "\t*) return ;;\n"
    "\tesac\n"
    "\t[[ ${how[0]} == -W ]] || compopt -o filenames 2>/dev/null\n"
    "\tmapfile -t COMPREPLY < <(compgen \"${how[@]}\" -- \"$word\")\n"
    "}\n\n"
    "_coreheap() {\n"
    "\tlocal word=$2 command='' operands='command' commands value='' ended='' i each names=''\n"
    "\tlocal -A options\n"
    "\tCOMPREPLY=()\n"
    "\t_coreheap_learn ''\n"
    "\tfor ((i = 1; i < COMP_CWORD; i++)); do\n"
    "\t\teach=${COMP_WORDS[i]}\n"
    "\t\tif [[ -n $value ]]; then\n"
    "\t\t\t[[ $each == = ]] || value=''\n"
    "\t\telif [[ -z $ended && $each == -* ]]; then\n"
    "\t\t\t[[ $each == -- ]] && ended=1\n"
    "\t\t\tvalue=${options[$each]-}\n"
    "\t\telif [[ -z $command ]]; then\n"
    "\t\t\tcommand=$each operands='file'\n"
    "\t\t\t_coreheap_learn \"$command\"\n"
    "\t\telif [[ $operands == program ]]; then\n"
    "\t\t\toperands='file'\n"
    "\t\tfi\n"
    "\tdone\n"
    "\tif [[ -n $value ]]; then\n"
    "\t\t_coreheap_offer \"${word#=}\" \"$value\"\n"
    "\telif [[ -z $ended && $word == -* ]]; then\n"
    "\t\tfor each in \"${!options[@]}\"; do\n"
    "\t\t\t[[ $each == --* ]] && names+=\" $each\"\n"
    "\t\tdone\n"
    "\t\t_coreheap_offer \"$word\" \"words $names\"\n"
    "\telse\n"
    "\t\t_coreheap_offer \"$word\" \"$operands\"\n"
    "\tfi\n"
    "}\n\n"
    "complete -F _coreheap coreheap\n";

void ch_bash_print(FILE *out)
{
	fputs("# Made by `coreheap help --format bash`.\n\n_coreheap_learn() {\n\tcase $1 "
	      "in\n\t'')\n\t\tcommands='",
	      out);
	for (const struct ch_command *command = ch_commands; command->name; command++)
		fprintf(out, "%s%s", command == ch_commands ? "" : " ", command->name);
	fputs("'\n\t\toptions=(\n", out);
	print_bash_options(out, ch_common_options);
	for (const struct ch_command *command = ch_commands; command->name; command++) {
		fprintf(out, "\t\t) ;;\n\t%s)\n\t\toperands='%s'\n\t\toptions+=(\n", command->name,
		        bash_kinds[kind_of_operands(command)]);
		print_bash_options(out, command->options);
	}
	fprintf(out, "\t\t) ;;\n\tesac\n}\n\n%s", bash_logic);
}

static const char *const zsh_actions[KIND_COUNT] = {" ", "_files", "_files -/",
                                                    "_coreheap_commands", "_normal"};

static void print_zsh_option(FILE *out, const struct ch_option *option, const char *spelling)
{
	fprintf(out, "\t\t\t'%s%s[", option->kind == CH_OPTION_TEXTS ? "*" : "", spelling);
	print_quoted(out, option->help, "'\\''", "[]:\\");
	fputc(']', out);
	if (option->choices) {
		fprintf(out, ":%s:(", option->value);
		print_choices(out, option);
		fputc(')', out);
	} else if (option->value) {
		fprintf(out, ":%s:%s", option->value, zsh_actions[kind_of_value(option)]);
	}
	fputs("'\n", out);
}

static void print_zsh_options(FILE *out, const struct ch_option *options)
{
	for (const struct ch_option *option = options; option && option->name; option++) {
		CH_AUTO_FREE char *name = ch_format("--%s%s", option->name, option->value ? "=" : "");
		print_zsh_option(out, option, name);
		if (option->letter)
			print_zsh_option(out, option,
			                 (char[]){'-', option->letter, option->value ? '+' : 0, 0});
	}
}

void ch_zsh_print(FILE *out)
{
	fputs("#compdef coreheap\n# Made by `coreheap help --format zsh`.\n\n"
	      "_coreheap_commands() {\n\tlocal -a known=(\n",
	      out);
	for (const struct ch_command *command = ch_commands; command->name; command++) {
		fprintf(out, "\t\t'%s:", command->name);
		print_quoted(out, command->summary, "'\\''", "");
		fputs("'\n", out);
	}
	fputs("\t)\n\t_describe command known\n}\n\n"
	      "_coreheap_command() {\n\tlocal -a own\n\tcase $words[1] in\n",
	      out);
	for (const struct ch_command *command = ch_commands; command->name; command++) {
		enum word_kind kind = kind_of_operands(command);
		fprintf(out, "\t%s)\n\t\town=(\n", command->name);
		print_zsh_options(out, command->options);
		fprintf(out, "\t\t\t'*%s:operand:%s'\n\t\t) ;;\n", kind == A_PROGRAM ? "::" : "",
		        zsh_actions[kind]);
	}
	fputs("\tesac\n\t_arguments -S : $common $own\n}\n\n_coreheap() {\n\tlocal -a common=(\n", out);
	print_zsh_options(out, ch_common_options);
	fputs("\t)\n\t_arguments -A '-*' : $common '1:command:_coreheap_commands' "
	      "'*::operand:_coreheap_command'\n}\n\n_coreheap \"$@\"\n",
	      out);
}

static const char *const fish_actions[KIND_COUNT] = {
    "", " -F", " -a '(__fish_complete_directories)'", " -a '(__coreheap_commands)'",
    " -a '(__coreheap_program)'"};

static void print_fish_options(FILE *out, const char *condition, const struct ch_option *options)
{
	for (const struct ch_option *option = options; option && option->name; option++) {
		fprintf(out, "complete -c coreheap -n '%snot contains -- -- (commandline -opc)' -l %s",
		        condition, option->name);
		if (option->letter)
			fprintf(out, " -s %c", option->letter);
		if (option->choices) {
			fputs(" -x -a '", out);
			print_choices(out, option);
			fputc('\'', out);
		} else if (option->value) {
			enum word_kind kind = kind_of_value(option);
			fprintf(out, " %s%s", kind == A_FILE ? "-r" : "-x", fish_actions[kind]);
		}
		fputs(" -d '", out);
		print_quoted(out, option->help, "\\'", "\\");
		fputs("'\n", out);
	}
}

void ch_fish_print(FILE *out)
{
	fputs("# Made by `coreheap help --format fish`.\n\nfunction __coreheap_commands\n", out);
	for (const struct ch_command *command = ch_commands; command->name; command++) {
		fprintf(out, "    printf '%%s\\t%%s\\n' %s '", command->name);
		print_quoted(out, command->summary, "\\'", "\\");
		fputs("'\n", out);
	}
	fputs("end\n\n"
	      "# Whether the first command on the line is this one; given '', whether there is none.\n"
	      "function __coreheap_in\n"
	      "    set -l known (__coreheap_commands | string split -f 1 \\t)\n"
	      "    for word in (commandline -opc)\n"
	      "        if contains -- $word $known\n"
	      "            test $word = \"$argv\"\n"
	      "            return\n"
	      "        end\n"
	      "    end\n"
	      "    test -z \"$argv\"\n"
	      "end\n\n"
	      "function __coreheap_program\n"
	      "    set -l words (commandline -opc)\n"
	      "    set -l end (contains -i -- -- $words); or return\n"
	      "    set -e words[1..$end]\n"
	      "    set words (string escape -- $words) (commandline -ct)\n"
	      "    complete -C \"$words\"\n"
	      "end\n\n"
	      "complete -c coreheap -f\n"
	      "complete -c coreheap -n __coreheap_in -a '(__coreheap_commands)'\n",
	      out);
	print_fish_options(out, "", ch_common_options);
	for (const struct ch_command *command = ch_commands; command->name; command++) {
		CH_AUTO_FREE char *condition = ch_format("__coreheap_in %s; and ", command->name);
		fprintf(out, "\ncomplete -c coreheap -n '__coreheap_in %s'%s\n", command->name,
		        fish_actions[kind_of_operands(command)]);
		print_fish_options(out, condition, command->options);
	}
}
