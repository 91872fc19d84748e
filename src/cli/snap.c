#include "formats/snapshot.h"
#include "formats/unpack/unpack.h"
#include "src/cli/ci.h"
#include "src/cli/frag.h"
#include "src/cli/graph.h"
#include "src/cli/json.h"
#include "src/cli/print.h"
#include "src/cli/sites.h"
#include "src/cli/target.h"

#include <string.h>
#include <time.h>

enum {
	USUAL_ROWS = 5,
	SHOWN_WISHES = 3
};

static void print_process(const struct ch_snapshot *snapshot)
{
	const char *program = ch_snapshot_text(snapshot, snapshot->program);
	printf("process    %s", *program ? ch_base_name(program) : "unknown");
	if (snapshot->pid)
		printf(", pid %u", snapshot->pid);
	if (snapshot->signal)
		printf(", signal %u (%s)", snapshot->signal, strsignal(snapshot->signal));
	printf(", %zu thread%s", snapshot->threads.count, snapshot->threads.count == 1 ? "" : "s");
	CH_FOR_EACH (allocator, &snapshot->allocators)
		printf(", %s", ch_snapshot_text(snapshot, allocator->name));
	putchar('\n');
}

static void print_totals(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	struct ch_totals totals = ch_totals_of(snapshot);
	ch_print_tally(cli, CH_PLAIN, "free", totals.free, ", kept by the allocator");
	ch_print_fragmentation_hint(snapshot);
	ch_print_leaked(cli, totals.has_verdict, totals.leaked);
	if (totals.waste)
		printf("waste      %s of unused capacity\n", ch_size_figure(totals.waste).text);
}

// The warnings went to standard error, which a ticket or a log often lacks.
static void print_gaps(const struct ch_cli *cli)
{
	struct ch_names codes = {0};
	CH_FOR_EACH (warning, &cli->warnings)
		ch_names_add(&codes, warning->code);
	CH_FOR_EACH (code, &codes.strings)
		ch_print(cli, CH_YELLOW, "%s%s", code == codes.strings.items ? "warnings   " : ", ", *code);
	if (codes.strings.count)
		putchar('\n');
	ch_names_release(&codes);
}

static void print_wishes(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	if (snapshot->hint_wishes.count)
		puts("\nTo type more, put the real types in these lines and pass them as --hints FILE:");
	for (size_t i = 0; i < CH_MIN(snapshot->hint_wishes.count, SHOWN_WISHES); i++) {
		const struct ch_hint_wish *wish = &snapshot->hint_wishes.items[i];
		printf("  %s = TYPE *", ch_snapshot_text(snapshot, wish->member));
		ch_print(cli, CH_DIM, "   # %s in %s\n", ch_size_figure(wish->untyped.bytes).text,
		         ch_blocks_figure(wish->untyped.count).text);
	}
}

static void print_summary(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	if (snapshot->sites.is_profile) {
		ch_print_headline(cli, snapshot);
		ch_print_site_basis(cli, snapshot);
		print_gaps(cli);
		ch_print_sites(cli, snapshot, USUAL_ROWS);
		return;
	}
	print_process(snapshot);
	bool has_heap = ch_print_headline(cli, snapshot);
	if (has_heap)
		print_totals(cli, snapshot);
	print_gaps(cli);
	if (!has_heap)
		return;
	CH_AUTO(ch_groups) *owners = ch_groups_of_roots(snapshot);
	ch_print_groups(cli, snapshot, owners, CH_KEY_OWNER,
	                ch_cli_rows(cli, owners->list.count, USUAL_ROWS));
	CH_AUTO(ch_groups) *types = ch_groups_create(snapshot, CH_KEY_TYPE);
	ch_print_groups(cli, snapshot, types, CH_KEY_TYPE,
	                ch_cli_rows(cli, types->list.count, USUAL_ROWS));
	if (snapshot->sites.is_known)
		ch_print_sites(cli, snapshot, USUAL_ROWS);
	print_wishes(cli, snapshot);
}

static void print_json(const struct ch_ci *ci, const struct ch_snapshot *snapshot, const char *path)
{
	json_t *result = ch_json_totals(ci->cli, snapshot), *wishes = json_array();
	CH_FOR_EACH (wish, &snapshot->hint_wishes)
		json_array_append_new(wishes,
		                      ch_json_row(ch_snapshot_text(snapshot, wish->member), wish->untyped));
	json_object_set_new(result, "suggested_hints", wishes);
	json_object_set_new(result, "output", ch_json_text(path));
	ch_json_print(ch_ci_with_gates(ci, result));
}

static struct ch_error *check_output(const struct ch_cli *cli, const char *path)
{
	CH_TRY(ch_target_check_inputs(cli, path));
	if (ch_target_is_stdout(path)) // the summary goes there
		return ch_error_usage("a snapshot cannot go to standard output; name a file");
	return ch_target_check_content(path, true);
}

static struct ch_error *save(const struct ch_snapshot *snapshot, struct ch_output *output)
{
	CH_TRY(ch_snapshot_write(snapshot, output));
	return ch_output_commit(output);
}

static char *usual_output(const struct ch_cli *cli)
{
	const char *dump = cli->operands.items[0], *name = ch_base_name(dump);
	// The time keeps a later snapshot of the process from replacing the one to compare it with.
	if (dump == cli->process_operand) {
		char when[32];
		strftime(when, sizeof(when), "%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
		return ch_format("pid-%u-%s.chs", (unsigned)cli->options.pid.value, when);
	}
	if (strcmp(dump, "-") == 0)
		return ch_strdup("stdin.chs");
	if (ch_starts_with(dump, "/dev/fd/") || ch_starts_with(dump, "/proc/self/fd/"))
		return ch_strdup("pipe.chs");
	return ch_format("%.*s.chs", (int)ch_unpack_stem_length(name), name);
}

static struct ch_error *run_snap(struct ch_cli *cli, struct ch_ci *ci)
{
	const char *dump = cli->operands.items[0];
	CH_AUTO_FREE char *usual_path = usual_output(cli);
	const char *path = cli->options.output ? cli->options.output : usual_path;

	// A path that cannot be written is found out before a pipe is drained or a process stopped.
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(check_output(cli, path));
	CH_TRY(ch_error_about(path, ch_output_create(path, &output)));

	CH_AUTO(ch_input) *input = NULL;
	CH_TRY(ch_input_open_source(cli, dump, &input));
	CH_AUTO(ch_analysis) *analysis = NULL;
	enum ch_detail detail = cli->options.graph ? CH_DETAIL_GRAPH : CH_DETAIL_TOTALS;
	CH_TRY(ch_input_analyze(cli, dump, input, detail, &analysis));
	CH_TRY(ch_add_graph_for_suppressions(input, false, &analysis));
	const struct ch_snapshot *snapshot = analysis->snapshot;
	ch_input_accept(cli, NULL, snapshot);
	bool is_refused = cli->partial && cli->options.strict;
	if (!is_refused)
		CH_TRY(ch_error_about(path, save(snapshot, output)));
	ch_ci_judge(ci, NULL, NULL, snapshot);
	ch_ci_add_snapshot(ci, snapshot);

	if (cli->options.json) {
		print_json(ci, snapshot, is_refused ? NULL : path);
	} else {
		print_summary(cli, snapshot);
		CH_AUTO_TEXT safe_path = {0};
		ch_text_add_safe(&safe_path, path, strlen(path));
		printf("\n%s %s\n", is_refused ? "Did not write" : "Wrote", ch_text_string(&safe_path));
	}
	return NULL;
}

struct ch_error *ch_run_snap(struct ch_cli *cli)
{
	return ch_ci_run(cli, run_snap);
}
