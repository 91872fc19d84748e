#include "src/cli/ci.h"

#include "src/cli/commands.h"
#include "src/cli/target.h"
#include "src/query/signature.h"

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

// Says which gates did not pass. A gate that tripped is the surer news, so it decides the status.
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

static struct ch_error *read_rules(struct ch_ci *ci)
{
	CH_FOR_EACH (path, &ci->cli->options.budgets)
		CH_TRY(ch_budget_read(*path, &ci->budget));
	CH_FOR_EACH (path, &ci->cli->options.suppress)
		CH_TRY(ch_suppressions_read(*path, &ci->suppressions));
	return NULL;
}

static void ci_release(struct ch_ci *ci)
{
	ch_budget_release(&ci->budget);
	ch_suppressions_release(&ci->suppressions);
	ch_cases_release(&ci->cases);
	json_decref(ci->gates);
}

struct ch_error *ch_ci_run(struct ch_cli *cli,
                           struct ch_error *(*work)(struct ch_cli *cli, struct ch_ci *ci))
{
	const struct ch_options *options = &cli->options;
	CH_TRY(check_report(cli, options->markdown, options->output));
	CH_TRY(check_report(cli, options->junit, options->output));
	CH_TRY(check_report(cli, options->junit, options->markdown));
	__attribute__((cleanup(ci_release))) struct ch_ci ci = {.cli = cli, .gates = json_array()};
	struct ch_error *error = read_rules(&ci);
	if (!error)
		error = work(cli, &ci);
	// Otherwise the report of an earlier run would stand for this one.
	if (error)
		ch_cases_add(&ci.cases, "input", CH_UNJUDGED, cli->command->name, error->message, NULL);
	else if (cli->partial && options->strict)
		ch_cases_add(&ci.cases, "input", CH_UNJUDGED, "--strict", "the result is partial", NULL);
	else
		error = conclude(&ci);
	struct ch_error *unwritten = write_reports(&ci);
	if (error && unwritten) {
		ch_cli_say("%s", error->message);
		ch_error_destroy(error);
	}
	return unwritten ? unwritten : error;
}

void ch_ci_add_crash(struct ch_ci *ci, const struct ch_snapshot *snapshot, const char *note)
{
	struct ch_signature signature = ch_signature_of(snapshot);
	const char *program = ch_base_name(ch_snapshot_text(snapshot, snapshot->program));
	CH_AUTO_FREE char *name =
	    ch_format("%s%s%s", *program ? program : "unknown", *signature.id ? " " : "", signature.id);
	CH_AUTO_TEXT details = {0};
	if (note)
		ch_text_format(&details, "%s\n\n", note);
	ch_details_add_stack(&details, snapshot);
	ch_text_add(&details, "\n");
	ch_details_add_heap(&details, snapshot);
	ch_cases_add(&ci->cases, "crash", CH_FAILED, name, signature.title, ch_text_string(&details));
	free(signature.title);
}

void ch_ci_add_heap(struct ch_ci *ci, const char *name, const struct ch_snapshot *snapshot)
{
	struct ch_totals totals = ch_totals_of(snapshot);
	CH_AUTO_FREE char *message = ch_format("%s live", ch_size_figure(totals.live.bytes).text);
	CH_AUTO_TEXT details = {0};
	ch_details_add_heap(&details, snapshot);
	ch_cases_add(&ci->cases, "heap", CH_PASSED, name, totals.has_heap ? message : "no heap",
	             ch_text_string(&details));
}

void ch_ci_add_snapshot(struct ch_ci *ci, const struct ch_snapshot *snapshot)
{
	if (ch_is_crash(snapshot))
		ch_ci_add_crash(ci, snapshot, NULL);
	else
		ch_ci_add_heap(ci, "live", snapshot);
}

static void add_gate(struct ch_ci *ci, const char *name, const char *what,
                     struct ch_verdict verdict)
{
	static const char *const results[CH_OUTCOME_COUNT] = {"passed", "tripped", "unjudged"};
	bool is_over = verdict.bytes > verdict.limit;
	enum ch_outcome outcome = verdict.lack ? CH_UNJUDGED : is_over ? CH_FAILED : CH_PASSED;
	CH_AUTO_FREE char *message =
	    verdict.lack ? ch_format("cannot judge, since %s", verdict.lack)
	                 : ch_format("%s %s bytes, %s the limit of %s%s", what,
	                             ch_count_figure(verdict.bytes).text, is_over ? "over" : "within",
	                             ch_count_figure(verdict.limit).text,
	                             verdict.matches_nothing ? "; the pattern matches nothing" : "");
	ch_cases_add(&ci->cases, "gate", outcome, name, message, NULL);
	ci->cli->tripped |= outcome == CH_FAILED;
	json_t *limit = verdict.lack ? json_null() : json_integer(CH_MIN(verdict.limit, INT64_MAX));
	json_array_append_new(ci->gates,
	                      json_pack("{so ss so so ss}", "name", ch_json_text(name), "result",
	                                results[outcome], "bytes",
	                                verdict.lack ? json_null() : json_integer(verdict.bytes),
	                                "limit", limit, "message", message));
}

void ch_ci_judge(struct ch_ci *ci, const char *subject, const struct ch_snapshot *before,
                 const struct ch_snapshot *after)
{
	static const char *const whats[CH_MEASURE_COUNT] = {"the live blocks take", "the leaks come to",
	                                                    "the live blocks grew by"};
	if (!ci->budget.count)
		return;
	CH_AUTO(ch_budget_input) *first = before ? ch_budget_input_create(before, NULL) : NULL;
	CH_AUTO(ch_budget_input) *last = after ? ch_budget_input_create(after, ci->leaks) : NULL;
	CH_FOR_EACH (rule, &ci->budget) {
		struct ch_verdict verdict = last ? ch_rule_judge(rule, first, last)
		                                 : (struct ch_verdict){.lack = "there is no snapshot"};
		const char *where = subject ? subject : "", *colon = subject ? ": " : "";
		CH_AUTO_FREE char *name = ch_format("%s%s%s", where, colon, rule->text);
		add_gate(ci, name, whats[rule->measure], verdict);
		if (!verdict.matches_nothing)
			continue;
		CH_AUTO_FREE char *message =
		    ch_format("line %u: `%s` matches nothing%s%s", rule->line,
		              rule->type ? rule->type : rule->owner, subject ? " in " : "", where);
		ch_cli_warn(ci->cli, rule->path, CH_WARNING_UNUSED_BUDGET, message);
	}
}

void ch_ci_fail_over(struct ch_ci *ci, const char *lack, const char *what, uint64_t bytes,
                     uint64_t whole)
{
	struct ch_limit limit = ci->cli->options.fail_over;
	if (limit.is_set)
		add_gate(ci, "--fail-over", what,
		         (struct ch_verdict){
		             .lack = lack, .bytes = bytes, .limit = ch_limit_bytes(limit, whole)});
}

json_t *ch_ci_with_gates(const struct ch_ci *ci, json_t *result)
{
	if (ci->budget.count || ci->cli->options.fail_over.is_set)
		json_object_set(result, "gates", ci->gates);
	return result;
}
