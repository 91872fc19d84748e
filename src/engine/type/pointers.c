#include "src/engine/type/pointers.h"

#include "src/engine/type/dead_ends.h"
#include "src/engine/type/identify/headers.h"
#include "src/engine/type/mappings.h"
#include "src/engine/type/objects.h"
#include "src/engine/type/pool_clues.h"
#include "src/engine/type/runtime.h"
#include "src/engine/type/slabs.h"
#include "src/engine/type/stated.h"

enum {
	FIRST_PAGE = 4096
};

// A block that is mapped by itself, after a header, was rounded up to end where the next mapping
// starts. So a pointer to there is the next mapping's.
static bool fills_mapping(const struct ch_scanner *scanner, const struct ch_hit *hit)
{
	return hit->start % FIRST_PAGE == 2 * scanner->word && hit->size > FIRST_PAGE &&
	       (hit->start + hit->size) % FIRST_PAGE == 0;
}

static void await_container(void *scanner, uint64_t block, uint64_t unused)
{
	(void)unused;
	CH_PUSH(&((struct ch_scanner *)scanner)->awaited, block);
}

void ch_scan_or_await(struct ch_scanner *scanner, const struct ch_hit *hit)
{
	if (ch_reading_at(scanner, hit->block)->is_storage)
		ch_have_effect((struct ch_effect){await_container, scanner->leader, hit->block, 0});
	else
		ch_scan_block(scanner, hit);
}

static void list_opaque_target(void *scanner, uint64_t block, uint64_t member_and_source)
{
	CH_PUSH(&((struct ch_scanner *)scanner)->opaque_targets,
	        (struct ch_opaque_target){block, member_and_source >> 32, member_and_source});
}

void ch_arrive(struct ch_scanner *scanner, const struct ch_pointer *pointer,
               const struct ch_hit *hit, uint32_t kind, uint32_t reading)
{
	struct ch_vertex_entry *entry = &scanner->graph->entries[hit->block];
	if (ch_has_stated_objects(scanner))
		kind = ch_stated_kind(scanner, pointer, hit, kind);
	if (entry->arrival) {
		ch_add_edge(scanner, pointer, hit->block, kind);
		if (reading && !ch_is_settled(scanner, entry) && ch_propose(scanner, hit->block, reading))
			ch_scan_block(scanner, hit);
		return;
	}
	uint32_t verdict = ch_verdict_of(scanner, hit->block), first = verdict ? verdict : reading;
	struct ch_identity part = {0};
	if (!first)
		first = ch_reading_alone(scanner, hit, &part);
	if (reading && reading == first)
		ch_add_confirmed_edge(scanner, pointer, hit->block, kind,
		                      ch_arrival_for(scanner, kind, first));
	else
		ch_add_first_edge(scanner, pointer, hit->block, kind, first);
	if (reading && reading != first)
		ch_propose(scanner, hit->block, reading);
	ch_scan_or_await(scanner, hit);
	if (part.evidence == CH_EVIDENCE_PART)
		ch_visit_own_part(scanner, hit, &part);
}

void ch_follow_beside(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      uint64_t address)
{
	struct ch_pointer other = *pointer;
	other.address = address;
	if (scanner->graph->has_references)
		other.reference = ch_reference_copy(scanner, pointer->reference);
	ch_follow_untyped_instead(scanner, &other);
}

// The only pointer that the program keeps may lie just past a block, or one word before one.
static struct ch_hit block_beside(struct ch_scanner *scanner, const struct ch_pointer *pointer)
{
	struct ch_hit hit = {.block = CH_NO_BLOCK};
	if (pointer->address % scanner->word)
		return hit;
	if (ch_index_find(scanner->index, pointer->address + scanner->word).block != CH_NO_BLOCK)
		ch_follow_beside(scanner, pointer, pointer->address + scanner->word);
	hit = ch_index_find(scanner->index, pointer->address - 1);
	hit.block = fills_mapping(scanner, &hit) ? CH_NO_BLOCK : hit.block;
	if (!ch_may_change_entry(scanner, hit.block))
		ch_will_change_shared();
	return hit;
}

static uint32_t reading_of_bytes(struct ch_scanner *scanner)
{
	struct ch_reading reading = {
	    .identity = {.name = ch_names_add(scanner->catalog->names, "char[]"),
	                 .evidence = CH_EVIDENCE_DECLARED},
	    .holds_bytes = true};
	return ch_reading_add(scanner, &reading);
}

// An allocator may give one kind of object blocks of slightly different sizes.
static bool leads_to_like(const struct ch_slot_place *place, const struct ch_hit *hit,
                          bool is_start)
{
	enum {
		SMALLEST_UNEVEN = 128,
		UNEVENNESS = 16,
		LINK_SIZE = 8 // `prev` lies this far from where embedded links lead
	};
	uint64_t size = place->block_size, slack = size >= SMALLEST_UNEVEN ? UNEVENNESS : 0;
	return size && hit->size + slack - size <= 2 * slack &&
	       (is_start || place->block_offset + LINK_SIZE - hit->offset <= 2 * LINK_SIZE);
}

static void reach_untyped_block(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                                const struct ch_hit *hit)
{
	if (scanner->typer.object_kind_count && ch_reach_recorded(scanner, pointer, hit))
		return;
	bool is_start = !hit->offset || (hit->offset <= 2 * scanner->word &&
	                                 hit->offset == ch_wrapper_header(&scanner->typer, hit));
	enum ch_rank rank =
	    is_start || pointer->flags & CH_FROM_UNIFORM_TABLE ? CH_RANK_WORD : CH_RANK_INTERIOR;
	if (pointer->way == CH_WAY_OPAQUE && !(pointer->flags & CH_FROM_SPARE)) {
		rank = hit->offset < scanner->word ? pointer->place->rank : CH_RANK_WORD;
		ch_note_pool_clue(scanner, hit, is_start ? CH_CLUE_RAW_MEMORY : CH_CLUE_OBJECT);
	}
	// What glibc leaves in a recycled block points at the last word of its neighbour.
	bool is_left_over = scanner->is_among_unreached && pointer->way == CH_WAY_WORD && hit->offset &&
	                    hit->size - hit->offset == scanner->word;
	if (pointer->flags & CH_FROM_TEXT || is_left_over)
		rank = CH_RANK_STALE;
	if (rank == CH_RANK_STALE && !scanner->is_among_unreached) {
		ch_add_stale_word(scanner, pointer, hit->block);
		return;
	}
	bool is_buffer = pointer->place->slot->holds_bytes && !hit->offset && rank != CH_RANK_STALE;
	uint32_t kind = rank != CH_RANK_STALE && leads_to_like(pointer->place, hit, is_start)
	                    ? ch_like_kind(scanner, pointer)
	                    : ch_plain_kind(scanner, pointer, rank);
	ch_arrive(scanner, pointer, hit, kind,
	          is_buffer ? reading_of_bytes(scanner) : CH_READING_UNKNOWN);
	if (rank == CH_RANK_OPAQUE && !hit->offset && !scanner->is_among_unreached)
		ch_have_effect(
		    (struct ch_effect){list_opaque_target, scanner->leader, hit->block,
		                       ch_key_pair(pointer->place->context.member, pointer->source)});
	// An untyped pointer may know the block as something else.
	scanner->graph->entries[hit->block].is_doubted |=
	    !hit->offset &&
	    ch_reading_at(scanner, hit->block)->identity.evidence == CH_EVIDENCE_POINTER;
}

void ch_reach_untyped(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_hit *hit)
{
	if (ch_reach_slab(scanner, pointer, hit))
		return;
	struct ch_hit beside;
	if (hit->block == CH_NO_BLOCK) {
		ch_note_mapping_pointer(
		    scanner, pointer, pointer->way == CH_WAY_OPAQUE ? pointer->place->rank : CH_RANK_WORD);
		beside = block_beside(scanner, pointer);
		hit = &beside;
	}
	if (hit->block != CH_NO_BLOCK)
		reach_untyped_block(scanner, pointer, hit);
}

void ch_follow_untyped_instead(struct ch_scanner *scanner, const struct ch_pointer *pointer)
{
	struct ch_pointer word = *pointer;
	word.way = CH_WAY_WORD;
	word.used = word.spare = 0;
	if (ch_index_covers(scanner->index, word.address))
		ch_worklist_put(scanner, CH_TURN_WORDS, word);
}

// Numerical code keeps a pointer to one element before an array, so as to count from 1.
static void follow_one_based(struct ch_scanner *scanner, struct ch_slot_place *place, uint64_t from,
                             uint64_t address)
{
	if (ch_index_starting_at(scanner->index, address) == CH_NO_BLOCK &&
	    ch_index_starting_at(scanner->index, address + place->target->size) != CH_NO_BLOCK)
		ch_follow_word(scanner, place, from, address + place->target->size);
}

// For a link, a pointer's `used` is the type of what it lies in, and its `spare` is the offset of
// the linked struct there. For a counted pointer, `used` is the count.
__attribute__((always_inline)) static inline void
follow_typed(struct ch_scanner *scanner, uint64_t from, struct ch_pointer pointer)
{
	struct ch_slot_place *place = pointer.place;
	const struct ch_source *source = &scanner->source;
	pointer.address &= scanner->address_mask;
	if (pointer.address < FIRST_PAGE)
		return;
	ch_place_open(scanner, place);
	if (ch_is_dead_end(scanner, place, pointer.address))
		return;
	if (!ch_type_is_record(place->target)) {
		if (place->target->size > 1)
			follow_one_based(scanner, place, from, pointer.address);
		if (!ch_index_covers(scanner->index, pointer.address))
			return;
	}
	if (place->slot->link) {
		uint64_t link = from - place->slot->link_offset;
		if (pointer.address == link)
			return;
		pointer.used = (uintptr_t)source->type;
		if (ch_range_contains(source->extent, from))
			pointer.spare = CH_MIN(link - source->start, UINT32_MAX);
		else
			pointer.flags |= CH_FROM_OUTSIDE;
	}
	pointer.way = CH_WAY_TYPED;
	pointer.flags |= place->hint ? CH_FROM_DOUBTED : 0;
	enum ch_turn turn = place->rank <= CH_RANK_SHARED ? CH_TURN_OWNING : CH_TURN_TYPED;
	if ((pointer.flags | source->flags) & CH_FROM_SPARE)
		turn = source->is_past_count && !scanner->is_among_unreached ? CH_TURN_LAST : CH_TURN_SPARE;
	ch_follow(scanner, turn, from, pointer);
}

void ch_follow_pointer(struct ch_scanner *scanner, struct ch_slot_place *place, uint64_t from,
                       uint64_t value)
{
	follow_typed(scanner, from, (struct ch_pointer){.address = value, .place = place});
}

// An element that was taken off a list often keeps its link, but is no longer linked back to.
static bool is_unlinked(const struct ch_scanner *scanner, const struct ch_slot *slot, uint64_t from,
                        uint64_t next)
{
	const uint8_t *back =
	    ch_index_bytes(scanner->index, next + slot->link_offset + slot->back_offset, scanner->word);
	return from && back && from - ch_load(back, scanner->word) > slot->link_offset;
}

// Of several entries with the right link, it is the one that points back to the head. The size of
// the element stands for one that cannot be told.
static uint64_t entry_offset(const struct ch_scanner *scanner, const struct ch_slot *head,
                             struct ch_view view)
{
	uint64_t first = ch_word_at(scanner, view, 0), offset = 0, found = 0;
	struct ch_members members = ch_type_members(head->type);
	CH_FOR_EACH_MEMBER (member, members) {
		struct ch_members links = ch_type_members(member->type);
		if (!links.count || !links.items[0].name ||
		    strcmp(links.items[0].name, head->entry_link) != 0)
			continue;
		const uint8_t *back =
		    ch_index_bytes(scanner->index, first + member->offset + scanner->word, scanner->word);
		if (back && ch_load(back, scanner->word) == view.address)
			return member->offset;
		offset = member->offset;
		found++;
	}
	return found == 1 ? offset : head->type->size;
}

static void find_chain(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_slot *slot = place->slot;
	ch_will_change_shared();
	uint64_t offset = slot->is_entry ? slot->entry_offset : entry_offset(scanner, slot, view);
	place->chain = ch_chain_at(scanner, slot->type, offset);
	scanner->graph->chains.items[place->chain - 1].is_certain |= offset < slot->type->size;
}

// True if a description's condition holds, and the pointer was followed as that says.
static bool follow_case(struct ch_scanner *scanner, struct ch_slot_place *place,
                        struct ch_view view)
{
	const struct ch_slot *slot = place->slot;
	for (size_t i = 0; i < slot->case_count; i++) {
		if (!ch_evaluate(slot->cases[i].condition, ch_view_back(view, slot->cases[i].object)))
			continue;
		struct ch_slot_place *chosen = ch_case_place(scanner, place, i);
		(chosen->slot->kind == CH_SLOT_POINTER ? ch_scan_pointer : ch_scan_opaque)(scanner, chosen,
		                                                                           view);
		return true;
	}
	return false;
}

void ch_scan_pointer(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_slot *slot = place->slot;
	struct ch_pointer pointer = {.address = ch_word_at(scanner, view, 0), .place = place};
	if (!pointer.address || (slot->case_count && follow_case(scanner, place, view)))
		return;
	if ((slot->is_entry || slot->entry_link) && !place->chain)
		find_chain(scanner, place, view);
	for (unsigned i = 0; i < slot->count_count; i++) {
		uint64_t count = ch_load(view.bytes + slot->counts[i].offset, slot->counts[i].size);
		pointer.used = i ? CH_MIN(pointer.used, count) : count;
	}
	if (slot->back_offset && is_unlinked(scanner, slot, view.address, pointer.address))
		pointer.flags = CH_FROM_SPARE;
	follow_typed(scanner, view.address, pointer);
}

void ch_scan_pointer_table(struct ch_scanner *scanner, struct ch_slot_place *place,
                           struct ch_view view, uint64_t count)
{
	const unsigned word = scanner->word;
	const struct ch_slot *slot = place->slot;
	const struct ch_dead_ends dead_ends = scanner->dead_ends;
	const bool may_pass_over = dead_ends.recent && place->id && !place->hint && !slot->case_count &&
	                           !slot->is_entry && !slot->entry_link;
	const uint64_t type_key = may_pass_over ? ch_dead_end_key(place, 0) : 0,
	               mask = scanner->address_mask;
	for (uint64_t at = 0; at < count * word; at += word) {
		const uint64_t address = ch_load_word(view.bytes + at, word) & mask;
		if (address && !(may_pass_over && ch_is_recent_dead_end(&dead_ends, address ^ type_key)))
			ch_scan_pointer(scanner, place, ch_view_at(view, at));
	}
}

void ch_scan_opaque(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	uint64_t value = ch_word_at(scanner, view, 0) & scanner->address_mask;
	if ((value && place->slot->case_count && follow_case(scanner, place, view)) ||
	    !ch_index_covers(scanner->index, value))
		return;
	ch_place_open(scanner, place);
	if (place->target)
		ch_follow_pointer(scanner, place, view.address, value);
	else if (place->rank == CH_RANK_WORD)
		ch_follow_word(scanner, place, view.address, value);
	else
		ch_follow(scanner, CH_TURN_OPAQUE, view.address,
		          (struct ch_pointer){.address = value, .place = place, .way = CH_WAY_OPAQUE});
}
