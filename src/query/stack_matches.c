#include "src/query/stack_matches.h"

#include "src/query/totals.h"

#include <string.h>

// In the order in which LeakSanitizer tries them.
enum part {
	MODULE,
	FUNCTION,
	SOURCE_FILE,
	PART_COUNT
};

struct matcher {
	const struct ch_snapshot *snapshot;
	ch_suppressions *suppressions;
	struct ch_map known; // by part and name: 1 for no match, or 2 + the index of the first
};

// A frame has only the base name.
static const char *module_path(const struct ch_snapshot *snapshot, const char *name)
{
	CH_FOR_EACH (module, &snapshot->modules) {
		const char *path = ch_snapshot_text(snapshot, module->path);
		if (strcmp(ch_base_name(path), name) == 0)
			return path;
	}
	return name;
}

static struct ch_suppression *match_part(struct matcher *matcher, enum part part, ch_name name)
{
	static bool (*const matches[PART_COUNT])(const struct ch_stack_pattern *, const char *) = {
	    [MODULE] = ch_stack_pattern_matches_module,
	    [FUNCTION] = ch_stack_pattern_matches_function,
	    [SOURCE_FILE] = ch_stack_pattern_matches_file,
	};
	ch_suppressions *suppressions = matcher->suppressions;
	union ch_value *known = ch_map_at(&matcher->known, ch_key_pair(part, name));
	if (!known->number) {
		const char *text = ch_snapshot_text(matcher->snapshot, name);
		if (part == MODULE)
			text = name ? module_path(matcher->snapshot, text) : "<unknown module>";
		known->number = 1;
		for (size_t i = suppressions->count; i-- > 0;) {
			if (matches[part](&suppressions->items[i].stack, text)) {
				suppressions->items[i].is_used = true;
				known->number = 2 + i;
			}
		}
	}
	return known->number > 1 ? &suppressions->items[known->number - 2] : NULL;
}

static bool *calls_of_leaks(const struct ch_snapshot *snapshot)
{
	const struct ch_sites *sites = &snapshot->sites;
	bool *is_wanted = ch_alloc(sites->calls.count, sizeof(*is_wanted));
	CH_FOR_EACH (site, &sites->rows) {
		if (!site->row || !ch_state_is_leaked(snapshot->rows.items[site->row - 1].state))
			continue;
		for (uint32_t call = site->call; call && !is_wanted[call];
		     call = sites->calls.items[call].caller)
			is_wanted[call] = true;
	}
	return is_wanted;
}

struct ch_suppression **ch_match_stacks(const struct ch_snapshot *snapshot,
                                        ch_suppressions *suppressions)
{
	const struct ch_sites *sites = &snapshot->sites;
	if (!sites->is_known || !ch_suppressions_name_stacks(suppressions))
		return NULL;
	struct matcher matcher = {snapshot, suppressions, {0}};
	CH_AUTO_FREE bool *is_wanted = calls_of_leaks(snapshot);
	CH_AUTO_FREE struct ch_suppression **by_call = ch_alloc(sites->calls.count, sizeof(*by_call));
	bool has_any = false;
	for (size_t i = 1; i < sites->calls.count; i++) {
		if (!is_wanted[i])
			continue;
		const struct ch_call *call = &sites->calls.items[i];
		const ch_name names[PART_COUNT] = {call->frame.module, call->frame.function,
		                                   call->frame.file};
		by_call[i] = by_call[call->caller];
		for (int part = PART_COUNT; part-- > 0;)
			by_call[i] = match_part(&matcher, part, names[part]) ?: by_call[i];
		has_any |= by_call[i] != NULL;
	}
	ch_map_release(&matcher.known);
	return has_any ? CH_MOVE(by_call) : NULL;
}
