#include "src/engine/type/runtime.h"

#include "src/engine/type/hints.h"
#include "src/engine/type/identify/recorded.h"
#include "src/engine/type/pointers.h"

// Any other pointer than one to the object's start is the runtime's own, as a collector's link is.
static uint32_t kind_of(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                        const struct ch_identity *identity, uint64_t offset)
{
	if (offset != identity->start)
		return ch_plain_kind(scanner, pointer, CH_RANK_INTERIOR);
	if (pointer->way == CH_WAY_TYPED)
		return ch_typed_kind(scanner, pointer, identity, offset);
	bool is_declared = pointer->way == CH_WAY_OPAQUE && !(pointer->flags & CH_FROM_SPARE);
	return ch_plain_kind(scanner, pointer, is_declared ? pointer->place->rank : CH_RANK_WORD);
}

// A runtime may keep part of an object in a table, where no pointer from the object leads. The edge
// is added as if one did, and only between blocks that are reached anyway.
static void give_to_owner(struct ch_scanner *scanner, const struct ch_recorded *part,
                          const struct ch_hit *hit)
{
	ch_will_change_shared();
	if (!ch_map_add(&scanner->side_parts, hit->block))
		return;
	struct ch_hit owner = ch_index_find(scanner->index, ch_evaluate(part->kind->owner, part->view));
	if (owner.block == CH_NO_BLOCK || owner.block == hit->block)
		return;
	CH_PUSH(&scanner->side_edges, (struct ch_side_edge){owner.block, hit->block,
	                                                    ch_side_place(scanner, part->kind->label)});
}

void ch_add_side_edges(struct ch_scanner *scanner)
{
	CH_FOR_EACH (edge, &scanner->side_edges) {
		if (!scanner->graph->entries[edge->owner].arrival)
			continue;
		struct ch_pointer pointer = {.place = edge->place, .source = edge->owner};
		ch_place_open(scanner, pointer.place);
		scanner->source = (struct ch_source){.vertex = edge->owner, .block = edge->owner};
		if (scanner->graph->has_references)
			pointer.reference = ch_reference_add(scanner, 0);
		ch_add_edge(scanner, &pointer, edge->part,
		            ch_plain_kind(scanner, &pointer, CH_RANK_UNIQUE));
	}
}

static void arrive(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                   const struct ch_hit *hit, const struct ch_identity *identity, uint32_t reading,
                   bool has_owner)
{
	if (pointer->place->hint)
		ch_note_hinted_block(pointer->place->hint, CH_HINT_FITS);
	// The table would win whenever it is reached before the owner is.
	const uint32_t kind = has_owner ? ch_plain_kind(scanner, pointer, CH_RANK_INTERIOR)
	                                : kind_of(scanner, pointer, identity, hit->offset);
	ch_arrive(scanner, pointer, hit, kind, reading);
}

bool ch_reach_recorded(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_hit *hit)
{
	if (pointer->flags & CH_FROM_TEXT)
		return false;
	const bool is_new = !scanner->graph->entries[hit->block].arrival;
	const uint32_t held = ch_arrival_of(scanner->graph, hit->block).type;
	const struct ch_identity *known = &scanner->readings.items[held]->identity;
	if (!is_new && known->evidence == CH_EVIDENCE_RECORDED) {
		arrive(scanner, pointer, hit, known, held,
		       !scanner->is_among_unreached && scanner->side_edges.count &&
		           ch_map_get(&scanner->side_parts, hit->block).number);
		return true;
	}
	if (!is_new && !hit->offset)
		return false;
	const struct ch_recorded found =
	    ch_identify_recorded(&scanner->typer, hit, !is_new || pointer->way == CH_WAY_TYPED);
	if (!found.kind)
		return false;
	const bool has_owner = !scanner->is_among_unreached && found.kind->owner;
	arrive(scanner, pointer, hit, &found.identity,
	       ch_reading_for(scanner, NULL, hit, found.identity, CH_ALL_ELEMENTS), has_owner);
	if (has_owner)
		give_to_owner(scanner, &found, hit);
	return true;
}
