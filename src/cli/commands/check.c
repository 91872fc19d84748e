#include "src/render/json/check.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/json/json.h"
#include "src/render/text/check.h"

struct ch_error *ch_run_check(struct ch_cli *cli)
{
	const char *path = cli->operands.items[0];
	struct ch_analysis *analysis;
	CH_TRY(ch_load_dump(cli, path, (struct ch_dump_needs){.damage = true}, &analysis));
	CH_AUTO(ch_check) *check =
	    ch_check_create(analysis->snapshot, analysis->heap, &cli->input->process->warnings,
	                    ch_display_rows(&cli->display, SIZE_MAX, CH_USUAL_FINDINGS));
	if (cli->options.json)
		ch_json_print(ch_json_check(&cli->display, check));
	else if (check->has_verdict)
		ch_print_check(&cli->display, check);
	if (!check->has_verdict)
		return ch_error_create(CH_ERROR_MISSING, "%s: there is no heap to check", path);
	// Corruption is proved by any part of a heap, so --strict has nothing to refuse.
	cli->tripped = check->count;
	cli->log.is_partial &= !check->count;
	return NULL;
}
