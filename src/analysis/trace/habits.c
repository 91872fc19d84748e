#include "src/analysis/trace/habits.h"

#include "src/analysis/trace/agenda.h"
#include "src/analysis/trace/chains.h"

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

static bool is_plain(const struct ch_site *site)
{
	return site->target && !site->slot->link &&
	       (site->rank == CH_RANK_POINTER || site->rank == CH_RANK_COLLECTION);
}

enum ch_rank ch_learnt_rank(const struct ch_tracer *tracer, const struct ch_site *site)
{
	enum ch_rank rank =
	    is_plain(site) ? ch_map_get(&tracer->learnt_ranks, habit_key(site)).number : 0;
	return rank ? rank : site->rank;
}

static void learn(struct ch_tracer *tracer, const struct ch_site *site, struct ch_site_record seen)
{
	uint64_t total = seen.taken + seen.borrowed + seen.shared;
	if (!is_plain(site) || total < FEWEST_POINTERS)
		return;
	bool holds_some_alone = site->rank == CH_RANK_COLLECTION && 10 * seen.taken >= total;
	if (holds_some_alone && seen.chained) {
		// The first pass takes blocks before it knows which are in chains.
		if (tracer->pass > 1)
			ch_map_at(&tracer->learnt_ranks, habit_key(site))->number = CH_RANK_SHARED;
		tracer->upsets++;
	} else if (2 * seen.borrowed >= total) {
		ch_map_at(&tracer->learnt_ranks, habit_key(site))->number = CH_RANK_REFERENCE;
		tracer->upsets += seen.taken > 0;
	}
}

void ch_learn_ranks(struct ch_tracer *tracer)
{
	ch_weigh_chains(tracer);
	CH_FOR_EACH (each, &tracer->queues) {
		struct ch_site *site = (*each)->site;
		learn(tracer, site, site->record);
		site->record = (struct ch_site_record){0};
	}
	CH_FOR_EACH (each, &tracer->queues) {
		struct ch_site *site = (*each)->site;
		if (ch_learnt_rank(tracer, site) != site->rank)
			ch_site_set_rank(site, ch_learnt_rank(tracer, site));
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
