#include "src/cli/target.h"

#include "base/output.h"

#include <string.h>

bool ch_target_is_stdout(const char *path)
{
	return strcmp(path, "-") == 0 ||
	       (ch_same_file(path, "/dev/stdout") && !ch_same_file(path, "/dev/null"));
}

static bool is_among(const char *path, const ch_words *paths)
{
	CH_FOR_EACH (other, paths) {
		if (ch_same_file(path, *other))
			return true;
	}
	return false;
}

static bool is_redirected_input(const struct ch_cli *cli, const char *path)
{
	CH_FOR_EACH (operand, &cli->operands) {
		if (strcmp(*operand, "-") == 0)
			return ch_same_file(path, "/dev/stdin") && !ch_same_file(path, "/dev/null");
	}
	return false;
}

struct ch_error *ch_target_check_inputs(const struct ch_cli *cli, const char *path)
{
	const struct ch_options *options = &cli->options;
	if (is_among(path, &cli->operands) || is_redirected_input(cli, path) ||
	    is_among(path, &options->budgets) || is_among(path, &options->suppress) ||
	    is_among(path, &options->hints) || (options->exe && ch_same_file(path, options->exe)))
		return ch_error_create(CH_ERROR_SYSTEM, "%s: this is an input, and will not be overwritten",
		                       path);
	return NULL;
}
