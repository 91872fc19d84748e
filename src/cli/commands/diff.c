#include "src/render/json/diff.h"
#include "src/cli/ci.h"
#include "src/cli/commands.h"
#include "src/cli/key.h"
#include "src/cli/load_series.h"
#include "src/render/ci/diff.h"
#include "src/render/diff_wording.h"
#include "src/render/json/gates.h"
#include "src/render/json/json.h"
#include "src/render/text/diff.h"

#include <inttypes.h>

static void print_text(const struct ch_cli *cli, const struct ch_diff *diff,
                       const struct ch_new_samples *samples)
{
	struct ch_arena arena = {0};
	const char **inputs = ch_arena_alloc(&arena, diff->count, sizeof(*inputs));
	for (size_t i = 0; i < diff->count; i++) {
		const char *operand = cli->operands.items[i];
		CH_AUTO_TEXT words = {0};
		if (operand == cli->process_operand)
			ch_text_format(&words, "--pid %" PRIu64 "%s", cli->options.pid.value,
			               cli->options.fork ? " --fork" : "");
		else
			ch_text_add_quoted(&words, operand);
		inputs[i] = ch_arena_strdup(&arena, ch_text_string(&words));
	}
	ch_print_diff(&cli->display, diff, samples, inputs);
	ch_arena_release(&arena);
}

static struct ch_error *run_diff(struct ch_cli *cli, struct ch_ci *ci)
{
	size_t count = cli->operands.count;
	CH_AUTO_FREE const struct ch_snapshot **snapshots = ch_alloc(count, sizeof(*snapshots));
	CH_TRY(ch_load_series(cli, CH_DETAIL_BLOCKS, snapshots));
	enum ch_key key = CH_KEY_OWNER;
	CH_TRY(ch_cli_choose_key(cli, snapshots, count, &key));

	CH_AUTO(ch_diff) *diff = ch_diff_create_viewed(snapshots, count, key, ch_cli_site_view(cli));
	CH_FOR_EACH (warning, &diff->warnings)
		ch_log_warn(&cli->log, NULL, warning->code, warning->message);
	ch_gates_judge_growth(&ci->gates, diff, snapshots);
	ch_cases_add_diff(ch_ci_cases(ci), diff, &cli->log.warnings);
	CH_AUTO_FREE struct ch_new_samples *samples = ch_new_samples_create(diff, snapshots);
	if (cli->options.json) {
		json_t *result = ch_json_with_new_blocks(ch_json_diff(&cli->display, diff), diff, samples);
		ch_json_print(ch_json_with_gates(result, &ci->gates));
	} else {
		print_text(cli, diff, samples);
	}
	return NULL;
}

struct ch_error *ch_run_diff(struct ch_cli *cli)
{
	return ch_ci_run(cli, run_diff);
}
