#include "src/analysis/types/identify.h"

#include "src/analysis/types/judge.h"
#include "src/analysis/types/tags.h"
#include "src/analysis/types/words.h"

enum {
	ELEMENTS_SAMPLED = 32,
	LONGEST_HEADER = 64,
	LONGEST_TEXT_HEADER = 32,
	EXCEPTION_HEADER_WORDS = 16,
	SHORTEST_LONE_TEXT = 24
};

// One pointer to one block whose bytes are all present.
struct sighting {
	struct ch_typer *typer;
	const struct ch_hit *hit;
	const uint8_t *bytes;
	const struct ch_type *target;
	const struct ch_type_facts *facts;
};

static const struct ch_identity unknown;

static struct ch_identity object_of(struct ch_typer *typer, const struct ch_type *type,
                                    uint64_t start, enum ch_evidence evidence)
{
	ch_name name = evidence == CH_EVIDENCE_PART ? 0 : ch_typer_name(typer, type);
	return (struct ch_identity){name, type, start, 0, evidence};
}

static struct ch_identity array_of(struct ch_typer *typer, const struct ch_type *type,
                                   uint64_t start, uint64_t count, enum ch_evidence evidence)
{
	return (struct ch_identity){ch_typer_array_name(typer, type), type, start, count, evidence};
}

// `new T[n]` of a type with a destructor keeps n in the word before the elements.
static uint64_t cookie_count(struct ch_typer *typer, const struct ch_hit *hit, const uint8_t *bytes,
                             uint64_t start, uint64_t size)
{
	if (start < typer->word || start > LONGEST_HEADER || start % typer->word || !size)
		return 0;
	uint64_t count = ch_load(bytes + start - typer->word, typer->word);
	bool fits = count <= hit->size / size &&
	            ch_index_fit(typer->index, hit, start + count * size) >= CH_FIT_RARE;
	return fits ? count : 0;
}

// A wrapper around malloc keeps the size that was asked for in a header, in either byte order, and
// may put a guard word after the data. Returns that size, or 0.
static uint64_t stated_size(struct ch_typer *typer, const struct ch_hit *hit, const uint8_t *bytes,
                            uint64_t header)
{
	unsigned word = typer->word;
	for (uint64_t at = 0; at + word <= header && header < hit->size; at += word) {
		uint64_t stated = ch_load(bytes + at, word);
		uint64_t readings[] = {stated, __builtin_bswap64(stated) >> (64 - 8 * word)};
		for (size_t i = 0; i < CH_LENGTH(readings); i++) {
			uint64_t size = readings[i];
			if (size && size <= hit->size - header &&
			    (ch_index_fit(typer->index, hit, header + size) >= CH_FIT_RARE ||
			     ch_index_fit(typer->index, hit, header + size + word) >= CH_FIT_RARE))
				return size;
		}
	}
	return 0;
}

static bool same_word(const struct ch_typer *typer, const uint8_t *a, const uint8_t *b)
{
	return ch_load(a, typer->word) == ch_load(b, typer->word);
}

// Without the class's size, a second copy of its vtable pointer is the one sign of an array.
static bool vtable_repeats(const struct ch_typer *typer, const struct ch_hit *hit,
                           const uint8_t *bytes)
{
	uint64_t end = CH_MIN(hit->size, 4096);
	for (uint64_t at = typer->word; at + typer->word <= end; at += typer->word) {
		if (same_word(typer, bytes, bytes + at))
			return true;
	}
	return false;
}

static struct ch_identity by_vtable(struct ch_typer *typer, const struct ch_hit *hit,
                                    const uint8_t *bytes)
{
	if (hit->size < typer->word)
		return unknown;
	const struct ch_vtable *vtable = ch_typer_vtable(typer, bytes);
	if (!vtable || vtable->offset)
		return unknown;
	const struct ch_type *type = vtable->type;
	struct ch_identity whole = {ch_typer_class_name(typer, vtable), type, 0, 0, CH_EVIDENCE_VTABLE};
	if (!type || !type->size) {
		whole.type = NULL;
		return vtable_repeats(typer, hit, bytes) ? unknown : whole;
	}
	enum ch_fit fit = ch_index_fit(typer->index, hit, type->size);
	if (fit == CH_FIT_NONE)
		return unknown;
	if (fit >= CH_FIT_RARE || ch_facts(typer, type)->is_flexible)
		return whole;
	// A buffer of them, or something that only starts with one.
	return object_of(typer, type, 0, CH_EVIDENCE_PART);
}

static struct ch_identity by_vtable_after_cookie(struct ch_typer *typer, const struct ch_hit *hit,
                                                 const uint8_t *bytes)
{
	if (hit->size < 2 * typer->word || ch_load(bytes, typer->word) - 1 >= hit->size)
		return unknown;
	const struct ch_vtable *vtable = ch_typer_vtable(typer, bytes + typer->word);
	if (!vtable || !vtable->type || vtable->offset)
		return unknown;
	uint64_t size = vtable->type->size;
	uint64_t count = cookie_count(typer, hit, bytes, typer->word, size);
	if (count < 2 || size < typer->word ||
	    !same_word(typer, bytes + typer->word, bytes + typer->word + size))
		return unknown;
	return array_of(typer, vtable->type, typer->word, count, CH_EVIDENCE_VTABLE);
}

// A thrown object follows the runtime's header, which ends with the unwinder's: "GNUCC++" or
// "CLNGC++", backwards.
static struct ch_identity by_vtable_of_exception(struct ch_typer *typer, const struct ch_hit *hit,
                                                 const uint8_t *bytes)
{
	uint64_t header = EXCEPTION_HEADER_WORDS * typer->word;
	if (!typer->uses_cxx || hit->size <= header ||
	    !memmem(bytes + header / 2, header / 2, "++C", 3))
		return unknown;
	struct ch_hit thrown = {hit->block, hit->start + header, hit->size - header, 0};
	struct ch_identity identity = by_vtable(typer, &thrown, bytes + header);
	identity.start += header;
	return identity.name ? identity : unknown;
}

static struct ch_identity by_tag(struct ch_typer *typer, const struct ch_hit *hit,
                                 const uint8_t *bytes)
{
	for (uint64_t at = 0; typer->tagged_base_count && at <= CH_MIN(hit->size, LONGEST_HEADER);
	     at += 2 * typer->word) {
		const struct ch_type *type = ch_self_tagged_type(typer, bytes + at, hit->size - at);
		if (!type)
			continue;
		// Far too much room is a pool's, and a header that no pointer skips is an outer struct.
		bool is_whole =
		    (ch_facts(typer, type)->is_flexible || hit->size - at < 8 * type->size) &&
		    (!at || at == hit->offset || stated_size(typer, hit, bytes, 2 * typer->word));
		return object_of(typer, type, at, is_whole ? CH_EVIDENCE_TAG : CH_EVIDENCE_PART);
	}
	return unknown;
}

static bool is_filled_by_text(struct ch_typer *typer, const struct ch_hit *hit,
                              const uint8_t *bytes, uint64_t shortest)
{
	uint64_t length = ch_text_length(bytes, hit->size);
	return length >= shortest && ch_index_fit(typer->index, hit, length + 1) == CH_FIT_EXACT;
}

struct ch_identity ch_identify_alone(struct ch_typer *typer, const struct ch_hit *hit)
{
	const uint8_t *bytes = ch_index_bytes(typer->index, hit->start, hit->size);
	if (!bytes)
		return unknown;
	struct ch_identity identity = by_vtable(typer, hit, bytes);
	if (!identity.evidence)
		identity = by_vtable_after_cookie(typer, hit, bytes);
	if (!identity.evidence)
		identity = by_vtable_of_exception(typer, hit, bytes);
	if (!identity.evidence)
		identity = by_tag(typer, hit, bytes);
	// In C++ it could as well be a string's or a vector's buffer.
	if (!identity.evidence && !typer->uses_cxx &&
	    is_filled_by_text(typer, hit, bytes, SHORTEST_LONE_TEXT))
		identity = (struct ch_identity){.name = ch_names_add(typer->names, "char[]"),
		                                .evidence = CH_EVIDENCE_TEXT};
	return identity;
}

// Some whole number of elements would have got a block of this size.
static bool divides_block(const struct sighting *seen)
{
	uint64_t size = seen->facts->size;
	return ch_index_fit(seen->typer->index, seen->hit, seen->hit->size / size * size) >=
	       CH_FIT_RARE;
}

// The used part of a C array comes first, and what follows may never have been written. So either
// every element reads well, or the first two have real pointers in the same places.
static bool reads_as_array(const struct sighting *seen)
{
	uint64_t size = seen->facts->size, count = seen->hit->size / size;
	// The last ones may only be the allocator's rounding.
	uint64_t slack = CH_MIN(ch_index_slack(seen->typer->index, seen->hit), seen->hit->size / 2);
	uint64_t sure = CH_MAX((seen->hit->size - slack) / size, 2);
	if (count < 2 || !divides_block(seen))
		return false;
	struct ch_score first = {0};
	for (uint64_t i = 0; i < CH_MIN(sure, ELEMENTS_SAMPLED); i++) {
		struct ch_score score = ch_judge(seen->typer, seen->target, seen->bytes + i * size, false);
		if (score.bad || score.odd > score.good)
			return false;
		if (i == 1 && first.good >= 2 && score.good >= 2 && !score.odd)
			return true;
		first = i ? first : score;
	}
	return true;
}

static bool has_good_later_element(const struct sighting *seen)
{
	uint64_t size = seen->facts->size, count = CH_MIN(seen->hit->size / size, ELEMENTS_SAMPLED);
	for (uint64_t i = 1; i < count; i++) {
		if (ch_judge(seen->typer, seen->target, seen->bytes + i * size, false).good)
			return true;
	}
	return false;
}

// A header that points just past itself was allocated together with its payload.
static bool points_past_itself(const struct sighting *seen)
{
	unsigned word = seen->typer->word;
	uint64_t size = seen->facts->size;
	for (uint64_t at = 0; at + word <= CH_MIN(size, 1024); at += word) {
		uint64_t offset = ch_load(seen->bytes + at, word) - seen->hit->start;
		if (offset >= size && offset <= ch_align_up(size, 16))
			return true;
	}
	return false;
}

static bool links_to_next_element(const struct sighting *seen)
{
	struct ch_members members = ch_type_members(seen->target);
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->type->kind == CH_TYPE_POINTER && ch_member_fits(member, seen->facts->size) &&
		    ch_type_target(member->type) == seen->target &&
		    ch_member_value(member, seen->bytes) == seen->hit->start + seen->facts->size)
			return true;
	}
	return false;
}

// Such as a point or a colour: a value, which tells nothing of a struct that starts with it.
static bool is_all_numbers(const struct ch_type *type)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->type->kind != CH_TYPE_FLOAT)
			return false;
	}
	return members.count;
}

// The block starts with a plausible `target`, and is too large for one.
static struct ch_identity larger_than_record(const struct sighting *seen, struct ch_score score)
{
	struct ch_typer *typer = seen->typer;
	const struct ch_type *target = seen->target;
	if (points_past_itself(seen) && !links_to_next_element(seen))
		return object_of(typer, target, 0, CH_EVIDENCE_POINTER);
	// A base struct starts many things, and a link is often laid over a spare buffer. For those,
	// bytes that merely allow an array are not enough.
	bool is_prefix = ch_type_is_prefix(typer, target);
	bool starts_others = (is_prefix && !is_all_numbers(target)) || seen->facts->links_itself ||
	                     ch_name_has_word(target->bare_name, "hdr header head base common");
	if (reads_as_array(seen) && (!starts_others || has_good_later_element(seen)))
		return array_of(typer, target, 0, seen->hit->size / seen->facts->size, CH_EVIDENCE_ARRAY);
	bool is_header = !is_prefix && !score.bad && !score.odd && score.good >= 2 &&
	                 (ch_type_last_array(target).type || !divides_block(seen));
	return object_of(typer, target, 0, is_header ? CH_EVIDENCE_DECLARED : CH_EVIDENCE_PART);
}

static struct ch_identity record_at_start(const struct sighting *seen, struct ch_score score)
{
	enum ch_fit fit = ch_index_fit(seen->typer->index, seen->hit, seen->facts->size);
	if (fit >= CH_FIT_RARE || seen->facts->is_flexible)
		return object_of(seen->typer, seen->target, 0, CH_EVIDENCE_POINTER);
	return larger_than_record(seen, score);
}

// With a count beside the pointer, the spare elements need not read well.
static bool is_counted_array(const struct sighting *seen, const struct ch_clues *clues)
{
	const struct ch_type_facts *facts = seen->facts;
	uint64_t room = seen->hit->size / facts->size;
	if (!clues->has_count || seen->hit->offset || room < 2 || clues->count > room ||
	    facts->is_flexible || facts->links_itself || !divides_block(seen) ||
	    (ch_type_is_prefix(seen->typer, seen->target) && !is_all_numbers(seen->target)))
		return false;
	for (uint64_t i = 0; i < CH_MIN(clues->count, ELEMENTS_SAMPLED); i++) {
		const uint8_t *element = seen->bytes + i * facts->size;
		if (!ch_score_is_plausible(ch_judge(seen->typer, seen->target, element, false)))
			return false;
	}
	return clues->count >= 2 || !ch_index_is_block_of(seen->typer->index, seen->hit, facts->size);
}

// The block could hold one small struct and the allocator's rounding, or two or three of them.
static bool is_short_array(const struct sighting *seen, const struct ch_clues *clues)
{
	uint64_t size = seen->facts->size;
	if (seen->hit->size < 2 * size || seen->facts->is_flexible || seen->facts->links_itself ||
	    !reads_as_array(seen))
		return false;
	bool is_exact = ch_index_fit(seen->typer->index, seen->hit, size) == CH_FIT_EXACT;
	return !is_exact && ((!clues->is_element && ch_name_is_plural(clues->holder)) ||
	                     has_good_later_element(seen));
}

static struct ch_identity record_inside(const struct sighting *seen)
{
	// A wrapper around malloc keeps a small header of its own before each object.
	uint64_t offset = seen->hit->offset;
	bool has_header =
	    offset <= 2 * seen->typer->word && offset < seen->facts->size && !seen->facts->is_link &&
	    ch_index_fit(seen->typer->index, seen->hit, offset + seen->facts->size) == CH_FIT_EXACT;
	return object_of(seen->typer, seen->target, offset,
	                 has_header ? CH_EVIDENCE_DECLARED : CH_EVIDENCE_PART);
}

// A growing array may keep its length and capacity in a header, and hand out a pointer past that.
static uint64_t stretchy_count(const struct sighting *seen)
{
	const struct ch_hit *hit = seen->hit;
	uint64_t size = seen->facts->size;
	if (hit->offset < 8 || hit->offset > 4 * seen->typer->word || hit->offset % 8 ||
	    seen->facts->links_itself)
		return 0;
	unsigned width = hit->offset == 8 ? 4 : seen->typer->word;
	uint64_t first = ch_load(seen->bytes, width), second = ch_load(seen->bytes + width, width);
	uint64_t capacity = CH_MAX(first, second);
	bool fits =
	    capacity >= 4 && capacity <= hit->size / size &&
	    ch_index_fit(seen->typer->index, hit, hit->offset + capacity * size) == CH_FIT_EXACT;
	return fits ? capacity : 0;
}

static struct ch_identity identify_record(const struct sighting *seen, bool is_owning,
                                          const struct ch_clues *clues)
{
	struct ch_typer *typer = seen->typer;
	const struct ch_hit *hit = seen->hit;
	const struct ch_type *target = seen->target;
	uint64_t size = seen->facts->size;
	uint64_t stretchy = stretchy_count(seen);
	if (stretchy)
		return array_of(typer, target, hit->offset, stretchy, CH_EVIDENCE_DECLARED);
	if (target->is_cxx || !target->complete) {
		uint64_t count = cookie_count(typer, hit, seen->bytes, hit->offset, size);
		if (count && (!target->complete || ch_type_is_nontrivial(target)))
			return array_of(typer, target, hit->offset, count, CH_EVIDENCE_POINTER);
	}
	if (is_owning && ch_index_is_block_of(typer->index, hit, size))
		return object_of(typer, target, 0, CH_EVIDENCE_OWNED);

	if (is_counted_array(seen, clues))
		return array_of(typer, target, 0, hit->size / size, CH_EVIDENCE_ARRAY);

	const struct ch_type *tagged = NULL;
	if (hit->offset <= LONGEST_HEADER)
		tagged = ch_tagged_type(typer, target, seen->bytes + hit->offset, hit->size - hit->offset);
	if (tagged && ch_index_is_block_of(typer->index, hit, tagged->size))
		return object_of(typer, tagged, 0, CH_EVIDENCE_TAG);

	struct ch_enclosing enclosing = {0};
	if (!ch_type_is_library(target) &&
	    (hit->offset || !is_all_numbers(target) || hit->size < 2 * size))
		enclosing = ch_find_enclosing(typer, target, hit, seen->bytes, clues);
	// It may have a header before it or data after it, but a larger type that starts with it and
	// fits the block is the better answer.
	if (tagged && !(enclosing.type && ch_type_holds_at(enclosing.type, hit->offset, tagged)))
		return object_of(typer, tagged, hit->offset, CH_EVIDENCE_TAG);
	if (enclosing.type == target && !is_short_array(seen, clues))
		return object_of(typer, target, 0, CH_EVIDENCE_POINTER);

	if (enclosing.type == target)
		return array_of(typer, target, 0, hit->size / size, CH_EVIDENCE_ARRAY);

	struct ch_score score = ch_judge(typer, target, seen->bytes + hit->offset, false);
	if (!ch_score_is_plausible(score) && !enclosing.type)
		return unknown;
	// Two or three of them in a row can have the size of a struct that starts with one.
	bool may_be_array = !hit->offset && hit->size >= 2 * size && !seen->facts->is_link &&
	                    ch_judge(typer, target, seen->bytes + size, false).good >= 2 &&
	                    reads_as_array(seen);
	if (enclosing.type &&
	    !(may_be_array && ch_judge(typer, enclosing.type, seen->bytes, false).odd))
		return object_of(typer, enclosing.type, 0, CH_EVIDENCE_EMBEDDED);
	if (enclosing.is_ambiguous && !may_be_array)
		return object_of(typer, target, hit->offset, CH_EVIDENCE_PART);
	return hit->offset ? record_inside(seen) : record_at_start(seen, score);
}

static bool states_length(const uint8_t *header, uint64_t size, uint64_t length)
{
	unsigned width = length < 255 ? 1 : length < 65535 ? 2 : 4;
	for (uint64_t at = 0; at + width <= size; at++) {
		// With or without the terminator.
		if (ch_load(header + at, width) - length <= 1)
			return true;
	}
	return false;
}

static bool is_plain_char(const struct ch_type *type)
{
	return type->kind == CH_TYPE_CHAR && type->size == 1 && !strstr(ch_type_name(type), "int8") &&
	       !strstr(ch_type_name(type), "signed");
}

// A string that keeps its length before it, as Redis's sds does. It is the one struct that ends in
// flexible bytes at that offset, or plain characters if the program has no such struct.
static struct ch_identity text_after_header(const struct sighting *seen)
{
	struct ch_typer *typer = seen->typer;
	uint64_t header = seen->hit->offset, size = seen->hit->size;
	if (header > LONGEST_TEXT_HEADER || ch_text_length(seen->bytes, size) > header)
		return unknown;
	uint64_t length = ch_text_length(seen->bytes + header, size - header);
	if (!length || !states_length(seen->bytes, header, length))
		return unknown;
	if (!typer->has_array_ended)
		typer->array_ended = ch_symbols_array_ended_types(typer->symbols);
	typer->has_array_ended = true;
	const struct ch_type *found = NULL;
	for (size_t i = 0; i < typer->array_ended.count; i++) {
		const struct ch_type *type = typer->array_ended.items[i];
		struct ch_field tail = type->size <= size && type->size - header < 8
		                           ? ch_type_last_array(type)
		                           : (struct ch_field){0};
		if (!tail.type || tail.offset != header || tail.type->count > 1 ||
		    !ch_type_is_bytes(tail.type) ||
		    !ch_score_is_plausible(ch_judge(typer, type, seen->bytes, false)))
			continue;
		if (found)
			return unknown;
		found = type;
	}
	return found ? object_of(typer, found, 0, CH_EVIDENCE_DECLARED)
	             : array_of(typer, seen->target, header, size - header, CH_EVIDENCE_DECLARED);
}

// A pointer to a scalar nearly always stands for several.
static struct ch_identity identify_scalars(const struct sighting *seen, bool is_owning)
{
	struct ch_typer *typer = seen->typer;
	if (seen->hit->offset)
		return is_plain_char(seen->target) ? text_after_header(seen) : unknown;
	if (is_owning && !seen->facts->is_bytes &&
	    ch_index_is_block_of(typer->index, seen->hit, seen->facts->size))
		return object_of(typer, seen->target, 0, CH_EVIDENCE_OWNED);
	enum ch_evidence evidence = is_owning ? CH_EVIDENCE_OWNED : CH_EVIDENCE_DECLARED;
	if (!is_owning && is_plain_char(seen->target) &&
	    is_filled_by_text(typer, seen->hit, seen->bytes, 7))
		evidence = CH_EVIDENCE_TEXT;
	if (!is_owning && seen->target->kind == CH_TYPE_POINTER) {
		struct ch_score first = ch_judge(typer, seen->target, seen->bytes, false);
		evidence = first.good ? CH_EVIDENCE_ARRAY : CH_EVIDENCE_DECLARED;
	}
	return array_of(typer, seen->target, 0, seen->hit->size / seen->facts->size, evidence);
}

static struct ch_identity identify(struct ch_typer *typer, const struct ch_type *target,
                                   const struct ch_hit *hit, enum ch_claim claim,
                                   const struct ch_clues *clues)
{
	bool is_owning = claim != CH_POINTS_TO;
	struct sighting seen = {typer, hit, ch_index_bytes(typer->index, hit->start, hit->size), target,
	                        ch_facts(typer, target)};
	if (!seen.bytes)
		return unknown;
	uint64_t size = seen.facts->size, room = hit->size - hit->offset;
	if (claim == CH_OWNS_MANY && size && size <= room) {
		uint64_t count =
		    hit->offset ? cookie_count(typer, hit, seen.bytes, hit->offset, size) : room / size;
		if (count)
			return array_of(typer, target, hit->offset, count, CH_EVIDENCE_OWNED);
	}

	// The vtable may be that of the target's first member, or of one in a buffer of bytes.
	struct ch_identity dynamic = by_vtable(typer, hit, seen.bytes);
	bool is_members = dynamic.evidence && !hit->offset && !seen.facts->is_polymorphic &&
	                  size <= room && ch_type_is_record(target) &&
	                  (dynamic.type ? ch_type_holds_at(target, 0, dynamic.type) : target->complete);
	bool is_buffer = seen.facts->is_bytes && (is_owning || !dynamic.type);
	if (dynamic.evidence == CH_EVIDENCE_VTABLE && !is_members && !is_buffer) {
		if (!dynamic.type && size && size <= room && seen.facts->is_polymorphic) {
			dynamic.type = target;
			dynamic.start = hit->offset;
		}
		return dynamic;
	}
	if (size > room || (size && (hit->start + hit->offset) % CH_MIN(seen.facts->alignment, 4)))
		return unknown;
	if (seen.facts->is_polymorphic && size) {
		// With no valid vtable pointer it is not this class, and with another's not only this one.
		const struct ch_vtable *vtable = ch_typer_vtable(typer, seen.bytes + hit->offset);
		if (!vtable)
			return unknown;
		if (vtable->type != target || vtable->offset)
			return object_of(typer, target, hit->offset, CH_EVIDENCE_PART);
	}
	if (!size) {
		bool is_opaque = ch_type_is_record(target) && !hit->offset && !dynamic.evidence;
		return is_opaque ? object_of(typer, target, 0, CH_EVIDENCE_DECLARED) : dynamic;
	}
	return ch_type_is_record(target) ? identify_record(&seen, is_owning, clues)
	                                 : identify_scalars(&seen, is_owning);
}

struct ch_identity ch_identify(struct ch_typer *typer, const struct ch_type *target,
                               const struct ch_hit *hit, enum ch_claim claim,
                               const struct ch_clues *clues)
{
	struct ch_identity identity = identify(typer, target, hit, claim, clues);
	uint64_t header = hit->offset;
	if (identity.evidence > CH_EVIDENCE_DECLARED || !header || header % typer->word ||
	    header > 4 * typer->word)
		return identity;
	// What a wrapper around malloc returned is judged as a block of its own.
	const uint8_t *bytes = ch_index_bytes(typer->index, hit->start, hit->size);
	struct ch_hit inner = {hit->block, hit->start + header,
	                       bytes ? stated_size(typer, hit, bytes, header) : 0, 0};
	struct ch_identity wrapped =
	    inner.size ? identify(typer, target, &inner, claim, clues) : unknown;
	wrapped.start += header;
	wrapped.evidence = CH_MIN(wrapped.evidence, CH_EVIDENCE_DECLARED);
	return wrapped.name ? wrapped : identity;
}

bool ch_identity_holds(struct ch_typer *typer, const struct ch_identity *identity, uint64_t offset,
                       const struct ch_type *target)
{
	if (!identity->type || !target || offset < identity->start)
		return false;
	offset -= identity->start;
	uint64_t size = ch_facts(typer, identity->type)->size;
	if (identity->count && size)
		offset %= size;
	return ch_type_holds_at(identity->type, offset, target);
}

struct ch_identity ch_identity_of_pool(struct ch_typer *typer, const struct ch_type *type)
{
	return (struct ch_identity){.name = ch_typer_part_name(typer, type, "pool"),
	                            .evidence = CH_EVIDENCE_POOL};
}

static bool includes(struct ch_typer *typer, const struct ch_identity *outer,
                     const struct ch_identity *inner)
{
	return outer->name && ch_identity_holds(typer, outer, inner->start, inner->type);
}

static int compare_readings(struct ch_typer *typer, const struct ch_hit *hit,
                            const struct ch_identity *a, const struct ch_identity *b)
{
	const uint8_t *bytes = ch_index_bytes(typer->index, hit->start, hit->size);
	struct ch_score scores[2] = {0};
	const struct ch_identity *both[] = {a, b};
	for (int i = 0; i < 2; i++) {
		if (both[i]->evidence == CH_EVIDENCE_TEXT)
			scores[i].good = 1;
		else if (both[i]->type && bytes)
			scores[i] = ch_judge(typer, both[i]->type, bytes + both[i]->start, true);
	}
	return ch_score_compare(scores[0], scores[1]);
}

struct ch_identity ch_identity_reconcile(struct ch_typer *typer, const struct ch_hit *hit,
                                         struct ch_identity first, struct ch_identity second)
{
	if (!second.name || first.name == second.name || includes(typer, &first, &second))
		return first;
	if (!first.name || includes(typer, &second, &first))
		return second;
	if (first.evidence >= CH_EVIDENCE_SHAPE || second.evidence >= CH_EVIDENCE_SHAPE)
		return first.evidence >= second.evidence ? first : second;

	// Bytes are what anything is made of, so a pointer to them contradicts nothing.
	bool is_bytes[] = {!first.type || ch_facts(typer, first.type)->is_bytes,
	                   !second.type || ch_facts(typer, second.type)->is_bytes};
	if (is_bytes[0] && is_bytes[1])
		return second.evidence > first.evidence ? second : first;
	if (is_bytes[0] && first.evidence != CH_EVIDENCE_TEXT)
		return second;
	if (is_bytes[1] && second.evidence != CH_EVIDENCE_TEXT)
		return first;

	int order = compare_readings(typer, hit, &first, &second);
	if (!order)
		order =
		    (second.evidence == CH_EVIDENCE_DECLARED) - (first.evidence == CH_EVIDENCE_DECLARED);
	return order > 0 ? first : order < 0 ? second : unknown;
}
