// A hint may name the end of an owner path, but owners are not known yet. So each place has a path
// of its own, spelled with dots. A block inherits it only while a hint could still match it.
#include "src/engine/type/hints.h"

#include <ctype.h>
#include <inttypes.h>

enum {
	MOST_CARRIED_STEPS = 16
};

// One spelling for the ways in which people write a path: every separator is a dot, and spaces,
// keywords and `[]` are dropped.
static void add_normalized(struct ch_text *text, const char *path)
{
	static const char *const separators[] = {"→", "->", "::"};
	static const char *const fillers[] = {"[]", "()", "struct ", "class ", "union "};
	while (*path) {
		size_t skip = isspace((unsigned char)*path) != 0;
		for (size_t i = 0; i < CH_LENGTH(separators); i++) {
			if (ch_starts_with(path, separators[i])) {
				skip = strlen(separators[i]);
				ch_text_add(text, ".");
			}
		}
		for (size_t i = 0; !skip && i < CH_LENGTH(fillers); i++)
			skip = ch_starts_with(path, fillers[i]) ? strlen(fillers[i]) : 0;
		if (!skip)
			ch_text_add_bytes(text, path, skip = 1);
		path += skip;
	}
}

static char *normalize(const char *path)
{
	struct ch_text text = {0};
	add_normalized(&text, path);
	return ch_text_take(&text);
}

static unsigned count_steps(const char *path)
{
	unsigned steps = 1;
	for (; *path; path++)
		steps += *path == '.';
	return steps;
}

static const ch_hints *hints_of(const struct ch_scanner *scanner)
{
	return &scanner->catalog->users->hints;
}

static const char *text_of(const struct ch_scanner *scanner, ch_name name)
{
	return ch_names_text(scanner->catalog->names, name);
}

void ch_hints_prepare(struct ch_scanner *scanner)
{
	const ch_hints *hints = hints_of(scanner);
	if (hints->count)
		scanner->hints = ch_arena_alloc(scanner->arena, hints->count, sizeof(*scanner->hints));
	for (size_t i = 0; i < hints->count; i++) {
		CH_AUTO_FREE char *place = normalize(hints->items[i].place);
		// Owner paths put a group before a local.
		const char *start = ch_starts_with(place, "stack.") && strstr(hints->items[i].place, "()")
		                        ? place + strlen("stack.")
		                        : place;
		scanner->hints[i].place = ch_arena_strdup(scanner->arena, start);
		scanner->hints[i].steps = count_steps(start);
		scanner->has_long_hints |= scanner->hints[i].steps > 2;
	}
}

ch_name ch_hint_path_start(struct ch_scanner *scanner, ch_name variable)
{
	CH_AUTO_FREE char *path = normalize(text_of(scanner, variable));
	return ch_names_add(scanner->catalog->names, path);
}

// Whether a hint spells out the end of the path, and then a member of this holder.
static bool hint_goes_on(const struct ch_scanner *scanner, const char *path, const char *inside)
{
	for (const char *at = path; *at; at += strcspn(at, "."), at += *at == '.') {
		for (size_t i = 0; i < hints_of(scanner)->count; i++) {
			const char *place = scanner->hints[i].place;
			if (ch_starts_with(place, at) && ch_starts_with(place + strlen(at), inside))
				return true;
		}
	}
	return false;
}

ch_name ch_hint_path_extend(struct ch_scanner *scanner, ch_name path,
                            const struct ch_path_step *step, bool is_in_place)
{
	CH_AUTO_TEXT text = {0};
	ch_text_add(&text, text_of(scanner, path));
	if (!is_in_place) {
		// Recursion folds, as it does in owner paths, but for a container that is entered again.
		CH_AUTO_FREE char *holder = normalize(text_of(scanner, step->holder));
		CH_AUTO_FREE char *inside = ch_format(".%s.", holder);
		const char *whole = ch_text_string(&text), *again = strstr(whole, inside);
		again = ch_starts_with(whole, inside + 1) ? whole : again;
		if (again && !hint_goes_on(scanner, whole, inside))
			ch_text_truncate(&text, again - whole);
	}
	ch_text_add(&text, text.length ? "." : "");
	add_normalized(&text, text_of(scanner, is_in_place ? step->name : step->full_name));
	return ch_names_add(scanner->catalog->names, ch_text_string(&text));
}

ch_name ch_hint_path_carried(const struct ch_scanner *scanner, ch_name path)
{
	const char *at = text_of(scanner, path);
	for (unsigned left = count_steps(at); *at; left--) {
		size_t length = strcspn(at, ".");
		for (size_t i = 0; left <= MOST_CARRIED_STEPS && i < hints_of(scanner)->count; i++) {
			const struct ch_hint_outcome *hint = &scanner->hints[i];
			if (hint->steps > 2 && strncmp(hint->place, at, length) == 0 &&
			    hint->place[length] == '.')
				return ch_names_add(scanner->catalog->names, at);
		}
		at += length + (at[length] == '.');
	}
	return 0;
}

static bool ends_with_steps(const char *path, const char *steps)
{
	size_t length = strlen(path), wanted = strlen(steps);
	return ch_ends_with(path, steps) && (length == wanted || path[length - wanted - 1] == '.');
}

// "entry.value" may be written with a typedef of `entry`.
static bool names_member_by_alias(struct ch_scanner *scanner, const char *place, const char *member)
{
	const char *dot = strrchr(place, '.');
	if (!dot || !ch_ends_with(member, dot))
		return false;
	CH_AUTO_FREE char *holder = ch_strndup(place, dot - place);
	const struct ch_type *type = ch_symbols_find_type(scanner->catalog->symbols, holder);
	CH_AUTO_FREE char *full = type ? ch_format("%s%s", ch_type_name(type), dot) : NULL;
	CH_AUTO_FREE char *spelled = full ? normalize(full) : NULL;
	return spelled && strcmp(spelled, member) == 0;
}

void ch_hints_apply(struct ch_scanner *scanner, struct ch_slot_place *place)
{
	bool takes_hints = place->slot->kind == CH_SLOT_OPAQUE;
	if (!takes_hints && !place->target)
		return;
	const ch_hints *hints = hints_of(scanner);
	const char *path = text_of(scanner, place->context.path);
	CH_AUTO_FREE char *member = normalize(text_of(scanner, place->context.member));
	CH_AUTO_FREE bool *matches = ch_alloc(hints->count, sizeof(*matches));
	struct ch_hint_outcome *best = NULL;
	for (size_t i = 0; i < hints->count; i++) {
		struct ch_hint_outcome *hint = &scanner->hints[i];
		matches[i] = ends_with_steps(path, hint->place) || ends_with_steps(member, hint->place) ||
		             names_member_by_alias(scanner, hint->place, member);
		if (matches[i] && !takes_hints)
			hint->declared = place->target;
		else if (matches[i] && (!best || strlen(hint->place) >= strlen(best->place)))
			best = hint;
	}
	if (!best)
		return;
	const struct ch_hint *chosen = &hints->items[best - scanner->hints];
	for (size_t i = 0; i < hints->count; i++) {
		if (matches[i] && &scanner->hints[i] != best) {
			scanner->hints[i].winner = chosen;
			best->overrides = true;
		}
	}
	best->applies = true;
	const struct ch_type *type = ch_symbols_find_type(scanner->catalog->symbols, chosen->type);
	if (!type || type->kind == CH_TYPE_VOID)
		return;
	place->hint = best;
	place->target = type;
	place->rank = place->rank == CH_RANK_REFERENCE ? place->rank : CH_RANK_POINTER;
}

static char *explain_blocks(struct ch_scanner *scanner, const struct ch_hint *hint,
                            const struct ch_type *type, unsigned blocks)
{
	if (blocks & CH_HINT_FITS)
		return NULL;
	if (blocks & CH_HINT_OTHER_VTABLE)
		return ch_format(
		    "the vtables of the blocks that `%s` points to name another type than `%s`",
		    hint->place, hint->type);
	if (blocks)
		return ch_format("the size or content of the blocks that `%s` points to does not fit `%s`, "
		                 "which takes %" PRIu64 " bytes",
		                 hint->place, hint->type, ch_facts_of(scanner, type)->size);
	return ch_format(
	    "what `%s` points to is free, or is held by another pointer and is not taken for `%s`",
	    hint->place, hint->type);
}

// NULL if the hint had an effect.
static char *explain(struct ch_scanner *scanner, const struct ch_hint *hint,
                     const struct ch_hint_outcome *outcome)
{
	const struct ch_type *type = ch_symbols_find_type(scanner->catalog->symbols, hint->type);
	if (!type)
		return ch_format("the program's debug information has no type `%s`, or several that differ",
		                 hint->type);
	// It does have one where it keeps a shorter hint from applying.
	if (type->kind == CH_TYPE_VOID)
		return outcome->overrides ? NULL
		                          : ch_strdup("`void` says nothing of what a pointer points to");
	if (outcome->applies)
		return explain_blocks(scanner, hint, type, outcome->blocks);
	if (outcome->winner)
		return ch_format(
		    "wherever `%s` matches, a longer or later hint is used instead, such as line %u of %s",
		    hint->place, outcome->winner->line, ch_base_name(outcome->winner->path));
	if (outcome->declared)
		return ch_format(
		    "`%s` is declared to point to `%s`, and only a `void *` or an integer takes a hint",
		    hint->place, ch_type_name(outcome->declared));
	return ch_format("no `void *` or integer named `%s` points into the heap", hint->place);
}

void ch_hints_report(struct ch_scanner *scanner, ch_warnings *warnings)
{
	const ch_hints *hints = hints_of(scanner);
	for (size_t i = 0; i < hints->count; i++) {
		const struct ch_hint *hint = &hints->items[i];
		CH_AUTO_FREE char *reason = explain(scanner, hint, &scanner->hints[i]);
		if (reason)
			ch_warn(warnings, CH_WARNING_UNUSED_HINT, "%s, line %u: %s", ch_base_name(hint->path),
			        hint->line, reason);
	}
}
