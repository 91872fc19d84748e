#include "src/cli/frag.h"

#include "src/cli/input.h"
#include "src/cli/json.h"
#include "src/cli/print.h"
#include "src/cli/results.h"

#include <inttypes.h>

enum {
	USUAL_ROWS = 10,
	LEAST_NOTABLE = 4 << 20,
	ALL_ALLOCATORS = -1,
};

static const char *const kind_names[CH_RUN_KIND_COUNT] = {
    [CH_RUN_SLAB] = "slab",   [CH_RUN_LARGE] = "large", [CH_RUN_SPARE] = "spare",
    [CH_RUN_MIXED] = "mixed", [CH_RUN_OTHER] = "other",
};

static struct ch_usage total_of(const struct ch_snapshot *snapshot, int64_t allocator)
{
	struct ch_usage total = {.is_returned_known = true};
	CH_FOR_EACH (row, &snapshot->fragmentation.classes) {
		if (allocator != ALL_ALLOCATORS && row->allocator != allocator)
			continue;
		ch_usage_add(&total, row);
		total.is_returned_known &= row->is_returned_known;
	}
	return total;
}

void ch_print_fragmentation_hint(const struct ch_snapshot *snapshot)
{
	struct ch_usage total = total_of(snapshot, ALL_ALLOCATORS);
	uint64_t unused = ch_usage_unused(&total);
	if (unused >= LEAST_NOTABLE && unused >= total.live.bytes / 4)
		printf("unused     %s of the heap is free and not known to be returned; `coreheap frag` "
		       "says why\n",
		       ch_size_figure(unused).text);
}

static char *class_name(const struct ch_usage *row)
{
	switch (row->kind) {
	case CH_RUN_SLAB:
		return ch_format("%s bytes", ch_count_figure(row->key).text);
	case CH_RUN_MIXED:
		return ch_format("up to %s bytes", ch_count_figure(row->key).text);
	case CH_RUN_LARGE:
		return ch_format("large, up to %s", ch_size_figure(row->key).text);
	case CH_RUN_SPARE:
		return ch_strdup("free pages");
	default:
		return ch_strdup("(other)");
	}
}

static char *arena_name(const struct ch_usage *row)
{
	if (row->kind == CH_RUN_OTHER)
		return ch_strdup("(other)");
	return row->key == CH_NO_ARENA ? ch_strdup("no arena") : ch_format("arena %" PRIu64, row->key);
}

static void print_usage(const struct ch_cli *cli, enum ch_style style, const struct ch_usage *row,
                        const char *name)
{
	ch_print(cli, style, "%10s %10s %10s %10s %10s  %s\n", ch_size_figure(row->live.bytes).text,
	         ch_size_figure(row->cached.bytes).text,
	         ch_size_figure(row->free.bytes - row->returned).text,
	         row->is_returned_known ? ch_size_figure(row->returned).text : "?",
	         ch_size_figure(row->pinned.bytes).text, name);
}

static void print_table(const struct ch_cli *cli, const ch_usages *rows, uint32_t allocator,
                        const char *heading, char *(*name_of)(const struct ch_usage *))
{
	ch_print(cli, CH_DIM, "\n%10s %10s %10s %10s %10s  %s\n", "live", "cached", "free", "returned",
	         "pinned", heading);
	size_t shown = ch_cli_rows(cli, rows->count, USUAL_ROWS), seen = 0;
	struct ch_usage rest = {0};
	CH_FOR_EACH (row, rows) {
		if (row->allocator != allocator)
			continue;
		if (seen++ < shown) {
			CH_AUTO_FREE char *name = name_of(row);
			print_usage(cli, CH_PLAIN, row, name);
		} else {
			ch_usage_add(&rest, row);
			rest.is_returned_known = row->is_returned_known;
		}
	}
	if (seen > shown) {
		CH_AUTO_FREE char *name = ch_format("(%s more)", ch_count_figure(seen - shown).text);
		print_usage(cli, CH_PLAIN, &rest, name);
	}
}

static void print_allocator(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                            uint32_t number)
{
	const char *name = ch_snapshot_text(snapshot, snapshot->allocators.items[number].name);
	CH_AUTO_FREE char *heading = ch_format("size class of %s", name);
	print_table(cli, &snapshot->fragmentation.classes, number, heading, class_name);
	struct ch_usage total = total_of(snapshot, number);
	print_usage(cli, CH_BOLD, &total, "total");
	size_t arenas = 0;
	CH_FOR_EACH (row, &snapshot->fragmentation.arenas)
		arenas += row->allocator == number;
	if (arenas > 1)
		print_table(cli, &snapshot->fragmentation.arenas, number, "arena", arena_name);
}

static void print_pinner(const struct ch_pinner *pinner)
{
	printf("%10s %10s %11s  ", ch_size_figure(pinner->pinned).text,
	       ch_size_figure(pinner->blocks.bytes).text, ch_count_figure(pinner->blocks.count).text);
}

static void print_pinners(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	__auto_type pinners = &snapshot->fragmentation.pinners;
	if (pinners->count)
		ch_print(cli, CH_DIM, "\n%10s %10s %11s  owner\n", "pinned", "live", "blocks");
	size_t shown = ch_cli_rows(cli, pinners->count, USUAL_ROWS);
	struct ch_pinner rest = {0};
	CH_FOR_EACH (pinner, pinners) {
		if (!pinner->owner || pinner >= pinners->items + shown) {
			ch_pinner_add(&rest, pinner);
			continue;
		}
		print_pinner(pinner);
		fputs(ch_snapshot_text(snapshot, pinner->owner), stdout);
		ch_print_declaration(cli, ch_snapshot_text(snapshot, pinner->type), "", 0);
	}
	if (rest.pinned) {
		print_pinner(&rest);
		ch_print(cli, CH_DIM, "(other)\n");
	}
}

static void print_text(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	if (!snapshot->fragmentation.is_known) {
		puts("unused     not known: this snapshot does not record fragmentation");
		return;
	}
	struct ch_usage total = total_of(snapshot, ALL_ALLOCATORS);
	uint64_t unused = ch_usage_unused(&total);
	printf("unused     %s cached or free, %s of the heap\n", ch_size_figure(unused).text,
	       ch_percent_figure(unused, unused + total.live.bytes).text);
	printf("pinned     %s in %s page%s that live blocks fill to a quarter or less\n",
	       ch_size_figure(total.pinned.bytes).text, ch_count_figure(total.pinned.count).text,
	       total.pinned.count == 1 ? "" : "s");
	print_pinners(cli, snapshot);
	for (uint32_t number = 0; number < snapshot->allocators.count; number++)
		print_allocator(cli, snapshot, number);
}

static json_t *json_usage(const struct ch_usage *row)
{
	return json_pack("{so so so so so}", "live", ch_json_tally(row->live), "cached",
	                 ch_json_tally(row->cached), "free", ch_json_tally(row->free), "returned",
	                 row->is_returned_known ? json_integer(row->returned) : json_null(), "pinned",
	                 ch_json_tally(row->pinned));
}

static json_t *json_class(const struct ch_usage *row)
{
	CH_AUTO_FREE char *name = class_name(row);
	return json_pack("{ss ss so}", "name", name, "kind", kind_names[row->kind], "size",
	                 row->key ? json_integer(row->key) : json_null());
}

static json_t *json_arena(const struct ch_usage *row)
{
	CH_AUTO_FREE char *name = arena_name(row);
	bool has_number = row->kind != CH_RUN_OTHER && row->key != CH_NO_ARENA;
	return json_pack("{ss so}", "name", name, "arena",
	                 has_number ? json_integer(row->key) : json_null());
}

static json_t *json_table(const struct ch_cli *cli, const ch_usages *rows, uint32_t allocator,
                          json_t *(*key_of)(const struct ch_usage *))
{
	json_t *table = json_array();
	size_t shown = ch_cli_rows(cli, rows->count, USUAL_ROWS);
	CH_FOR_EACH (row, rows) {
		if (row->allocator != allocator || json_array_size(table) == shown)
			continue;
		json_t *object = key_of(row);
		json_object_update_new(object, json_usage(row));
		json_array_append_new(table, object);
	}
	return table;
}

json_t *ch_json_fragmentation(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	const struct ch_fragmentation *known = &snapshot->fragmentation;
	json_t *allocators = json_array(), *owners = json_array();
	for (uint32_t number = 0; number < snapshot->allocators.count; number++) {
		struct ch_usage total = total_of(snapshot, number);
		json_array_append_new(
		    allocators,
		    json_pack("{ss so so so}", "name",
		              ch_snapshot_text(snapshot, snapshot->allocators.items[number].name), "total",
		              json_usage(&total), "classes",
		              json_table(cli, &known->classes, number, json_class), "arenas",
		              json_table(cli, &known->arenas, number, json_arena)));
	}
	for (size_t i = 0; i < ch_cli_rows(cli, known->pinners.count, USUAL_ROWS); i++) {
		const struct ch_pinner *pinner = &known->pinners.items[i];
		json_t *row = ch_json_row(
		    pinner->owner ? ch_snapshot_text(snapshot, pinner->owner) : "(other)", pinner->blocks);
		json_object_set_new(row, "type", ch_json_text(ch_snapshot_text(snapshot, pinner->type)));
		json_object_set_new(row, "pinned", json_integer(pinner->pinned));
		json_array_append_new(owners, row);
	}
	struct ch_usage total = total_of(snapshot, ALL_ALLOCATORS);
	return json_pack("{so so so}", "total", json_usage(&total), "allocators", allocators, "owners",
	                 owners);
}

struct ch_error *ch_run_frag(struct ch_cli *cli)
{
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(ch_input_load(cli, cli->operands.items[0], CH_DETAIL_TOTALS, &snapshot));
	if (snapshot->sites.is_profile)
		return ch_input_refuse_profile(cli, cli->operands.items[0]);
	if (cli->options.json) {
		json_t *result = ch_json_totals(cli, snapshot);
		json_object_set_new(result, "fragmentation",
		                    snapshot->fragmentation.is_known ? ch_json_fragmentation(cli, snapshot)
		                                                     : json_null());
		ch_json_print(result);
	} else if (ch_print_headline(cli, snapshot)) {
		print_text(cli, snapshot);
	}
	return NULL;
}
