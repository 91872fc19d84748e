#include "src/analysis/inspect.h"
#include "src/cli/block.h"
#include "src/cli/input.h"
#include "src/cli/print.h"
#include "src/cli/results.h"

#include <inttypes.h>
#include <string.h>

enum {
	USUAL_FIELDS = 40,
	USUAL_REFERENCES = 10,
	WIDEST_COLUMN = 40
};

static const struct {
	const char *key, *text;
} locations[] = {
    [CH_IN_LIVE_BLOCK] = {"live-block", "a live block"},
    [CH_IN_FREE_BLOCK] = {"free-block", "a free block"},
    [CH_IN_ALLOCATOR] = {"allocator", "the allocator's own memory"},
    [CH_IN_VARIABLE] = {"variable", "a variable"},
    [CH_IN_MODULE] = {"module", "a module"},
    [CH_IN_STACK] = {"stack", "a stack"},
    [CH_IN_MAPPING] = {"mapping", "a mapping"},
    [CH_IN_NOTHING] = {"unmapped", NULL},
};

struct answer {
	const struct ch_cli *cli;
	const struct ch_snapshot *snapshot;
	const struct ch_inspection *inspection;
	uint64_t address;
	ch_edge_list referrers;
	uint32_t first_reference, reference_count, references_shown;
};

json_t *ch_json_fields(const struct ch_snapshot *snapshot, const struct ch_inspection *inspection)
{
	json_t *fields = json_array();
	CH_FOR_EACH (field, &inspection->fields) {
		json_array_append_new(
		    fields, json_pack("{sI so so ss so}", "offset", (json_int_t)field->offset, "name",
		                      ch_json_text(field->name), "type", ch_json_text(field->type), "value",
		                      field->value, "target", ch_json_block(snapshot, field->target)));
	}
	return fields;
}

static json_t *json_references(const struct answer *answer)
{
	const struct ch_snapshot *snapshot = answer->snapshot;
	json_t *references = json_array();
	for (uint32_t i = 0; i < answer->references_shown; i++) {
		uint32_t edge = answer->first_reference + i;
		json_t *to = json_pack("{so}", "to", ch_json_block(snapshot, snapshot->edges.target[edge]));
		json_array_append_new(references, ch_json_set_pointer(snapshot, to, edge));
	}
	return references;
}

static void print_json(const struct answer *answer)
{
	const struct ch_inspection *inspection = answer->inspection;
	struct ch_range extent = inspection->extent;
	bool is_mapped = inspection->location != CH_IN_NOTHING;
	json_t *result = ch_json_result(answer->cli);
	json_object_update_new(
	    result, json_pack("{so ss so so so}", "address", ch_json_address(answer->address),
	                      "location", locations[inspection->location].key, "start",
	                      is_mapped ? ch_json_address(extent.start) : json_null(), "size",
	                      is_mapped ? json_integer(extent.end - extent.start) : json_null(), "name",
	                      ch_json_text(inspection->name)));
	json_object_update_new(
	    result,
	    json_pack("{so so so sb so so}", "block",
	              ch_json_block(answer->snapshot, inspection->block), "evidence",
	              ch_json_text(inspection->evidence), "fields",
	              ch_json_fields(answer->snapshot, inspection), "more_fields",
	              inspection->has_more_fields, "references", json_references(answer), "referrers",
	              ch_json_referrers(answer->cli, answer->snapshot, &answer->referrers)));
	json_object_set_new(result, "stack", ch_json_stack(answer->snapshot, inspection->block));
	ch_json_print(result);
}

static int widen(int width, const char *text)
{
	return CH_MAX(width, (int)strnlen(text ? text : "", WIDEST_COLUMN));
}

static void print_fields(const struct answer *answer)
{
	const struct ch_inspection *inspection = answer->inspection;
	int name_width = 0, type_width = 0;
	CH_FOR_EACH (field, &inspection->fields) {
		name_width = widen(name_width, field->name);
		type_width = widen(type_width, field->type);
	}
	if (inspection->fields.count)
		putchar('\n');
	CH_FOR_EACH (field, &inspection->fields) {
		printf("  +%-5" PRIu64 " %-*s ", field->offset, name_width, field->name ? field->name : "");
		ch_print(answer->cli, CH_DIM, " %-*s ", type_width, field->type ? field->type : "");
		printf(" %s", field->value);
		if (field->target != CH_NO_BLOCK) {
			fputs("  → ", stdout);
			ch_print_block(answer->snapshot, field->target);
		}
		putchar('\n');
	}
	if (inspection->has_more_fields)
		puts("  (more; -n 0 shows all)");
}

static void print_pointers(const struct answer *answer)
{
	const struct ch_snapshot *snapshot = answer->snapshot;
	if (answer->reference_count)
		puts("\nPoints to");
	for (uint32_t i = 0; i < answer->references_shown; i++) {
		printf("  +%-5u ", snapshot->edges.offset[answer->first_reference + i]);
		ch_print_block(snapshot, snapshot->edges.target[answer->first_reference + i]);
		putchar('\n');
	}
	if (answer->references_shown < answer->reference_count)
		printf("  (%s more)\n",
		       ch_count_figure(answer->reference_count - answer->references_shown).text);
	puts(answer->referrers.count ? "\nPointed to from" : "\nNothing points to it.");
	ch_print_referrers(answer->cli, snapshot, &answer->referrers);
}

static void print_text(const struct answer *answer)
{
	const struct ch_inspection *inspection = answer->inspection;
	struct ch_range extent = inspection->extent;
	if (inspection->location == CH_IN_NOTHING) {
		printf("0x%" PRIx64 " is in no mapping that the dump knows of\n", answer->address);
		return;
	}
	printf("0x%" PRIx64 " is at +%" PRIu64 " in %s of %s%s%s\n", answer->address,
	       answer->address - extent.start, locations[inspection->location].text,
	       ch_size_figure(extent.end - extent.start).text, inspection->name ? ": " : "",
	       inspection->name ? inspection->name : "");
	if (inspection->block != CH_NO_BLOCK) {
		const struct ch_row *row = ch_row_of(answer->snapshot, inspection->block);
		fputs("type       ", stdout);
		ch_print(answer->cli, CH_BOLD, "%s\n", ch_row_type(answer->snapshot, row));
		printf("evidence   %s\nstate      %s\n", inspection->evidence, ch_state_name(row->state));
		ch_print_owner(answer->cli, answer->snapshot, "owner      ", row->owner);
		ch_print_stack(answer->cli, answer->snapshot, inspection->block);
	}
	ch_print_partial(answer->cli);
	print_fields(answer);
	if (inspection->block != CH_NO_BLOCK)
		print_pointers(answer);
}

static void find_pointers(struct answer *answer, ch_block block)
{
	const struct ch_edges *edges = &answer->snapshot->edges;
	if (edges->owning_edge[block] != UINT32_MAX)
		CH_PUSH(&answer->referrers, edges->owning_edge[block]);
	ch_referrers_find(answer->snapshot, block, &answer->referrers);
	answer->first_reference = edges->first[block];
	answer->reference_count = edges->first[block + 1] - edges->first[block];
	size_t shown = ch_cli_rows(answer->cli, answer->reference_count, USUAL_REFERENCES);
	answer->references_shown = CH_MIN(shown, answer->reference_count);
}

struct ch_error *ch_run_show(struct ch_cli *cli)
{
	const char *path = cli->operands.items[0], *word = cli->operands.items[1];
	struct answer answer = {.cli = cli};
	if (!ch_address_parse(word, &answer.address))
		return ch_error_usage("`%s` is not an address; give one in hexadecimal, as `list` does",
		                      word);
	CH_AUTO(ch_input) *input = NULL;
	CH_AUTO(ch_analysis) *analysis = NULL;
	CH_TRY(ch_input_open_dump(cli, path, &input));
	input->analysis.watch = answer.address;
	CH_TRY(ch_input_analyze(cli, path, input, CH_DETAIL_GRAPH, &analysis));
	ch_input_accept(cli, NULL, analysis->snapshot);

	CH_AUTO(ch_inspection) *inspection =
	    ch_inspect(analysis, answer.address, ch_cli_rows(cli, SIZE_MAX, USUAL_FIELDS));
	answer.snapshot = analysis->snapshot;
	answer.inspection = inspection;
	if (inspection->block != CH_NO_BLOCK)
		find_pointers(&answer, inspection->block);
	(cli->options.json ? print_json : print_text)(&answer);
	CH_ARRAY_RELEASE(&answer.referrers);
	return NULL;
}
