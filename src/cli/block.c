#include "src/cli/block.h"

#include "src/cli/print.h"
#include "src/query/sites.h"

#include <inttypes.h>

enum {
	USUAL_REFERRERS = 10,
	USUAL_FRAMES = 16
};

static json_t *json_owner(const struct ch_snapshot *snapshot, uint32_t owner)
{
	CH_AUTO_TEXT path = {0};
	return json_string(ch_owner_name(snapshot, owner, &path));
}

json_t *ch_json_block(const struct ch_snapshot *snapshot, ch_block block)
{
	if (block == CH_NO_BLOCK)
		return json_null();
	const struct ch_row *row = ch_row_of(snapshot, block);
	return json_pack("{so sI ss so so}", "address", ch_json_address(snapshot->live.address[block]),
	                 "size", (json_int_t)ch_blocks_size(&snapshot->live, block), "state",
	                 ch_state_name(row->state), "type",
	                 ch_json_text(ch_snapshot_text(snapshot, row->type)), "owner",
	                 json_owner(snapshot, row->owner));
}

json_t *ch_json_set_pointer(const struct ch_snapshot *snapshot, json_t *object, uint32_t edge)
{
	const struct ch_edges *edges = &snapshot->edges;
	bool is_in_block = edge < edges->first[snapshot->live.count];
	json_object_set_new(object, "via",
	                    edge == UINT32_MAX ? json_null() : json_owner(snapshot, edges->via[edge]));
	json_object_set_new(object, "offset",
	                    is_in_block ? json_integer(edges->offset[edge]) : json_null());
	return object;
}

json_t *ch_json_referrers(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                          const ch_edge_list *referrers)
{
	json_t *list = json_array();
	size_t shown = ch_cli_rows(cli, referrers->count, USUAL_REFERRERS);
	for (size_t i = 0; i < CH_MIN(shown, referrers->count); i++) {
		uint32_t edge = referrers->items[i];
		json_t *from =
		    json_pack("{so}", "from", ch_json_block(snapshot, ch_edge_source(snapshot, edge)));
		json_array_append_new(list, ch_json_set_pointer(snapshot, from, edge));
	}
	return list;
}

static uint32_t call_of(const struct ch_snapshot *snapshot, ch_block block)
{
	const uint32_t *calls = snapshot->sites.call_of_block;
	return calls && block != CH_NO_BLOCK ? calls[block] : 0;
}

json_t *ch_json_stack(const struct ch_snapshot *snapshot, ch_block block)
{
	uint32_t number = call_of(snapshot, block);
	json_t *frames = number ? json_array() : json_null();
	for (; number; number = snapshot->sites.calls.items[number].caller) {
		const struct ch_call *call = &snapshot->sites.calls.items[number];
		const struct ch_snapshot_frame *frame = &call->frame;
		json_array_append_new(
		    frames, json_pack("{so so so so so sb}", "function",
		                      ch_json_text(ch_snapshot_text(snapshot, frame->function)), "file",
		                      ch_json_text(ch_snapshot_text(snapshot, frame->file)), "line",
		                      frame->line ? json_integer(frame->line) : json_null(), "module",
		                      ch_json_text(ch_snapshot_text(snapshot, frame->module)), "offset",
		                      ch_json_address(call->offset), "inlined", (int)frame->inlined));
	}
	return frames;
}

void ch_print_stack(const struct ch_cli *cli, const struct ch_snapshot *snapshot, ch_block block)
{
	const struct ch_sites *sites = &snapshot->sites;
	if (!sites->call_of_block)
		return;
	uint32_t call = call_of(snapshot, block);
	if (!call) {
		printf("allocated  (%s)\n", sites->sampling_period ? "not sampled" : "not recorded");
		return;
	}
	size_t depth = 0, shown = ch_cli_rows(cli, SIZE_MAX, USUAL_FRAMES);
	for (; call; call = sites->calls.items[call].caller, depth++) {
		CH_AUTO_TEXT name = {0};
		if (depth < shown)
			printf("%-11s%s\n", depth ? "" : "allocated",
			       ch_call_name(snapshot, call, true, &name));
	}
	if (depth > shown)
		ch_print(cli, CH_DIM, "%-11s(%zu more; -n 0 shows all)\n", "", depth - shown);
}

void ch_print_block(const struct ch_snapshot *snapshot, ch_block block)
{
	printf("0x%" PRIx64 "  %s, %s", snapshot->live.address[block],
	       ch_row_type(snapshot, ch_row_of(snapshot, block)),
	       ch_size_figure(ch_blocks_size(&snapshot->live, block)).text);
}

void ch_print_owner(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                    const char *prefix, uint32_t index)
{
	const struct ch_owner *owner = &snapshot->owners.items[index];
	CH_AUTO_TEXT path = {0};
	printf("%s%s", prefix, ch_owner_name(snapshot, index, &path));
	ch_print_declaration(cli, ch_snapshot_text(snapshot, owner->declared_type),
	                     ch_snapshot_text(snapshot, owner->file), owner->line);
}

void ch_print_referrers(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                        const ch_edge_list *referrers)
{
	size_t shown = ch_cli_rows(cli, referrers->count, USUAL_REFERRERS);
	for (size_t i = 0; i < CH_MIN(shown, referrers->count); i++) {
		uint32_t edge = referrers->items[i];
		ch_block source = ch_edge_source(snapshot, edge);
		if (source != CH_NO_BLOCK) {
			fputs("  ", stdout);
			ch_print_block(snapshot, source);
			printf(", at +%u:", snapshot->edges.offset[edge]);
		}
		ch_print_owner(cli, snapshot, "  ", snapshot->edges.via[edge]);
	}
	if (shown < referrers->count)
		printf("  (%s more)\n", ch_count_figure(referrers->count - shown).text);
}
