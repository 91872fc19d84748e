#include "src/engine/type/identify/headers.h"

#include "src/engine/type/identify/arrays.h"
#include "src/engine/type/identify/identity.h"
#include "src/engine/type/identify/judge.h"

enum {
	LONGEST_TEXT_HEADER = 32
};

uint64_t ch_cookie_count(struct ch_typer *typer, const struct ch_hit *hit, const uint8_t *bytes,
                         uint64_t start, uint64_t size)
{
	if (start < typer->word || start > CH_LONGEST_HEADER || start % typer->word || !size)
		return 0;
	uint64_t count = ch_load(bytes + start - typer->word, typer->word);
	bool fits = count <= hit->size / size &&
	            ch_index_fit(typer->index, hit, start + count * size) >= CH_FIT_RARE;
	return fits ? count : 0;
}

uint64_t ch_stated_size(struct ch_typer *typer, const struct ch_hit *hit, const uint8_t *bytes,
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

uint64_t ch_wrapper_header(struct ch_typer *typer, const struct ch_hit *hit)
{
	uint64_t header = hit->offset == 2 * typer->word ? hit->offset : typer->word;
	const uint8_t *bytes =
	    hit->offset >= header ? ch_index_bytes(typer->index, hit->start, header) : NULL;
	return bytes && ch_stated_size(typer, hit, bytes, header) ? header : 0;
}

// A [prefix] description, bound to the size of one element.
struct prefix {
	const struct ch_section *section;
	uint64_t size;
	bool is_text, was_used;
	const struct ch_type *type; // the struct of such a block; known once it was used, or NULL
	const struct ch_formula *length, *capacity, *valid; // each may be NULL
};

struct ch_prefixes {
	size_t count;
	struct prefix items[];
};

static bool bind_prefix(struct ch_binding *binding, struct prefix *prefix)
{
	const struct ch_section *section = prefix->section;
	const struct ch_setting *size = ch_setting_of(section, "size");
	if (!size || !ch_constant_bind(binding, size->value, &prefix->size))
		return ch_binding_fail(binding, "it needs a `size`");
	binding->size = prefix->size;
	prefix->is_text = ch_setting_of(section, "text");
	const char *const keys[] = {"length", "capacity", "valid"};
	const struct ch_formula **fields[] = {&prefix->length, &prefix->capacity, &prefix->valid};
	for (size_t i = 0; i < CH_LENGTH(keys); i++) {
		const struct ch_setting *setting = ch_setting_of(section, keys[i]);
		*fields[i] = setting ? ch_expression_bind(binding, setting->value) : NULL;
	}
	if (!prefix->length && !prefix->capacity)
		ch_binding_fail(binding, "it needs a `length` or a `capacity`");
	return !binding->problem;
}

static struct ch_prefixes *prefixes_for(const struct ch_sighting *seen)
{
	struct ch_type_catalog *catalog = seen->typer->catalog;
	struct ch_type_notes *notes = ch_notes(seen->typer, seen->target);
	if (notes->prefixes)
		return notes->prefixes;
	ch_will_change_shared();
	CH_ARRAY(struct prefix) bound = {0};
	CH_FOR_EACH (section, &catalog->sections) {
		if ((*section)->kind != CH_SECTION_PREFIX)
			continue;
		struct ch_binding binding = {.catalog = catalog,
		                             .element_size = seen->facts->size,
		                             .element_alignment = seen->facts->alignment};
		struct prefix prefix = {.section = *section};
		if (bind_prefix(&binding, &prefix))
			CH_PUSH(&bound, prefix);
		else
			ch_catalog_note(&binding, *section);
	}
	size_t bytes = bound.count * sizeof(*bound.items);
	notes->prefixes = ch_arena_alloc(&seen->typer->arena, 1, sizeof(*notes->prefixes) + bytes);
	CH_FOR_EACH (prefix, &bound)
		notes->prefixes->items[notes->prefixes->count++] = *prefix;
	CH_ARRAY_RELEASE(&bound);
	return notes->prefixes;
}

// How many elements may be in use if the block starts with this prefix, or else 0.
static uint64_t count_after(const struct ch_sighting *seen, const struct prefix *prefix)
{
	enum {
		LEAST_CAPACITY = 3 // smaller numbers are too common to prove anything
	};
	const struct ch_hit *hit = seen->hit;
	struct ch_view view = {hit->start, seen->bytes};
	uint64_t size = seen->facts->size, room = (hit->size - hit->offset) / size;
	uint64_t capacity = ch_evaluate(prefix->capacity ? prefix->capacity : prefix->length, view);
	uint64_t length = prefix->length ? ch_evaluate(prefix->length, view) : capacity;
	if ((prefix->valid && !ch_evaluate(prefix->valid, view)) || length > capacity ||
	    capacity + prefix->is_text > room || capacity > room)
		return 0;
	enum ch_fit fit =
	    ch_index_fit(seen->typer->index, hit, hit->offset + (capacity + prefix->is_text) * size);
	if (prefix->is_text)
		return fit >= CH_FIT_RARE && !seen->bytes[hit->offset + length] ? room : 0;
	bool is_proved = prefix->valid || capacity >= LEAST_CAPACITY;
	return fit == CH_FIT_EXACT && is_proved ? (length ? length : capacity) : 0;
}

static const struct prefix *find_prefix(const struct ch_sighting *seen, uint64_t *count)
{
	*count = 0;
	if (!seen->hit->offset || seen->facts->links_itself || !seen->facts->size)
		return NULL;
	struct ch_prefixes *prefixes = prefixes_for(seen);
	for (struct prefix *prefix = prefixes->items; prefix < prefixes->items + prefixes->count;
	     prefix++) {
		*count = prefix->size == seen->hit->offset && prefix->is_text == seen->facts->is_bytes
		             ? count_after(seen, prefix)
		             : 0;
		if (!*count)
			continue;
		if (!prefix->was_used) {
			ch_will_change_shared();
			struct ch_binding binding = ch_binding_for(seen->typer->catalog, seen->target);
			prefix->was_used = ch_catalog_note(&binding, prefix->section);
			const struct ch_setting *type = ch_setting_of(prefix->section, "type");
			prefix->type = type ? ch_type_expression_bind(&binding, type->value) : NULL;
			free(binding.problem);
		}
		return prefix;
	}
	return NULL;
}

uint64_t ch_prefixed_count(const struct ch_sighting *seen)
{
	uint64_t count;
	find_prefix(seen, &count);
	return count;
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

struct ch_identity ch_identify_text_after_header(const struct ch_sighting *seen)
{
	struct ch_typer *typer = seen->typer;
	uint64_t header = seen->hit->offset, size = seen->hit->size;
	if (header > LONGEST_TEXT_HEADER)
		return CH_UNKNOWN;
	uint64_t count;
	const struct prefix *prefix = find_prefix(seen, &count);
	if (prefix && prefix->type && prefix->type->size == header)
		return ch_identity_object(typer, prefix->type, 0, CH_EVIDENCE_DECLARED);
	uint64_t length = ch_text_length(seen->bytes + header, size - header);
	if (!prefix && (!length || ch_text_length(seen->bytes, size) > header ||
	                !states_length(seen->bytes, header, length)))
		return CH_UNKNOWN;
	if (!typer->has_array_ended) {
		ch_will_change_shared();
		typer->array_ended = ch_symbols_array_ended_types(typer->symbols);
		typer->has_array_ended = true;
	}
	const struct ch_type *found = NULL;
	for (size_t i = 0; i < typer->array_ended.count; i++) {
		const struct ch_type *type = typer->array_ended.items[i];
		struct ch_field tail = type->size <= size && type->size - header < 8
		                           ? ch_last_array(typer->catalog, type)
		                           : (struct ch_field){0};
		if (!tail.type || tail.offset != header || tail.type->count > 1 ||
		    !ch_facts(typer, tail.type)->is_bytes || !ch_is_plausible(typer, type, seen->bytes))
			continue;
		if (found)
			return CH_UNKNOWN;
		found = type;
	}
	return found ? ch_identity_object(typer, found, 0, CH_EVIDENCE_DECLARED)
	             : ch_identity_array(typer, seen->target, header, size - header,
	                                 CH_EVIDENCE_DECLARED);
}

static bool has_pointers(const struct ch_type *type)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->type->kind == CH_TYPE_POINTER && ch_type_target(member->type) != type)
			return true;
	}
	return false;
}

static bool states_payload(const struct ch_sighting *seen, const struct ch_member *member,
                           uint64_t value)
{
	const struct ch_type_catalog *catalog = seen->typer->catalog;
	uint64_t size = seen->facts->size;
	// A count that goes with a pointer of the same struct says nothing of this block.
	if (has_pointers(seen->target))
		return false;
	if (!ch_name_says(catalog, member->name, CH_NAMES_SIZE) &&
	    !ch_name_says(catalog, member->name, CH_NAMES_CAPACITY))
		return value == size && size >= 16; // the offset of the payload
	for (uint64_t unit = 1; value && value <= seen->hit->size && unit <= 16; unit *= 2) {
		if (ch_index_fit(seen->typer->index, seen->hit, size + value * unit) == CH_FIT_EXACT)
			return true;
	}
	return false;
}

// `bytes` is where this type lies in the header.
static bool has_member_for_payload(const struct ch_sighting *seen, const struct ch_type *type,
                                   const uint8_t *bytes, bool has_later_pointers, unsigned depth)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (!ch_member_fits(member, type->size))
			continue;
		enum ch_type_kind kind = member->type->kind;
		if (member->is_base && depth < 4 &&
		    has_member_for_payload(seen, member->type, bytes + member->offset, has_later_pointers,
		                           depth + 1))
			return true;
		if (kind == CH_TYPE_INTEGER && !has_later_pointers &&
		    states_payload(seen, member, ch_member_value(member, bytes)))
			return true;
		if (kind != CH_TYPE_POINTER)
			continue;
		// A pointer to bytes in the rest of its own block, such as to the next free one.
		enum ch_type_kind target = ch_type_target(member->type)->kind;
		uint64_t offset = ch_member_value(member, bytes) - seen->hit->start;
		if (target == CH_TYPE_CHAR && offset >= seen->facts->size && offset <= seen->hit->size)
			return true;
	}
	return false;
}

bool ch_heads_payload(const struct ch_sighting *seen)
{
	return seen->facts->is_header || has_member_for_payload(seen, seen->target, seen->bytes,
	                                                        ch_has_good_later_element(seen), 0);
}
