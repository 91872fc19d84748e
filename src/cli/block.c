#include "src/cli/block.h"

#include "src/cli/print.h"

#include <inttypes.h>

enum {
	USUAL_REFERRERS = 10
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
