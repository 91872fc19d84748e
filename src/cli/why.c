#include "base/suggest.h"
#include "base/type_keywords.h"
#include "src/cli/block.h"
#include "src/cli/input.h"
#include "src/cli/print.h"
#include "src/cli/results.h"
#include "src/query/dominators.h"
#include "src/query/paths.h"

#include <inttypes.h>
#include <string.h>

enum {
	USUAL_OWNERS = 3
};

// The blocks that were asked about and share an owner.
struct holder {
	uint32_t owner;
	struct ch_tally tally;
	ch_block example; // the largest, and of those the lowest
};

struct answer {
	const struct ch_cli *cli;
	const struct ch_snapshot *snapshot;
	ch_block block;     // the one asked about; CH_NO_BLOCK for a type
	ch_block dominator; // of that block
	ch_edge_list referrers;
	struct ch_tally matched, retained;
	CH_ARRAY(struct holder) holders; // the largest first
};

static bool choose_by_type(const struct ch_snapshot *snapshot, const char *glob, bool *chosen)
{
	CH_AUTO_FREE bool *rows = ch_filter_rows(snapshot, (struct ch_filter){.type = glob});
	bool has_any = false;
	for (size_t block = 0; block < snapshot->live.count; block++)
		has_any |= chosen[block] = rows[snapshot->row[block]];
	return has_any;
}

static struct ch_error *no_such_type(const struct ch_snapshot *snapshot, const char *word)
{
	CH_AUTO_FREE char *name = ch_without_type_keywords(word);
	struct ch_suggestion suggestion = {.typed = name};
	CH_FOR_EACH (row, &snapshot->rows) {
		if (row->type)
			ch_suggestion_consider(&suggestion, ch_row_type(snapshot, row));
	}
	CH_AUTO_TEXT advice = {0};
	ch_suggestion_add(&suggestion, "", &advice);
	return ch_error_create(CH_ERROR_MISSING, "no live block has the type `%s`%s", word,
	                       advice.length ? advice.bytes : "; `coreheap top` lists the types");
}

// A word such as `Face` could be either, and is then a type if there is one of that name.
static struct ch_error *choose(struct answer *answer, const char *word, bool *chosen)
{
	const struct ch_snapshot *snapshot = answer->snapshot;
	CH_AUTO_FREE char *in_any_scope = ch_format("*::%s", word);
	if (choose_by_type(snapshot, word, chosen) || choose_by_type(snapshot, in_any_scope, chosen))
		return NULL;
	uint64_t address;
	if (!ch_address_parse(word, &address) || !strpbrk(word, "0123456789"))
		return no_such_type(snapshot, word);
	answer->block = ch_blocks_search(&snapshot->live, address);
	if (answer->block == CH_NO_BLOCK)
		return ch_error_create(CH_ERROR_MISSING, "0x%" PRIx64 " is in %s", address,
		                       ch_blocks_search(&snapshot->free, address) == CH_NO_BLOCK
		                           ? "no live block"
		                           : "a free block, which nothing holds");
	chosen[answer->block] = true;
	return NULL;
}

static int compare_holders(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;
	int order = ch_compare_largest(a->tally, "", b->tally, "");
	return order ? order : CH_COMPARE(a->example, b->example);
}

static void find_holders(struct answer *answer, const bool *chosen)
{
	const struct ch_blocks *live = &answer->snapshot->live;
	CH_AUTO_FREE uint32_t *places = ch_alloc(answer->snapshot->owners.count, sizeof(*places));
	for (ch_block block = 0; block < live->count; block++) {
		if (!chosen[block])
			continue;
		uint32_t owner = ch_row_of(answer->snapshot, block)->owner;
		if (!places[owner]) {
			CH_PUSH(&answer->holders, (struct holder){.owner = owner, .example = block});
			places[owner] = answer->holders.count;
		}
		struct holder *holder = &answer->holders.items[places[owner] - 1];
		struct ch_tally tally = {1, ch_blocks_size(live, block)};
		ch_tally_add(&holder->tally, tally);
		ch_tally_add(&answer->matched, tally);
		if (tally.bytes > ch_blocks_size(live, holder->example))
			holder->example = block;
	}
	CH_SORT(&answer->holders, compare_holders);
}

json_t *ch_json_steps(const struct ch_snapshot *snapshot, ch_block block)
{
	ch_path path = {0};
	ch_path_find(snapshot, block, &path);
	json_t *steps = json_array();
	CH_FOR_EACH (step, &path) {
		json_t *object =
		    ch_json_set_pointer(snapshot, ch_json_block(snapshot, step->block), step->edge);
		json_object_set_new(object, "count", json_integer(step->count));
		json_array_append_new(steps, object);
	}
	CH_ARRAY_RELEASE(&path);
	return steps;
}

static json_t *json_holder(const struct ch_snapshot *snapshot, const struct holder *holder)
{
	CH_AUTO_TEXT name = {0};
	json_t *row = ch_json_row(ch_owner_name(snapshot, holder->owner, &name), holder->tally);
	json_object_set_new(row, "steps", ch_json_steps(snapshot, holder->example));
	json_object_set_new(row, "stack", ch_json_stack(snapshot, holder->example));
	return row;
}

static void print_json(const struct answer *answer)
{
	const struct ch_snapshot *snapshot = answer->snapshot;
	json_t *result = ch_json_result(answer->cli), *paths = json_array();
	json_t *referrers = answer->block == CH_NO_BLOCK
	                        ? json_null()
	                        : ch_json_referrers(answer->cli, snapshot, &answer->referrers);
	size_t shown = ch_cli_rows(answer->cli, answer->holders.count, USUAL_OWNERS);
	CH_FOR_EACH (holder, &answer->holders) {
		if (json_array_size(paths) < shown)
			json_array_append_new(paths, json_holder(snapshot, holder));
	}
	ch_json_set_tally(result, "matched", true, answer->matched);
	ch_json_set_tally(result, "retained", true, answer->retained);
	json_object_update_new(result, json_pack("{so so so so}", "block",
	                                         ch_json_block(snapshot, answer->block), "dominator",
	                                         ch_json_block(snapshot, answer->dominator), "paths",
	                                         paths, "referrers", referrers));
	json_object_set_new(result, "stack", ch_json_stack(snapshot, answer->block));
	ch_json_print(result);
}

static void print_step(const struct answer *answer, const struct ch_step *step)
{
	const struct ch_snapshot *snapshot = answer->snapshot;
	const struct ch_edges *edges = &snapshot->edges;
	bool is_from_block = step->edge < edges->first[snapshot->live.count];
	if (step->edge == UINT32_MAX)
		puts("  (no root)");
	else if (!is_from_block)
		ch_print_owner(answer->cli, snapshot, "  ", edges->via[step->edge]);
	fputs("  → ", stdout);
	ch_print_block(snapshot, step->block);
	if (step->count > 1)
		printf(", and %s more like it", ch_count_figure(step->count - 1).text);
	if (is_from_block)
		ch_print(answer->cli, CH_DIM, "   via %s, at +%u",
		         ch_snapshot_text(snapshot, snapshot->owners.items[edges->via[step->edge]].label),
		         edges->offset[step->edge]);
	putchar('\n');
}

static void print_holders(const struct answer *answer)
{
	size_t shown = ch_cli_rows(answer->cli, answer->holders.count, USUAL_OWNERS);
	struct ch_tally rest = {0};
	CH_FOR_EACH (holder, &answer->holders) {
		if (holder >= answer->holders.items + shown) {
			ch_tally_add(&rest, holder->tally);
			continue;
		}
		CH_AUTO_TEXT name = {0};
		putchar('\n');
		ch_print(answer->cli, CH_BOLD, "Held by %s",
		         ch_owner_name(answer->snapshot, holder->owner, &name));
		if (answer->block == CH_NO_BLOCK)
			printf(": %s in %s, such as", ch_size_figure(holder->tally.bytes).text,
			       ch_blocks_figure(holder->tally.count).text);
		putchar('\n');
		ch_path path = {0};
		ch_path_find(answer->snapshot, holder->example, &path);
		CH_FOR_EACH (step, &path)
			print_step(answer, step);
		CH_ARRAY_RELEASE(&path);
		ch_print_stack(answer->cli, answer->snapshot, holder->example);
	}
	if (rest.count)
		printf("\nOther owners hold %s in %s; -n 0 shows them.\n", ch_size_figure(rest.bytes).text,
		       ch_blocks_figure(rest.count).text);
}

static void print_text(const struct answer *answer)
{
	if (answer->block == CH_NO_BLOCK) {
		ch_print_tally(answer->cli, CH_PLAIN, "matching", answer->matched, "");
	} else {
		fputs("block      ", stdout);
		ch_print_block(answer->snapshot, answer->block);
		printf(", %s\n", ch_state_name(ch_row_of(answer->snapshot, answer->block)->state));
	}
	ch_print_tally(answer->cli, CH_BOLD, "retained", answer->retained, "");
	ch_print_partial(answer->cli);
	print_holders(answer);
	if (answer->block == CH_NO_BLOCK)
		return;
	puts(answer->referrers.count ? "\nAlso pointed to from" : "\nNothing else points to it.");
	ch_print_referrers(answer->cli, answer->snapshot, &answer->referrers);
}

struct ch_error *ch_run_why(struct ch_cli *cli)
{
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(ch_input_load(cli, cli->operands.items[0], CH_DETAIL_GRAPH, &snapshot));
	if (!snapshot->live.count)
		return ch_error_create(CH_ERROR_MISSING, "the input has no live blocks to ask about");
	struct answer answer = {
	    .cli = cli, .snapshot = snapshot, .block = CH_NO_BLOCK, .dominator = CH_NO_BLOCK};
	CH_AUTO_FREE bool *chosen = ch_alloc_column(snapshot->live.count, sizeof(*chosen));
	CH_TRY(choose(&answer, cli->operands.items[1], chosen));
	find_holders(&answer, chosen);

	CH_AUTO(ch_dominators) *dominators = ch_dominators_create(snapshot);
	answer.retained = ch_dominators_retained(dominators, &snapshot->live, chosen);
	if (answer.block != CH_NO_BLOCK) {
		answer.dominator = dominators->parent[answer.block];
		ch_referrers_find(snapshot, answer.block, &answer.referrers);
	}
	(cli->options.json ? print_json : print_text)(&answer);
	CH_ARRAY_RELEASE(&answer.holders);
	CH_ARRAY_RELEASE(&answer.referrers);
	return NULL;
}
