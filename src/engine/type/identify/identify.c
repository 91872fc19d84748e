#include "src/engine/type/identify/identify.h"

#include "src/engine/describe/words.h"
#include "src/engine/type/identify/arrays.h"
#include "src/engine/type/identify/dynamic.h"
#include "src/engine/type/identify/headers.h"
#include "src/engine/type/identify/judge.h"
#include "src/engine/type/identify/rust_pointers.h"
#include "src/engine/type/identify/tags.h"

// A header that points just past itself was allocated together with its payload.
static bool points_past_itself(const struct ch_sighting *seen)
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

static bool links_to_next_element(const struct ch_sighting *seen)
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

// A small block on a chain is one element, which is more than its link and header say.
static bool is_on_chain(const struct ch_sighting *seen, const struct ch_clues *clues)
{
	enum {
		FEWEST_BUCKETS = 32
	};
	if (!seen->facts->links_itself || seen->facts->is_link || links_to_next_element(seen))
		return false;
	if (clues->is_link || clues->is_element)
		return !clues->is_element || seen->hit->size < FEWEST_BUCKETS * seen->facts->size;
	struct ch_members members = ch_type_members(seen->target);
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->type->kind != CH_TYPE_POINTER || !ch_member_fits(member, seen->facts->size) ||
		    ch_type_target(member->type) != seen->target ||
		    !ch_name_says(seen->typer->catalog, member->name, CH_NAMES_CHAIN))
			continue;
		uint64_t next = ch_member_value(member, seen->bytes);
		if (next && next - seen->hit->start >= seen->hit->size)
			return seen->hit->size < FEWEST_BUCKETS * seen->facts->size;
	}
	return false;
}

// The block starts with a plausible `target`, and is too large for one.
static struct ch_identity larger_than_record(const struct ch_sighting *seen,
                                             const struct ch_clues *clues)
{
	struct ch_typer *typer = seen->typer;
	const struct ch_type *target = seen->target;
	if (points_past_itself(seen) && !links_to_next_element(seen))
		return ch_identity_object(typer, target, 0, CH_EVIDENCE_POINTER);
	if (!links_to_next_element(seen) && ch_heads_payload(seen))
		return ch_identity_object(typer, target, 0, CH_EVIDENCE_DECLARED);
	// A base struct starts many things, and a link is often laid over a spare buffer. For those,
	// bytes that merely allow an array are not enough.
	bool is_prefix = ch_type_is_prefix(typer, target);
	bool starts_others = (is_prefix && !seen->facts->is_all_floats) || seen->facts->links_itself ||
	                     seen->facts->is_named_header;
	if (!is_on_chain(seen, clues) && ch_reads_as_array(seen) &&
	    (!starts_others || ch_has_good_later_element(seen)))
		return ch_identity_array(typer, target, 0, seen->hit->size / seen->facts->size,
		                         CH_EVIDENCE_ARRAY);
	const struct ch_score score = ch_judge(typer, target, seen->bytes, false);
	bool is_header = !is_prefix && !score.bad && !score.odd && score.good >= 2 &&
	                 (ch_last_array(typer->catalog, target).type || !ch_divides_block(seen));
	return ch_identity_object(typer, target, 0,
	                          is_header ? CH_EVIDENCE_DECLARED : CH_EVIDENCE_PART);
}

static struct ch_identity record_at_start(const struct ch_sighting *seen,
                                          const struct ch_clues *clues)
{
	enum ch_fit fit = ch_index_fit(seen->typer->index, seen->hit, seen->facts->size);
	if (fit >= CH_FIT_RARE || seen->facts->is_flexible)
		return ch_identity_object(seen->typer, seen->target, 0, CH_EVIDENCE_POINTER);
	return larger_than_record(seen, clues);
}

static struct ch_identity record_inside(const struct ch_sighting *seen)
{
	// A wrapper around malloc keeps a small header of its own before each object.
	uint64_t offset = seen->hit->offset;
	bool has_header =
	    offset <= 2 * seen->typer->word && offset < seen->facts->size && !seen->facts->is_link &&
	    ch_index_fit(seen->typer->index, seen->hit, offset + seen->facts->size) == CH_FIT_EXACT;
	return ch_identity_object(seen->typer, seen->target, offset,
	                          has_header ? CH_EVIDENCE_DECLARED : CH_EVIDENCE_PART);
}

static struct ch_identity identify_record(const struct ch_sighting *seen, bool is_owning,
                                          const struct ch_clues *clues, bool *is_embedded)
{
	struct ch_typer *typer = seen->typer;
	const struct ch_hit *hit = seen->hit;
	const struct ch_type *target = seen->target;
	uint64_t size = seen->facts->size;
	uint64_t stretchy = ch_prefixed_count(seen);
	if (stretchy)
		return ch_identity_array(typer, target, hit->offset, stretchy, CH_EVIDENCE_DECLARED);
	if (target->is_cxx || !target->complete) {
		uint64_t count = ch_cookie_count(typer, hit, seen->bytes, hit->offset, size);
		if (count && (!target->complete || ch_type_is_nontrivial(target)))
			return ch_identity_array(typer, target, hit->offset, count, CH_EVIDENCE_POINTER);
	}
	if (is_owning && ch_index_is_block_of(typer->index, hit, size))
		return ch_identity_object(typer, target, 0, CH_EVIDENCE_OWNED);
	if (seen->facts->is_header && !hit->offset)
		return ch_identity_object(typer, target, 0, CH_EVIDENCE_POINTER);

	if (!seen->facts->is_header && ch_is_counted_array(seen, clues))
		return ch_identity_array(typer, target, 0, hit->size / size, CH_EVIDENCE_ARRAY);

	const struct ch_type *tagged = NULL;
	if (hit->offset <= CH_LONGEST_HEADER)
		tagged = ch_tagged_type(typer, target, seen->bytes + hit->offset, hit->size - hit->offset);
	if (tagged &&
	    (ch_index_is_block_of(typer->index, hit, tagged->size) ||
	     ch_heads_text(typer, tagged, seen->bytes + hit->offset, hit->size - hit->offset)))
		return ch_identity_object(typer, tagged, hit->offset, CH_EVIDENCE_TAG);

	struct ch_enclosing enclosing = {0};
	if (!seen->facts->is_library &&
	    (hit->offset || !seen->facts->is_all_floats || hit->size < 2 * size))
		enclosing = ch_find_enclosing(typer, target, hit, seen->bytes, clues);
	*is_embedded = enclosing.type || enclosing.is_ambiguous;
	// It may have a header before it or data after it, but a larger type that starts with it and
	// fits the block is the better answer.
	if (tagged && !(enclosing.type && ch_type_holds_at(enclosing.type, hit->offset, tagged)))
		return ch_identity_object(typer, tagged, hit->offset, CH_EVIDENCE_TAG);
	if (enclosing.type == target && (seen->facts->is_header || !ch_is_short_array(seen, clues)))
		return ch_identity_object(typer, target, 0, CH_EVIDENCE_POINTER);

	if (enclosing.type == target)
		return ch_identity_array(typer, target, 0, hit->size / size, CH_EVIDENCE_ARRAY);

	if (!enclosing.type && !ch_is_plausible(typer, target, seen->bytes + hit->offset))
		return CH_UNKNOWN;
	// Two or three of them in a row can have the size of a struct that starts with one.
	bool may_be_array = !hit->offset && hit->size >= 2 * size && !seen->facts->is_link &&
	                    ch_judge(typer, target, seen->bytes + size, false).good >= 2 &&
	                    ch_reads_as_array(seen);
	if (enclosing.type &&
	    !(may_be_array && ch_judge(typer, enclosing.type, seen->bytes, false).odd))
		return ch_identity_object(typer, enclosing.type, 0, CH_EVIDENCE_EMBEDDED);
	if (enclosing.is_ambiguous && enclosing.base)
		return ch_identity_object(typer, enclosing.base, 0, CH_EVIDENCE_PART);
	if (enclosing.is_ambiguous && !may_be_array)
		return ch_identity_object(typer, target, hit->offset, CH_EVIDENCE_PART);
	return hit->offset ? record_inside(seen) : record_at_start(seen, clues);
}

// A pointer to a scalar nearly always stands for several.
static struct ch_identity identify_scalars(const struct ch_sighting *seen, bool is_owning)
{
	struct ch_typer *typer = seen->typer;
	if (seen->hit->offset && seen->facts->is_plain_char)
		return ch_identify_text_after_header(seen);
	if (seen->hit->offset) {
		uint64_t count = seen->facts->is_bytes ? 0 : ch_prefixed_count(seen);
		return count ? ch_identity_array(typer, seen->target, seen->hit->offset, count,
		                                 CH_EVIDENCE_DECLARED)
		             : CH_UNKNOWN;
	}
	if (is_owning && !seen->facts->is_bytes &&
	    ch_index_is_block_of(typer->index, seen->hit, seen->facts->size))
		return ch_identity_object(typer, seen->target, 0, CH_EVIDENCE_OWNED);
	enum ch_evidence evidence = is_owning ? CH_EVIDENCE_OWNED : CH_EVIDENCE_DECLARED;
	if (!is_owning && seen->facts->is_plain_char &&
	    ch_is_filled_by_text(typer, seen->hit, seen->bytes, 7))
		evidence = CH_EVIDENCE_TEXT;
	if (!is_owning && seen->target->kind == CH_TYPE_POINTER) {
		struct ch_score first = ch_judge(typer, seen->target, seen->bytes, false);
		evidence = first.good ? CH_EVIDENCE_ARRAY : CH_EVIDENCE_DECLARED;
	}
	return ch_identity_array(typer, seen->target, 0, seen->hit->size / seen->facts->size, evidence);
}

// Sets `*is_embedded` if a known struct has the target there and fits, even if it is one of
// several.
static struct ch_identity identify(struct ch_typer *typer, const struct ch_type *target,
                                   const struct ch_hit *hit, enum ch_claim claim,
                                   const struct ch_clues *clues, bool *is_embedded)
{
	bool is_owning = claim != CH_POINTS_TO;
	struct ch_sighting seen = {typer, hit, ch_index_bytes(typer->index, hit->start, hit->size),
	                           target, ch_facts(typer, target)};
	if (!seen.bytes)
		return CH_UNKNOWN;
	if (target->is_rust)
		return ch_identify_rust_target(&seen);
	uint64_t size = seen.facts->size, room = hit->size - hit->offset;
	if (claim == CH_OWNS_MANY && size && size <= room) {
		uint64_t count =
		    hit->offset ? ch_cookie_count(typer, hit, seen.bytes, hit->offset, size) : room / size;
		if (count)
			return ch_identity_array(typer, target, hit->offset, count, CH_EVIDENCE_OWNED);
	}

	if (seen.facts->dispatch && size <= room) {
		struct ch_identity derived = ch_identify_by_dispatch(&seen);
		if (derived.name)
			return derived;
	}

	// The vtable may be that of the target's first member, or of one in a buffer of bytes.
	struct ch_identity dynamic = ch_identify_by_vtable(typer, hit, seen.bytes);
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
		return CH_UNKNOWN;
	if (seen.facts->is_polymorphic && size) {
		// With no valid vtable pointer it is not this class, and with another's not only this one.
		const struct ch_vtable *vtable = ch_typer_vtable(typer, seen.bytes + hit->offset);
		if (!vtable)
			return CH_UNKNOWN;
		if (vtable->type != target || vtable->offset)
			return ch_identity_object(typer, target, hit->offset, CH_EVIDENCE_PART);
	}
	if (!size) {
		bool is_opaque = ch_type_is_record(target) && !hit->offset && !dynamic.evidence;
		return is_opaque ? ch_identity_object(typer, target, 0, CH_EVIDENCE_DECLARED) : dynamic;
	}
	return ch_type_is_record(target) ? identify_record(&seen, is_owning, clues, is_embedded)
	                                 : identify_scalars(&seen, is_owning);
}

struct ch_identity ch_identify(struct ch_typer *typer, const struct ch_type *target,
                               const struct ch_hit *hit, enum ch_claim claim,
                               const struct ch_clues *clues)
{
	bool is_embedded = false;
	struct ch_identity identity = identify(typer, target, hit, claim, clues, &is_embedded);
	uint64_t header = hit->offset;
	// In a struct that embeds the target, a number before it is a member, whatever its value.
	if (identity.evidence > CH_EVIDENCE_DECLARED || is_embedded || target->is_rust || !header ||
	    header % typer->word || header > 4 * typer->word)
		return identity;
	// What a wrapper around malloc returned is judged as a block of its own.
	const uint8_t *bytes = ch_index_bytes(typer->index, hit->start, hit->size);
	struct ch_hit inner = {hit->block, hit->start + header,
	                       bytes ? ch_stated_size(typer, hit, bytes, header) : 0, 0};
	struct ch_identity wrapped =
	    inner.size ? identify(typer, target, &inner, claim, clues, &is_embedded) : CH_UNKNOWN;
	// A link is seldom allocated by itself, so the number must be its very size.
	if (wrapped.type == target && ch_facts(typer, target)->is_link && inner.size != target->size)
		return identity;
	wrapped.start += header;
	wrapped.evidence = CH_MIN(wrapped.evidence, CH_EVIDENCE_DECLARED);
	return wrapped.name ? wrapped : identity;
}
