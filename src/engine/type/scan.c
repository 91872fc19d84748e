#include "src/engine/type/scan.h"

#include "src/engine/type/identify/judge.h"
#include "src/engine/type/mappings.h"
#include "src/engine/type/text.h"

// Below this size, reading a hole costs less than asking for it.
enum {
	LARGE = 256 << 10,
	AT_ONCE = 16 << 20 // bytes of a long range, so that few of its pointers wait at once
};

__attribute__((noinline)) static void sift_words(struct ch_scanner *scanner,
                                                 struct ch_slot_place *place, struct ch_view view,
                                                 uint64_t size)
{
	struct ch_sifting words = ch_sift(&scanner->sieve, view.address, view.bytes, size);
	const bool is_unowned = ch_names_no_owner(scanner, scanner->source.vertex);
	for (uint64_t at; ch_sifting_next(&words, &at);) {
		const uint64_t value = ch_word_at(scanner, view, at) & scanner->address_mask;
		if (!(is_unowned && ch_pass_over_word(scanner, value)) &&
		    !ch_follow_end_of_text(scanner, place, view, at))
			ch_follow_word(scanner, place, view.address + at, value);
	}
}

// Most of what comes here is a few numbers.
void ch_scan_words(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view,
                   uint64_t size)
{
	if (ch_may_have_pointer(scanner, view, size))
		sift_words(scanner, place, view, size);
}

void ch_scan_stale_words(struct ch_scanner *scanner, struct ch_slot_place *place,
                         struct ch_view view, uint64_t size)
{
	uint8_t flags = scanner->source.flags;
	scanner->source.flags |= CH_FROM_TEXT;
	ch_scan_words(scanner, place, view, size);
	scanner->source.flags = flags;
}

void ch_scan_range(struct ch_scanner *scanner, struct ch_slot_place *place, uint64_t start,
                   uint64_t end)
{
	const uint8_t *bytes =
	    end - start < LARGE ? ch_index_bytes(scanner->index, start, end - start) : NULL;
	if (bytes) {
		ch_scan_words(scanner, place, (struct ch_view){start, bytes}, end - start);
		return;
	}
	if (scanner->is_plain_pass && end - start >= LARGE && !(end >> CH_ADDRESS_BITS)) {
		ch_follow(scanner, CH_TURN_WORDS, start,
		          (struct ch_pointer){
		              .address = start, .used = end, .place = place, .way = CH_WAY_MORE_WORDS});
		return;
	}
	struct ch_range rest = {start, end};
	for (struct ch_run run; ch_memory_next_run(scanner->index->memory, &rest, &run);)
		ch_scan_words(scanner, place, (struct ch_view){run.address, run.bytes}, run.size);
}

// Its `used` is where the range ends.
void ch_reach_more_words(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const struct ch_hit *hit)
{
	// It is no block's, and gives more pointers than a lane should hold.
	ch_will_change_shared();
	struct ch_range rest = {pointer->address, pointer->used};
	struct ch_run run;
	if (!ch_memory_next_run(scanner->index->memory, &rest, &run))
		return;
	run.size = CH_MIN(run.size, AT_ONCE - run.address % scanner->word);
	struct ch_pointer more = *pointer;
	more.address = run.address + run.size;
	ch_worklist_put(scanner, CH_TURN_WORDS, more);
	scanner->source =
	    (struct ch_source){.vertex = pointer->source, .block = hit->block, .flags = pointer->flags};
	ch_scan_words(scanner, pointer->place, (struct ch_view){run.address, run.bytes}, run.size);
}

void ch_scan_untyped(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	uint64_t size = place->slot->size;
	if (size >= LARGE && view.address)
		ch_scan_range(scanner, place, view.address, view.address + size);
	else
		ch_scan_words(scanner, place, view, size);
}

// The whole words of the string that the bytes start with hold no reference. The string's end also
// overwrites the low bytes of any pointer that the block held in an earlier life, and what is left
// of that tends to point into the middle of another block. Any later word is probably stale.
static void scan_characters(struct ch_scanner *scanner, struct ch_slot_place *place,
                            struct ch_view view, uint64_t size)
{
	// With 32 bits, an address can be all printable.
	uint64_t length = 0;
	while (scanner->word == 8 && length < size && view.bytes[length] >= ' ' &&
	       view.bytes[length] <= '~')
		length++;
	uint64_t skip = length - length % 8;
	if (!skip) {
		if (view.address)
			size = ch_scan_bulk_text(scanner, place,
			                         (struct ch_range){view.address, view.address + size}) -
			       view.address;
		ch_scan_words(scanner, place, view, size);
		return;
	}
	if (view.address % 8 || skip + 8 > size || view.bytes[length])
		skip = 0;
	else if (ch_index_find(scanner->index, ch_load(view.bytes + skip, 8)).offset)
		skip += 8;
	ch_scan_stale_words(scanner, place, ch_view_at(view, skip), size - skip);
}

static void scan_character_slot(struct ch_scanner *scanner, struct ch_slot_place *place,
                                struct ch_view view)
{
	const struct ch_slot *slot = place->slot;
	if (slot->size < scanner->word)
		return;
	uint8_t flags = scanner->source.flags;
	// A struct's buffer may be a small arena, and have real pointers after a name.
	if (slot->holds_bytes || ch_text_length(view.bytes, CH_MIN(slot->size, 256)) >= 8)
		scanner->source.flags |= CH_FROM_TEXT;
	ch_scan_untyped(scanner, place, view);
	scanner->source.flags = flags;
}

static void scan_array(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_slot *slot = place->slot;
	uint64_t stride = ch_facts_of(scanner, slot->type)->size;
	if (stride && slot->size >= stride)
		ch_scan_elements(scanner, ch_place_inner(scanner, place, slot->type), view,
		                 slot->size / stride, false);
	else
		ch_scan_untyped(scanner, place, view);
}

static void scan_guarded(struct ch_scanner *scanner, struct ch_slot_place *place,
                         struct ch_view view)
{
	if (!ch_evaluate(place->slot->layout->others_condition, view))
		return;
	ch_scan(scanner,
	        place->inner ? place->inner : ch_scope_inside(scanner, place, place->slot->members),
	        view);
}

// An empty container loses nothing by not being decoded.
static void scan_undecoded(struct ch_scanner *scanner, struct ch_slot_place *place,
                           struct ch_view view)
{
	const struct ch_slot *slot = place->slot;
	for (uint64_t at = 0; at + scanner->word <= slot->size; at += scanner->word) {
		uint64_t word = ch_word_at(scanner, view, at) & scanner->address_mask;
		if (word - view.address < slot->size ||
		    ch_index_find(scanner->index, word).block == CH_NO_BLOCK ||
		    ch_map_get(&scanner->undecoded, slot->type->id).constant)
			continue;
		ch_will_change_shared();
		ch_map_at(&scanner->undecoded, slot->type->id)->constant = slot->type;
	}
}

static void note_value(struct ch_scanner *scanner, const struct ch_plan *plan, uint64_t address,
                       uint64_t count)
{
	// A control block only wraps the user's object, which is scanned next.
	if (ch_range_contains(scanner->last_watched, address) ||
	    (ch_facts_of(scanner, plan->type)->is_polymorphic &&
	     ch_is_container(scanner->catalog, plan->type)))
		return;
	CH_PUSH(scanner->watched, (struct ch_typed_value){plan->type, address, count, CH_ROLE_NONE});
	scanner->last_watched = (struct ch_range){address, address + CH_MAX(count, 1) * plan->size};
}

void ch_scan(struct ch_scanner *scanner, struct ch_scope *scope, struct ch_view view)
{
	static ch_slot_scanner *const scanners[] = {
	    [CH_SLOT_WORDS] = ch_scan_untyped,
	    [CH_SLOT_CHARACTERS] = scan_character_slot,
	    [CH_SLOT_UNDESCRIBED] = ch_scan_undescribed,
	    [CH_SLOT_POINTER] = ch_scan_pointer,
	    [CH_SLOT_OPAQUE] = ch_scan_opaque,
	    [CH_SLOT_ARRAY] = scan_array,
	    [CH_SLOT_UNION] = ch_scan_union,
	    [CH_SLOT_SHAPE] = ch_scan_shape,
	    [CH_SLOT_GUARDED] = scan_guarded,
	    [CH_SLOT_COMPUTED] = ch_scan_computed,
	    [CH_SLOT_UNDECODED] = scan_undecoded,
	};
	const struct ch_plan *plan = scope->plan;
	if (ch_range_contains(scanner->options->watched, view.address))
		note_value(scanner, plan, view.address, 0);
	if (scanner->nesting > CH_MAX_NESTING) {
		ch_scan_words(scanner, ch_word_place(scanner, scope), view, plan->size);
		return;
	}
	scanner->nesting++;
	struct ch_slot_place *place = scope->places;
	for (const struct ch_slot *slot = plan->slots, *end = slot + plan->count; slot < end; slot++)
		scanners[slot->kind](scanner, place++, ch_view_at(view, slot->offset));
	scanner->nesting--;
}

// A value of less than a word holds no pointer, unless a description computes one from it.
static bool is_too_small(const struct ch_scanner *scanner, const struct ch_plan *plan)
{
	bool is_small = plan->size < scanner->word && !plan->type->is_rust;
	for (size_t i = 0; is_small && i < plan->count; i++)
		is_small = ch_slot_is_untyped(&plan->slots[i]) || plan->slots[i].kind == CH_SLOT_UNION;
	return is_small;
}

static void scan_some_elements(struct ch_scanner *scanner, struct ch_scope *scope,
                               struct ch_view view, uint64_t count, bool is_doubtful)
{
	const struct ch_plan *plan = scope->plan;
	if (plan->only_words) {
		if (plan->type->kind == CH_TYPE_CHAR)
			scan_characters(scanner, ch_word_place(scanner, scope), view, count * plan->size);
		else
			ch_scan_words(scanner, ch_word_place(scanner, scope), view, count * plan->size);
		return;
	}
	// A table of pointers, as a rule.
	if (plan->count == 1 && plan->slots->kind == CH_SLOT_POINTER &&
	    plan->type->kind == CH_TYPE_POINTER && plan->size == scanner->word &&
	    !scanner->options->watched.end) {
		ch_scan_pointer_table(scanner, scope->places, view, count);
		return;
	}
	if (is_too_small(scanner, plan))
		return;
	is_doubtful = is_doubtful && plan->has_types && plan->type->kind == CH_TYPE_STRUCT &&
	              ch_may_be_implausible(&scanner->typer, plan->type);
	for (; count; count--, view = ch_view_at(view, plan->size)) {
		if (is_doubtful && !ch_is_plausible(&scanner->typer, plan->type, view.bytes))
			ch_scan_words(scanner, ch_word_place(scanner, scope), view, plan->size);
		else
			ch_scan(scanner, scope, view);
	}
}

void ch_scan_elements(struct ch_scanner *scanner, struct ch_scope *scope, struct ch_view view,
                      uint64_t count, bool is_doubtful)
{
	uint64_t size = scope->plan->size;
	if (count && ch_range_contains(scanner->options->watched, view.address))
		note_value(scanner, scope->plan, view.address, count);
	if (count * size < LARGE || !view.address) {
		scan_some_elements(scanner, scope, view, count, is_doubtful);
		return;
	}
	struct ch_range rest = {view.address, view.address + count * size};
	uint64_t done = 0;
	for (struct ch_run run; ch_memory_next_run(scanner->index->memory, &rest, &run);) {
		uint64_t first = CH_MAX((run.address - view.address) / size, done);
		done = (run.address + run.size - view.address + size - 1) / size;
		scan_some_elements(scanner, scope, ch_view_at(view, first * size), done - first,
		                   is_doubtful);
	}
}

void ch_scan_value(struct ch_scanner *scanner, struct ch_slot_place *place,
                   const struct ch_type *type, struct ch_view view, uint64_t room)
{
	uint64_t size = type ? ch_facts_of(scanner, type)->size : 0;
	if (size && size <= room)
		ch_scan(scanner, ch_place_inner(scanner, place, type), view);
	else
		ch_scan_words(scanner, place, view, room);
}
