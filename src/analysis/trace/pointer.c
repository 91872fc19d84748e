#include "src/analysis/trace/pointer.h"

#include "src/analysis/trace/agenda.h"
#include "src/analysis/trace/chains.h"
#include "src/analysis/trace/claim.h"
#include "src/analysis/trace/parts.h"
#include "src/analysis/trace/scan.h"

enum {
	FIRST_PAGE = 4096
};

// A block of no known type is taken for a pool when it has room for this many of what lies in it.
enum {
	POOL_OBJECTS = 8,
	SMALLEST_POOL = 1024
};

// For a counted pointer, an item's `used` is the count.
// For a link, an item's `used` is the type of the object that it lies in, and its `spare` is the
// offset of the linked struct in that object's block, with these flags.
enum {
	LINK_WAS_ENTRY = 1 << 30,
	LINK_OFF_HEAP = 1 << 29,
	LINK_WAS_WAY_IN = 1 << 28,
	LINK_TO_ITSELF = 1 << 27,
	LINK_OFFSET = LINK_TO_ITSELF - 1
};

// What the pointers to a block agree on, where they once did not.
struct verdict {
	struct ch_identity identity;
	bool is_final; // they never will, or the block is a pool
};

static struct verdict *verdict_of(const struct ch_tracer *tracer, ch_block block)
{
	return tracer->verdicts.count ? ch_map_get(&tracer->verdicts, block).pointer : NULL;
}

static void adopt(struct ch_tracer *tracer, struct ch_queue *queue, const struct ch_item *item,
                  const struct ch_hit *hit, struct ch_node *node,
                  const struct ch_identity *identity)
{
	struct ch_class *class = ch_class_for(tracer, node, identity, &queue->last_class);
	class->is_inferred |= queue->site->is_inferred && identity->evidence < CH_EVIDENCE_VTABLE;
	ch_claim_block(tracer, hit, class, item->edge);
	tracer->source.entered_as = queue->site->target;
	tracer->source.entered_at = item->address;
	bool is_counted = queue->way->rank == CH_RANK_NONE && queue->site->slot->count_count;
	ch_scan_block(tracer, hit, class, identity->count, is_counted ? item->used : identity->count);
}

// A block that is mapped by itself, after a header, was rounded up to end where the next mapping
// starts. So a pointer to there is the next mapping's.
static bool fills_mapping(const struct ch_tracer *tracer, const struct ch_hit *hit)
{
	return hit->start % FIRST_PAGE == 2 * tracer->word && hit->size > FIRST_PAGE &&
	       (hit->start + hit->size) % FIRST_PAGE == 0;
}

static void reach_untyped(struct ch_tracer *tracer, struct ch_queue *queue,
                          const struct ch_item *item, const struct ch_hit *found)
{
	// The only pointer that the program keeps may lie just past a block, or one word before one.
	struct ch_hit hit = *found;
	if (hit.block == CH_NO_BLOCK && item->address % tracer->word == 0) {
		hit = ch_index_find(tracer->index, item->address - 1);
		if (fills_mapping(tracer, &hit))
			hit.block = CH_NO_BLOCK;
		if (ch_index_find(tracer->index, item->address + tracer->word).block != CH_NO_BLOCK)
			ch_follow_word(tracer, queue->site, 0, item->address + tracer->word);
	}
	if (hit.block == CH_NO_BLOCK)
		return;
	if (tracer->records_edges)
		tracer->edges.items[item->edge].target = hit.block;
	const struct ch_class *held = ch_class_of(tracer, hit.block);
	if (held && !hit.offset && !held->is_inferred && held->identity.evidence == CH_EVIDENCE_POINTER)
		ch_map_add(&tracer->doubted, hit.block);
	enum ch_rank rank = queue->rank;
	if (hit.offset >= (rank == CH_RANK_OPAQUE ? tracer->word : 1))
		rank++;
	if (!ch_contend(tracer, queue, item, hit.block, rank))
		return;
	const struct verdict *verdict = verdict_of(tracer, hit.block);
	struct ch_identity identity =
	    verdict ? verdict->identity : ch_identify_alone(&tracer->typer, &hit);
	adopt(tracer, queue, item, &hit, queue->site->place.node, &identity);
}

static const struct ch_way word_way = {.reach = reach_untyped, .rank = CH_RANK_WORD};
static const struct ch_way opaque_way = {.reach = reach_untyped, .rank = CH_RANK_OPAQUE};

void ch_follow_word(struct ch_tracer *tracer, struct ch_site *site, uint64_t from, uint64_t value)
{
	value &= tracer->address_mask;
	if (ch_index_covers(tracer->index, value))
		ch_follow(tracer, site, &word_way, from, (struct ch_item){.address = value});
}

void ch_follow_stale_words(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view,
                           uint64_t size)
{
	static const struct ch_way way = {
	    .reach = reach_untyped, .rank = CH_RANK_WORD, .comes_last = true};
	struct ch_sifting words = ch_sift(&tracer->sieve, view.address, view.bytes, size);
	for (uint64_t at; ch_sifting_next(&words, &at);) {
		uint64_t value = ch_word_at(tracer, view, at) & tracer->address_mask;
		if (ch_index_covers(tracer->index, value))
			ch_follow(tracer, site, &way, view.address + at, (struct ch_item){.address = value});
	}
}

void ch_follow_untyped_instead(struct ch_tracer *tracer, struct ch_queue *queue,
                               const struct ch_item *item, const struct ch_hit *hit)
{
	if (hit->block != CH_NO_BLOCK && ch_class_of(tracer, hit->block) &&
	    ch_strongest_rank(tracer, hit->block) <= CH_RANK_WORD)
		return;
	unsigned tier = ch_tier_of(CH_RANK_WORD, CH_RANK_NONE, queue->site->place.node->origin.band);
	if (ch_index_covers(tracer->index, item->address))
		ch_requeue(tracer, queue->site, &word_way, tier, item);
}

// One typed pointer that is being reached.
struct arrival {
	struct ch_queue *queue;
	const struct ch_item *item;
	const struct ch_type *target;
	struct ch_hit hit;
};

// The link leads from one element of a chain to the next, not between a chain and its head.
static bool continues_chain(const struct arrival *arrival, const struct ch_identity *identity)
{
	const struct ch_item *item = arrival->item;
	return arrival->queue->site->slot->link && (item->spare & LINK_OFFSET) == arrival->hit.offset &&
	       !(item->spare & LINK_OFF_HEAP) &&
	       (item->spare & LINK_WAS_ENTRY || item->used == (uintptr_t)identity->type);
}

static struct ch_node *owner_for(const struct arrival *arrival, const struct ch_identity *identity)
{
	const struct ch_site *site = arrival->queue->site;
	// The elements of one list may be of several types, each with the link in another place.
	bool leads_on = site->slot->link && arrival->item->spare & LINK_WAS_WAY_IN;
	return leads_on || continues_chain(arrival, identity) ? site->scope->place.node
	                                                      : site->place.node;
}

// A list's head and its links have one type. What tells them apart is that only links are seen to
// lead on to their like, and the head is as strong as the chain that it starts.
static enum ch_rank rank_of_link(struct ch_tracer *tracer, const struct arrival *arrival,
                                 const struct ch_identity *identity)
{
	enum ch_rank rank = arrival->queue->rank;
	bool is_link = arrival->queue->site->slot->link;
	uint32_t spare = arrival->item->spare;
	bool continues = continues_chain(arrival, identity);
	if (identity->type == arrival->target)
		return continues || !is_link || spare & LINK_OFF_HEAP ? rank : CH_RANK_POINTER;
	struct ch_chain *chain = ch_chain_at(tracer, identity->type, arrival->hit.offset);
	if (chain->is_partial)
		return CH_RANK_POINTER;
	if (continues) {
		if (chain->rank == CH_RANK_NONE) {
			chain->rank = rank;
			tracer->upsets++;
		}
		return rank;
	}
	if (chain->rank != CH_RANK_NONE)
		return CH_MIN(chain->rank, rank);
	if (!is_link || spare & LINK_OFF_HEAP)
		return rank;
	return spare & LINK_WAS_ENTRY ? CH_RANK_REFERENCE : CH_RANK_POINTER;
}

static inline void count_link(struct ch_tracer *tracer, const struct arrival *arrival,
                              const struct ch_identity *identity)
{
	if (identity->type != arrival->target && identity->type && !identity->count &&
	    arrival->queue->site->slot->rank <= CH_RANK_POINTER &&
	    ch_facts(&tracer->typer, arrival->target)->is_link)
		ch_chain_at(tracer, identity->type, arrival->hit.offset)->length++;
}

static enum ch_rank rank_for(struct ch_tracer *tracer, const struct arrival *arrival,
                             const struct ch_identity *identity)
{
	const struct ch_hit *hit = &arrival->hit;
	// What is carved from a pool says less of who owns the pool than a `void *` to the whole.
	const struct ch_type_facts *facts = ch_facts(&tracer->typer, arrival->target);
	if (!identity->name && hit->size >= SMALLEST_POOL && hit->size / POOL_OBJECTS >= facts->size &&
	    (hit->offset || !facts->links_itself))
		return CH_RANK_WORD;
	if (identity->evidence == CH_EVIDENCE_POOL)
		return CH_RANK_WORD;

	enum ch_rank rank = arrival->queue->rank;
	if (identity->type && rank <= CH_RANK_POINTER &&
	    (arrival->queue->site->slot->link || facts->is_link))
		rank = rank_of_link(tracer, arrival, identity);
	bool is_whole = !hit->offset || identity->evidence == CH_EVIDENCE_VTABLE ||
	                (identity->name && hit->offset == identity->start) ||
	                (facts->links_itself && !identity->count);
	return is_whole ? rank : CH_MAX(rank, CH_RANK_REFERENCE);
}

static struct ch_identity identify(struct ch_tracer *tracer, const struct arrival *arrival)
{
	const struct ch_site *site = arrival->queue->site;
	struct ch_clues clues = {
	    .holder = ch_names_text(tracer->owners.names, ch_node_named(site->place.node)->owner.label),
	    .is_element = site->place.node->owner.kind == CH_OWNER_ELEMENTS,
	};
	if (site->slot->count_count) {
		clues.has_count = true;
		clues.count = arrival->item->used;
	}
	if (site->slot->link)
		memcpy(&clues.neighbour, &arrival->item->used, sizeof(clues.neighbour));
	return ch_identify(&tracer->typer, arrival->target, &arrival->hit, site->slot->claim, &clues);
}

static void visit_part(struct ch_tracer *tracer, const struct arrival *arrival)
{
	// Links between objects in pools fold like any others.
	const struct ch_site *site = arrival->queue->site;
	bool is_chain = site->slot->link == CH_LINK_WHOLE;
	ch_visit_object(tracer, is_chain ? site->scope->place.node : site->place.node, arrival->target,
	                &arrival->hit, arrival->hit.start + arrival->hit.offset);
}

// What the block is, given this pointer's own reading and any verdict. False if the pointer is not
// to be believed.
static bool settle(struct ch_tracer *tracer, const struct arrival *arrival,
                   struct ch_identity *identity)
{
	struct ch_typer *typer = &tracer->typer;
	const struct verdict *verdict = verdict_of(tracer, arrival->hit.block);
	if (!verdict || identity->evidence >= CH_EVIDENCE_SHAPE)
		return identity->evidence;
	const struct ch_identity *held = &verdict->identity;
	bool is_bytes = ch_facts(typer, arrival->target)->is_bytes;
	if (held->evidence == CH_EVIDENCE_POOL && is_bytes && identity->name)
		return true;
	bool agrees = verdict->is_final || held->name == identity->name ||
	              ch_identity_holds(typer, held, arrival->hit.offset, arrival->target);
	*identity = *held;
	return agrees;
}

static void reach_unclaimed(struct ch_tracer *tracer, const struct arrival *arrival)
{
	const struct ch_hit *hit = &arrival->hit;
	struct ch_identity identity = identify(tracer, arrival);
	// A pointer that does not fit its block waits for the block's owner, and is then judged again.
	bool is_believed = settle(tracer, arrival, &identity);
	if (!ch_contend(tracer, arrival->queue, arrival->item, hit->block,
	                is_believed ? rank_for(tracer, arrival, &identity) : CH_RANK_INTERIOR))
		return;
	if (!is_believed && !identity.evidence)
		identity = ch_identify_alone(&tracer->typer, hit);
	arrival->queue->site->record.taken++;
	count_link(tracer, arrival, &identity);
	adopt(tracer, arrival->queue, arrival->item, hit, owner_for(arrival, &identity), &identity);
	if (!identity.type && identity.evidence <= CH_EVIDENCE_POOL)
		visit_part(tracer, arrival);
}

static void overrule(struct ch_tracer *tracer, ch_block block, struct ch_identity identity)
{
	struct verdict *verdict = CH_ARENA_NEW(&tracer->arena, struct verdict);
	*verdict = (struct verdict){identity, identity.evidence < CH_EVIDENCE_DECLARED};
	ch_map_at(&tracer->verdicts, block)->pointer = verdict;
	tracer->upsets++;
	ch_forget_ranks(tracer, block);
}

// The block was taken for one object of no fixed size, and here is another of its kind after it.
static bool shows_pool(struct ch_tracer *tracer, const struct arrival *arrival,
                       const struct ch_identity *held)
{
	return held->name && held->type && !held->count &&
	       arrival->hit.offset >= held->start + held->type->size &&
	       (held->evidence == CH_EVIDENCE_TAG
	            ? ch_type_holds_at(held->type, 0, arrival->target)
	            : held->type == arrival->target &&
	                  ch_facts(&tracer->typer, held->type)->is_flexible);
}

// The block was taken for an array, and here is another kind of object among its elements.
static bool shows_mixed_pool(struct ch_tracer *tracer, const struct arrival *arrival,
                             const struct ch_identity *held)
{
	return held->count && held->evidence == CH_EVIDENCE_ARRAY && ch_type_is_record(held->type) &&
	       arrival->hit.size >= SMALLEST_POOL && arrival->hit.offset &&
	       !ch_identity_holds(&tracer->typer, held, arrival->hit.offset, arrival->target);
}

// True if the pointer's own reading is the one to keep.
static bool reconsider(struct ch_tracer *tracer, const struct arrival *arrival,
                       const struct ch_class *class, const struct ch_identity *own)
{
	ch_block block = arrival->hit.block;
	const struct verdict *verdict = verdict_of(tracer, block);
	if (verdict && verdict->is_final)
		return false;
	struct ch_identity held = verdict ? verdict->identity : class->identity;
	if (own->evidence && shows_pool(tracer, arrival, &held)) {
		overrule(tracer, block, ch_identity_of_pool(&tracer->typer, arrival->target));
		return false;
	}
	if (own->evidence == CH_EVIDENCE_PART && shows_mixed_pool(tracer, arrival, &held))
		overrule(tracer, block, (struct ch_identity){.evidence = CH_EVIDENCE_POOL});
	if (!own->name)
		return false;
	struct ch_identity best = ch_identity_reconcile(&tracer->typer, &arrival->hit, held, *own);
	if (best.name != held.name)
		overrule(tracer, block, best);
	return best.name == own->name;
}

static void reach_claimed(struct ch_tracer *tracer, const struct arrival *arrival,
                          const struct ch_class *class)
{
	const struct ch_hit *hit = &arrival->hit;
	const struct ch_identity *held = &class->identity;
	bool is_certain = held->evidence >= CH_EVIDENCE_OWNED;
	if (is_certain && !class->has_bytes &&
	    arrival->queue->rank >= ch_strongest_rank(tracer, hit->block))
		return;
	bool agrees = (held->type == arrival->target && hit->offset == held->start) ||
	              ch_identity_holds(&tracer->typer, held, hit->offset, arrival->target);
	// One part is all that was scanned of a block that is not known as a whole.
	agrees &= held->name || hit->offset == held->start;
	agrees |= held->evidence == CH_EVIDENCE_VTABLE &&
	          ch_facts(&tracer->typer, arrival->target)->is_polymorphic && !held->type;

	struct ch_identity own = *held;
	if (!is_certain && (!agrees || !held->name) && held->evidence != CH_EVIDENCE_POOL) {
		own = identify(tracer, arrival);
		agrees |= reconsider(tracer, arrival, class, &own);
	}
	const struct verdict *verdict = verdict_of(tracer, hit->block);
	// The verdict may have gone against what the block was claimed as.
	if (agrees && !(verdict && verdict->identity.name != own.name))
		ch_contend(tracer, arrival->queue, arrival->item, hit->block,
		           rank_for(tracer, arrival, &own));
	else if (class->has_bytes || held->evidence == CH_EVIDENCE_DECLARED ||
	         (held->type && ch_facts(&tracer->typer, held->type)->is_flexible))
		visit_part(tracer, arrival);
}

static void reach_typed(struct ch_tracer *tracer, struct ch_queue *queue,
                        const struct ch_item *item, const struct ch_hit *hit)
{
	struct arrival arrival = {queue, item, queue->site->target, *hit};
	if (hit->block == CH_NO_BLOCK) {
		ch_follow_untyped_instead(tracer, queue, item, hit);
		ch_visit_object(tracer, queue->site->place.node, arrival.target, hit, item->address);
		return;
	}
	// The low bits of a pointer to an aligned type are free for flags.
	if (hit->offset) {
		const struct ch_type_facts *facts = ch_facts(&tracer->typer, arrival.target);
		uint64_t alignment = CH_MIN(facts->alignment, tracer->word);
		if (hit->offset < alignment || facts->links_itself)
			arrival.hit.offset -= hit->offset % alignment;
	}
	const struct ch_class *class = ch_class_of(tracer, hit->block);
	if (!class) {
		reach_unclaimed(tracer, &arrival);
		return;
	}
	struct ch_site *site = queue->site;
	bool is_borrowed =
	    ch_strongest_rank(tracer, hit->block) < CH_MIN(queue->rank, CH_RANK_POINTER) ||
	    (class->node == site->place.node && queue->rank == CH_RANK_POINTER &&
	     class->identity.name && !class->identity.count);
	++*(is_borrowed ? &site->record.borrowed : &site->record.shared);
	site->record.chained += is_borrowed && ch_strongest_rank(tracer, hit->block) == CH_RANK_LINK;
	if (!site->slot->link || !(item->spare & LINK_TO_ITSELF))
		count_link(tracer, &arrival, &class->identity);
	reach_claimed(tracer, &arrival, class);
}

// A pointer past an array's count, or left in an unlinked element, is probably stale.
// It may type what nothing else explains.
static void reach_spare(struct ch_tracer *tracer, struct ch_queue *queue,
                        const struct ch_item *item, const struct ch_hit *hit)
{
	if (hit->block == CH_NO_BLOCK || ch_strongest_rank(tracer, hit->block) >= CH_RANK_WORD)
		reach_typed(tracer, queue, item, hit);
	else
		ch_follow_untyped_instead(tracer, queue, item, hit);
}

static const struct ch_way typed_way = {.reach = reach_typed, .rank = CH_RANK_NONE};
static const struct ch_way spare_way = {.reach = reach_spare, .rank = CH_RANK_WORD};

static void describe_link(const struct ch_tracer *tracer, const struct ch_slot *slot, uint64_t from,
                          struct ch_item *item)
{
	const struct ch_source *source = &tracer->source;
	item->used = (uintptr_t)source->type;
	if (!ch_range_contains(source->extent, from)) {
		item->spare = LINK_OFF_HEAP;
		return;
	}
	item->spare = CH_MIN(from - slot->link_offset - source->extent.start, LINK_OFFSET);
	if (source->entered_as == slot->type)
		item->spare |= LINK_WAS_ENTRY;
	if (source->entered_as == slot->type && source->entered_at == from - slot->link_offset)
		item->spare |= LINK_WAS_WAY_IN;
	if (item->address == from - slot->link_offset)
		item->spare |= LINK_TO_ITSELF;
}

// Numerical code keeps a pointer to one element before an array, so as to count from 1.
static void follow_one_based(struct ch_tracer *tracer, struct ch_site *site, uint64_t from,
                             uint64_t address)
{
	bool is_start, precedes_start;
	ch_index_floor(tracer->index, address, &is_start);
	ch_index_floor(tracer->index, address + site->target->size, &precedes_start);
	if (precedes_start && !is_start)
		ch_follow_word(tracer, site, from, address + site->target->size);
}

__attribute__((always_inline)) static inline void
follow_typed(struct ch_tracer *tracer, struct ch_site *site, uint64_t from, struct ch_item item)
{
	item.address &= tracer->address_mask;
	if (item.address < FIRST_PAGE)
		return;
	ch_site_open(tracer, site);
	if (!ch_type_is_record(site->target) && site->target->size > 1)
		follow_one_based(tracer, site, from, item.address);
	if (!ch_index_covers(tracer->index, item.address) && !ch_type_is_record(site->target))
		return;
	site->is_inferred |=
	    tracer->source.is_inferred || tracer->source.is_spare || site->slot->scan == ch_scan_opaque;
	if (site->slot->link)
		describe_link(tracer, site->slot, from, &item);
	ch_follow(tracer, site, tracer->source.is_spare ? &spare_way : &typed_way, from, item);
}

void ch_follow_pointer(struct ch_tracer *tracer, struct ch_site *site, uint64_t from,
                       uint64_t value)
{
	follow_typed(tracer, site, from, (struct ch_item){.address = value});
}

// An element that was taken off a list often keeps its link, but is no longer linked back to.
static bool is_unlinked(const struct ch_tracer *tracer, const struct ch_slot *slot, uint64_t from,
                        uint64_t next)
{
	const uint8_t *back =
	    ch_index_bytes(tracer->index, next + slot->link_offset + slot->back_offset, tracer->word);
	return from && back && from - ch_load(back, tracer->word) > slot->link_offset;
}

void ch_scan_pointer(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct ch_slot *slot = site->slot;
	struct ch_item item = {.address = ch_word_at(tracer, view, 0)};
	for (unsigned i = 0; i < slot->count_count; i++) {
		uint64_t count = ch_load(view.bytes + slot->counts[i].offset, slot->counts[i].size);
		item.used = i ? CH_MIN(item.used, count) : count;
	}
	bool was_spare = tracer->source.is_spare;
	tracer->source.is_spare |=
	    slot->back_offset && is_unlinked(tracer, slot, view.address, item.address);
	follow_typed(tracer, site, view.address, item);
	tracer->source.is_spare = was_spare;
}

void ch_scan_opaque(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	uint64_t value = ch_word_at(tracer, view, 0) & tracer->address_mask;
	if (!ch_index_covers(tracer->index, value))
		return;
	ch_site_open(tracer, site);
	if (site->target)
		ch_follow_pointer(tracer, site, view.address, value);
	else
		ch_follow(tracer, site, site->rank == CH_RANK_OPAQUE ? &opaque_way : &word_way,
		          view.address, (struct ch_item){.address = value});
}
