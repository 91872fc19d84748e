#include "src/query/why.h"

#include "base/suggest.h"
#include "base/type_keywords.h"
#include "base/units.h"
#include "src/query/dominators.h"
#include "src/query/tree.h"

#include <inttypes.h>
#include <string.h>

// The snapshot has no pointers to a slab as such, so it is asked about with all that lies in it.
// `places` has, by owner, 1 + the index of its holder.
static void choose_slab(struct ch_why *why, const struct ch_snapshot_slab *slab, uint32_t *places,
                        bool *chosen)
{
	const struct ch_snapshot *snapshot = why->snapshot;
	const struct ch_blocks *live = &snapshot->live;
	for (ch_block piece = ch_blocks_count_before(live, slab->extent.start);
	     piece < live->count && live->address[piece] < slab->extent.end; piece++)
		chosen[piece] = true;
	if (ch_first_part(snapshot, slab) != CH_NO_BLOCK)
		return;
	uint32_t owner = ch_snapshot_row(snapshot, slab->row)->owner;
	if (!places[owner]) {
		CH_PUSH(&why->holders, (struct ch_holder){.owner = owner, .example = CH_NO_BLOCK});
		places[owner] = why->holders.count;
	}
	struct ch_mixed_tally tally = ch_mixed_of_slab(snapshot, slab);
	ch_mixed_add(&why->holders.items[places[owner] - 1].tally, tally);
	ch_mixed_add(&why->matched, tally);
	ch_mixed_add(&why->retained, tally);
}

static bool choose_by_type(struct ch_why *why, const char *glob, bool *chosen)
{
	const struct ch_snapshot *snapshot = why->snapshot;
	CH_AUTO_FREE bool *rows = ch_filter_rows(snapshot, (struct ch_filter){.type = glob});
	bool has_any = false;
	for (size_t block = 0; block < snapshot->live.count; block++)
		has_any |= chosen[block] = rows[snapshot->row[block]];
	CH_AUTO_FREE uint32_t *places = ch_alloc(snapshot->owners.count, sizeof(*places));
	CH_FOR_EACH (slab, &snapshot->slabs) {
		if (rows[slab->row] && ch_first_part(snapshot, slab) == CH_NO_BLOCK)
			choose_slab(why, slab, places, chosen);
	}
	return has_any || why->holders.count;
}

static struct ch_error *no_such_type(const struct ch_snapshot *snapshot, const char *word)
{
	CH_AUTO_FREE char *name = ch_without_type_keywords(word);
	struct ch_suggestion suggestion = {.typed = name};
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		if (row->type)
			ch_suggestion_consider(&suggestion, ch_row_type(snapshot, row));
	}
	CH_AUTO_TEXT advice = {0};
	ch_suggestion_add(&suggestion, "", &advice);
	return ch_error_create(CH_ERROR_MISSING, "no live block has the type `%s`%s", word,
	                       advice.length ? advice.bytes : "; `coreheap top` lists the types");
}

// A word such as `Face` could be either, and is then a type if there is one of that name.
static struct ch_error *choose(struct ch_why *why, const char *word, bool *chosen)
{
	const struct ch_snapshot *snapshot = why->snapshot;
	CH_AUTO_FREE char *in_any_scope = ch_format("*::%s", word);
	if (choose_by_type(why, word, chosen) || choose_by_type(why, in_any_scope, chosen))
		return NULL;
	uint64_t address;
	if (!ch_address_parse(word, &address) || !strpbrk(word, "0123456789"))
		return no_such_type(snapshot, word);
	why->block = ch_blocks_search(&snapshot->live, address);
	why->slab = why->block == CH_NO_BLOCK ? ch_snapshot_slab_at(snapshot, address) : NULL;
	if (why->slab) {
		CH_AUTO_FREE uint32_t *places = ch_alloc(snapshot->owners.count, sizeof(*places));
		choose_slab(why, why->slab, places, chosen);
		return NULL;
	}
	if (why->block == CH_NO_BLOCK)
		return ch_error_create(CH_ERROR_MISSING, "0x%" PRIx64 " is in %s", address,
		                       ch_blocks_search(&snapshot->free, address) == CH_NO_BLOCK
		                           ? "no live block"
		                           : "a free block, which nothing holds");
	chosen[why->block] = true;
	return NULL;
}

static int compare_holders(const void *left, const void *right)
{
	const struct ch_holder *a = left, *b = right;
	if ((a->example == CH_NO_BLOCK) != (b->example == CH_NO_BLOCK))
		return CH_COMPARE(b->example, a->example);
	int order = ch_compare_largest(ch_mixed_total(a->tally), "", ch_mixed_total(b->tally), "");
	return order ?: CH_COMPARE(a->example, b->example) ?: CH_COMPARE(a->owner, b->owner);
}

static void find_holders(struct ch_why *why, const bool *chosen)
{
	const struct ch_blocks *live = &why->snapshot->live;
	CH_AUTO_FREE uint32_t *places = ch_alloc(why->snapshot->owners.count, sizeof(*places));
	for (ch_block block = 0; block < live->count; block++) {
		if (!chosen[block])
			continue;
		uint32_t owner = ch_row_of(why->snapshot, block)->owner;
		if (!places[owner]) {
			CH_PUSH(&why->holders, (struct ch_holder){.owner = owner, .example = block});
			places[owner] = why->holders.count;
		}
		struct ch_holder *holder = &why->holders.items[places[owner] - 1];
		struct ch_mixed_tally tally = ch_mixed_of_block(why->snapshot, block);
		ch_mixed_add(&holder->tally, tally);
		ch_mixed_add(&why->matched, tally);
		if (ch_blocks_size(live, block) > ch_blocks_size(live, holder->example))
			holder->example = block;
	}
	CH_SORT(&why->holders, compare_holders);
}

static void find_paths(struct ch_why *why, size_t most_holders)
{
	while (why->holders.count > most_holders)
		ch_mixed_add(&why->rest, why->holders.items[--why->holders.count].tally);
	CH_FOR_EACH (holder, &why->holders)
		ch_path_find(why->snapshot, holder->example, &holder->path);
}

struct ch_error *ch_why_create(const struct ch_snapshot *snapshot, const char *word,
                               size_t most_holders, struct ch_why **ret)
{
	if (!snapshot->live.count)
		return ch_error_create(CH_ERROR_MISSING, "the input has no live blocks to ask about");
	CH_AUTO(ch_why) *why = CH_NEW(struct ch_why);
	*why = (struct ch_why){.snapshot = snapshot, .block = CH_NO_BLOCK, .dominator = CH_NO_BLOCK};
	CH_AUTO_FREE bool *chosen = ch_alloc_column(snapshot->live.count, sizeof(*chosen));
	CH_TRY(choose(why, word, chosen));
	find_holders(why, chosen);
	find_paths(why, most_holders);

	// When every block matches, there is none left for them to retain.
	CH_AUTO(ch_dominators) *dominators = NULL;
	if (why->block != CH_NO_BLOCK || memchr(chosen, false, snapshot->live.count)) {
		dominators = ch_dominators_create(snapshot);
		ch_dominators_retained(dominators, &snapshot->live, chosen);
	}
	for (ch_block block = 0; block < snapshot->live.count; block++) {
		if (chosen[block])
			ch_mixed_add(&why->retained, ch_mixed_of_block(snapshot, block));
	}
	if (dominators && why->block != CH_NO_BLOCK) {
		why->dominator = dominators->parent[why->block];
		ch_referrers_find(snapshot, why->block, &why->referrers);
	}
	*ret = CH_MOVE(why);
	return NULL;
}

void ch_why_destroy(struct ch_why *why)
{
	if (!why)
		return;
	CH_FOR_EACH (holder, &why->holders)
		CH_ARRAY_RELEASE(&holder->path);
	CH_ARRAY_RELEASE(&why->holders);
	CH_ARRAY_RELEASE(&why->referrers);
	free(why);
}
