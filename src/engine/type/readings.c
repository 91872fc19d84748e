#include "src/engine/type/readings.h"

#include "base/sort.h"
#include "src/engine/describe/structs.h"
#include "src/engine/type/retraction.h"
#include "src/engine/type/stated.h"

static bool same_context(struct ch_context a, struct ch_context b)
{
	return a.path == b.path && a.member == b.member && a.levels == b.levels &&
	       a.borrows == b.borrows;
}

static bool scans_alike(const struct ch_reading *a, const struct ch_reading *b)
{
	const struct ch_identity *x = &a->identity, *y = &b->identity;
	return x->name == y->name && x->type == y->type && x->start == y->start &&
	       x->count == y->count && x->is_leaf == y->is_leaf && a->used == b->used &&
	       a->is_storage == b->is_storage && a->holds_bytes == b->holds_bytes &&
	       same_context(a->context, b->context) && (x->name || x->evidence == y->evidence);
}

static bool is_same(const struct ch_reading *a, const struct ch_reading *b)
{
	return a->identity.evidence == b->identity.evidence && scans_alike(a, b);
}

static struct ch_block_type block_type_of(struct ch_scanner *scanner,
                                          const struct ch_reading *reading)
{
	const struct ch_identity *identity = &reading->identity;
	const struct ch_type_facts *facts =
	    identity->type ? ch_facts_of(scanner, identity->type) : NULL;
	const char *name = ch_names_text(scanner->catalog->names, identity->name);
	bool is_record =
	    facts ? ch_type_is_record(identity->type) : identity->evidence == CH_EVIDENCE_VTABLE;
	struct ch_block_type type = {
	    .name = identity->name,
	    .evidence = identity->evidence,
	    .is_object = is_record && !identity->count,
	    .is_library = reading->is_storage ||
	                  ch_patterns_match(scanner->catalog->name_lists[CH_NAMES_LIBRARY_TYPES], name),
	    .is_certain = identity->evidence >= CH_EVIDENCE_OWNED,
	    .is_proved_array = identity->evidence == CH_EVIDENCE_ARRAY,
	};
	if (facts && identity->evidence == CH_EVIDENCE_POINTER && !identity->count &&
	    !facts->links_itself && !facts->is_header)
		type.array_name = ch_catalog_array_name(scanner->catalog, identity->type);
	return type;
}

static uint32_t append(struct ch_scanner *scanner, struct ch_reading reading)
{
	const struct ch_identity *identity = &reading.identity;
	if (identity->type)
		reading.has_bytes = ch_plan_of(scanner->catalog, identity->type)->has_bytes ||
		                    !ch_facts_of(scanner, identity->type)->size;
	else if (identity->evidence != CH_EVIDENCE_OWNED)
		reading.has_bytes = true;
	reading.scope = NULL;
	reading.is_plain_object = reading.has_only_numbers = false;
	CH_PUSH(&scanner->graph->types, block_type_of(scanner, &reading));
	CH_PUSH(&scanner->readings, ch_arena_copy(scanner->arena, &reading, 1, sizeof(reading)));
	return scanner->readings.count - 1;
}

void ch_readings_init(struct ch_scanner *scanner)
{
	append(scanner, (struct ch_reading){0});
	append(scanner, (struct ch_reading){0});
}

uint32_t ch_reading_add(struct ch_scanner *scanner, const struct ch_reading *reading)
{
	const struct ch_identity *identity = &reading->identity;
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = ch_key_pair(identity->name, identity->start) * odd + identity->count;
	hash = (hash * odd + reading->used) * odd +
	       ch_key_pair(reading->context.path, reading->context.member);
	uint32_t first = ch_map_get(&scanner->readings_by_hash, hash).number, at = first;
	while (at && !is_same(scanner->readings.items[at], reading))
		at = scanner->readings.items[at]->next;
	if (at)
		return at;
	ch_will_change_shared();
	at = append(scanner, *reading);
	scanner->readings.items[at]->next = first;
	return ch_map_at(&scanner->readings_by_hash, hash)->number = at;
}

uint32_t ch_reading_add_in(struct ch_scanner *scanner, struct ch_slot_place *place,
                           const struct ch_reading *reading)
{
	uint32_t number = ch_reading_add(scanner, reading);
	if (ch_may_fill_cache(!place->last_type))
		place->last_type = number;
	return number;
}

uint32_t ch_reading_for(struct ch_scanner *scanner, struct ch_slot_place *place,
                        const struct ch_hit *hit, struct ch_identity identity, uint64_t used)
{
	// Beyond this many readings, the lengths of arrays are no longer told apart.
	enum {
		MOST_READINGS = 1 << 16
	};
	if (!identity.name)
		return CH_READING_UNKNOWN;
	struct ch_reading reading = {.identity = identity};
	if (!place && !identity.count)
		return ch_reading_add(scanner, &reading);
	const struct ch_plan *plan = identity.type ? ch_plan_of(scanner->catalog, identity.type) : NULL;
	if (identity.count) {
		uint64_t room = plan && plan->size ? (hit->size - identity.start) / plan->size : 0;
		bool matters = plan && plan->has_types && scanner->readings.count < MOST_READINGS;
		reading.identity.count =
		    matters && identity.count < room ? identity.count : CH_ALL_ELEMENTS;
		reading.used = matters && used < CH_MIN(identity.count, room) ? used : CH_ALL_ELEMENTS;
	}
	if (!place)
		return ch_reading_add(scanner, &reading);
	reading.holds_bytes = place->slot->holds_bytes;
	if (plan && plan->has_types)
		reading.context = ch_context_beyond(scanner, place, identity.count && plan->has_unnamed);
	if (place->last_type && is_same(scanner->readings.items[place->last_type], &reading))
		return place->last_type;
	return ch_reading_add_in(scanner, place, &reading);
}

uint32_t ch_reading_alone(struct ch_scanner *scanner, const struct ch_hit *hit,
                          struct ch_identity *part)
{
	*part = scanner->index->pieces ? ch_stated_identity(scanner, hit) : CH_UNKNOWN;
	if (!part->name)
		*part = ch_identify_alone(&scanner->typer, hit);
	return ch_reading_for(scanner, NULL, hit, *part, CH_ALL_ELEMENTS);
}

// A reading takes the place of a lower one at once, so that a pass gets as far as it can.
enum standing {
	BYTES,
	TYPED,
	INSTANCE, // a generic struct, with what it holds
	CERTAIN,
	STORAGE
};

static enum standing standing(struct ch_scanner *scanner, const struct ch_reading *reading)
{
	const struct ch_identity *identity = &reading->identity;
	if (reading->is_storage && identity->evidence == CH_EVIDENCE_OWNED)
		return STORAGE;
	if (identity->evidence >= CH_EVIDENCE_OWNED)
		return CERTAIN;
	if (identity->type &&
	    ch_type_is_instance(identity->count && identity->type->kind == CH_TYPE_POINTER
	                            ? ch_type_target(identity->type)
	                            : identity->type))
		return INSTANCE;
	return identity->evidence == CH_EVIDENCE_SHAPE ||
	               (identity->type && !ch_facts_of(scanner, identity->type)->is_bytes)
	           ? TYPED
	           : BYTES;
}

void ch_dissent(struct ch_scanner *scanner, ch_block block, uint32_t reading)
{
	if (ch_map_get(&scanner->dissent, ch_key_pair(block, reading)).number)
		return;
	ch_will_change_shared();
	ch_map_add(&scanner->dissent, ch_key_pair(block, reading));
	ch_map_add(&scanner->in_dispute, block);
}

static void set_reading(struct ch_scanner *scanner, struct ch_vertex_entry *entry, uint32_t reading)
{
	entry->arrival =
	    ch_arrival_for(scanner, scanner->graph->arrivals.items[entry->arrival].kind, reading);
}

static int compare_names(const struct ch_scanner *scanner, ch_name a, ch_name b)
{
	const struct ch_names *names = scanner->catalog->names;
	return a == b ? 0 : strcmp(ch_names_text(names, a), ch_names_text(names, b));
}

// The order in which readings are merged. Of two with one name, the first is kept.
static int by_merit(const void *left, const void *right, void *context)
{
	struct ch_scanner *scanner = context;
	const struct ch_reading *a = scanner->readings.items[*(const uint32_t *)left];
	const struct ch_reading *b = scanner->readings.items[*(const uint32_t *)right];
	const struct ch_names *names = scanner->catalog->names;
	const int orders[] = {
	    CH_COMPARE(standing(scanner, b), standing(scanner, a)),
	    CH_COMPARE(b->holds_bytes, a->holds_bytes),
	    CH_COMPARE(b->identity.count != 0, a->identity.count != 0),
	    CH_COMPARE(b->identity.evidence, a->identity.evidence),
	    compare_names(scanner, a->identity.name, b->identity.name),
	    CH_COMPARE(a->identity.start, b->identity.start),
	    CH_COMPARE(b->identity.count, a->identity.count),
	    CH_COMPARE(b->used + 1, a->used + 1), // a count is better than none
	    CH_COMPARE(a->context.borrows, b->context.borrows),
	    CH_COMPARE(strlen(ch_names_text(names, b->context.path)),
	               strlen(ch_names_text(names, a->context.path))),
	    compare_names(scanner, a->context.path, b->context.path),
	    compare_names(scanner, a->context.member, b->context.member),
	    CH_COMPARE(a->context.levels, b->context.levels),
	};
	for (size_t i = 0; i < CH_LENGTH(orders); i++) {
		if (orders[i])
			return orders[i];
	}
	return 0;
}

// What a hint needs is carried along a chain, which would otherwise take a pass for each link.
static bool has_better_context(struct ch_scanner *scanner, uint32_t own, uint32_t held)
{
	struct ch_reading other = *scanner->readings.items[held];
	other.context = scanner->readings.items[own]->context;
	return scanner->has_long_hints && is_same(scanner->readings.items[own], &other) &&
	       by_merit(&own, &held, scanner) < 0;
}

bool ch_propose(struct ch_scanner *scanner, ch_block block, uint32_t reading)
{
	struct ch_vertex_entry *entry = &scanner->graph->entries[block];
	uint32_t held_number = scanner->graph->arrivals.items[entry->arrival].type;
	const struct ch_reading *held = scanner->readings.items[held_number];
	const struct ch_reading *own = scanner->readings.items[reading];
	bool was_confirmed = entry->is_confirmed;
	if (reading == held_number || scans_alike(held, own)) {
		if (reading != held_number &&
		    (!was_confirmed || own->identity.evidence > held->identity.evidence))
			set_reading(scanner, entry, reading);
		entry->is_confirmed = true;
		return own->is_storage && !was_confirmed;
	}
	ch_dissent(scanner, block, reading);
	bool stays = (ch_verdict_of(scanner, block) && standing(scanner, own) < STORAGE) ||
	             (was_confirmed && standing(scanner, own) <= standing(scanner, held));
	if (stays && !has_better_context(scanner, reading, held_number))
		return false;
	if (was_confirmed)
		ch_dissent(scanner, block, held_number);
	set_reading(scanner, entry, reading);
	entry->is_confirmed = true;
	if (!was_confirmed && ch_is_untyped(scanner, held_number))
		CH_PUSH(&scanner->typed_late, block);
	else
		scanner->has_rescanned = true;
	return true;
}

void ch_put_verdict_in_force(struct ch_scanner *scanner, ch_block block)
{
	set_reading(scanner, &scanner->graph->entries[block], ch_verdict_of(scanner, block));
	ch_map_add(&scanner->in_dispute, block);
	CH_PUSH(&scanner->typed_late, block);
}

bool ch_has_disputed_typed_block(const struct ch_scanner *scanner)
{
	return scanner->has_rescanned || scanner->in_dispute.count > scanner->typed_late.count;
}

void ch_forget_dissent(struct ch_scanner *scanner)
{
	ch_map_release(&scanner->dissent);
	ch_map_release(&scanner->in_dispute);
	scanner->has_rescanned = false;
	scanner->typed_late.count = 0;
}

static uint32_t merge(struct ch_scanner *scanner, ch_block block, uint32_t *readings, size_t count)
{
	qsort_r(readings, count, sizeof(*readings), by_merit, scanner);
	struct ch_reading *const *all = scanner->readings.items;
	uint32_t best = readings[0];
	if (all[best]->identity.evidence >= CH_EVIDENCE_OWNED)
		return best;
	struct ch_hit hit = ch_index_block(scanner->index, block);
	for (size_t i = 0; i < count; i++) {
		if (all[readings[i]]->identity.evidence == CH_EVIDENCE_POOL)
			return readings[i];
	}
	for (size_t i = 1; i < count; i++) {
		ch_name name = ch_identity_reconcile(&scanner->typer, &hit, all[best]->identity,
		                                     all[readings[i]]->identity)
		                   .name;
		if (!name)
			return CH_READING_DISPUTED;
		best = name == all[best]->identity.name ? best : readings[i];
	}
	return best;
}

// A pool is told by pointers into what was taken for one object, and a fit by no pointer at all. So
// no later pass can confirm either.
static bool lasts(const struct ch_scanner *scanner, uint32_t reading)
{
	enum ch_evidence evidence = scanner->readings.items[reading]->identity.evidence;
	return evidence == CH_EVIDENCE_POOL ||
	       (evidence == CH_EVIDENCE_FIT && !scanner->is_among_unreached);
}

void ch_set_verdict(struct ch_scanner *scanner, ch_block block, uint32_t reading)
{
	if (!scanner->verdicts)
		scanner->verdicts = ch_alloc_column(scanner->graph->blocks->count, sizeof(uint32_t));
	scanner->verdicts[block] = reading;
}

static bool settle_block(struct ch_scanner *scanner, const uint64_t *dissent, size_t count)
{
	ch_block block = *dissent >> 32;
	struct ch_vertex_entry *entry = &scanner->graph->entries[block];
	uint32_t scanned = scanner->graph->arrivals.items[entry->arrival].type;
	bool has_own = entry->is_confirmed || lasts(scanner, scanned);
	CH_AUTO_FREE uint32_t *readings = ch_alloc(count + 1, sizeof(*readings));
	for (size_t i = 0; i < count; i++)
		readings[i] = dissent[i];
	readings[count] = scanned;
	uint32_t verdict = merge(scanner, block, readings, count + has_own);
	ch_set_verdict(scanner, block, verdict);
	entry->is_confirmed = true;
	const struct ch_reading *old = scanner->readings.items[scanned],
	                        *new = scanner->readings.items[verdict];
	if (!scans_alike(new, old) && !(new->is_guessed_text && old->is_guessed_text))
		return true;
	set_reading(scanner, entry, verdict);
	return false;
}

// What gave such a verdict was itself misread.
static bool drop_unconfirmed(struct ch_scanner *scanner)
{
	bool has_changed = false;
	for (ch_block block = 0; scanner->verdicts && block < scanner->graph->blocks->count; block++) {
		const struct ch_vertex_entry *entry = &scanner->graph->entries[block];
		uint32_t verdict = scanner->verdicts[block];
		if (!verdict || entry->is_confirmed || ch_is_settled(scanner, entry) ||
		    (entry->arrival && lasts(scanner, verdict)))
			continue;
		scanner->verdicts[block] = 0;
		has_changed |= entry->arrival != 0;
	}
	return has_changed;
}

// Behind an untyped word, another word may come before the pointer that types a block, and which
// one does differs from pass to pass. So the next pass is told what this one found there,
// unless a pointer that may be stale said it.
static void keep_readings_behind_words(struct ch_scanner *scanner)
{
	const struct ch_graph *graph = scanner->graph;
	for (ch_block block = 0; block < graph->blocks->count; block++) {
		const struct ch_vertex_entry *entry = &graph->entries[block];
		if (entry->is_behind_word && entry->is_confirmed &&
		    graph->kinds.items[ch_arrival_of(graph, block).kind].rank < CH_RANK_WORD &&
		    ch_reading_at(scanner, block)->identity.evidence < CH_EVIDENCE_RECORDED &&
		    !ch_verdict_of(scanner, block))
			ch_set_verdict(scanner, block, ch_arrival_of(graph, block).type);
	}
}

bool ch_readings_settle(struct ch_scanner *scanner)
{
	const struct ch_map *dissent = &scanner->dissent;
	CH_AUTO_FREE uint64_t *keys = ch_alloc(dissent->count, sizeof(*keys));
	size_t count = 0;
	for (size_t i = 0; i < dissent->capacity; i++) {
		if (dissent->entries[i].value.number)
			keys[count++] = dissent->entries[i].key;
	}
	ch_sort_by_key(keys, count, sizeof(*keys), 0);
	bool has_changed = scanner->has_rescanned;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && keys[end] >> 32 == keys[first] >> 32)
			end++;
		has_changed |= settle_block(scanner, keys + first, end - first);
	}
	has_changed |= drop_unconfirmed(scanner);
	has_changed = has_changed || !ch_retract_untyped_scans(scanner);
	ch_forget_dissent(scanner);
	if (has_changed && !scanner->is_among_unreached)
		keep_readings_behind_words(scanner);
	return has_changed;
}
