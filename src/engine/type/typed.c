// What a typed pointer says of the block that it leads to, and how strong an edge it makes.
#include "src/engine/type/dead_ends.h"
#include "src/engine/type/hints.h"
#include "src/engine/type/identify/headers.h"
#include "src/engine/type/identify/subtypes.h"
#include "src/engine/type/mappings.h"
#include "src/engine/type/objects.h"
#include "src/engine/type/pointers.h"
#include "src/engine/type/pool_clues.h"
#include "src/engine/type/precedents.h"
#include "src/engine/type/runtime.h"
#include "src/engine/type/slabs.h"
#include "src/engine/type/stated.h"

enum {
	LARGEST_OFFSET = 1 << 16, // of a link that is told from others
	RECENT_EDGES = 4
};

// All that decides the kind of a typed pointer's edge, besides its place.
struct edge_facts {
	const struct ch_type *type; // of the block
	uint64_t start, offset;     // of that type, and of where the pointer leads
	uint64_t source_type;       // for a link
	uint32_t source_offset;
	ch_name name;
	uint32_t flags; // the pointer's, and above them whether it is an array and has a vtable
};

// One place may lead to several types by turns.
struct ch_recent_edges {
	size_t added;
	struct recent_edge {
		struct edge_facts facts;
		uint32_t kind;
	} items[RECENT_EDGES];
};

// One typed pointer that is being reached.
struct visit {
	const struct ch_pointer *pointer;
	const struct ch_type *target;
	struct ch_hit hit;
	bool may_wait;
};

static const struct ch_type *first_member_type(const struct ch_type *type)
{
	struct ch_members members = ch_type_members(type);
	return members.count && members.items[0].type->kind == CH_TYPE_STRUCT ? members.items[0].type
	                                                                      : NULL;
}

// The elements of one list may be of several types that start with the same base.
static bool are_alike(const struct ch_type *a, const struct ch_type *b, const struct ch_type *link)
{
	if (a == b || !a || !b)
		return a == b;
	const struct ch_type *x = first_member_type(a), *y = first_member_type(b);
	return (x && x != link && (x == y || x == b)) || (y == a && y != link);
}

static uint64_t within_element(struct ch_scanner *scanner, const struct ch_type *type,
                               uint64_t offset)
{
	uint64_t size = type ? ch_facts_of(scanner, type)->size : 0;
	return CH_MIN(size && offset >= size + CH_LONGEST_HEADER ? offset % size : offset,
	              LARGEST_OFFSET);
}

// A list's head and its links have one type. What tells them apart is that only links are seen to
// lead on to their like, which the own stage finds out from the chains that are noted here.
static void describe_link(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                          const struct ch_identity *identity, uint64_t offset,
                          struct ch_edge_kind *kind)
{
	const struct ch_slot_place *place = pointer->place;
	const struct ch_type *source = NULL;
	kind->target_offset = within_element(scanner, identity->type, offset);
	kind->is_link = place->slot->link;
	if (kind->is_link) {
		memcpy(&source, &pointer->used, sizeof(source));
		kind->chain_path = place->scope->path;
		kind->from_outside = pointer->flags & CH_FROM_OUTSIDE;
		kind->source_offset = within_element(scanner, source, pointer->spare);
		kind->continues = !kind->from_outside && kind->source_offset == kind->target_offset &&
		                  are_alike(source, identity->type, place->target);
	}
	if (!identity->type || kind->rank > CH_RANK_POINTER ||
	    !(kind->is_link || ch_facts_of(scanner, place->target)->is_link))
		return;
	if (identity->type == place->target) {
		if (kind->is_link && !kind->continues && !kind->from_outside)
			kind->rank = CH_RANK_POINTER;
		return;
	}
	kind->is_embedded = true;
	kind->chain = ch_chain_at(scanner, identity->type, kind->target_offset);
	if (source && !kind->from_outside)
		kind->source_chain = ch_chain_at(scanner, source, kind->source_offset);
}

static uint32_t find_kind(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                          const struct ch_identity *identity, uint64_t offset)
{
	struct ch_slot_place *place = pointer->place;
	const struct ch_type_facts *facts = ch_facts_of(scanner, place->target);
	bool is_whole = !offset || identity->evidence == CH_EVIDENCE_VTABLE ||
	                (identity->name && offset == identity->start) ||
	                (facts->links_itself && !identity->count);
	enum ch_rank rank = pointer->flags & CH_FROM_SPARE ? CH_RANK_WORD : place->rank;
	struct ch_edge_kind kind =
	    ch_kind_for(scanner, pointer, is_whole ? rank : CH_MAX(rank, CH_RANK_REFERENCE));
	kind.to_single = identity->name && !identity->count;
	kind.to_derived = !identity->count && identity->type != place->target && !facts->is_link &&
	                  ch_type_is_record(place->target) && identity->name &&
	                  (offset == identity->start || identity->evidence == CH_EVIDENCE_VTABLE);
	kind.to_link = facts->links_itself;
	kind.chain = place->chain;
	if (kind.to_link || place->slot->link)
		describe_link(scanner, pointer, identity, offset, &kind);
	return ch_kind_add(scanner, place, &kind);
}

static inline bool are_same(const struct edge_facts *a, const struct edge_facts *b)
{
	return a->name == b->name && a->type == b->type && a->start == b->start &&
	       a->offset == b->offset && a->source_type == b->source_type &&
	       a->source_offset == b->source_offset && a->flags == b->flags;
}

uint32_t ch_typed_kind(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_identity *identity, uint64_t offset)
{
	struct ch_slot_place *place = pointer->place;
	struct edge_facts facts = {
	    .type = identity->type,
	    .start = identity->start,
	    .offset = offset,
	    .source_type = place->slot->link ? pointer->used : 0,
	    .source_offset = pointer->spare,
	    .name = identity->name,
	    .flags = (pointer->flags & (CH_FROM_INFERRED | CH_FROM_SPARE | CH_FROM_OUTSIDE)) |
	             (identity->count != 0) << 8 | (identity->evidence == CH_EVIDENCE_VTABLE) << 9,
	};
	struct ch_recent_edges *recent = place->recent_edges;
	const size_t count = recent ? CH_MIN(recent->added, RECENT_EDGES) : 0;
	for (size_t i = 0; i < count; i++) {
		if (are_same(&recent->items[i].facts, &facts))
			return recent->items[i].kind;
	}
	uint32_t kind = find_kind(scanner, pointer, identity, offset);
	if (!ch_may_fill_cache(count < RECENT_EDGES))
		return kind;
	if (!recent)
		recent = place->recent_edges = CH_ARENA_NEW(scanner->arena, struct ch_recent_edges);
	recent->items[recent->added++ % RECENT_EDGES] = (struct recent_edge){facts, kind};
	return kind;
}

static struct ch_identity identify(struct ch_scanner *scanner, const struct visit *visit)
{
	const struct ch_slot_place *place = visit->pointer->place;
	const struct ch_slot *slot = place->slot;
	struct ch_clues clues = {
	    .holder = ch_names_text(scanner->catalog->names, place->context.member),
	    .is_element = place->context.levels,
	    .is_link = slot->link,
	    .has_count = slot->count_count,
	    .count = visit->pointer->used,
	};
	if (slot->link)
		memcpy(&clues.neighbour, &visit->pointer->used, sizeof(clues.neighbour));
	return ch_identify(&scanner->typer, visit->target, &visit->hit,
	                   slot->kind == CH_SLOT_SHAPE ? CH_OWNS_ONE : slot->claim, &clues);
}

static bool agrees(struct ch_scanner *scanner, const struct visit *visit,
                   const struct ch_identity *held)
{
	if (held->type && ((held->type == visit->target && visit->hit.offset == held->start) ||
	                   ch_identity_holds(&scanner->typer, held, visit->hit.offset, visit->target)))
		return true;
	if (held->evidence != CH_EVIDENCE_VTABLE)
		return false;
	// Without the DWARF of both classes, one may well be a base of the other.
	const struct ch_type_facts *facts = ch_facts_of(scanner, visit->target);
	return ch_type_is_record(visit->target) &&
	       (!facts->size ||
	        (facts->is_polymorphic &&
	         (!held->type || held->name != ch_catalog_name(scanner->catalog, held->type))));
}

// The block was taken for one object of no fixed size, and here is another of its kind after it.
static bool shows_pool(struct ch_scanner *scanner, const struct visit *visit,
                       const struct ch_identity *held)
{
	return held->name && held->type && !held->count &&
	       visit->hit.offset >= held->start + held->type->size &&
	       (held->evidence == CH_EVIDENCE_TAG
	            ? ch_type_holds_at(held->type, 0, visit->target)
	            : held->type == visit->target && ch_facts_of(scanner, held->type)->is_flexible);
}

// The block was taken for an array, and here is another kind of object among its elements.
static bool shows_mixed_pool(const struct visit *visit, const struct ch_identity *held)
{
	return held->count && held->evidence == CH_EVIDENCE_ARRAY && ch_type_is_record(held->type) &&
	       visit->hit.size >= CH_SMALLEST_SLAB && visit->hit.offset;
}

static void look_for_pool(struct ch_scanner *scanner, const struct visit *visit,
                          const struct ch_identity *held, const struct ch_identity *own)
{
	struct ch_reading pool = {.identity.evidence = CH_EVIDENCE_POOL};
	if (own->evidence && shows_pool(scanner, visit, held))
		pool.identity = ch_identity_of_pool(&scanner->typer, visit->target);
	else if (own->evidence != CH_EVIDENCE_PART || !shows_mixed_pool(visit, held))
		return;
	ch_dissent(scanner, visit->hit.block, ch_reading_add(scanner, &pool));
}

// Whether this pointer could give the block another reading than the one that it agrees with.
static bool may_add_to(struct ch_scanner *scanner, const struct visit *visit,
                       const struct ch_reading *held)
{
	const struct ch_slot_place *place = visit->pointer->place;
	if (!scanner->graph->entries[visit->hit.block].is_confirmed)
		return true;
	return visit->hit.offset == held->identity.start &&
	       (place->slot->count_count || place->rank <= CH_RANK_SHARED || place->slot->holds_bytes ||
	        held->context.member || scanner->has_long_hints);
}

// The kind of the edge to a block that is scanned as `held`, which the pointer does not agree with.
static uint32_t kind_of_stranger(struct ch_scanner *scanner, const struct visit *visit,
                                 const struct ch_reading *held, const struct ch_identity *own)
{
	const struct ch_pointer *pointer = visit->pointer;
	const struct ch_type_facts *facts = ch_facts_of(scanner, visit->target);
	const struct ch_hit *hit = &visit->hit;
	// What is carved from a pool says less of who owns the pool than a `void *` to the whole.
	bool is_pool = held->identity.evidence == CH_EVIDENCE_POOL;
	if (is_pool && facts->is_bytes && own->name)
		return ch_typed_kind(scanner, pointer, own, hit->offset);
	if (is_pool ||
	    (!held->identity.name && own->evidence && hit->size >= CH_SMALLEST_SLAB &&
	     hit->size / CH_POOL_OBJECTS >= facts->size && (hit->offset || !facts->links_itself)))
		return ch_plain_kind(scanner, pointer, CH_RANK_WORD);
	if (own->evidence && !held->identity.name)
		return ch_typed_kind(scanner, pointer, own, hit->offset);
	// An element of a container is lent out, and so are the bytes of anything.
	bool is_lent = held->is_storage || facts->is_bytes ||
	               (held->identity.type && ch_is_container(scanner->catalog, held->identity.type));
	return ch_plain_kind(scanner, pointer,
	                     is_lent && held->identity.name && !(pointer->flags & CH_FROM_SPARE)
	                         ? CH_RANK_REFERENCE
	                         : CH_RANK_INTERIOR);
}

static bool may_have_objects(struct ch_scanner *scanner, const struct ch_reading *held)
{
	const struct ch_identity *identity = &held->identity;
	return held->has_bytes || identity->evidence == CH_EVIDENCE_DECLARED ||
	       (identity->type && ch_facts_of(scanner, identity->type)->is_flexible);
}

// What the block will be scanned as, once this pointer has given it this reading.
static const struct ch_reading *reading_in_force(struct ch_scanner *scanner,
                                                 const struct visit *visit, uint32_t own)
{
	ch_block block = visit->hit.block;
	const struct ch_vertex_entry *entry = &scanner->graph->entries[block];
	uint32_t verdict = ch_verdict_of(scanner, block);
	if (entry->arrival && (!own || verdict || entry->is_confirmed ||
	                       !ch_is_untyped(scanner, ch_arrival_of(scanner->graph, block).type)))
		return ch_reading_at(scanner, block);
	struct ch_identity part;
	if (!verdict && !own)
		own = ch_reading_alone(scanner, &visit->hit, &part);
	return scanner->readings.items[verdict ? verdict : own];
}

static void note_hint(const struct visit *visit, bool fits, const struct ch_reading *held)
{
	struct ch_hint_outcome *hint = visit->pointer->place->hint;
	if (hint && (fits || !held->identity.name || held->identity.evidence == CH_EVIDENCE_VTABLE ||
	             held->identity.evidence == CH_EVIDENCE_TEXT))
		ch_note_hinted_block(hint, fits ? CH_HINT_FITS
		                           : held->identity.evidence == CH_EVIDENCE_VTABLE
		                               ? CH_HINT_OTHER_VTABLE
		                               : CH_HINT_UNTYPED);
}

static void note_pool_clue(struct ch_scanner *scanner, const struct visit *visit, bool fits,
                           const struct ch_identity *held)
{
	if (visit->hit.size < CH_SMALLEST_SLAB || visit->pointer->flags & CH_FROM_SPARE)
		return;
	if (!visit->hit.offset && ch_facts_of(scanner, visit->target)->is_bytes)
		ch_add_pool_clue(scanner, &visit->hit, CH_CLUE_RAW_MEMORY);
	else if (visit->hit.offset && ch_type_is_record(visit->target) &&
	         (!fits || held->evidence == CH_EVIDENCE_ARRAY || held->evidence == CH_EVIDENCE_POOL))
		ch_add_pool_clue(scanner, &visit->hit, CH_CLUE_OBJECT);
}

// Only the place and the block's reading then decide what the pointer does.
static bool has_later_precedents(const struct ch_scanner *scanner, const struct ch_pointer *pointer,
                                 const struct ch_hit *hit)
{
	const struct ch_vertex_entry *entry = &scanner->graph->entries[hit->block];
	return entry->is_confirmed && !ch_is_settled(scanner, entry) && hit->size < CH_SMALLEST_SLAB &&
	       !pointer->place->has_described_target && !ch_has_stated_objects(scanner);
}

// In C, a block that one string fills is hardly anything else.
static bool may_be_lent_bytes(struct ch_scanner *scanner, const struct visit *visit,
                              const struct ch_identity *identity)
{
	return !visit->hit.offset && identity->type == visit->target &&
	       ch_facts_of(scanner, visit->target)->is_bytes &&
	       (identity->evidence == CH_EVIDENCE_DECLARED ||
	        (identity->evidence == CH_EVIDENCE_TEXT && scanner->catalog->uses_cxx));
}

// Another pointer may yet say more of a new block, which would then cost another pass. True if this
// one has been put back for that.
static bool waits_for_better(struct ch_scanner *scanner, const struct visit *visit,
                             const struct ch_identity *identity)
{
	const bool is_inner = visit->hit.offset && !identity->name;
	if (visit->pointer->flags & CH_FROM_SPARE ||
	    !(is_inner || may_be_lent_bytes(scanner, visit, identity)))
		return false;
	struct ch_pointer late = *visit->pointer;
	late.way = CH_WAY_TYPED_LATE;
	ch_worklist_put(scanner, is_inner ? CH_TURN_OPAQUE : CH_TURN_PUT_OFF, late);
	return true;
}

static void reach_block(struct ch_scanner *scanner, const struct visit *visit)
{
	const struct ch_pointer *pointer = visit->pointer;
	const struct ch_hit *hit = &visit->hit;
	const struct ch_vertex_entry *entry = &scanner->graph->entries[hit->block];
	bool is_open = true;
	if (entry->arrival) {
		const struct ch_reading *held = ch_reading_at(scanner, hit->block);
		is_open = !ch_is_settled(scanner, entry) &&
		          !(entry->is_confirmed && held->identity.evidence >= CH_EVIDENCE_OWNED) &&
		          (!agrees(scanner, visit, &held->identity) || may_add_to(scanner, visit, held));
	}
	struct ch_identity own = is_open ? identify(scanner, visit) : CH_UNKNOWN;
	uint32_t reading =
	    ch_reading_for(scanner, pointer->place, hit, own,
	                   pointer->place->slot->count_count ? pointer->used : CH_ALL_ELEMENTS);
	const struct ch_reading *held = reading_in_force(scanner, visit, reading);
	if (visit->may_wait && !entry->arrival && waits_for_better(scanner, visit, &held->identity))
		return;
	bool fits = agrees(scanner, visit, &held->identity) ||
	            (own.name && own.name == held->identity.name && own.evidence != CH_EVIDENCE_VTABLE);
	uint32_t kind = fits ? ch_typed_kind(scanner, pointer, &held->identity, hit->offset)
	                     : kind_of_stranger(scanner, visit, held, &own);
	if (!entry->arrival && fits && reading && !pointer->place->has_described_target)
		ch_set_precedent(scanner, pointer, hit, kind, reading);
	if (!is_open && fits && has_later_precedents(scanner, pointer, hit) &&
	    hit->start + hit->offset == pointer->address)
		ch_set_later_precedent(scanner, pointer, hit, kind);
	ch_arrive(scanner, pointer, hit, kind, reading);
	note_pool_clue(scanner, visit, fits, &held->identity);
	if (!fits && is_open)
		look_for_pool(scanner, visit, &held->identity, &own);
	// The pointer's own reading may just have taken the place of the other.
	if (!fits && own.name && ch_reading_at(scanner, hit->block)->identity.name == own.name)
		fits = own.evidence != CH_EVIDENCE_VTABLE;
	else if (!fits && may_have_objects(scanner, held) && !ch_is_settled(scanner, entry))
		fits =
		    own.evidence == CH_EVIDENCE_PART
		        ? ch_visit_object(scanner, pointer, own.type, hit, hit->start + own.start)
		        : ch_visit_object(scanner, pointer, visit->target, hit, hit->start + hit->offset);
	note_hint(visit, fits, held);
}

static bool reach_firm(struct ch_scanner *scanner, const struct ch_pointer *pointer, ch_block block,
                       const struct ch_reading *held)
{
	const struct ch_slot_place *place = pointer->place;
	return held->identity.evidence >= CH_EVIDENCE_OWNED && place->rank > CH_RANK_SHARED &&
	       !place->slot->link && !place->hint && !(held->has_bytes && held->is_storage) &&
	       ch_add_edge_to_firm(scanner, pointer, block);
}

bool ch_reach_firm_object(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                          ch_block block, uint32_t offset)
{
	const struct ch_reading *held = ch_reading_at(scanner, block);
	return pointer->way == CH_WAY_TYPED && offset != CH_FAR && held->identity.type &&
	       offset < held->identity.type->size && reach_firm(scanner, pointer, block, held);
}

static inline bool follow_any_precedent(struct ch_scanner *scanner,
                                        const struct ch_pointer *pointer, const struct ch_hit *hit)
{
	if (!scanner->graph->entries[hit->block].arrival)
		return ch_follow_precedent(scanner, pointer, hit);
	return has_later_precedents(scanner, pointer, hit) &&
	       ch_follow_later_precedent(scanner, pointer, hit);
}

static void apply_description(struct ch_scanner *scanner, struct visit *visit)
{
	const struct ch_type_facts *facts = ch_facts_of(scanner, visit->target);
	if (facts->has_subtypes)
		visit->target = ch_subtype_at(&scanner->typer, visit->target, visit->pointer->address);
	if (facts->is_pointed_inside)
		visit->hit.offset = 0;
}

__attribute__((noinline)) static void reach_anything(struct ch_scanner *scanner,
                                                     const struct ch_pointer *pointer,
                                                     const struct ch_hit *hit,
                                                     bool has_tried_precedents, bool may_wait)
{
	struct visit visit = {pointer, pointer->place->target, *hit, may_wait};
	if ((hit->block == CH_NO_BLOCK && ch_is_dead_end(scanner, pointer->place, pointer->address)) ||
	    ch_reach_slab(scanner, pointer, hit))
		return;
	if (scanner->typer.object_kind_count && hit->block != CH_NO_BLOCK &&
	    ch_reach_recorded(scanner, pointer, hit))
		return;
	if (pointer->place->has_described_target)
		apply_description(scanner, &visit);
	if (hit->block == CH_NO_BLOCK) {
		if (ch_type_is_record(visit.target) && !(pointer->flags & CH_FROM_SPARE))
			ch_note_object_in_mapping(
			    scanner,
			    (struct ch_range){pointer->address, pointer->address + visit.target->size});
		ch_note_mapping_pointer(scanner, pointer, pointer->place->rank);
		ch_follow_untyped_instead(scanner, pointer);
		if (ch_visit_outside(scanner, pointer, visit.target))
			note_hint(&visit, true, NULL);
		return;
	}
	const struct ch_vertex_entry *entry = &scanner->graph->entries[hit->block];
	if (entry->arrival) {
		const struct ch_reading *held = ch_reading_at(scanner, hit->block);
		// In another pass this pointer could come before the container, and ask for yet another.
		if (scanner->verdicts && held->is_storage && entry->is_confirmed &&
		    !ch_is_settled(scanner, entry) && !scanner->verdicts[hit->block])
			ch_set_verdict(scanner, hit->block, ch_arrival_of(scanner->graph, hit->block).type);
		// A pointer that is probably stale may type only what nothing else explains. So it may
		// uphold its own verdict of the last pass only while no other pointer disagrees.
		if (pointer->flags & CH_FROM_SPARE && held->identity.name &&
		    (entry->is_confirmed || !ch_verdict_of(scanner, hit->block) ||
		     ch_map_get(&scanner->in_dispute, hit->block).number)) {
			ch_add_edge(scanner, pointer, hit->block,
			            ch_plain_kind(scanner, pointer, CH_RANK_INTERIOR));
			return;
		}
		if (entry->is_firm && reach_firm(scanner, pointer, hit->block, held))
			return;
	}
	if (!has_tried_precedents && follow_any_precedent(scanner, pointer, hit))
		return;
	// The low bits of a pointer to an aligned type are free for flags.
	if (visit.hit.offset) {
		const struct ch_type_facts *facts = ch_facts_of(scanner, visit.target);
		uint64_t alignment = CH_MIN(facts->alignment, scanner->word);
		if (hit->offset < alignment || facts->links_itself)
			visit.hit.offset -= hit->offset % alignment;
	}
	reach_block(scanner, &visit);
}

void ch_reach_typed(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                    const struct ch_hit *hit)
{
	// Nothing comes before a precedent then.
	bool is_plain = hit->block != CH_NO_BLOCK && !scanner->index->pieces &&
	                !scanner->typer.object_kind_count && !scanner->verdicts &&
	                !scanner->graph->entries[hit->block].is_firm;
	if (!is_plain || !follow_any_precedent(scanner, pointer, hit))
		reach_anything(scanner, pointer, hit, is_plain, true);
}

void ch_reach_typed_late(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const struct ch_hit *hit)
{
	struct ch_pointer typed = *pointer;
	typed.way = CH_WAY_TYPED;
	reach_anything(scanner, &typed, hit, false, false);
}
