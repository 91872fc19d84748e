#include "src/cli/sites.h"

#include "src/cli/json.h"
#include "src/cli/print.h"

struct ch_site_view ch_cli_site_view(const struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	return (struct ch_site_view){options->allocated, options->lines, options->library_frames};
}

static struct ch_error *check_key(const struct ch_cli *cli, const struct ch_sites *sites,
                                  enum ch_key key)
{
	if (sites->is_profile && (key != CH_KEY_SITE || cli->options.type || cli->options.waste))
		return ch_error_create(CH_ERROR_MISSING,
		                       "a heap profile knows only which code allocated, and nothing of "
		                       "types, owners, sizes or waste; use --by site, or a dump");
	if (key == CH_KEY_SITE && !sites->is_known)
		return ch_error_create(
		    CH_ERROR_MISSING,
		    "allocation sites are not recorded in the dump of an unmodified program. To get them, "
		    "use `coreheap run --sites -- COMMAND`, load the recorder with LD_PRELOAD, or have "
		    "gperftools write a profile with HEAPPROFILE; --by owner says which variable holds "
		    "the memory");
	if (cli->options.allocated && !sites->has_allocated)
		return ch_error_create(CH_ERROR_MISSING,
		                       "only the blocks in use were recorded, so --allocated has no data");
	return NULL;
}

struct ch_error *ch_cli_choose_key(const struct ch_cli *cli, struct ch_snapshot *const *snapshots,
                                   size_t count, enum ch_key *key)
{
	const struct ch_options *options = &cli->options;
	bool needs_sites =
	    options->allocated || options->lines || options->library_frames || options->blocks;
	if (options->by.is_set) {
		*key = options->by.value;
	} else if (options->by_site.is_set) {
		*key = options->by_site.value ? CH_KEY_SITE : *key;
	} else {
		for (size_t i = 0; i < count; i++)
			*key = needs_sites || snapshots[i]->sites.is_profile ? CH_KEY_SITE : *key;
	}
	if (needs_sites && *key != CH_KEY_SITE)
		return ch_error_usage("--allocated, --blocks, --lines and --library-frames need --by site");
	for (size_t i = 0; i < count; i++)
		CH_TRY(ch_error_about(cli->operands.items[i], check_key(cli, &snapshots[i]->sites, *key)));
	return NULL;
}

void ch_print_site_basis(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	if (cli->options.allocated && !ch_totals_of(snapshot).kind)
		ch_print_tally(cli, CH_BOLD, "allocated", ch_totals_of(snapshot).allocated,
		               ", freed ones included");
	if (snapshot->sites.sampling_period)
		printf("sampled    once in %s on average, so the figures of sites are estimates\n",
		       ch_size_figure(snapshot->sites.sampling_period).text);
}

void ch_json_set_site_basis(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                            json_t *result)
{
	json_int_t period = (json_int_t)snapshot->sites.sampling_period;
	struct ch_totals totals = ch_totals_of(snapshot);
	const char *measure = cli->options.allocated ? "allocated" : "in_use";
	if (totals.kind)
		json_object_set_new(result, "total", ch_json_tally(totals.measured));
	json_object_update_new(
	    result, json_pack("{ss ss so}", "by", ch_key_names[CH_KEY_SITE], "measure",
	                      totals.kind ? totals.kind->measure : measure, "sampling_period",
	                      period ? json_integer(period) : json_null()));
	ch_json_set_tally(result, "allocated", snapshot->sites.has_allocated, totals.allocated);
}

static struct ch_site_table *table_of(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	struct ch_site_table *table = ch_site_table_create(snapshot, ch_cli_site_view(cli));
	if (cli->options.blocks)
		ch_site_table_rank_by_blocks(table);
	return table;
}

static uint64_t amount(const struct ch_cli *cli, struct ch_tally tally)
{
	return cli->options.blocks ? tally.count : tally.bytes;
}

static void print_amount(const struct ch_cli *cli, struct ch_tally tally, uint64_t whole)
{
	printf("%11s %6s ",
	       (cli->options.blocks ? ch_count_figure : ch_size_figure)(amount(cli, tally)).text,
	       ch_percent_figure(amount(cli, tally), whole).text);
}

// The last column has the measure that the others lack.
static void print_figures(const struct ch_cli *cli, struct ch_tally flat, uint64_t so_far,
                          const struct ch_tally *cumulative, uint64_t whole)
{
	print_amount(cli, flat, whole);
	printf("%6s ", ch_percent_figure(so_far, whole).text);
	if (cumulative)
		print_amount(cli, *cumulative, whole);
	else
		printf("%19s", "");
	printf("%11s  ",
	       (cli->options.blocks ? ch_size_figure(flat.bytes) : ch_count_figure(flat.count)).text);
}

void ch_print_sites(const struct ch_cli *cli, const struct ch_snapshot *snapshot, size_t usual)
{
	CH_AUTO(ch_site_table) *table = table_of(cli, snapshot);
	size_t shown = ch_cli_rows(cli, table->list.count, usual);
	ch_print(cli, CH_DIM, "\n%11s %6s %6s %11s %6s %11s  site\n", "flat", "flat%", "sum%", "cum",
	         "cum%", cli->options.blocks ? "bytes" : "blocks");
	uint64_t whole = amount(cli, table->total), so_far = 0;
	struct ch_tally rest = {0};
	CH_FOR_EACH (sum, &table->list) {
		if (sum < table->list.items + shown) {
			so_far += amount(cli, sum->flat);
			print_figures(cli, sum->flat, so_far, &sum->cumulative, whole);
			puts(sum->name);
		} else {
			ch_tally_add(&rest, sum->flat);
		}
	}
	if (shown < table->list.count) {
		print_figures(cli, rest, whole, NULL, whole);
		ch_print(cli, CH_DIM, "(%s more)\n", ch_count_figure(table->list.count - shown).text);
	}
}

json_t *ch_json_sites(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	CH_AUTO(ch_site_table) *table = table_of(cli, snapshot);
	json_t *rows = json_array();
	for (size_t i = 0; i < ch_cli_rows(cli, table->list.count, SIZE_MAX); i++) {
		const struct ch_site_sum *sum = &table->list.items[i];
		const struct ch_snapshot_frame *frame = sum->frame;
		bool has_line = cli->options.lines && frame->file;
		json_t *row = ch_json_row(sum->name, sum->flat);
		json_object_update_new(
		    row,
		    json_pack("{so sn so so so}", "cumulative", ch_json_tally(sum->cumulative), "waste",
		              "function", ch_json_text(ch_snapshot_text(snapshot, frame->function)), "file",
		              ch_json_text(has_line ? ch_snapshot_text(snapshot, frame->file) : NULL),
		              "line", has_line ? json_integer(frame->line) : json_null()));
		json_array_append_new(rows, row);
	}
	return rows;
}
