#include "src/analysis/trace/scan.h"

#include "src/analysis/containers/containers.h"
#include "src/analysis/trace/chains.h"
#include "src/analysis/trace/habits.h"
#include "src/analysis/trace/hinted.h"
#include "src/analysis/trace/pointer.h"
#include "src/analysis/types/judge.h"
#include "src/analysis/types/layout.h"

// Below this size, reading a hole costs less than asking for it.
enum {
	LARGE = 256 << 10
};

struct ch_scope *ch_scope_for(struct ch_tracer *tracer, const struct ch_plan *plan,
                              struct ch_place place)
{
	uint64_t key = ch_key_pair(place.node->id, 2 * plan->id + place.in_place);
	struct ch_scope *scope = ch_map_get(&tracer->scopes, key).pointer;
	if (scope)
		return scope;
	scope = ch_arena_alloc(&tracer->arena, 1, sizeof(*scope) + plan->count * sizeof(*scope->sites));
	scope->plan = plan;
	scope->place = place;
	for (size_t i = 0; i < plan->count; i++)
		scope->sites[i] = (struct ch_site){.slot = &plan->slots[i], .scope = scope};
	return ch_map_at(&tracer->scopes, key)->pointer = scope;
}

void ch_site_resolve(struct ch_tracer *tracer, struct ch_site *site)
{
	const struct ch_slot *slot = site->slot;
	site->place = ch_owners_walk(&tracer->owners, site->scope->place, slot->step);
	site->rank = slot->rank;
	if (slot->scan == ch_scan_pointer || slot->scan == ch_scan_chained) {
		site->target = slot->type;
	} else if (slot->scan == ch_scan_opaque) {
		site->target = ch_hinted_target(tracer, site->place.node);
		site->rank = site->target ? CH_RANK_POINTER : site->rank;
		site->place.node->wants_hint |= site->rank == CH_RANK_OPAQUE;
	}
	if (site->rank == CH_RANK_POINTER && site->place.node->owner.kind == CH_OWNER_ELEMENTS)
		site->rank = CH_RANK_COLLECTION;
	site->rank = ch_learnt_rank(tracer, site);
}

struct ch_scope *ch_site_inner(struct ch_tracer *tracer, struct ch_site *site,
                               const struct ch_type *type)
{
	if (!site->inner[0] || site->inner[0]->plan->type != type) {
		ch_site_open(tracer, site);
		site->inner[0] = ch_scope_for(tracer, ch_plan_of(tracer, type), site->place);
	}
	return site->inner[0];
}

struct ch_site *ch_word_site(struct ch_tracer *tracer, struct ch_node *node)
{
	static const struct ch_slot slot = {.scan = ch_scan_untyped, .rank = CH_RANK_WORD};
	if (!node->word_site) {
		node->word_site = CH_ARENA_NEW(&tracer->arena, struct ch_site);
		*node->word_site =
		    (struct ch_site){.slot = &slot, .place = {node, false}, .rank = CH_RANK_WORD};
	}
	return node->word_site;
}

static void note_value(struct ch_tracer *tracer, const struct ch_plan *plan, uint64_t address,
                       uint64_t count)
{
	// A control block only wraps the user's object, which is scanned next.
	if (ch_range_contains(tracer->last_watched, address) ||
	    (ch_type_is_container(plan->type) && ch_facts(&tracer->typer, plan->type)->is_polymorphic))
		return;
	CH_PUSH(&tracer->watched_values, (struct ch_typed_value){plan->type, address, count});
	tracer->last_watched = (struct ch_range){address, address + CH_MAX(count, 1) * plan->size};
}

void ch_scan(struct ch_tracer *tracer, struct ch_scope *scope, struct ch_view view)
{
	const struct ch_plan *plan = scope->plan;
	if (ch_range_contains(tracer->watched, view.address))
		note_value(tracer, plan, view.address, 0);
	if (tracer->nesting > CH_MAX_NESTING) {
		ch_scan_words(tracer, ch_word_site(tracer, scope->place.node), view, plan->size);
		return;
	}
	tracer->nesting++;
	for (size_t i = 0; i < plan->count; i++) {
		const struct ch_slot *slot = &plan->slots[i];
		slot->scan(tracer, &scope->sites[i], ch_view_at(view, slot->offset));
	}
	tracer->nesting--;
}

// How many bytes of a character array hold no reference: the whole words of the string that it
// starts with. The string's end also overwrites the low bytes of any pointer that the block held
// in an earlier life, and what is left of that tends to point into the middle of another block.
static uint64_t text_to_skip(const struct ch_tracer *tracer, struct ch_view view, uint64_t size)
{
	// With 32 bits, an address can be all printable.
	if (tracer->word < 8 || view.address % 8)
		return 0;
	uint64_t length = 0;
	while (length < size && view.bytes[length] >= ' ' && view.bytes[length] <= '~')
		length++;
	uint64_t whole = length - length % 8;
	if (!whole || whole + 8 > size || view.bytes[length])
		return 0;
	return ch_index_find(tracer->index, ch_load(view.bytes + whole, 8)).offset ? whole + 8 : whole;
}

static void scan_some_elements(struct ch_tracer *tracer, struct ch_scope *scope,
                               struct ch_view view, uint64_t count, bool is_doubtful)
{
	const struct ch_plan *plan = scope->plan;
	if (plan->only_words) {
		uint64_t size = count * plan->size;
		uint64_t text = plan->type->kind == CH_TYPE_CHAR ? text_to_skip(tracer, view, size) : 0;
		ch_scan_words(tracer, ch_word_site(tracer, scope->place.node), ch_view_at(view, text),
		              size - text);
		return;
	}
	is_doubtful &= plan->has_types && plan->type->kind == CH_TYPE_STRUCT;
	for (; count; count--, view = ch_view_at(view, plan->size)) {
		if (is_doubtful && !ch_is_plausible(&tracer->typer, plan->type, view.bytes))
			ch_scan_words(tracer, ch_word_site(tracer, scope->place.node), view, plan->size);
		else
			ch_scan(tracer, scope, view);
	}
}

void ch_scan_elements(struct ch_tracer *tracer, struct ch_scope *scope, struct ch_view view,
                      uint64_t count, bool is_doubtful)
{
	uint64_t size = scope->plan->size;
	if (count && ch_range_contains(tracer->watched, view.address))
		note_value(tracer, scope->plan, view.address, count);
	if (count * size < LARGE || !view.address) {
		scan_some_elements(tracer, scope, view, count, is_doubtful);
		return;
	}
	struct ch_range rest = {view.address, view.address + count * size};
	uint64_t done = 0;
	for (struct ch_run run; ch_memory_next_run(tracer->index->memory, &rest, &run);) {
		uint64_t first = CH_MAX((run.address - view.address) / size, done);
		done = (run.address + run.size - view.address + size - 1) / size;
		scan_some_elements(tracer, scope, ch_view_at(view, first * size), done - first,
		                   is_doubtful);
	}
}

void ch_scan_words(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view,
                   uint64_t size)
{
	const unsigned word = tracer->word;
	const uint64_t mask = tracer->address_mask;
	struct ch_sifting words = ch_sift(&tracer->sieve, view.address, view.bytes, size);
	for (uint64_t at; ch_sifting_next(&words, &at);) {
		uint64_t value = ch_load(view.bytes + at, word) & mask;
		if (ch_index_covers(tracer->index, value))
			ch_follow_word(tracer, site, view.address + at, value);
	}
}

void ch_scan_range(struct ch_tracer *tracer, struct ch_site *site, uint64_t start, uint64_t end)
{
	const uint8_t *bytes =
	    end - start < LARGE ? ch_index_bytes(tracer->index, start, end - start) : NULL;
	if (bytes) {
		ch_scan_words(tracer, site, (struct ch_view){start, bytes}, end - start);
		return;
	}
	struct ch_range rest = {start, end};
	for (struct ch_run run; ch_memory_next_run(tracer->index->memory, &rest, &run);)
		ch_scan_words(tracer, site, (struct ch_view){run.address, run.bytes}, run.size);
}

void ch_scan_untyped(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	uint64_t size = site->slot->size;
	if (size >= LARGE && view.address)
		ch_scan_range(tracer, site, view.address, view.address + size);
	else
		ch_scan_words(tracer, site, view, size);
}

void ch_scan_array(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct ch_slot *slot = site->slot;
	uint64_t stride = ch_facts(&tracer->typer, slot->type)->size;
	if (stride && slot->size >= stride)
		ch_scan_elements(tracer, ch_site_inner(tracer, site, slot->type), view, slot->size / stride,
		                 false);
	else
		ch_scan_untyped(tracer, site, view);
}
