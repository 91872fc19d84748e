// The table of commands and options, from which both parsing and help are drawn.
#pragma once

#include "src/cli/cli.h"

// What an option takes, and so the type of its member in struct ch_options.
enum ch_option_kind {
	CH_OPTION_FLAG,      // bool
	CH_OPTION_TEXT,      // const char *
	CH_OPTION_TEXTS,     // ch_words; it may be repeated
	CH_OPTION_NUMBER,    // struct ch_number
	CH_OPTION_CHOICE,    // struct ch_number
	CH_OPTION_LIMIT,     // struct ch_limit; a bare number is bytes
	CH_OPTION_THRESHOLD, // struct ch_limit; a bare number is a percentage
};

// A list of options ends with one that has no name.
struct ch_option {
	const char *name;
	char letter; // or 0
	enum ch_option_kind kind;
	size_t member;     // its offset in struct ch_options
	const char *value; // what help calls it
	const char *help;
	const char *const *choices; // ends with NULL
};

struct ch_command {
	const char *name;
	const char *operands; // as help shows them
	size_t fewest_operands, most_operands;
	const char *summary;
	const char *details;
	const char *examples;            // a line each, without the program's name
	const struct ch_option *options; // beside the common ones; or NULL
	struct ch_error *(*run)(struct ch_cli *cli);
};

// Its operands are inputs, the oldest first.
bool ch_command_compares(const struct ch_command *command);

// Ends with one that has no name.
extern const struct ch_command ch_commands[];
extern const struct ch_option ch_common_options[];

// Each is in a file of its own, in commands/.
struct ch_error *ch_run_batch(struct ch_cli *cli);
struct ch_error *ch_run_check(struct ch_cli *cli);
struct ch_error *ch_run_collect(struct ch_cli *cli);
struct ch_error *ch_run_descriptions(struct ch_cli *cli);
struct ch_error *ch_run_diff(struct ch_cli *cli);
struct ch_error *ch_run_export(struct ch_cli *cli);
struct ch_error *ch_run_find(struct ch_cli *cli);
struct ch_error *ch_run_frag(struct ch_cli *cli);
struct ch_error *ch_run_help(struct ch_cli *cli);
struct ch_error *ch_run_info(struct ch_cli *cli);
struct ch_error *ch_run_largest(struct ch_cli *cli);
struct ch_error *ch_run_leaks(struct ch_cli *cli);
struct ch_error *ch_run_list(struct ch_cli *cli);
struct ch_error *ch_run_report(struct ch_cli *cli);
struct ch_error *ch_run_run(struct ch_cli *cli);
struct ch_error *ch_run_serve(struct ch_cli *cli);
struct ch_error *ch_run_show(struct ch_cli *cli);
struct ch_error *ch_run_snap(struct ch_cli *cli);
struct ch_error *ch_run_sql(struct ch_cli *cli);
struct ch_error *ch_run_strings(struct ch_cli *cli);
struct ch_error *ch_run_top(struct ch_cli *cli);
struct ch_error *ch_run_tree(struct ch_cli *cli);
struct ch_error *ch_run_why(struct ch_cli *cli);
