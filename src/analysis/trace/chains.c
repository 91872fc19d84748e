#include "src/analysis/trace/chains.h"

#include "src/analysis/trace/agenda.h"
#include "src/analysis/trace/claim.h"
#include "src/analysis/trace/pointer.h"
#include "src/analysis/trace/scan.h"

enum {
	FEWEST_ELEMENTS = 8
};

struct ch_chain *ch_chain_at(struct ch_tracer *tracer, const struct ch_type *type, uint64_t offset)
{
	union ch_value *known = ch_map_at(&tracer->chains_by_place, ch_key_pair(type->id, offset));
	if (!known->pointer) {
		struct ch_chain *chain = CH_ARENA_NEW(&tracer->arena, struct ch_chain);
		*chain = (struct ch_chain){.type = type, .rank = CH_RANK_NONE};
		CH_PUSH(&tracer->chains, chain);
		known->pointer = chain;
	}
	return known->pointer;
}

// The head `tqh_first` goes with an entry that starts with `tqe_next`.
static bool is_entry_for(const struct ch_member *entry, const char *head)
{
	if (entry->type->kind != CH_TYPE_STRUCT || entry->type->bare_name[0])
		return false;
	struct ch_members links = ch_type_members(entry->type);
	size_t stem = strcspn(head, "_") - 1;
	const char *name = links.count ? links.items[0].name : NULL;
	return name && strncmp(name, head, stem) == 0 && ch_starts_with(name + stem, "e_");
}

// Of several entries of the right kind, it is the one that points back to the head. The size of the
// element stands for one that cannot be told.
static uint64_t entry_offset(const struct ch_tracer *tracer, const struct ch_slot *head,
                             struct ch_view view)
{
	uint64_t first = ch_word_at(tracer, view, 0), offset = 0, found = 0;
	struct ch_members members = ch_type_members(head->type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (!is_entry_for(member, head->layout))
			continue;
		const uint8_t *back =
		    ch_index_bytes(tracer->index, first + member->offset + tracer->word, tracer->word);
		if (back && ch_load(back, tracer->word) == view.address)
			return member->offset;
		offset = member->offset;
		found++;
	}
	return found == 1 ? offset : head->type->size;
}

static void weaken(struct ch_site *site)
{
	if (site->chain && site->chain->is_partial && site->rank < CH_RANK_POINTER)
		ch_site_set_rank(site, CH_RANK_POINTER);
}

void ch_scan_chained(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct ch_slot *slot = site->slot;
	if (!site->chain && ch_word_at(tracer, view, 0)) {
		uint64_t offset = slot->link ? slot->entry_offset : entry_offset(tracer, slot, view);
		site->chain = ch_chain_at(tracer, slot->type, offset);
		if (offset < slot->type->size)
			site->chain->rank = CH_RANK_COLLECTION;
		ch_site_open(tracer, site);
		weaken(site);
	}
	ch_scan_pointer(tracer, site, view);
}

static bool is_nearly(uint64_t part, uint64_t whole)
{
	return 10 * part >= 9 * whole;
}

// True if any chain is newly found to be partial; `mixed` then has the ids of their types.
static bool find_partial(struct ch_tracer *tracer, struct ch_map *mixed)
{
	CH_AUTO_MAP longest = {0};
	CH_FOR_EACH (chain, &tracer->chains) {
		union ch_value *most = ch_map_at(&longest, (*chain)->type->id);
		if ((*chain)->rank != CH_RANK_NONE && !(*chain)->is_partial)
			most->number = CH_MAX(most->number, (*chain)->length);
	}
	CH_AUTO_MAP blocks = {0};
	for (size_t i = 1; i < tracer->classes.count; i++) {
		const struct ch_class *class = tracer->classes.items[i];
		if (class->identity.type && ch_map_get(&longest, class->identity.type->id).number)
			ch_map_at(&blocks, class->identity.type->id)->number += class->count;
	}
	CH_FOR_EACH (each, &tracer->chains) {
		struct ch_chain *chain = *each;
		uint64_t most = ch_map_get(&longest, chain->type->id).number;
		uint64_t all = ch_map_get(&blocks, chain->type->id).number;
		if (chain->rank != CH_RANK_NONE && !chain->is_partial && all >= FEWEST_ELEMENTS &&
		    is_nearly(most, all) && !is_nearly(chain->length, CH_MIN(most, all))) {
			chain->is_partial = true;
			ch_map_at(mixed, chain->type->id)->number = 1;
		}
		chain->length = 0;
	}
	return mixed->count;
}

void ch_weigh_chains(struct ch_tracer *tracer)
{
	if (!tracer->chains.count)
		return;
	CH_FOR_EACH (queue, &tracer->queues) {
		const struct ch_site *site = (*queue)->site;
		if (site->chain && site->queues == *queue)
			site->chain->length += site->record.taken + site->record.borrowed + site->record.shared;
	}
	CH_AUTO_MAP mixed = {0};
	if (!find_partial(tracer, &mixed))
		return;
	tracer->upsets++;
	CH_FOR_EACH (queue, &tracer->queues)
		weaken((*queue)->site);
	// A partial chain's head may have left a stronger mark than the links of the other have.
	for (ch_block block = 0; block < tracer->index->blocks->count; block++) {
		if (ch_strongest_rank(tracer, block) != CH_RANK_LINK)
			continue;
		const struct ch_class *class = ch_class_of(tracer, block);
		if (class && class->identity.type && ch_map_get(&mixed, class->identity.type->id).number)
			ch_forget_ranks(tracer, block);
	}
}
