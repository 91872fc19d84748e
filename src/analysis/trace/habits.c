#include "src/analysis/trace/habits.h"

#include "src/analysis/trace/agenda.h"

enum {
	FEWEST_POINTERS = 4
};

// The same member behaves alike wherever it lies in the tree.
static uint64_t habit_key(const struct ch_site *site)
{
	const struct ch_node *named = ch_node_named(site->place.node);
	uint32_t levels = site->place.node->depth - named->depth;
	return ch_key_pair(named->member ? named->member : named->owner.label, levels);
}

static bool may_borrow(const struct ch_site *site)
{
	return site->target && !site->slot->link &&
	       (site->rank == CH_RANK_POINTER || site->rank == CH_RANK_COLLECTION);
}

bool ch_site_borrows(const struct ch_tracer *tracer, const struct ch_site *site)
{
	return may_borrow(site) && ch_map_get(&tracer->borrowers, habit_key(site)).number;
}

void ch_learn_borrowers(struct ch_tracer *tracer)
{
	CH_FOR_EACH (each, &tracer->queues) {
		struct ch_site *site = (*each)->site;
		struct ch_site_record seen = site->record;
		site->record = (struct ch_site_record){0};
		uint64_t total = seen.taken + seen.borrowed + seen.shared;
		if (may_borrow(site) && total >= FEWEST_POINTERS && 2 * seen.borrowed >= total) {
			ch_map_add(&tracer->borrowers, habit_key(site));
			tracer->upsets += seen.taken > 0;
		}
	}
	CH_FOR_EACH (each, &tracer->queues) {
		if (ch_site_borrows(tracer, (*each)->site))
			ch_site_demote((*each)->site, CH_RANK_REFERENCE);
	}
}

void ch_settle_arrays(struct ch_tracer *tracer)
{
	CH_AUTO_MAP arrays = {0};
	for (size_t i = 1; i < tracer->classes.count; i++) {
		const struct ch_class *class = tracer->classes.items[i];
		if (class->count && class->identity.evidence == CH_EVIDENCE_ARRAY)
			ch_map_at(&arrays, ch_key_pair(class->node->id, class->identity.type->id))->number +=
			    class->count;
	}
	for (size_t i = 1; i < tracer->classes.count; i++) {
		struct ch_class *class = tracer->classes.items[i];
		struct ch_identity *identity = &class->identity;
		if (identity->evidence != CH_EVIDENCE_POINTER || identity->count ||
		    ch_facts(&tracer->typer, identity->type)->links_itself)
			continue;
		uint64_t key = ch_key_pair(class->node->id, identity->type->id);
		if (4 * ch_map_get(&arrays, key).number >= CH_MAX(class->count, 1))
			identity->name = ch_typer_array_name(&tracer->typer, identity->type);
	}
}
