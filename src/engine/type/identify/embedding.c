// The candidates are the types that embed the part at the right offset and fit the block. They
// are then narrowed by, in turn: a tag in the part that names one (an enumerator, or the symbol
// of an operations table); how well their fields read, here and in the other objects with the same
// tag; how exactly they fit; and, for a pure link, the type of the previous element or the name of
// the list. Whatever is still tied is ambiguous.
#include "src/engine/type/identify/embedding.h"

#include "src/engine/describe/layout.h"
#include "src/engine/describe/words.h"
#include "src/engine/type/identify/judge.h"
#include "src/engine/type/identify/tags.h"

enum {
	MOST_EMBEDDINGS = 4096,
	MOST_CANDIDATES = 64, // the bits of a word
	MOST_LEVELS = 4,
	LONGEST_ARRAY = 32,
	CLEAR_LEAD = 8
};

struct ch_embeddings {
	const struct ch_field *items; // the outer type, and the part's offset in it
	size_t count;
	size_t at_start;
	// Of those that fit one size: each that no bytes can tell from the one before it.
	const bool *is_twin;
	bool has_no_base; // none that has the part past its start is the start of two others
};

typedef struct {
	ch_field_list fields;
	struct ch_map seen;
} field_set;

static void add_unique(field_set *set, struct ch_field field)
{
	if (set->fields.count < MOST_EMBEDDINGS &&
	    ch_map_add(&set->seen, ch_key_pair(field.type->id, field.offset)))
		CH_PUSH(&set->fields, field);
}

static void add_embedders(field_set *list, struct ch_field inner)
{
	struct ch_types outers = ch_type_embedders(inner.type);
	for (size_t i = 0; i < outers.count; i++) {
		struct ch_members members = ch_type_members(outers.items[i]);
		CH_FOR_EACH_MEMBER (member, members) {
			bool is_array = member->type->kind == CH_TYPE_ARRAY;
			if ((is_array ? ch_type_target(member->type) : member->type) != inner.type)
				continue;
			uint64_t count = is_array ? CH_MIN(CH_MAX(member->type->count, 1), LONGEST_ARRAY) : 1;
			for (uint64_t n = 0; n < count; n++) {
				uint64_t offset = member->offset + n * inner.type->size + inner.offset;
				add_unique(list, (struct ch_field){outers.items[i], offset});
			}
		}
	}
}

static struct ch_embeddings *keep(struct ch_typer *typer, ch_field_list *list)
{
	struct ch_embeddings *embeddings = CH_ARENA_NEW(&typer->arena, struct ch_embeddings);
	embeddings->items =
	    ch_arena_copy(&typer->arena, list->items, list->count, sizeof(*list->items));
	embeddings->count = list->count;
	for (size_t i = 1; i < list->count; i++)
		embeddings->at_start += list->items[i].offset == 0;
	CH_ARRAY_RELEASE(list);
	return embeddings;
}

static const struct ch_embeddings *embeddings_of(struct ch_typer *typer, const struct ch_type *part)
{
	struct ch_type_notes *notes = ch_notes(typer, part);
	if (notes->embeddings)
		return notes->embeddings;
	ch_will_change_shared();
	field_set set = {0};
	add_unique(&set, (struct ch_field){part, 0});
	for (size_t level = 0, done = 0; level < MOST_LEVELS; level++) {
		for (size_t end = set.fields.count; done < end; done++)
			add_embedders(&set, set.fields.items[done]);
	}
	ch_map_release(&set.seen);
	return notes->embeddings = keep(typer, &set.fields);
}

static bool is_base(struct ch_typer *typer, const struct ch_type *type)
{
	return embeddings_of(typer, type)->at_start >= 2;
}

static bool are_twins(struct ch_typer *typer, const struct ch_type *a, const struct ch_type *b)
{
	return a->size == b->size && a->bare_name[0] && b->bare_name[0] &&
	       ch_facts(typer, a)->is_flexible == ch_facts(typer, b)->is_flexible &&
	       ch_checks_hash(typer, a) == ch_checks_hash(typer, b);
}

// The first item is the part itself.
static void compare_outers(struct ch_typer *typer, struct ch_embeddings *fitting)
{
	bool *is_twin = ch_arena_alloc(&typer->arena, fitting->count, sizeof(*is_twin));
	fitting->is_twin = is_twin;
	fitting->has_no_base = true;
	for (size_t i = 1; i < fitting->count; i++) {
		const struct ch_field *item = &fitting->items[i];
		is_twin[i] = i > 1 && are_twins(typer, item[-1].type, item->type);
		fitting->has_no_base &= !item->offset || !is_base(typer, item->type);
	}
}

// Those that have the part at the hit's offset and are no larger than its block. A program may have
// thousands of structs with one kind of link, and millions of such blocks.
static const struct ch_embeddings *embeddings_at(struct ch_typer *typer, const struct ch_type *part,
                                                 const struct ch_hit *hit)
{
	enum {
		LARGEST = 1 << 16
	};
	const struct ch_embeddings *all = embeddings_of(typer, part);
	if (all->count <= 8 || hit->size >= LARGEST)
		return all;
	uint64_t key = ch_key_pair(part->id, hit->size * LARGEST + hit->offset);
	if (!ch_map_get(&typer->fitting, key).constant) {
		ch_will_change_shared();
		ch_field_list list = {0};
		for (size_t i = 0; i < all->count; i++) {
			const struct ch_type *type = all->items[i].type;
			if (!i || (all->items[i].offset == hit->offset && type->size <= hit->size &&
			           (ch_facts(typer, type)->is_flexible || ch_type_is_prefix(typer, type) ||
			            hit->size - type->size <= 4 * ch_index_slack(typer->index, hit) + 32)))
				CH_PUSH(&list, all->items[i]);
		}
		struct ch_embeddings *kept = keep(typer, &list);
		kept->at_start = all->at_start;
		compare_outers(typer, kept);
		ch_map_at(&typer->fitting, key)->constant = kept;
	}
	return ch_map_get(&typer->fitting, key).constant;
}

struct ch_fields ch_embeddings_of(struct ch_typer *typer, const struct ch_type *part)
{
	const struct ch_embeddings *embeddings = embeddings_of(typer, part);
	return (struct ch_fields){embeddings->items, embeddings->count};
}

bool ch_type_is_prefix(struct ch_typer *typer, const struct ch_type *part)
{
	return embeddings_of(typer, part)->at_start > 0;
}

struct candidate {
	const struct ch_type *type;
	uint64_t layout;
	enum ch_fit fit;
	struct ch_score score;
	unsigned merit;
};

struct contest {
	struct candidate items[MOST_CANDIDATES];
	size_t count;
};

static unsigned most_merit(const struct contest *contest)
{
	unsigned best = 0;
	for (size_t i = 0; i < contest->count; i++)
		best = CH_MAX(best, contest->items[i].merit);
	return best;
}

static void keep_most_merit(struct contest *contest)
{
	const unsigned best = most_merit(contest);
	size_t kept = 0;
	for (size_t i = 0; i < contest->count; i++) {
		if (contest->items[i].merit != best)
			continue;
		if (kept < i)
			contest->items[kept] = contest->items[i];
		contest->items[kept++].merit = 0;
	}
	contest->count = kept;
}

static void credit_name(struct contest *contest, const char *clue, const char *common)
{
	for (size_t i = 0; clue && i < contest->count; i++) {
		const struct ch_type *type = contest->items[i].type;
		unsigned by_tag = ch_name_affinity(clue, type->bare_name, common);
		unsigned by_alias = ch_name_affinity(clue, ch_type_alias(type), common);
		contest->items[i].merit += CH_MAX(by_tag, by_alias);
	}
}

// Every element of a list, and every object with the same tags, brings the same contest. So its
// outcome is kept by a hash of its clues: a bit for each winner.
static uint64_t contest_key(const struct contest *contest, uint64_t clues)
{
	for (size_t i = 0; i < contest->count; i++)
		clues = clues * UINT64_C(0x9e3779b97f4a7c15) + contest->items[i].type->id;
	return clues;
}

static void record_winners(struct ch_typer *typer, const struct contest *contest, uint64_t key)
{
	const unsigned best = most_merit(contest);
	uint64_t winners = 0;
	for (size_t i = contest->count; i > 0; i--)
		winners = winners << 1 | (contest->items[i - 1].merit == best);
	ch_map_at(&typer->name_contests, key)->number = winners;
}

// False if the contest is new, and is the caller's to hold.
static bool recall_winners(const struct ch_typer *typer, struct contest *contest, uint64_t key)
{
	const uint64_t winners = ch_map_get(&typer->name_contests, key).number;
	if (!winners)
		ch_will_change_shared();
	uint64_t rest = winners;
	for (size_t i = 0; i < contest->count; i++, rest >>= 1)
		contest->items[i].merit = rest & 1;
	return winners;
}

static void keep_best_named(struct ch_typer *typer, struct contest *contest, const char *list,
                            const struct ch_type *link)
{
	const uint64_t key =
	    contest_key(contest, (list ? ch_hash_bytes(list, strlen(list)) : 0) + link->id);
	if (!recall_winners(typer, contest, key)) {
		credit_name(contest, list, link->bare_name);
		record_winners(typer, contest, key);
	}
	keep_most_merit(contest);
}

struct tagging {
	struct ch_typer *typer;
	struct contest *contest;
	uint64_t hash;
};

static void hash_tag(void *context, const struct ch_tag *tag)
{
	struct tagging *tagging = context;
	const uint64_t parts[] = {tagging->hash, (uintptr_t)tag->text, (uintptr_t)tag->member,
	                          tag->base->id};
	tagging->hash = ch_hash_bytes(parts, sizeof(parts));
}

static void credit_tag(void *context, const struct ch_tag *tag)
{
	const struct tagging *tagging = context;
	CH_AUTO_FREE char *common = ch_tag_common_words(tagging->typer, tag);
	credit_name(tagging->contest, tag->text, common);
}

static void keep_best_tagged(struct ch_typer *typer, struct contest *contest,
                             const struct ch_type *part, const uint8_t *bytes)
{
	struct tagging tagging = {typer, contest, 0};
	ch_each_tag(typer, part, bytes, hash_tag, &tagging);
	if (!tagging.hash)
		return;
	const uint64_t key = contest_key(contest, tagging.hash);
	if (!recall_winners(typer, contest, key)) {
		ch_each_tag(typer, part, bytes, credit_tag, &tagging);
		record_winners(typer, contest, key);
	}
	keep_most_merit(contest);
}

static bool has_one_layout(const struct contest *contest)
{
	for (size_t i = 1; i < contest->count; i++) {
		if (contest->items[i].layout != contest->items[0].layout)
			return false;
	}
	return true;
}

// Many structs may have one layout, and each layout is judged once.
static void keep_best_scores(struct ch_typer *typer, const uint8_t *bytes, struct contest *contest)
{
	struct candidate *layouts[MOST_CANDIDATES], *like[MOST_CANDIDATES];
	size_t count = 0;
	for (size_t i = 0; i < contest->count; i++) {
		struct candidate *candidate = &contest->items[i];
		size_t known = 0;
		while (known < count && layouts[known]->layout != candidate->layout)
			known++;
		if (known == count) {
			candidate->score = ch_judge(typer, candidate->type, bytes, false);
			layouts[count++] = candidate;
		}
		like[i] = layouts[known];
	}
	for (size_t i = 0; i < count; i++) {
		layouts[i]->merit = 1;
		for (size_t j = 0; j < count; j++)
			layouts[i]->merit &= ch_score_compare(layouts[j]->score, layouts[i]->score) <= 0;
	}
	for (size_t i = 0; i < contest->count; i++)
		contest->items[i].merit = like[i]->merit;
	keep_most_merit(contest);
}

static void keep_best_fits(struct contest *contest)
{
	for (size_t i = 0; i < contest->count; i++)
		contest->items[i].merit = contest->items[i].fit;
	keep_most_merit(contest);
}

static void keep_type(struct contest *contest, const struct ch_type *type)
{
	for (size_t i = 0; i < contest->count; i++)
		contest->items[i].merit = contest->items[i].type == type;
	keep_most_merit(contest);
}

static bool has_type(const struct contest *contest, const struct ch_type *type)
{
	for (size_t i = 0; i < contest->count; i++) {
		if (contest->items[i].type == type)
			return true;
	}
	return false;
}

// The type that the objects with one tag value turned out to be, where their bytes left no doubt.
struct majority {
	const struct ch_type *decided; // by the last pass, or NULL
	bool was_needed;               // several types could fit some object
	struct votes {
		const struct ch_type *type;
		uint64_t count;
		struct votes *next;
	} * votes;
};

static struct majority *majority_for(struct ch_typer *typer, const struct ch_type *part,
                                     const uint8_t *bytes)
{
	uint64_t value;
	if (!ch_type_is_prefix(typer, part) || !ch_tag_value(typer, part, bytes, &value))
		return NULL;
	const uint64_t key = value ^ (uint64_t)part->id << 47;
	struct majority *known = ch_map_get(&typer->majorities, key).pointer;
	if (known)
		return known;
	ch_will_change_shared();
	return ch_map_at(&typer->majorities, key)->pointer =
	           CH_ARENA_NEW(&typer->arena, struct majority);
}

static void add_votes(void *votes, uint64_t count, uint64_t unused)
{
	(void)unused;
	((struct votes *)votes)->count += count;
}

static void vote(struct ch_typer *typer, struct majority *majority, const struct ch_type *type)
{
	struct votes **at = &majority->votes;
	while (*at && (*at)->type != type)
		at = &(*at)->next;
	if (!*at) {
		ch_will_change_shared();
		*at = CH_ARENA_NEW(&typer->arena, struct votes);
		(*at)->type = type;
	}
	ch_have_effect((struct ch_effect){add_votes, *at, 1, 0});
}

// A vote against weighs so much that a member which is no tag never gets a clear lead.
static const struct ch_type *winner(const struct majority *majority)
{
	uint64_t all = 0;
	for (const struct votes *votes = majority->votes; votes; votes = votes->next)
		all += votes->count;
	for (const struct votes *votes = majority->votes; votes; votes = votes->next) {
		if (votes->count >= CLEAR_LEAD * (all - votes->count + 1))
			return votes->type;
	}
	return NULL;
}

bool ch_majorities_settle(struct ch_typer *typer)
{
	bool has_changed = false;
	for (size_t i = 0; i < typer->majorities.capacity; i++) {
		struct majority *majority = typer->majorities.entries[i].value.pointer;
		if (!majority)
			continue;
		const struct ch_type *type = winner(majority);
		has_changed |= type != majority->decided && majority->was_needed;
		majority->decided = type;
	}
	return has_changed;
}

void ch_majorities_restart(struct ch_typer *typer)
{
	for (size_t i = 0; i < typer->majorities.capacity; i++) {
		struct majority *majority = typer->majorities.entries[i].value.pointer;
		if (!majority)
			continue;
		majority->was_needed = false;
		for (struct votes *votes = majority->votes; votes; votes = votes->next)
			votes->count = 0;
	}
}

// The embedding at that position as a candidate for the block. It has no type if it is none.
static struct candidate admit(struct ch_typer *typer, const struct ch_embeddings *embeddings,
                              size_t i, const struct ch_hit *hit, const uint8_t *bytes,
                              const struct contest *contest)
{
	const struct ch_type *type = embeddings->items[i].type;
	// A struct with no name at all is some variable's, and cannot have been allocated.
	if (embeddings->items[i].offset != hit->offset || type->size > hit->size ||
	    (i && !type->bare_name[0]))
		return (struct candidate){0};
	const struct ch_type_facts *facts = ch_facts(typer, type);
	enum ch_fit fit =
	    facts->is_flexible ? CH_FIT_EXACT : ch_index_fit(typer->index, hit, type->size);
	// A bare link is seldom allocated by itself when something is known to start with it.
	if (fit < CH_FIT_RARE || (!i && facts->is_link && embeddings->at_start && fit < CH_FIT_EXACT))
		return (struct candidate){0};
	uint64_t layout = ch_checks_hash(typer, type);
	bool is_like_last = contest->count && contest->items[contest->count - 1].layout == layout;
	if (!is_like_last && !ch_is_plausible(typer, type, bytes))
		return (struct candidate){0};
	return (struct candidate){.type = type, .layout = layout, .fit = fit};
}

// False when there are too many to weigh.
static bool gather(struct ch_typer *typer, const struct ch_embeddings *embeddings,
                   const struct ch_hit *hit, const uint8_t *bytes, struct contest *contest)
{
	contest->count = 0;
	struct candidate last = {0};
	for (size_t i = 0; i < embeddings->count; i++) {
		if (!embeddings->is_twin || !embeddings->is_twin[i])
			last = admit(typer, embeddings, i, hit, bytes, contest);
		if (!last.type)
			continue;
		if (contest->count == MOST_CANDIDATES)
			return false;
		contest->items[contest->count++] = (struct candidate){
		    .type = embeddings->items[i].type, .layout = last.layout, .fit = last.fit};
	}
	return true;
}

// The part may lie in a base struct that all the candidates start with, and that has their tag.
static const struct ch_type *common_base(struct ch_typer *typer,
                                         const struct ch_embeddings *embeddings,
                                         const struct ch_hit *hit, const struct contest *contest)
{
	if (!hit->offset || !contest->count || embeddings->has_no_base)
		return NULL;
	for (size_t i = 1; i < embeddings->count; i++) {
		const struct ch_type *base = embeddings->items[i].type;
		bool is_common = embeddings->items[i].offset == hit->offset && is_base(typer, base);
		for (size_t j = 0; is_common && j < contest->count; j++)
			is_common = ch_type_holds_at(contest->items[j].type, 0, base);
		if (is_common)
			return base;
	}
	return NULL;
}

struct ch_enclosing ch_find_enclosing(struct ch_typer *typer, const struct ch_type *part,
                                      const struct ch_hit *hit, const uint8_t *bytes,
                                      const struct ch_clues *clues)
{
	const struct ch_embeddings *embeddings = embeddings_at(typer, part, hit);
	struct contest contest;
	if (!gather(typer, embeddings, hit, bytes, &contest))
		return (struct ch_enclosing){.is_ambiguous = true};

	const struct ch_type *base = common_base(typer, embeddings, hit, &contest);
	if (base) {
		struct ch_hit whole = {hit->block, hit->start, hit->size, 0};
		struct ch_enclosing found = ch_find_enclosing(typer, base, &whole, bytes, clues);
		return (struct ch_enclosing){found.type, found.is_ambiguous, base};
	}

	const struct ch_type_facts *facts = ch_facts(typer, part);
	bool is_link = facts->is_link || (facts->links_itself && hit->offset);
	if (contest.count > 1 && !is_link)
		keep_best_tagged(typer, &contest, part, bytes + hit->offset);
	struct majority *majority = is_link ? NULL : majority_for(typer, part, bytes + hit->offset);
	bool has_rivals = contest.count > 1;
	bool is_favoured =
	    majority && majority->decided && has_rivals && has_type(&contest, majority->decided);
	if (!has_one_layout(&contest))
		keep_best_scores(typer, bytes, &contest);
	if (majority && contest.count == 1)
		vote(typer, majority, contest.items[0].type);
	if (majority && has_rivals && !majority->was_needed) {
		ch_will_change_shared();
		majority->was_needed = true;
	}
	if (is_favoured)
		return (struct ch_enclosing){.type = majority->decided};
	if (contest.count > 1 && is_link)
		keep_type(&contest, clues->neighbour);
	if (contest.count > 1)
		keep_best_fits(&contest);
	if (contest.count > 1 && is_link) {
		// The function or the file that a variable belongs to says nothing of its elements.
		const char *colon = clues->holder ? strrchr(clues->holder, ':') : NULL;
		keep_best_named(typer, &contest, colon ? colon : clues->holder, part);
	}
	// One struct that happens to start with another does not make that other a base.
	if (contest.count > 1 && !is_link && embeddings->at_start < 2)
		keep_type(&contest, part);
	return (struct ch_enclosing){.type = contest.count == 1 ? contest.items[0].type : NULL,
	                             .is_ambiguous = contest.count > 1};
}
