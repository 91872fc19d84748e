#include "src/analysis/trace/hinted.h"

#include "src/analysis/types/layout.h"

#include <ctype.h>

// One spelling for the ways in which people write a path: every separator is a dot, and spaces
// and `[]` are dropped.
static char *normalize(const char *path)
{
	static const char *const separators[] = {"→", "->", "::"};
	static const char *const fillers[] = {"[]", "()"};
	struct ch_text text = {0};
	while (*path) {
		size_t skip = isspace((unsigned char)*path) != 0;
		for (size_t i = 0; i < CH_LENGTH(separators); i++) {
			if (ch_starts_with(path, separators[i])) {
				skip = strlen(separators[i]);
				ch_text_add(&text, ".");
			}
		}
		for (size_t i = 0; !skip && i < CH_LENGTH(fillers); i++)
			skip = ch_starts_with(path, fillers[i]) ? strlen(fillers[i]) : 0;
		if (!skip)
			ch_text_add_bytes(&text, path, skip = 1);
		path += skip;
	}
	return ch_text_take(&text);
}

static bool ends_with_steps(const char *path, const char *steps)
{
	size_t length = strlen(path), wanted = strlen(steps);
	return ch_ends_with(path, steps) && (length == wanted || path[length - wanted - 1] == '.');
}

// "entry.value" may be written with a typedef of `entry`.
static bool names_member_by_alias(struct ch_tracer *tracer, const char *place, const char *member)
{
	const char *dot = strrchr(place, '.');
	if (!dot || !ch_ends_with(member, dot))
		return false;
	CH_AUTO_FREE char *holder = ch_strndup(place, dot - place);
	const struct ch_type *type = ch_symbols_find_type(tracer->typer.symbols, holder);
	CH_AUTO_FREE char *full = type ? ch_format("%s%s", ch_type_name(type), dot) : NULL;
	CH_AUTO_FREE char *spelled = full ? normalize(full) : NULL;
	return spelled && strcmp(spelled, member) == 0;
}

const struct ch_hint *ch_hint_for(struct ch_tracer *tracer, struct ch_node *node, bool *matches)
{
	node = ch_node_named(node);
	CH_AUTO_TEXT text = {0};
	ch_node_path(&tracer->owners, node, &text);
	CH_AUTO_FREE char *path = normalize(ch_text_string(&text));
	CH_AUTO_FREE char *member = normalize(ch_names_text(tracer->owners.names, node->member));

	const struct ch_hint *best = NULL;
	size_t best_length = 0;
	CH_FOR_EACH (hint, tracer->hints) {
		CH_AUTO_FREE char *place = normalize(hint->place);
		if (!ends_with_steps(path, place) && !ends_with_steps(member, place) &&
		    !names_member_by_alias(tracer, place, member))
			continue;
		matches[hint - tracer->hints->items] = true;
		if (strlen(place) >= best_length) {
			best = hint;
			best_length = strlen(place);
		}
	}
	return best;
}

const struct ch_type *ch_hinted_target(struct ch_tracer *tracer, struct ch_node *node)
{
	if (!tracer->hints || !tracer->hints->count)
		return NULL;
	const struct ch_hint *hint = ch_hint_for(tracer, node, tracer->hint_used);
	const struct ch_type *type =
	    hint ? ch_symbols_find_type(tracer->typer.symbols, hint->type) : NULL;
	return type && type->kind != CH_TYPE_VOID ? type : NULL;
}
