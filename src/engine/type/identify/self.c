#include "src/engine/type/identify/self.h"

#include "src/engine/type/identify/dynamic.h"
#include "src/engine/type/identify/headers.h"
#include "src/engine/type/identify/identity.h"
#include "src/engine/type/identify/judge.h"
#include "src/engine/type/identify/recorded.h"
#include "src/engine/type/identify/tags.h"

enum {
	EXCEPTION_HEADER_WORDS = 16,
	SHORTEST_LONE_TEXT = 24
};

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

struct ch_identity ch_identify_by_vtable(struct ch_typer *typer, const struct ch_hit *hit,
                                         const uint8_t *bytes)
{
	if (hit->size < typer->word)
		return CH_UNKNOWN;
	const struct ch_vtable *vtable = ch_typer_vtable(typer, bytes);
	if (!vtable || vtable->offset)
		return CH_UNKNOWN;
	const struct ch_type *type = vtable->type;
	struct ch_identity whole = ch_identity_of_class(typer, vtable->class_name, type, hit, bytes);
	if (!type || !type->size) {
		whole.type = NULL;
		return vtable_repeats(typer, hit, bytes) ? CH_UNKNOWN : whole;
	}
	enum ch_fit fit = ch_index_fit(typer->index, hit, type->size);
	if (fit == CH_FIT_NONE)
		return CH_UNKNOWN;
	if (fit >= CH_FIT_RARE || ch_facts(typer, type)->is_flexible)
		return whole;
	// A buffer of them, or something that only starts with one.
	return ch_identity_object(typer, type, 0, CH_EVIDENCE_PART);
}

static struct ch_identity by_vtable_after_cookie(struct ch_typer *typer, const struct ch_hit *hit,
                                                 const uint8_t *bytes)
{
	if (hit->size < 2 * typer->word || ch_load(bytes, typer->word) - 1 >= hit->size)
		return CH_UNKNOWN;
	const struct ch_vtable *vtable = ch_typer_vtable(typer, bytes + typer->word);
	if (!vtable || !vtable->type || vtable->offset)
		return CH_UNKNOWN;
	uint64_t size = vtable->type->size;
	uint64_t count = ch_cookie_count(typer, hit, bytes, typer->word, size);
	if (count < 2 || size < typer->word ||
	    !same_word(typer, bytes + typer->word, bytes + typer->word + size))
		return CH_UNKNOWN;
	return ch_identity_array(typer, vtable->type, typer->word, count, CH_EVIDENCE_VTABLE);
}

// A thrown object follows the runtime's header, which ends with the unwinder's: "GNUCC++" or
// "CLNGC++", backwards.
static struct ch_identity by_vtable_of_exception(struct ch_typer *typer, const struct ch_hit *hit,
                                                 const uint8_t *bytes)
{
	uint64_t header = EXCEPTION_HEADER_WORDS * typer->word;
	if (!typer->catalog->uses_cxx || hit->size <= header ||
	    !memmem(bytes + header / 2, header / 2, "++C", 3))
		return CH_UNKNOWN;
	struct ch_hit thrown = {hit->block, hit->start + header, hit->size - header, 0};
	struct ch_identity identity = ch_identify_by_vtable(typer, &thrown, bytes + header);
	identity.start += header;
	return identity.name ? identity : CH_UNKNOWN;
}

static struct ch_identity by_tag(struct ch_typer *typer, const struct ch_hit *hit,
                                 const uint8_t *bytes)
{
	for (uint64_t at = 0; typer->tagged_bases.count && at <= CH_MIN(hit->size, CH_LONGEST_HEADER);
	     at += 2 * typer->word) {
		const struct ch_type *type = ch_self_tagged_type(typer, bytes + at, hit->size - at);
		if (!type)
			continue;
		// Far too much room is a pool's, and a header that no pointer skips is an outer struct.
		bool is_whole =
		    (ch_facts(typer, type)->is_flexible || hit->size - at < 8 * type->size ||
		     ch_heads_text(typer, type, bytes + at, hit->size - at)) &&
		    (!at || at == hit->offset || ch_stated_size(typer, hit, bytes, 2 * typer->word));
		return ch_identity_object(typer, type, at, is_whole ? CH_EVIDENCE_TAG : CH_EVIDENCE_PART);
	}
	return CH_UNKNOWN;
}

bool ch_is_filled_by_text(struct ch_typer *typer, const struct ch_hit *hit, const uint8_t *bytes,
                          uint64_t shortest)
{
	uint64_t length = ch_text_length(bytes, hit->size);
	return length >= shortest && ch_index_fit(typer->index, hit, length + 1) == CH_FIT_EXACT;
}

struct ch_identity ch_identify_alone(struct ch_typer *typer, const struct ch_hit *hit)
{
	const uint8_t *bytes = ch_index_bytes(typer->index, hit->start, hit->size);
	if (!bytes)
		return CH_UNKNOWN;
	struct ch_identity identity = ch_identify_by_vtable(typer, hit, bytes);
	if (!identity.evidence && typer->object_kind_count)
		identity = ch_identify_recorded(typer, hit, false).identity;
	if (!identity.evidence)
		identity = by_vtable_after_cookie(typer, hit, bytes);
	if (!identity.evidence)
		identity = by_vtable_of_exception(typer, hit, bytes);
	if (!identity.evidence && typer->catalog->uses_cxx)
		identity = ch_identify_coroutine(typer, hit, bytes);
	if (!identity.evidence)
		identity = by_tag(typer, hit, bytes);
	if (identity.evidence)
		return identity;
	// In C++ it could as well be a string's or a vector's buffer.
	if (typer->catalog->uses_cxx || !ch_is_filled_by_text(typer, hit, bytes, SHORTEST_LONE_TEXT))
		return CH_UNKNOWN;
	return (struct ch_identity){.name = ch_names_add(typer->catalog->names, "char[]"),
	                            .evidence = CH_EVIDENCE_TEXT};
}
