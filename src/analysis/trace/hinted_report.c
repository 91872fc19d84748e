// What became of each hint, read from the state in which the traversal ended.
#include "src/analysis/trace/hinted.h"
#include "src/analysis/trace/pointer.h"

#include <inttypes.h>

// What the blocks of an owner are like.
enum {
	HAS_UNTYPED = 1,
	HAS_TEXT = 2,
	HAS_VTABLE = 4,
	HAS_TYPED = 8,
	HAS_MEMBERS = 16, // a member beneath it holds blocks, so something was read as an object
};

struct outcome {
	bool applies;                   // somewhere it is the best match
	bool overrides;                 // and there another matches too
	unsigned blocks;                // of the owners where it applies
	const struct ch_hint *winner;   // another that applies where this one matches
	const struct ch_type *declared; // the target of a typed pointer that it names
};

static uint8_t *survey_owners(const struct ch_tracer *tracer)
{
	uint8_t *blocks = ch_alloc(tracer->owners.nodes.count, sizeof(*blocks));
	for (size_t i = 1; i < tracer->classes.count; i++) {
		const struct ch_class *class = tracer->classes.items[i];
		if (!class->count)
			continue;
		enum ch_evidence evidence = class->identity.evidence;
		blocks[class->node->id] |= !class->identity.name            ? HAS_UNTYPED
		                           : evidence == CH_EVIDENCE_TEXT   ? HAS_TEXT
		                           : evidence == CH_EVIDENCE_VTABLE ? HAS_VTABLE
		                                                            : HAS_TYPED;
		for (const struct ch_node *node = class->node; node->parent; node = node->parent)
			blocks[node->parent->id] |= node->holder ? HAS_MEMBERS : 0;
	}
	return blocks;
}

static void note_site(struct ch_tracer *tracer, const struct ch_site *site, const uint8_t *blocks,
                      struct outcome *outcomes)
{
	bool takes_hints = site->slot->scan == ch_scan_opaque;
	if (!site->place.node || !(takes_hints || site->target))
		return;
	const ch_hints *hints = tracer->hints;
	CH_AUTO_FREE bool *matches = ch_alloc(hints->count, sizeof(*matches));
	const struct ch_hint *best = ch_hint_for(tracer, site->place.node, matches);
	for (size_t i = 0; i < hints->count; i++) {
		if (!matches[i])
			continue;
		if (!takes_hints) {
			outcomes[i].declared = site->target;
		} else if (best != &hints->items[i]) {
			outcomes[i].winner = best;
			outcomes[best - hints->items].overrides = true;
		} else {
			outcomes[i].applies = true;
			// The members of an element hang from the container's own node.
			outcomes[i].blocks |= blocks[site->place.node->id] |
			                      (blocks[ch_node_named(site->place.node)->id] & HAS_MEMBERS);
		}
	}
}

static struct outcome *find_outcomes(struct ch_tracer *tracer)
{
	struct outcome *outcomes = ch_alloc(tracer->hints->count, sizeof(*outcomes));
	CH_AUTO_FREE uint8_t *blocks = survey_owners(tracer);
	for (size_t i = 0; i < tracer->scopes.capacity; i++) {
		const struct ch_scope *scope = tracer->scopes.entries[i].value.pointer;
		for (size_t slot = 0; scope && slot < scope->plan->count; slot++)
			note_site(tracer, &scope->sites[slot], blocks, outcomes);
	}
	return outcomes;
}

// A hint can give its type to a block that another untyped pointer owns.
static bool has_blocks_of(const struct ch_tracer *tracer, const struct ch_type *type)
{
	for (size_t i = 1; i < tracer->classes.count; i++) {
		const struct ch_class *class = tracer->classes.items[i];
		if (class->count && class->identity.type == type)
			return true;
	}
	return false;
}

// Why the pointers that the hint applies to gave no block its type; NULL if they did.
static char *explain_blocks(struct ch_tracer *tracer, const struct ch_hint *hint,
                            const struct ch_type *type, unsigned blocks)
{
	const struct ch_type_facts *facts = ch_facts(&tracer->typer, type);
	if (blocks & HAS_TYPED || (blocks & HAS_TEXT && facts->is_bytes))
		return NULL;
	if (blocks & HAS_VTABLE)
		return has_blocks_of(tracer, type) || facts->is_polymorphic
		           ? NULL
		           : ch_format("the vtables of the blocks that `%s` points to name another type "
		                       "than `%s`",
		                       hint->place, hint->type);
	if (blocks & HAS_MEMBERS)
		return NULL;
	if (blocks)
		return ch_format("the size or content of the blocks that `%s` points to does not fit `%s`, "
		                 "which takes %" PRIu64 " bytes",
		                 hint->place, hint->type, facts->size);
	return has_blocks_of(tracer, type) ? NULL
	                                   : ch_format("what `%s` points to is free, or is held by "
	                                               "another pointer and is not taken for `%s`",
	                                               hint->place, hint->type);
}

// NULL if the hint had an effect.
static char *explain(struct ch_tracer *tracer, const struct ch_hint *hint, struct outcome outcome)
{
	const struct ch_type *type = ch_symbols_find_type(tracer->typer.symbols, hint->type);
	if (!type)
		return ch_format("the program's debug information has no type `%s`, or several that differ",
		                 hint->type);
	// It does have one where it keeps a shorter hint from applying.
	if (type->kind == CH_TYPE_VOID)
		return outcome.overrides ? NULL
		                         : ch_strdup("`void` says nothing of what a pointer points to");
	if (outcome.applies)
		return explain_blocks(tracer, hint, type, outcome.blocks);
	if (outcome.winner)
		return ch_format(
		    "wherever `%s` matches, a longer or later hint is used instead, such as line %u of %s",
		    hint->place, outcome.winner->line, ch_base_name(outcome.winner->path));
	if (outcome.declared)
		return ch_format(
		    "`%s` is declared to point to `%s`, and only a `void *` or an integer takes a hint",
		    hint->place, ch_type_name(outcome.declared));
	return ch_format("no `void *` or integer named `%s` points into the heap", hint->place);
}

void ch_hints_report(struct ch_tracer *tracer, ch_warnings *warnings)
{
	if (!tracer->hints || !tracer->hints->count)
		return;
	CH_AUTO_FREE struct outcome *outcomes = find_outcomes(tracer);
	CH_FOR_EACH (hint, tracer->hints) {
		CH_AUTO_FREE char *reason = explain(tracer, hint, outcomes[hint - tracer->hints->items]);
		if (reason)
			ch_warn(warnings, CH_WARNING_UNUSED_HINT, "%s, line %u: %s", ch_base_name(hint->path),
			        hint->line, reason);
	}
}
