// Scanning a whole block by its reading.
#include "src/engine/type/identify/dynamic.h"
#include "src/engine/type/scan.h"

enum {
	SMALL_REST = 4096 // bytes of a block after its object
};

static bool is_inferred(enum ch_evidence evidence)
{
	return evidence == CH_EVIDENCE_SHAPE ||
	       (evidence < CH_EVIDENCE_POINTER && evidence != CH_EVIDENCE_DECLARED);
}

static inline struct ch_reading *enter(struct ch_scanner *scanner, ch_vertex vertex,
                                       const struct ch_vertex_entry *entry,
                                       const struct ch_hit *hit)
{
	struct ch_reading *reading =
	    scanner->readings.items[scanner->graph->arrivals.items[entry->arrival].type];
	const struct ch_identity *identity = &reading->identity;
	bool is_doubted = identity->evidence < CH_EVIDENCE_POINTER ||
	                  (entry->is_doubted && identity->evidence < CH_EVIDENCE_VTABLE);
	scanner->source = (struct ch_source){
	    .vertex = vertex,
	    .block = hit->block,
	    .extent = {hit->start, hit->start + hit->size},
	    .type = identity->type,
	    .start = hit->start,
	    .flags = entry->is_firm * CH_FROM_FIRM | is_doubted * CH_FROM_DOUBTED |
	             entry->is_behind_word * CH_FROM_BEHIND_WORD |
	             is_inferred(identity->evidence) * CH_FROM_INFERRED,
	};
	return reading;
}

void ch_enter(struct ch_scanner *scanner, ch_vertex vertex, const struct ch_hit *hit)
{
	enter(scanner, vertex, ch_entry(scanner->graph, vertex), hit);
}

// After an array of a real length, a few more bytes are only the allocator's rounding.
static bool has_open_tail(struct ch_scanner *scanner, const struct ch_reading *reading)
{
	const struct ch_slot *tail = reading->scope->plan->tail;
	const uint64_t stride = tail ? ch_facts_of(scanner, tail->type)->size : 0;
	return stride && (tail->size <= stride || reading->identity.evidence == CH_EVIDENCE_DECLARED);
}

// Scanning the value would only look for pointers among its aligned words.
static bool has_only_numbers(struct ch_scanner *scanner, const struct ch_plan *plan)
{
	for (const struct ch_slot *slot = plan->slots; slot < plan->slots + plan->count; slot++) {
		bool is_number = slot->kind == CH_SLOT_ARRAY
		                     ? ch_plan_of(scanner->catalog, slot->type)->only_words
		                     : ch_slot_is_untyped(slot) && (slot->kind != CH_SLOT_OPAQUE ||
		                                                    slot->offset % scanner->word == 0);
		if (!is_number)
			return false;
	}
	return true;
}

// Returns where the scanned part ends, counted from the start of the object.
static uint64_t scan_object(struct ch_scanner *scanner, const struct ch_reading *reading,
                            struct ch_view view, uint64_t room)
{
	struct ch_scope *scope = reading->scope;
	const struct ch_plan *plan = scope->plan;
	ch_scan(scanner, scope, view);
	if (!has_open_tail(scanner, reading))
		return plan->size;

	struct ch_slot_place *place = &scope->places[plan->tail - plan->slots];
	uint64_t from = plan->tail->offset + plan->tail->size;
	uint64_t stride = ch_facts_of(scanner, plan->tail->type)->size;
	uint64_t count = (room - from) / stride;
	uint8_t flags = scanner->source.flags;
	scanner->source.flags |= plan->tail->holds_bytes ? CH_FROM_TEXT : 0;
	ch_scan_elements(scanner, ch_place_inner(scanner, place, plan->tail->type),
	                 ch_view_at(view, from), count, true);
	scanner->source.flags = flags;
	return CH_MAX(from + count * stride, plan->size);
}

// A hash table has a count too, but its entries are not the first ones.
static bool is_dense(struct ch_view view, uint64_t size, uint64_t used)
{
	for (uint64_t i = 0; i < CH_MIN(used, 64); i++) {
		const uint8_t *element = view.bytes + i * size;
		if (!element[0] && memcmp(element, element + 1, size - 1) == 0)
			return false;
	}
	return true;
}

// A long array is scanned in parts, so that few of its pointers wait at once. A container in it
// could not wait so long, since it goes before any plain pointer.
static void scan_in_parts(struct ch_scanner *scanner, struct ch_scope *scope, struct ch_view view,
                          uint64_t count, bool is_doubtful)
{
	enum {
		AT_ONCE = 4096
	};
	const struct ch_plan *plan = scope->plan;
	if (count > AT_ONCE && scanner->is_plain_pass && plan->has_types && !plan->type->is_cxx &&
	    !plan->type->is_rust && scanner->options->watched.start == scanner->options->watched.end) {
		ch_follow(scanner, CH_TURN_TYPED, view.address,
		          (struct ch_pointer){.address = view.address + AT_ONCE * plan->size,
		                              .used = count - AT_ONCE,
		                              .spare = is_doubtful,
		                              .place = ch_word_place(scanner, scope),
		                              .way = CH_WAY_MORE_ARRAY});
		count = AT_ONCE;
	}
	ch_scan_elements(scanner, scope, view, count, is_doubtful);
}

// Its `used` is how many elements are left, and its `spare` whether they are doubtful.
void ch_reach_more_array(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const struct ch_hit *hit)
{
	struct ch_scope *scope = pointer->place->scope;
	const uint8_t *bytes =
	    ch_index_bytes(scanner->index, pointer->address, pointer->used * scope->plan->size);
	ch_enter(scanner, hit->block, hit);
	if (bytes)
		scan_in_parts(scanner, scope, (struct ch_view){pointer->address, bytes}, pointer->used,
		              pointer->spare);
}

// Returns where the scanned part ends.
static uint64_t scan_array(struct ch_scanner *scanner, const struct ch_reading *reading,
                           struct ch_view view, uint64_t room)
{
	uint64_t size = reading->scope->plan->size, used = reading->used;
	uint64_t count = CH_MIN(reading->identity.count, room / size);
	if (used > count || (used < count && !is_dense(view, size, used)))
		used = count;
	scan_in_parts(scanner, reading->scope, view, used,
	              reading->identity.evidence < CH_EVIDENCE_OWNED);
	if (used < count) {
		scanner->source.flags |= CH_FROM_SPARE;
		scanner->source.is_past_count = true;
		ch_scan_elements(scanner, reading->scope, ch_view_at(view, used * size), count - used,
		                 true);
		scanner->source.flags &= ~CH_FROM_SPARE;
		scanner->source.is_past_count = false;
	}
	return count * size;
}

struct ch_slot_place *ch_own_words(struct ch_scanner *scanner)
{
	struct ch_reading *unknown = scanner->readings.items[0];
	if (!unknown->scope) {
		ch_will_change_shared();
		unknown->scope = ch_scope_of_vertex(scanner, NULL, (struct ch_context){0}, NULL);
	}
	return ch_word_place(scanner, unknown->scope);
}

// Its type, if it has one, may be only that of its first part.
static void scan_recorded(struct ch_scanner *scanner, struct ch_reading *reading,
                          const struct ch_hit *hit)
{
	const struct ch_identity *identity = &reading->identity;
	uint64_t start = hit->start + identity->start, end = hit->start + hit->size, scanned = 0;
	struct ch_view view = {start, ch_index_bytes(scanner->index, start, end - start)};
	if (identity->type && view.bytes) {
		if (!reading->scope) {
			ch_will_change_shared();
			reading->scope = ch_scope_of_vertex(
			    scanner, ch_plan_of(scanner->catalog, identity->type), reading->context, NULL);
		}
		scanned = scan_object(scanner, reading, view, end - start);
	}
	ch_scan_range(scanner, ch_own_words(scanner), hit->start, start);
	ch_scan_stripped_object(scanner, identity->name, start,
	                        (struct ch_range){start + scanned, end});
}

__attribute__((noinline)) static void
scan_any_block(struct ch_scanner *scanner, struct ch_reading *kept, const struct ch_hit *hit)
{
	const struct ch_identity *identity = &kept->identity;
	if (identity->is_leaf || ch_is_destroyed(&scanner->typer, identity))
		return;
	if (identity->evidence == CH_EVIDENCE_RECORDED) {
		scan_recorded(scanner, kept, hit);
		return;
	}
	const struct ch_plan *plan =
	    identity->type ? ch_plan_of(scanner->catalog, identity->type) : NULL;
	uint64_t start = hit->start + identity->start, end = hit->start + hit->size;
	if (kept->holds_bytes || (!plan && identity->evidence == CH_EVIDENCE_TEXT)) {
		scanner->source.flags |= CH_FROM_TEXT;
		ch_scan_range(scanner, ch_own_words(scanner), hit->start, end);
		return;
	}
	struct ch_view view = {start, plan ? ch_index_bytes(scanner->index, start, end - start) : NULL};
	if (!view.bytes || !plan->size || plan->size > end - start) {
		ch_scan_stripped_block(scanner, hit,
		                       identity->evidence == CH_EVIDENCE_VTABLE ? identity->name : 0);
		return;
	}
	if (!kept->scope) {
		ch_will_change_shared();
		bool has_elements = identity->count && !ch_facts_of(scanner, plan->type)->is_bytes;
		kept->scope = ch_scope_of_vertex(scanner, plan, kept->context, has_elements ? "[]" : NULL);
		kept->is_plain_object =
		    !identity->count && !identity->start && !has_open_tail(scanner, kept);
		kept->has_only_numbers = !identity->count && !identity->start &&
		                         !scanner->options->watched.end && has_only_numbers(scanner, plan);
	}
	uint64_t scanned = identity->count ? scan_array(scanner, kept, view, end - start)
	                                   : scan_object(scanner, kept, view, end - start);
	if (start > hit->start)
		ch_scan_range(scanner, ch_own_words(scanner), hit->start, start);
	if (end - start - scanned >= scanner->word)
		ch_scan_range(scanner, ch_own_words(scanner), start + scanned, end);
}

void ch_scan_block(struct ch_scanner *scanner, const struct ch_hit *hit)
{
	struct ch_reading *kept = enter(scanner, hit->block, &scanner->graph->entries[hit->block], hit);
	struct ch_view view = {hit->start, NULL};
	if (kept->has_only_numbers && !(hit->start & (scanner->word - 1))) {
		const uint8_t *bytes = ch_index_bytes(scanner->index, hit->start, hit->size);
		if (bytes && !ch_may_have_pointer(scanner, (struct ch_view){hit->start, bytes}, hit->size))
			return;
	}
	if (kept->is_plain_object && hit->size - kept->scope->plan->size < SMALL_REST)
		view.bytes = ch_index_bytes(scanner->index, hit->start, hit->size);
	if (!view.bytes) {
		scan_any_block(scanner, kept, hit);
		return;
	}
	const uint64_t size = kept->scope->plan->size;
	ch_scan(scanner, kept->scope, view);
	if (hit->size - size >= scanner->word)
		ch_scan_words(scanner, ch_own_words(scanner), ch_view_at(view, size), hit->size - size);
}
