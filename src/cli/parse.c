#include "src/cli/parse.h"

#include "base/suggest.h"
#include "base/user_error.h"

#include <inttypes.h>
#include <string.h>

// An option as it was typed: `--name`, `--name=value`, `-x` or `-xvalue`.
struct spelling {
	const char *name;
	size_t length;
	bool is_long;
	const char *value; // or NULL
};

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
}

static struct spelling spelling_of(const char *word)
{
	if (word[1] != '-')
		return (struct spelling){word + 1, 1, false, word[2] ? word + 2 + (word[2] == '=') : NULL};
	const char *end = strchrnul(word, '=');
	return (struct spelling){word + 2, end - word - 2, true, *end ? end + 1 : NULL};
}

static const struct ch_option *find_in(const struct ch_option *options, struct spelling typed)
{
	for (const struct ch_option *option = options; option && option->name; option++) {
		if (typed.is_long ? strlen(option->name) == typed.length &&
		                        strncmp(option->name, typed.name, typed.length) == 0
		                  : option->letter == typed.name[0])
			return option;
	}
	return NULL;
}

// With no command, that of any command.
static const struct ch_option *find_option(const struct ch_command *command, struct spelling typed)
{
	const struct ch_option *option = find_in(ch_common_options, typed);
	for (const struct ch_command *each = ch_commands; each->name && !option; each++) {
		if (!command || each == command)
			option = find_in(each->options, typed);
	}
	return option;
}

static void consider_options(struct ch_suggestion *suggestion, const struct ch_option *options)
{
	for (const struct ch_option *option = options; option && option->name; option++)
		ch_suggestion_consider(suggestion, option->name);
}

static struct ch_error *unknown_option(const struct ch_command *command, const char *word)
{
	struct spelling typed = spelling_of(word);
	const struct ch_option *foreign = find_option(NULL, typed);
	if (foreign && command)
		return ch_error_usage("%s has no option `--%s`", command->name, foreign->name);

	CH_AUTO_FREE char *name = ch_strndup(typed.name, strcspn(typed.name, "="));
	struct ch_suggestion suggestion = {.typed = name};
	for (const struct ch_command *each = ch_commands; each->name; each++) {
		if (!command || each == command)
			consider_options(&suggestion, each->options);
	}
	consider_options(&suggestion, ch_common_options);
	CH_AUTO_TEXT advice = {0};
	ch_suggestion_add(&suggestion, "--", &advice);
	if (!suggestion.best && command && command->run == ch_run_run)
		ch_text_add(&advice, "; if it is the command's own, put `--` before the command");
	return ch_error_usage("unknown option `%s`%s", word, ch_text_string(&advice));
}

struct ch_error *ch_command_find(const char *name, const struct ch_command **ret)
{
	struct ch_suggestion suggestion = {.typed = name};
	for (const struct ch_command *command = ch_commands; command->name; command++) {
		if (strcmp(command->name, name) == 0) {
			*ret = command;
			return NULL;
		}
		ch_suggestion_consider(&suggestion, command->name);
	}
	CH_AUTO_TEXT advice = {0};
	if (strcmp(name, "version") == 0)
		ch_text_add(&advice, "; did you mean `--version`?");
	else if (!suggestion.best && strpbrk(name, "./"))
		ch_text_format(&advice, "; a command comes first, as in `coreheap tree %s`", name);
	else
		ch_suggestion_add(&suggestion, "", &advice);
	return ch_error_usage("unknown command `%s`%s", name, ch_text_string(&advice));
}

static struct ch_error *set_choice(const struct ch_option *option, const char *value,
                                   struct ch_number *choice)
{
	struct ch_suggestion suggestion = {.typed = value};
	CH_AUTO_TEXT advice = {0};
	for (size_t i = 0; option->choices[i]; i++) {
		if (strcasecmp(option->choices[i], value) == 0) {
			*choice = (struct ch_number){true, i};
			return NULL;
		}
		ch_suggestion_consider(&suggestion, option->choices[i]);
		ch_text_format(&advice, "%s%s", i ? ", " : "", option->choices[i]);
	}
	ch_suggestion_add(&suggestion, "", &advice);
	return ch_error_usage("--%s: `%s` is not one of %s", option->name, value,
	                      ch_text_string(&advice));
}

static struct ch_error *set_limit(const struct ch_option *option, const char *value,
                                  struct ch_limit *limit)
{
	*limit = (struct ch_limit){.is_set = true, .is_percent = true};
	if (option->kind == CH_OPTION_THRESHOLD && ch_percent_parse(value, &limit->percent)) {
		if (limit->percent > 100)
			return ch_error_usage("--%s: `%s` is over 100%%; a size needs a unit, as in 4096B",
			                      option->name, value);
	} else if (!ch_limit_parse(value, limit)) {
		return ch_error_usage(
		    "--%s: `%s` is not a size like 4096, 64k or 1.5GiB, nor a share like 5%%", option->name,
		    value);
	}
	return NULL;
}

// Takes the value from `*rest` unless it was attached to the option.
static struct ch_error *set_value(const struct ch_option *option, const char *value,
                                  char *const **rest, void *member)
{
	if (!value && **rest && !ch_starts_with(**rest, "--"))
		value = *(*rest)++;
	if (!value || !*value)
		return ch_error_usage("--%s needs a value: --%s %s", option->name, option->name,
		                      option->value);
	struct ch_number *number = member;
	switch (option->kind) {
	case CH_OPTION_TEXT:
		*(const char **)member = value;
		return NULL;
	case CH_OPTION_TEXTS:
		CH_PUSH((ch_words *)member, value);
		return NULL;
	case CH_OPTION_NUMBER:
		number->is_set = ch_count_parse(value, &number->value);
		return number->is_set
		           ? NULL
		           : ch_error_usage("--%s: `%s` is not a whole number", option->name, value);
	case CH_OPTION_CHOICE:
		return set_choice(option, value, number);
	default: {
		// Without quotes, `1.5 GiB` arrives as two words. A lone letter may be a file's name.
		bool has_unit = **rest && strlen(**rest) > 1 && ch_is_size_unit(**rest);
		CH_AUTO_FREE char *whole = ch_format("%s%s", value, has_unit ? *(*rest)++ : "");
		return set_limit(option, whole, member);
	}
	}
}

static struct ch_error *read_option(const char *word, char *const **rest, struct ch_cli *cli)
{
	struct spelling typed = spelling_of(word);
	const struct ch_option *option = find_option(cli->command, typed);
	if (!option || (option->kind == CH_OPTION_FLAG && typed.value && !typed.is_long))
		return unknown_option(cli->command, word);
	void *member = (char *)&cli->options + option->member;
	if (option->kind != CH_OPTION_FLAG)
		return set_value(option, typed.value, rest, member);
	if (typed.value)
		return ch_error_usage("--%s takes no value", option->name);
	*(bool *)member = true;
	return NULL;
}

static struct ch_error *read_words(char *const *rest, struct ch_cli *cli)
{
	for (bool options_ended = false; *rest;) {
		const char *word = *rest++;
		if (options_ended || !is_option(word))
			CH_PUSH(&cli->operands, word);
		else if (strcmp(word, "--") == 0)
			options_ended = true;
		else
			CH_TRY(read_option(word, &rest, cli));
	}
	return NULL;
}

// The command is the first operand. Finding it takes a pass of its own, in which any command's
// options are allowed; the second pass meets whatever was wrong in the first.
static struct ch_error *find_command(char *const *words, const struct ch_command **ret)
{
	struct ch_cli trial = {0};
	ch_error_destroy(read_words(words, &trial));
	const char *name = trial.operands.count ? trial.operands.items[0] : NULL;
	ch_cli_release(&trial);
	return name ? ch_command_find(name, ret) : NULL;
}

// A dump that no word names is the first operand or, in a series, the newest.
static void add_dump(struct ch_cli *cli, const char *dump)
{
	ch_words *operands = &cli->operands;
	CH_PUSH(operands, dump);
	if (!ch_command_compares(cli->command)) {
		memmove(operands->items + 1, operands->items,
		        (operands->count - 1) * sizeof(*operands->items));
		operands->items[0] = dump;
	}
}

static struct ch_error *add_process(struct ch_cli *cli)
{
	const struct ch_command *command = cli->command;
	ch_words *operands = &cli->operands;
	uint64_t pid = cli->options.pid.value;
	if (!ch_command_compares(command) && !ch_starts_with(command->operands, "DUMP") &&
	    !ch_starts_with(command->operands, "INPUT"))
		return ch_error_usage("%s has no option `--pid`", command->name);
	if (!pid || pid > INT32_MAX)
		return ch_error_usage("--pid: %" PRIu64 " is not a process id", pid);
	if (operands->count >= command->most_operands)
		return ch_error_usage("--pid takes the place of the dump, so `%s` is one too many",
		                      operands->items[0]);
	snprintf(cli->process_operand, sizeof(cli->process_operand), "process %" PRIu64, pid);
	add_dump(cli, cli->process_operand);
	return NULL;
}

// Refuses a command, or an option, that the analysis of `batch` cannot serve.
static struct ch_error *check_batch_line(const struct ch_cli *cli)
{
	static const char *const served[] = {"top",  "tree",    "largest", "leaks", "why",
	                                     "show", "strings", "find",    "sql",   "list",
	                                     "info", "frag",    "diff"};
	const struct ch_options *options = &cli->options;
	if (options->pid.is_set || options->exe || options->sysroot || options->debug_dirs.count ||
	    options->hints.count)
		return ch_error_usage("the dump has been analysed, so it is too late for --pid, --exe, "
		                      "--sysroot, --debug-dir and --hints");
	CH_FOR_EACH (operand, &cli->operands) {
		if (strcmp(*operand, "-") == 0)
			return ch_error_usage("standard input (`-`) holds the commands");
	}
	for (size_t i = 0; i < CH_LENGTH(served); i++) {
		if (strcmp(served[i], cli->command->name) == 0)
			return NULL;
	}
	return ch_error_usage("%s cannot share an analysis; run it by itself", cli->command->name);
}

struct ch_error *ch_cli_parse(char *const *words, struct ch_cli *cli)
{
	CH_TRY(find_command(words, &cli->command));
	CH_TRY(read_words(words, cli));
	const struct ch_command *command = cli->command;
	ch_words *operands = &cli->operands;
	if (!command || cli->options.help || cli->options.version)
		return NULL;
	memmove(operands->items, operands->items + 1, --operands->count * sizeof(*operands->items));
	if (cli->batch && command->run != ch_run_help) {
		CH_TRY(check_batch_line(cli));
		add_dump(cli, cli->batch->operands.items[0]);
	} else if (cli->options.pid.is_set) {
		CH_TRY(add_process(cli));
	}
	if (cli->options.fork && !cli->options.pid.is_set && command->run != ch_run_run)
		return ch_error_usage("--fork is for a running process: give --pid too");
	if (operands->count < command->fewest_operands)
		return ch_error_usage("%s needs %s", command->name, command->operands);
	if (operands->count > command->most_operands)
		return ch_error_usage("%s takes only %s, so `%s` is one too many", command->name,
		                      command->operands, operands->items[command->most_operands]);
	if (command->run == ch_run_run)
		return NULL;
	size_t dashes = 0;
	CH_FOR_EACH (operand, operands)
		dashes += strcmp(*operand, "-") == 0;
	return dashes > 1 ? ch_error_usage("standard input (`-`) can be read only once") : NULL;
}
