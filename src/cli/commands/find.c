#include "src/render/json/find.h"
#include "base/user_error.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/json/json.h"
#include "src/render/text/find.h"

enum {
	USUAL_MATCHES = 20
};

struct ch_error *ch_run_find(struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	if ((cli->operands.count > 1) + !!options->pointer + !!options->bytes != 1)
		return ch_error_usage("find needs one of TEXT, --pointer ADDRESS and --bytes HEX");
	enum ch_sought kind = options->pointer ? CH_SOUGHT_POINTER
	                      : options->bytes ? CH_SOUGHT_BYTES
	                                       : CH_SOUGHT_TEXT;
	const char *word = options->pointer ? options->pointer
	                   : options->bytes ? options->bytes
	                                    : cli->operands.items[1];
	CH_TRY(ch_find_check(kind, word));
	struct ch_analysis *analysis;
	CH_TRY(ch_load_dump(cli, cli->operands.items[0], (struct ch_dump_needs){.no_edges = true},
	                    &analysis));
	CH_AUTO(ch_find) *find = NULL;
	CH_TRY(ch_find_create(analysis, kind, word, 0, ch_cli_rows_of_many(cli, USUAL_MATCHES), &find));
	if (options->json)
		ch_json_print(ch_json_find(&cli->display, find));
	else
		ch_print_find(&cli->display, find);
	return NULL;
}
