#include "src/engine/type/slabs.h"

#include "src/engine/type/identify/judge.h"
#include "src/engine/type/objects.h"
#include "src/engine/type/pointers.h"

enum {
	SLAB_KEY = 0x1ffff, // that no type's id is likely to have
	LONGEST_TEXT = 1 << 20
};

static void list_target(void *evidence, uint64_t address, uint64_t size_and_kind)
{
	CH_PUSH(&((struct ch_pool_evidence *)evidence)->targets,
	        (struct ch_pool_target){address, size_and_kind >> 8, (uint8_t)size_and_kind});
}

static void note_target(struct ch_scanner *scanner, const struct ch_cut_slab *slab,
                        uint64_t address, uint64_t size, enum ch_extent_kind kind)
{
	if (!scanner->index->pieces->is_survey || !ch_range_contains(slab->unlisted, address))
		return;
	if (size > slab->unlisted.end - address) {
		size = 0;
		kind = CH_EXTENT_WORD;
	}
	uint64_t start = address - address % scanner->word;
	if (start < slab->unlisted.start)
		return;
	size += size ? address - start : 0;
	ch_have_effect(
	    (struct ch_effect){list_target, &scanner->typing->pool_evidence, start, size << 8 | kind});
}

// The class that a vtable pointer at the address names, or NULL.
static const struct ch_type *class_at(struct ch_scanner *scanner, uint64_t address)
{
	const uint8_t *bytes =
	    address % scanner->word ? NULL : ch_index_bytes(scanner->index, address, scanner->word);
	const struct ch_vtable *vtable = bytes ? ch_typer_vtable(&scanner->typer, bytes) : NULL;
	return vtable && !vtable->offset && vtable->type && vtable->type->size ? vtable->type : NULL;
}

static void note_text(struct ch_scanner *scanner, const struct ch_cut_slab *slab, uint64_t address)
{
	uint64_t room = CH_MIN(slab->extent.end - address, LONGEST_TEXT);
	const uint8_t *bytes = ch_index_bytes(scanner->index, address, room);
	uint64_t length = bytes ? ch_text_length(bytes, room) : 0;
	note_target(scanner, slab, address, length ? length + 1 : 0,
	            length ? CH_EXTENT_TEXT : CH_EXTENT_WORD);
}

// False if the bytes do not read as the type.
static bool note_record(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                        const struct ch_cut_slab *slab, const struct ch_type *type)
{
	const struct ch_type_facts *facts = ch_facts_of(scanner, type);
	const uint8_t *bytes = ch_index_bytes(scanner->index, pointer->address, facts->size);
	if (!facts->size || !bytes || pointer->address % CH_MIN(facts->alignment, scanner->word) ||
	    !ch_is_plausible(&scanner->typer, type, bytes))
		return false;
	const struct ch_slot *slot = pointer->place->slot;
	uint64_t size = facts->size, room = slab->extent.end - pointer->address;
	if (pointer->way == CH_WAY_TYPED && slot->count_count && !slot->link &&
	    pointer->used - 1 < room / size)
		size *= pointer->used;
	bool is_open =
	    facts->is_flexible || facts->is_header || facts->is_named_header || facts->is_link;
	note_target(scanner, slab, pointer->address, size,
	            is_open ? CH_EXTENT_AT_LEAST : CH_EXTENT_TYPED);
	return true;
}

// Returns the struct or class that the pointer leads to, or NULL.
static const struct ch_type *note_pointer(struct ch_scanner *scanner,
                                          const struct ch_pointer *pointer,
                                          const struct ch_cut_slab *slab)
{
	bool is_sound = !(pointer->flags & (CH_FROM_SPARE | CH_FROM_TEXT));
	const struct ch_type *target =
	    is_sound && pointer->way == CH_WAY_TYPED ? pointer->place->target : NULL;
	const struct ch_type *record = is_sound ? class_at(scanner, pointer->address) : NULL;
	if (target && ch_type_is_record(target) &&
	    (!record || ch_facts_of(scanner, target)->size > record->size))
		record = target;
	if (record && note_record(scanner, pointer, slab, record))
		return record;
	if (target && ch_facts_of(scanner, target)->is_bytes)
		note_text(scanner, slab, pointer->address);
	else if (!(pointer->flags & CH_FROM_TEXT))
		note_target(scanner, slab, pointer->address, 0,
		            is_sound && pointer->way == CH_WAY_OPAQUE ? CH_EXTENT_OPAQUE : CH_EXTENT_WORD);
	return NULL;
}

static void scan_slab(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_cut_slab *slab)
{
	const struct ch_blocks *blocks = scanner->index->blocks;
	struct ch_range rest = slab->unlisted;
	if (slab->is_inferred)
		rest.start = slab->extent.start;
	// What a free slot points to is left over.
	if (slab->slot_size)
		rest.end = slab->unlisted.start;
	const struct ch_plan *plan = slab->type ? ch_plan_of(scanner->catalog, slab->type) : NULL;
	struct ch_view view = {rest.start,
	                       plan ? ch_index_bytes(scanner->index, rest.start, plan->size) : NULL};
	if (view.bytes) {
		scanner->source.type = slab->type;
		ch_scan(scanner,
		        ch_scope_of_vertex(scanner, plan, ch_context_beyond(scanner, pointer->place, false),
		                           NULL),
		        view);
		rest.start += plan->size;
	}
	for (ch_block piece = slab->first; slab->is_inferred && !slab->slot_size && piece < slab->end;
	     piece++) {
		if (rest.start < blocks->address[piece])
			ch_scan_range(scanner, ch_own_words(scanner), rest.start, blocks->address[piece]);
		rest.start = CH_MAX(rest.start, blocks->address[piece] + ch_blocks_size(blocks, piece));
	}
	if (rest.start < rest.end)
		ch_scan_range(scanner, ch_own_words(scanner), rest.start, rest.end);
}

static void enter_slab(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_cut_slab *slab, uint32_t kind)
{
	const struct ch_hit nowhere = {.block = CH_NO_BLOCK};
	if (!ch_enter_object(scanner, pointer, kind, &nowhere, slab->extent, SLAB_KEY))
		return;
	scanner->graph->slab_vertices[slab - scanner->index->pieces->slabs.items] =
	    scanner->source.vertex;
	scan_slab(scanner, pointer, slab);
}

// At the start of a slab lies the first object, or the pool's header. A pointer to a struct other
// than that header means the object.
static bool means_whole(const struct ch_pointer *pointer, const struct ch_cut_slab *slab)
{
	const struct ch_type *target = pointer->way == CH_WAY_TYPED ? pointer->place->target : NULL;
	return slab->is_inferred && pointer->address == slab->extent.start &&
	       (!target || !ch_type_is_record(target) || slab->unlisted.start > slab->extent.start);
}

static uint32_t kind_to_whole(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                              const struct ch_cut_slab *slab)
{
	if (pointer->way == CH_WAY_WORD || pointer->flags & (CH_FROM_SPARE | CH_FROM_TEXT))
		return ch_plain_kind(scanner, pointer, CH_RANK_WORD);
	if (pointer->way != CH_WAY_TYPED || pointer->place->target != slab->type)
		return ch_plain_kind(scanner, pointer, pointer->place->rank);
	struct ch_identity header =
	    ch_identity_object(&scanner->typer, slab->type, 0, CH_EVIDENCE_POINTER);
	return ch_typed_kind(scanner, pointer, &header, 0);
}

// A pool's object may be a variable, or a member of a larger block. Its pointer to the pool's
// records says which, so the anchor gets a vertex of its own from that.
static void enter_anchor(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const struct ch_cut_slab *slab)
{
	const struct ch_pieces *pieces = scanner->index->pieces;
	const struct ch_path_step *step = pointer->place->path;
	ch_block holder = ch_index_find(scanner->index, slab->anchor).block;
	bool names_pool =
	    holder == CH_NO_BLOCK
	        ? ch_is_root(scanner->graph, pointer->source) && !ch_slab_at(pieces, slab->anchor)
	        : pointer->source == holder && pieces->kinds[holder] != CH_PIECE_HEAD && step &&
	              (step->kind == CH_STEP_MEMBER || step->kind == CH_STEP_ELEMENTS);
	if (!names_pool || pointer->flags & (CH_FROM_SPARE | CH_FROM_TEXT))
		return;
	const struct ch_hit nowhere = {.block = CH_NO_BLOCK};
	if (ch_enter_object(scanner, pointer, ch_plain_kind(scanner, pointer, CH_RANK_REFERENCE),
	                    &nowhere, (struct ch_range){slab->anchor, slab->anchor + scanner->word},
	                    SLAB_KEY))
		scanner->graph->slab_vertices[slab - pieces->slabs.items] = scanner->source.vertex;
}

void ch_share_anchors(struct ch_scanner *scanner)
{
	const struct ch_pieces *pieces = scanner->index->pieces;
	if (!pieces || pieces->is_survey)
		return;
	ch_vertex *vertices = scanner->graph->slab_vertices;
	CH_AUTO_MAP by_anchor = {0};
	for (size_t i = 0; i < pieces->slabs.count; i++) {
		if (vertices[i] && pieces->slabs.items[i].anchor)
			ch_map_at(&by_anchor, pieces->slabs.items[i].anchor)->number = vertices[i];
	}
	for (size_t i = 0; by_anchor.count && i < pieces->slabs.count; i++) {
		if (!vertices[i] && pieces->slabs.items[i].anchor)
			vertices[i] = ch_map_get(&by_anchor, pieces->slabs.items[i].anchor).number;
	}
}

bool ch_reach_any_slab(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_hit *hit)
{
	const struct ch_pieces *pieces = scanner->index->pieces;
	bool is_in_piece = hit->block != CH_NO_BLOCK;
	if (is_in_piece &&
	    (hit->offset || pieces->is_survey || pieces->kinds[hit->block] != CH_PIECE_FOUND))
		return false;
	const struct ch_cut_slab *slab = ch_slab_at(pieces, pointer->address);
	if (slab && means_whole(pointer, slab)) {
		enter_slab(scanner, pointer, slab, kind_to_whole(scanner, pointer, slab));
		return true;
	}
	if (!slab || is_in_piece)
		return false;
	bool is_unlisted = !slab->slot_size && ch_range_contains(slab->unlisted, pointer->address);
	const struct ch_type *record = is_unlisted ? note_pointer(scanner, pointer, slab) : NULL;
	if (record)
		ch_visit_object(scanner, pointer, record, hit, pointer->address);
	// The pool's own pointer to its free space says whose it is.
	bool is_declared = pointer->way != CH_WAY_WORD && !record;
	if (slab->is_inferred || (pieces->is_survey && slab->unlisted.start < slab->unlisted.end))
		enter_slab(
		    scanner, pointer, slab,
		    ch_plain_kind(scanner, pointer, is_declared ? CH_RANK_REFERENCE : CH_RANK_INTERIOR));
	else if (slab->anchor && !is_unlisted && !pieces->is_survey)
		enter_anchor(scanner, pointer, slab);
	return true;
}

bool ch_reach_slab_as_storage(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                              const struct ch_hit *hit, uint64_t size)
{
	const struct ch_cut_slab *slab = ch_slab_at(scanner->index->pieces, pointer->address);
	if (!slab)
		return false;
	uint64_t whole = slab->extent.end - slab->extent.start;
	if (slab->is_inferred && pointer->address == slab->extent.start && size > whole / 2) {
		enter_slab(scanner, pointer, slab, ch_plain_kind(scanner, pointer, pointer->place->rank));
		return true;
	}
	if (hit->block == CH_NO_BLOCK && !(pointer->flags & CH_FROM_SPARE))
		note_target(scanner, slab, pointer->address, size, CH_EXTENT_TYPED);
	return false;
}

bool ch_scan_remaining_slabs(struct ch_scanner *scanner)
{
	const struct ch_pieces *pieces = scanner->index->pieces;
	bool has_any = false;
	for (size_t i = 0; pieces && i < pieces->slabs.count; i++) {
		const struct ch_cut_slab *slab = &pieces->slabs.items[i];
		if (!slab->is_inferred || scanner->graph->slab_vertices[i])
			continue;
		ch_block piece = slab->first;
		while (piece < slab->end && !scanner->graph->entries[piece].arrival)
			piece++;
		if (piece == slab->end)
			continue;
		struct ch_pointer pointer =
		    ch_word_from(scanner, ch_own_words(scanner)->scope, piece, piece, slab->extent.start);
		enter_slab(scanner, &pointer, slab, ch_plain_kind(scanner, &pointer, CH_RANK_INTERIOR));
		has_any = true;
	}
	return has_any;
}
