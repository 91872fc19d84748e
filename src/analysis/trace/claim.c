#include "src/analysis/trace/claim.h"

#include "src/analysis/trace/agenda.h"
#include "src/analysis/trace/parts.h"
#include "src/analysis/trace/pointer.h"
#include "src/analysis/trace/scan.h"
#include "src/analysis/trace/shapes.h"

bool ch_contend(struct ch_tracer *tracer, struct ch_queue *queue, const struct ch_item *item,
                ch_block block, enum ch_rank rank)
{
	uint32_t class = tracer->marks[block] % (1U << CH_CLASS_BITS);
	enum ch_rank strongest = ch_strongest_rank(tracer, block);
	enum ch_rank noted = CH_MIN(rank, CH_RANK_WORD);
	if (noted < strongest) {
		tracer->marks[block] = class | (uint32_t)(CH_RANK_NONE - noted) << CH_CLASS_BITS;
		// Which of two pointers in one place came first makes no difference to the owner.
		tracer->upsets += class && (tracer->classes.items[class]->node != queue->site->place.node ||
		                            strongest >= CH_RANK_REFERENCE || rank < CH_RANK_LINK);
	}
	if (class)
		return false;
	if (rank == queue->rank && noted <= strongest)
		return true;
	unsigned tier = ch_tier_of(rank, strongest, queue->site->place.node->origin.band);
	if (tier > queue->tier)
		ch_requeue(tracer, queue->site, queue->way, tier, item);
	return tier <= queue->tier;
}

static bool is_class_for(const struct ch_class *class, const struct ch_node *node,
                         const struct ch_identity *identity, enum ch_state state)
{
	const struct ch_identity *own = &class->identity;
	return class->node == node && own->name == identity->name && own->type == identity->type &&
	       own->start == identity->start && !own->count == !identity->count &&
	       own->evidence == identity->evidence && class->state == state;
}

static struct ch_class *add_class(struct ch_tracer *tracer, struct ch_node *node,
                                  const struct ch_identity *identity)
{
	if (tracer->classes.count >> CH_CLASS_BITS)
		ch_out_of_memory();
	struct ch_class *class = CH_ARENA_NEW(&tracer->arena, struct ch_class);
	*class = (struct ch_class){
	    .id = tracer->classes.count, .node = node, .identity = *identity, .state = tracer->state};
	class->identity.count = identity->count != 0;
	if (identity->type && identity->name)
		class->has_bytes = ch_plan_of(tracer, identity->type)->has_bytes || !identity->type->size;
	else
		class->has_bytes = identity->evidence != CH_EVIDENCE_OWNED;
	class->is_inferred = identity->evidence < CH_EVIDENCE_POINTER;
	CH_PUSH(&tracer->classes, class);
	return class;
}

struct ch_class *ch_class_for(struct ch_tracer *tracer, struct ch_node *node,
                              const struct ch_identity *identity, struct ch_class **last)
{
	if (last && *last && is_class_for(*last, node, identity, tracer->state))
		return *last;
	uint64_t hash = ch_key_pair(node->id, identity->name) + identity->start * 0x9e3779b97f4a7c15;
	struct ch_class *first = ch_map_get(&tracer->classes_by_hash, hash).pointer, *class = first;
	while (class && !is_class_for(class, node, identity, tracer->state))
		class = class->next;
	if (!class) {
		class = add_class(tracer, node, identity);
		class->next = first;
		ch_map_at(&tracer->classes_by_hash, hash)->pointer = class;
	}
	if (last)
		*last = class;
	return class;
}

void ch_claim_block(struct ch_tracer *tracer, const struct ch_hit *hit, struct ch_class *class,
                    uint32_t edge)
{
	tracer->marks[hit->block] |= class->id;
	tracer->claimed++;
	class->count++;
	if (tracer->newly_claimed)
		CH_PUSH(tracer->newly_claimed, hit->block);
	tracer->source = (struct ch_source){.block = hit->block,
	                                    .extent = {hit->start, hit->start + hit->size},
	                                    .type = class->identity.type,
	                                    .is_inferred = class->is_inferred};
	if (tracer->records_edges)
		tracer->owning_edge[hit->block] = edge;
}

// Returns where the scanned part ends, counted from the start of the object.
static uint64_t scan_object(struct ch_tracer *tracer, const struct ch_class *class,
                            struct ch_view view, uint64_t room)
{
	struct ch_scope *scope = class->scope;
	const struct ch_plan *plan = scope->plan;
	ch_scan(tracer, scope, view);
	if (!plan->tail || !class->identity.name)
		return plan->size;

	struct ch_site *site = &scope->sites[plan->tail - plan->slots];
	uint64_t from = plan->tail->offset + plan->tail->size;
	uint64_t stride = ch_facts(&tracer->typer, plan->tail->type)->size;
	// After an array of a real length, a few more bytes are only the allocator's rounding.
	if (!stride || (plan->tail->size > stride && class->identity.evidence != CH_EVIDENCE_DECLARED))
		return plan->size;
	uint64_t count = (room - from) / stride;
	ch_scan_elements(tracer, ch_site_inner(tracer, site, plan->tail->type), ch_view_at(view, from),
	                 count, true);
	return CH_MAX(from + count * stride, plan->size);
}

// A hash table has a count too, but its entries are not the first ones.
static bool is_dense(struct ch_view view, uint64_t size, uint64_t used)
{
	for (uint64_t i = 0; i < CH_MIN(used, 64); i++) {
		const uint8_t *element = view.bytes + i * size;
		if (!element[0] && memcmp(element, element + 1, size - 1) == 0)
			return false;
	}
	return true;
}

static void scan_array(struct ch_tracer *tracer, const struct ch_class *class, struct ch_view view,
                       uint64_t count, uint64_t used)
{
	uint64_t size = class->scope->plan->size;
	bool is_doubtful = class->identity.evidence < CH_EVIDENCE_OWNED;
	if (used > count || (used < count && !is_dense(view, size, used)))
		used = count;
	ch_scan_elements(tracer, class->scope, view, used, is_doubtful);
	tracer->source.is_spare = true;
	ch_scan_elements(tracer, class->scope, ch_view_at(view, used * size), count - used, true);
	tracer->source.is_spare = false;
}

void ch_scan_block(struct ch_tracer *tracer, const struct ch_hit *hit, struct ch_class *class,
                   uint64_t count, uint64_t used)
{
	const struct ch_identity *identity = &class->identity;
	const struct ch_plan *plan = identity->type ? ch_plan_of(tracer, identity->type) : NULL;
	uint64_t start = hit->start + identity->start, end = hit->start + hit->size;
	struct ch_view view = {start, ch_index_bytes(tracer->index, start, end - start)};
	if (!plan || !plan->size || plan->size > end - start || !view.bytes) {
		ch_scan_unknown_block(tracer, hit, class);
		return;
	}
	if (!class->scope) {
		static const struct ch_access elements = {.elements = "[]"};
		struct ch_place place = {class->node, false};
		bool has_elements = identity->count && !ch_facts(&tracer->typer, plan->type)->is_bytes;
		place = ch_owners_walk(&tracer->owners, place, has_elements ? &elements : NULL);
		class->scope = ch_scope_for(tracer, plan, place);
	}
	uint64_t scanned = count * plan->size;
	if (count)
		scan_array(tracer, class, view, count, used);
	else
		scanned = scan_object(tracer, class, view, end - start);

	if (start > hit->start)
		ch_scan_range(tracer, ch_word_site(tracer, class->node), hit->start, start);
	if (end - start - scanned >= tracer->word)
		ch_scan_range(tracer, ch_word_site(tracer, class->node), start + scanned, end);
}

static bool is_block_for(const struct ch_tracer *tracer, const struct ch_hit *hit,
                         const struct ch_storage *storage)
{
	return ch_index_is_block_of(tracer->index, hit, storage->size) ||
	       (storage->optional &&
	        ch_index_is_block_of(tracer->index, hit, storage->size + storage->optional));
}

bool ch_claim_storage(struct ch_tracer *tracer, struct ch_queue *queue, const struct ch_item *item,
                      const struct ch_hit *hit, const struct ch_storage *storage,
                      struct ch_view *view)
{
	*view = (struct ch_view){item->address, NULL};
	if (!is_block_for(tracer, hit, storage)) {
		ch_follow_untyped_instead(tracer, queue, item, hit);
		if (!storage->is_pooled || ch_room_at(tracer, hit, item->address) < storage->size ||
		    !ch_map_add(&tracer->visited, item->address))
			return false;
		view->bytes = ch_index_bytes(tracer->index, item->address, storage->size);
		return view->bytes;
	}
	if (!ch_contend(tracer, queue, item, hit->block, queue->rank))
		return false;
	struct ch_identity identity = {.name = storage->name,
	                               .evidence = queue->rank >= CH_RANK_OPAQUE ? CH_EVIDENCE_SHAPE
	                                                                         : CH_EVIDENCE_OWNED};
	struct ch_class *class =
	    ch_class_for(tracer, queue->site->place.node, &identity, &queue->last_class);
	ch_claim_block(tracer, hit, class, item->edge);
	class->waste += storage->waste;
	if (queue->way->skips_content)
		return false;
	view->bytes = ch_index_bytes(tracer->index, item->address, storage->size);
	if (!view->bytes)
		ch_scan_range(tracer, queue->site, hit->start, hit->start + hit->size);
	return view->bytes;
}
