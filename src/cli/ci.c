#include "src/cli/ci.h"

#include "base/user_error.h"
#include "src/capture/outputs.h"
#include "src/cli/commands.h"
#include "src/cli/target.h"
#include "src/render/ci/junit.h"
#include "src/render/ci/markdown.h"
#include "src/render/ci/results.h"

#include <string.h>

static struct ch_error *check_report(const struct ch_cli *cli, const char *path, const char *other)
{
	if (!path)
		return NULL;
	if (other && strcmp(path, "/dev/null") != 0 &&
	    (strcmp(path, other) == 0 || ch_same_file(path, other)))
		return ch_error_usage("%s is named for two outputs", path);
	if (ch_target_is_stdout(path))
		return ch_error_usage("a report cannot go to standard output; name a file");
	CH_TRY(ch_target_check_inputs(cli, path));
	return ch_report_check(path);
}

static struct ch_error *write_report(const struct ch_ci *ci, const char *path,
                                     void (*format)(const ch_cases *, const char *,
                                                    struct ch_text *))
{
	if (!path)
		return NULL;
	CH_AUTO_FREE char *title = ch_format("coreheap %s", ci->cli->command->name);
	CH_AUTO_TEXT text = {0};
	format(&ci->cases, title, &text);
	return ch_report_write(path, &text);
}

static struct ch_error *write_reports(const struct ch_ci *ci)
{
	CH_TRY(write_report(ci, ci->cli->options.markdown, ch_cases_markdown));
	return write_report(ci, ci->cli->options.junit, ch_cases_junit);
}

ch_cases *ch_ci_cases(struct ch_ci *ci)
{
	while (ci->listed_gates < ci->gates.list.count)
		ch_cases_add_gate(&ci->cases, &ci->gates.list.items[ci->listed_gates++]);
	return &ci->cases;
}

// Says which gates did not pass. A gate that tripped outranks one that cannot judge, so it decides
// the status.
static struct ch_error *conclude(const struct ch_ci *ci)
{
	struct ch_error *error = NULL;
	CH_FOR_EACH (item, &ci->cases) {
		if (strcmp(item->kind, "gate") != 0 || item->outcome == CH_PASSED)
			continue;
		if (item->outcome == CH_FAILED)
			ch_cli_say("%s: %s", item->name, item->message);
		else if (ci->cli->tripped || error)
			ch_cli_say("%s %s", item->name, item->message);
		else
			error = ch_error_create(CH_ERROR_MISSING, "%s %s", item->name, item->message);
	}
	return error;
}

static void ci_release(struct ch_ci *ci)
{
	ch_gates_release(&ci->gates);
	ch_cases_release(&ci->cases);
}

struct ch_error *ch_ci_run(struct ch_cli *cli,
                           struct ch_error *(*work)(struct ch_cli *cli, struct ch_ci *ci))
{
	const struct ch_options *options = &cli->options;
	CH_TRY(check_report(cli, options->markdown, options->output));
	CH_TRY(check_report(cli, options->junit, options->output));
	CH_TRY(check_report(cli, options->junit, options->markdown));
	__attribute__((cleanup(ci_release))) struct ch_ci ci = {
	    .cli = cli,
	    .gates = {.log = &cli->log,
	              .fail_over = options->fail_over,
	              .fail_over_used = options->fail_over_used}};
	struct ch_error *error = ch_gates_read(&ci.gates, &options->budgets, &options->suppress);
	if (!error)
		error = work(cli, &ci);
	cli->tripped |= ch_gates_have_tripped(&ci.gates);
	ch_cases *cases = ch_ci_cases(&ci);
	// Otherwise the report of an earlier run would stand for this one.
	if (error)
		ch_cases_add(cases, "input", CH_UNJUDGED, cli->command->name, error->message, NULL);
	else if (ch_cli_is_refused(cli))
		ch_cases_add(cases, "input", CH_UNJUDGED, "--strict", "the result is partial", NULL);
	else
		error = conclude(&ci);
	struct ch_error *unwritten = write_reports(&ci);
	if (error && unwritten) {
		ch_cli_say("%s", error->message);
		ch_error_destroy(error);
	}
	return unwritten ? unwritten : error;
}
