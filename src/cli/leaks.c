#include "src/query/leaks.h"
#include "src/cli/ci.h"
#include "src/cli/input.h"
#include "src/cli/json.h"
#include "src/cli/print.h"
#include "src/cli/results.h"
#include "src/cli/sites.h"

#include <inttypes.h>

enum {
	USUAL_ROWS = 20,
	SHOWN_PARTS = 3
};

json_t *ch_json_leak(const struct ch_leak *group)
{
	json_t *row = ch_json_row(group->name, group->total);
	json_t *samples = json_array(), *holds = json_array();
	for (size_t i = 0; i < CH_SAMPLES && group->samples[i]; i++)
		json_array_append_new(samples, ch_json_address(group->samples[i]));
	CH_FOR_EACH (part, &group->holds)
		json_array_append_new(holds, ch_json_row(part->type, part->tally));
	json_object_update_new(row, json_pack("{ss? so so so so}", "type", group->type, "direct",
	                                      ch_json_tally(group->direct), "indirect",
	                                      ch_json_tally(group->indirect), "samples", samples,
	                                      "holds", holds));
	return row;
}

static void print_json(const struct ch_ci *ci, const struct ch_snapshot *snapshot,
                       const struct ch_leaks *leaks, const ch_suppressions *suppressions)
{
	const struct ch_cli *cli = ci->cli;
	json_t *result = ch_json_totals(cli, snapshot), *rows = json_array(), *patterns = json_array();
	bool has_verdict = ch_totals_of(snapshot).has_verdict;
	ch_json_set_tally(result, "leaked", has_verdict, leaks->total);
	ch_json_set_tally(result, "direct", has_verdict, leaks->direct);
	ch_json_set_tally(result, "indirect", has_verdict, leaks->indirect);
	ch_json_set_tally(result, "suppressed", has_verdict, leaks->suppressed);
	for (size_t i = 0; has_verdict && i < suppressions->count; i++) {
		const struct ch_suppression *suppression = &suppressions->items[i];
		json_array_append_new(patterns, ch_json_row(suppression->pattern, suppression->suppressed));
	}
	for (size_t i = 0; i < ch_cli_rows(cli, leaks->groups.count, USUAL_ROWS); i++)
		json_array_append_new(rows, ch_json_leak(&leaks->groups.items[i]));
	json_object_update_new(result, json_pack("{so so}", "suppressions", patterns, "rows", rows));
	ch_json_print(ch_ci_with_gates(ci, result));
}

static void print_figures(struct ch_tally direct, struct ch_tally indirect)
{
	printf("%10s %10s %10s %10s  ", ch_size_figure(direct.bytes).text,
	       ch_count_figure(direct.count).text, ch_size_figure(indirect.bytes).text,
	       ch_count_figure(indirect.count).text);
}

static void print_group(const struct ch_cli *cli, const struct ch_leak *group)
{
	print_figures(group->direct, group->indirect);
	fputs(group->name, stdout);
	for (size_t i = 0; i < CH_SAMPLES && group->samples[i]; i++)
		ch_print(cli, CH_DIM, "%s0x%" PRIx64, i ? ", " : "   at ", group->samples[i]);
	putchar('\n');
	for (size_t i = 0; i < CH_MIN(group->holds.count, SHOWN_PARTS); i++) {
		const struct ch_leak_part *part = &group->holds.items[i];
		ch_print(cli, CH_DIM, "%32s %10s    holds %s\n", ch_size_figure(part->tally.bytes).text,
		         ch_count_figure(part->tally.count).text, part->type);
	}
}

static void print_groups(const struct ch_cli *cli, const struct ch_leaks *leaks)
{
	ch_print(cli, CH_DIM, "\n%10s %10s %10s %10s  group\n", "direct", "blocks", "indirect",
	         "blocks");
	size_t shown = ch_cli_rows(cli, leaks->groups.count, USUAL_ROWS);
	struct ch_leak rest = {0};
	CH_FOR_EACH (group, &leaks->groups) {
		if (group < leaks->groups.items + shown) {
			print_group(cli, group);
		} else {
			ch_tally_add(&rest.direct, group->direct);
			ch_tally_add(&rest.indirect, group->indirect);
		}
	}
	if (shown < leaks->groups.count) {
		print_figures(rest.direct, rest.indirect);
		ch_print(cli, CH_DIM, "(%s more)\n", ch_count_figure(leaks->groups.count - shown).text);
	}
}

static void print_text(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                       const struct ch_leaks *leaks)
{
	if (!ch_print_headline(cli, snapshot))
		return;
	struct ch_totals totals = ch_totals_of(snapshot);
	if (!totals.has_blocks) {
		puts("leaked     unknown, since a heap profile holds no pointers");
		return;
	}
	ch_print_leaked(cli, totals.has_verdict, leaks->total);
	if (cli->options.by_site.value)
		ch_print_site_basis(cli, snapshot);
	if (!totals.has_verdict)
		ch_print_tally(cli, CH_PLAIN, "unreached", totals.unreached, ", which may yet be in use");
	else if (cli->options.suppress.count)
		ch_print_tally(cli, CH_PLAIN, "suppressed", leaks->suppressed, "");
	if (snapshot->has_stack_only && snapshot->stack_only.count)
		ch_print_tally(cli, CH_PLAIN, "stack only", snapshot->stack_only,
		               ", held only by untyped stack words, which may be stale");
	if (leaks->groups.count)
		print_groups(cli, leaks);
}

static void add_leaks(struct ch_ci *ci, const struct ch_leaks *leaks, bool has_verdict)
{
	CH_AUTO_TEXT details = {0};
	if (leaks->groups.count)
		ch_text_format(&details, "%10s %11s  group\n", "bytes", "blocks");
	for (size_t i = 0; i < CH_MIN(leaks->groups.count, USUAL_ROWS); i++) {
		const struct ch_leak *group = &leaks->groups.items[i];
		ch_details_add_row(&details, group->name, group->total);
	}
	CH_AUTO_FREE char *message = ch_format("%s in %s", ch_size_figure(leaks->total.bytes).text,
	                                       ch_blocks_figure(leaks->total.count).text);
	ch_cases_add(&ci->cases, "heap", CH_PASSED, "leaks", has_verdict ? message : "unknown",
	             ch_text_string(&details));
}

static struct ch_error *run_leaks(struct ch_cli *cli, struct ch_ci *ci)
{
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	const char *path = cli->operands.items[0];
	CH_TRY(ch_suppressions_name_stacks(&ci->suppressions)
	           ? ch_input_load_for_stacks(cli, path, &snapshot)
	           : ch_input_load(cli, path, CH_DETAIL_TOTALS, &snapshot));
	enum ch_key key = CH_KEY_TYPE;
	if (!snapshot->sites.is_profile)
		CH_TRY(ch_cli_choose_key(cli, &snapshot, 1, &key));

	CH_AUTO(ch_leaks) *leaks = ch_ci_find_leaks(ci, NULL, snapshot);
	if (key == CH_KEY_SITE)
		ch_leaks_group_by_site(leaks, snapshot, ch_cli_site_view(cli));
	struct ch_totals totals = ch_totals_of(snapshot);
	ch_ci_warn_of_unused_suppressions(ci);
	ch_ci_fail_over_leaks(ci, ch_gate_lack(snapshot), leaks->total.bytes, leaks->undecided.bytes,
	                      totals.live.bytes);
	ci->leaks = leaks;
	ch_ci_judge(ci, NULL, NULL, snapshot);
	ci->leaks = NULL;
	add_leaks(ci, leaks, totals.has_verdict);
	if (cli->options.json)
		print_json(ci, snapshot, leaks, &ci->suppressions);
	else
		print_text(cli, snapshot, leaks);
	return NULL;
}

struct ch_error *ch_run_leaks(struct ch_cli *cli)
{
	return ch_ci_run(cli, run_leaks);
}
