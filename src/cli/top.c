#include "src/cli/ci.h"
#include "src/cli/input.h"
#include "src/cli/json.h"
#include "src/cli/print.h"
#include "src/cli/results.h"
#include "src/cli/sites.h"

enum {
	USUAL_ROWS = 20
};

json_t *ch_json_group(const struct ch_snapshot *snapshot, const struct ch_group *group,
                      enum ch_key key)
{
	json_t *row = ch_json_row(group->name, group->tally);
	json_object_set_new(row, "waste",
	                    key == CH_KEY_SIZE ? json_null() : json_integer(group->waste));
	if (key == CH_KEY_OWNER) {
		const struct ch_owner *owner = &snapshot->owners.items[group->owner];
		ch_json_set_declaration(row, ch_snapshot_text(snapshot, owner->declared_type),
		                        ch_snapshot_text(snapshot, owner->file), owner->line);
	} else if (key == CH_KEY_THREAD) {
		uint32_t thread = group->largest->thread;
		json_object_set_new(row, "thread_id",
		                    thread ? json_integer(snapshot->threads.items[thread - 1].id)
		                           : json_null());
	}
	return row;
}

static void show_sites(const struct ch_cli *cli, const struct ch_ci *ci,
                       const struct ch_snapshot *snapshot)
{
	if (cli->options.json) {
		json_t *result = ch_json_totals(cli, snapshot);
		ch_json_set_site_basis(cli, snapshot, result);
		json_object_set_new(result, "rows", ch_json_sites(cli, snapshot));
		ch_json_print(ch_ci_with_gates(ci, result));
	} else if (ch_print_headline(cli, snapshot)) {
		ch_print_site_basis(cli, snapshot);
		ch_print_sites(cli, snapshot, USUAL_ROWS);
	}
}

static struct ch_error *run_top(struct ch_cli *cli, struct ch_ci *ci)
{
	const struct ch_options *options = &cli->options;
	enum ch_key key = options->waste ? CH_KEY_OWNER : CH_KEY_TYPE;
	if (options->waste && options->by.value == CH_KEY_SIZE)
		return ch_error_usage("waste is not recorded by size");
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(ch_input_load(cli, cli->operands.items[0], CH_DETAIL_TOTALS, &snapshot));
	CH_TRY(ch_cli_choose_key(cli, &snapshot, 1, &key));
	if (options->waste && key == CH_KEY_SITE)
		return ch_error_usage("waste is not recorded by site");
	ch_ci_judge(ci, NULL, NULL, snapshot);
	ch_ci_add_heap(ci, "live", snapshot);
	if (key == CH_KEY_SITE) {
		show_sites(cli, ci, snapshot);
		return NULL;
	}

	CH_AUTO(ch_groups) *groups = ch_groups_create(snapshot, key);
	if (options->waste)
		ch_groups_rank_by_waste(groups);
	size_t shown = ch_cli_rows(cli, groups->list.count, USUAL_ROWS);
	if (options->json) {
		json_t *result = ch_json_totals(cli, snapshot), *rows = json_array();
		for (size_t i = 0; i < shown; i++)
			json_array_append_new(rows, ch_json_group(snapshot, &groups->list.items[i], key));
		json_object_update_new(result, json_pack("{ss so}", "by", ch_key_names[key], "rows", rows));
		ch_json_print(ch_ci_with_gates(ci, result));
	} else if (ch_print_headline(cli, snapshot)) {
		if (options->waste)
			printf("waste      %s of unused capacity\n",
			       ch_size_figure(ch_totals_of(snapshot).waste).text);
		ch_print_groups(cli, snapshot, groups, key, shown);
	}
	return NULL;
}

struct ch_error *ch_run_top(struct ch_cli *cli)
{
	return ch_ci_run(cli, run_top);
}
