#include "src/query/why.h"

#include "base/suggest.h"
#include "base/type_keywords.h"
#include "base/units.h"
#include "src/query/dominators.h"
#include "src/query/tree.h"

#include <inttypes.h>
#include <string.h>

static bool choose_by_type(const struct ch_snapshot *snapshot, const char *glob, bool *chosen)
{
	CH_AUTO_FREE bool *rows = ch_filter_rows(snapshot, (struct ch_filter){.type = glob});
	bool has_any = false;
	for (size_t block = 0; block < snapshot->live.count; block++)
		has_any |= chosen[block] = rows[snapshot->row[block]];
	return has_any;
}

static struct ch_error *no_such_type(const struct ch_snapshot *snapshot, const char *word)
{
	CH_AUTO_FREE char *name = ch_without_type_keywords(word);
	struct ch_suggestion suggestion = {.typed = name};
	CH_FOR_EACH (row, &snapshot->rows) {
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
	if (choose_by_type(snapshot, word, chosen) || choose_by_type(snapshot, in_any_scope, chosen))
		return NULL;
	uint64_t address;
	if (!ch_address_parse(word, &address) || !strpbrk(word, "0123456789"))
		return no_such_type(snapshot, word);
	why->block = ch_blocks_search(&snapshot->live, address);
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
	int order = ch_compare_largest(a->tally, "", b->tally, "");
	return order ? order : CH_COMPARE(a->example, b->example);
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
		struct ch_tally tally = {1, ch_blocks_size(live, block)};
		ch_tally_add(&holder->tally, tally);
		ch_tally_add(&why->matched, tally);
		if (tally.bytes > ch_blocks_size(live, holder->example))
			holder->example = block;
	}
	CH_SORT(&why->holders, compare_holders);
}

static void find_paths(struct ch_why *why, size_t most_holders)
{
	while (why->holders.count > most_holders)
		ch_tally_add(&why->rest, why->holders.items[--why->holders.count].tally);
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

	CH_AUTO(ch_dominators) *dominators = ch_dominators_create(snapshot);
	why->retained = ch_dominators_retained(dominators, &snapshot->live, chosen);
	if (why->block != CH_NO_BLOCK) {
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
