#include "src/query/measures.h"

#include "base/type_keywords.h"
#include "src/query/glob.h"

#include <string.h>

struct ch_measures {
	const struct ch_snapshot *snapshot;
	struct ch_amounts *by_owner; // with all that lies beneath each
	struct ch_amounts *by_type;  // by name; 0 for "?"
	// Each is made for the first rule that needs it.
	struct ch_glob_index *types, *owners;
};

static void add(struct ch_amounts *sum, struct ch_amounts more)
{
	sum->blocks += more.blocks;
	sum->live += more.live;
	sum->in_flight += more.in_flight;
	sum->leaked += more.leaked;
	sum->undecided += more.undecided;
}

struct ch_measures *ch_measures_create(const struct ch_snapshot *snapshot,
                                       const struct ch_leaks *leaks)
{
	struct ch_measures *measures = CH_NEW(struct ch_measures);
	measures->snapshot = snapshot;
	measures->by_owner = ch_alloc(snapshot->owners.count, sizeof(struct ch_amounts));
	measures->by_type = ch_alloc(snapshot->names.strings.count + 1, sizeof(struct ch_amounts));
	for (size_t i = 0; i < snapshot->rows.count; i++) {
		const struct ch_row *row = &snapshot->rows.items[i];
		struct ch_amounts amounts = {.blocks = row->tally.count + row->objects,
		                             .live = row->tally.bytes};
		if (ch_row_is_in_flight(snapshot, row))
			amounts.in_flight = amounts.live;
		if (leaks) {
			amounts.leaked = leaks->remainder->rows[i].tally.bytes;
			amounts.undecided = leaks->remainder->rows[i].undecided.bytes;
		} else if (ch_state_is_leaked(ch_row_block_state(row))) {
			amounts.leaked = row->tally.bytes;
		}
		add(&measures->by_owner[row->owner], amounts);
		add(&measures->by_type[row->type], amounts);
	}
	for (size_t i = snapshot->owners.count - 1; i > 0; i--)
		add(&measures->by_owner[snapshot->owners.items[i].parent], measures->by_owner[i]);
	return measures;
}

void ch_measures_destroy(struct ch_measures *measures)
{
	if (!measures)
		return;
	ch_glob_index_destroy(measures->types);
	ch_glob_index_destroy(measures->owners);
	free(measures->by_owner);
	free(measures->by_type);
	free(measures);
}

struct ch_amounts ch_measure_all(const struct ch_measures *measures)
{
	return measures->by_owner[0];
}

static struct ch_glob_index *index_types(const struct ch_measures *measures)
{
	const struct ch_snapshot *snapshot = measures->snapshot;
	struct ch_glob_index *index = ch_glob_index_create();
	for (ch_name type = 0; type <= snapshot->names.strings.count; type++) {
		if (measures->by_type[type].blocks)
			ch_glob_index_add(index, type ? ch_snapshot_text(snapshot, type) : "?", type);
	}
	return index;
}

struct ch_amounts ch_measure_type(struct ch_measures *measures, const char *glob)
{
	CH_AUTO_FREE char *name = ch_without_type_keywords(glob);
	ch_name exact = ch_names_find(&measures->snapshot->names, name);
	if ((exact || strcmp(name, "?") == 0) && measures->by_type[exact].blocks)
		return measures->by_type[exact];
	if (!measures->types)
		measures->types = index_types(measures);
	ch_glob_matches types = {0};
	ch_glob_index_find(measures->types, glob, &types);
	struct ch_amounts sum = {0};
	CH_FOR_EACH (type, &types)
		add(&sum, measures->by_type[*type]);
	CH_ARRAY_RELEASE(&types);
	return sum;
}

static struct ch_glob_index *index_owners(const struct ch_measures *measures)
{
	const struct ch_snapshot *snapshot = measures->snapshot;
	struct ch_glob_index *index = ch_glob_index_create();
	CH_AUTO_TEXT path = {0};
	for (uint32_t i = 1; i < snapshot->owners.count; i++) {
		if (!measures->by_owner[i].blocks)
			continue;
		ch_glob_index_add(index, ch_snapshot_text(snapshot, snapshot->owners.items[i].label), i);
		ch_glob_index_add(index, ch_owner_name(snapshot, i, &path), i);
	}
	return index;
}

struct ch_amounts ch_measure_owner(struct ch_measures *measures, const char *glob)
{
	if (!measures->owners)
		measures->owners = index_owners(measures);
	ch_glob_matches found = {0};
	ch_glob_index_find(measures->owners, glob, &found);
	CH_AUTO_MAP matched = {0};
	size_t count = 0;
	CH_FOR_EACH (owner, &found) {
		if (ch_map_add(&matched, *owner))
			found.items[count++] = *owner;
	}
	const struct ch_owner *owners = measures->snapshot->owners.items;
	struct ch_amounts sum = {0};
	for (size_t i = 0; i < count; i++) {
		// An owner beneath another match is in that one's sum.
		uint32_t above = owners[found.items[i]].parent;
		while (above && !ch_map_get(&matched, above).number)
			above = owners[above].parent;
		if (!above)
			add(&sum, measures->by_owner[found.items[i]]);
	}
	CH_ARRAY_RELEASE(&found);
	return sum;
}
