#include "src/cli/cli.h"

#include "base/user_error.h"
#include "src/capture/input.h"

#include <stdio.h>
#include <string.h>

void ch_cli_release(struct ch_cli *cli)
{
	CH_FOR_EACH (snapshot, &cli->snapshots)
		ch_snapshot_destroy(*snapshot);
	CH_ARRAY_RELEASE(&cli->snapshots);
	ch_analysis_destroy(cli->analysis);
	ch_input_destroy(cli->input);
	ch_meter_destroy(cli->meter);
	CH_ARRAY_RELEASE(&cli->operands);
	CH_ARRAY_RELEASE(&cli->options.debug_dirs);
	CH_ARRAY_RELEASE(&cli->options.hints);
	CH_ARRAY_RELEASE(&cli->options.suppress);
	CH_ARRAY_RELEASE(&cli->options.budgets);
	CH_ARRAY_RELEASE(&cli->options.match);
	CH_ARRAY_RELEASE(&cli->options.skip);
	ch_warnings_release(&cli->log.warnings);
}

void ch_cli_say(const char *format, ...)
{
	CH_AUTO_TEXT raw = {0};
	CH_AUTO_TEXT safe = {0};
	CH_TEXT_ADD_VARARGS(&raw, format);
	ch_text_add_safe(&safe, ch_text_string(&raw), raw.length);
	// Where both streams go to one place, they then appear in order.
	fflush(stdout);
	fprintf(stderr, "coreheap: %s\n", ch_text_string(&safe));
}

bool ch_cli_is_refused(const struct ch_cli *cli)
{
	return cli->log.is_partial && cli->options.strict;
}

struct ch_error *ch_cli_read_time(const char *option, const char *text, ch_time *ret)
{
	static const struct {
		const char *name;
		ch_time size;
	} units[] = {{"", CH_SECOND},       {"ms", CH_MILLISECOND},  {"s", CH_SECOND},
	             {"m", 60 * CH_SECOND}, {"min", 60 * CH_SECOND}, {"h", 3600 * CH_SECOND}};
	if (!text)
		return NULL;
	char *unit;
	double number = strtod(text, &unit);
	unit += strspn(unit, " ");
	for (size_t i = 0; i < CH_LENGTH(units); i++) {
		double span = number * (double)units[i].size;
		if (strcasecmp(unit, units[i].name) == 0 && span >= 1 && span < (double)CH_NEVER / 2) {
			*ret = (ch_time)span;
			return NULL;
		}
	}
	return ch_error_usage("--%s: `%s` is not a time like 30, 500ms, 1.5s, 10m or 2h", option, text);
}
