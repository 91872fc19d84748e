#include "src/engine/describe/layout.h"

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/text.h"

// Nested types can multiply, so a walk is bounded in its steps as well as its depth.
enum {
	MOST_STEPS = 4096,
	DEEPEST_FIELD = 12,
	MOST_ALIGNMENT = 4096
};

// The offset of the result counts from the start of `type`.
static bool find_at_depth(const struct ch_type *type, const char *name, size_t length,
                          unsigned depth, unsigned *steps, struct ch_member *found)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (++*steps > MOST_STEPS)
			break;
		if (!ch_member_fits(member, type->size))
			continue;
		if (depth && ch_type_is_record(member->type) &&
		    find_at_depth(member->type, name, length, depth - 1, steps, found)) {
			found->offset += member->offset;
			return true;
		}
		if (!depth && member->name && strncmp(member->name, name, length) == 0 &&
		    !member->name[length]) {
			*found = *member;
			return true;
		}
	}
	return false;
}

// Follows the dotted names up to the next `|`.
static bool find_path(const struct ch_type *type, const char *path, struct ch_member *found)
{
	for (uint64_t offset = 0;; path++) {
		size_t length = strcspn(path, ".|");
		unsigned depth = 0, steps = 0;
		while (!find_at_depth(type, path, length, depth, &steps, found)) {
			if (++depth == DEEPEST_FIELD)
				return false;
		}
		type = found->type;
		offset = found->offset += offset;
		path += length;
		if (*path != '.')
			return true;
	}
}

bool ch_member_find(const struct ch_type *type, const char *path, struct ch_member *member)
{
	for (;; path++) {
		if (find_path(type, path, member))
			return true;
		path = strchr(path, '|');
		if (!path)
			return false;
	}
}

bool ch_enumerator_find(const struct ch_type *type, const char *name, uint64_t *value)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		struct ch_enumerators all = ch_type_enumerators(member->type);
		for (size_t i = 0; i < all.count; i++) {
			if (strcmp(all.items[i].name, name) == 0) {
				*value = all.items[i].value;
				return true;
			}
		}
	}
	return false;
}

static bool holds_at(const struct ch_type *outer, uint64_t offset, const struct ch_type *inner,
                     unsigned depth, unsigned *steps)
{
	if (outer == inner && !offset)
		return true;
	if (depth > CH_MAX_NESTING || ++*steps > MOST_STEPS)
		return false;
	if (outer->kind == CH_TYPE_ARRAY) {
		const struct ch_type *element = ch_type_target(outer);
		return element->size && holds_at(element, offset % element->size, inner, depth + 1, steps);
	}
	if (!ch_type_is_record(outer))
		return false;
	struct ch_members lists[] = {ch_type_members(outer), ch_type_virtual_bases(outer)};
	for (size_t i = 0; i < CH_LENGTH(lists); i++) {
		CH_FOR_EACH_MEMBER (member, lists[i]) {
			uint64_t inside = offset - member->offset;
			if (offset >= member->offset && (inside < member->type->size || !member->type->size) &&
			    holds_at(member->type, inside, inner, depth + 1, steps))
				return true;
		}
	}
	return false;
}

bool ch_type_holds_at(const struct ch_type *outer, uint64_t offset, const struct ch_type *inner)
{
	unsigned steps = 0;
	return holds_at(outer, offset, inner, 0, &steps);
}

static uint64_t alignment_of(const struct ch_type *type, unsigned word, unsigned depth,
                             unsigned *steps)
{
	if (depth > CH_MAX_NESTING || ++*steps > MOST_STEPS)
		return 1;
	if (type->kind == CH_TYPE_ARRAY)
		return alignment_of(ch_type_target(type), word, depth + 1, steps);
	if (!type->complete)
		return word;
	if (type->alignment && type->size % type->alignment == 0)
		return CH_MIN(type->alignment, MOST_ALIGNMENT);
	uint64_t most = type->size ? CH_MIN(type->size & -type->size, 16) : 1;
	// i386 aligns `double` and `long long` to a word.
	if (!ch_type_is_record(type))
		return most == 8 ? word : most;
	uint64_t alignment = 1;
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		uint64_t inner = alignment_of(member->type, word, depth + 1, steps);
		alignment = CH_MAX(alignment, inner);
	}
	// A packed struct is less aligned than its members.
	return type->size % alignment ? most : alignment;
}

uint64_t ch_type_alignment(const struct ch_type *type, unsigned word)
{
	unsigned steps = 0;
	return alignment_of(type, word, 0, &steps);
}

// How many pointers to `link`, or to such a pointer, this member type amounts to.
static uint64_t links_in(const struct ch_type *type, const struct ch_type *link)
{
	uint64_t count = 1;
	if (type->kind == CH_TYPE_ARRAY) {
		count = type->count;
		type = ch_type_target(type);
	}
	for (int level = 0; level < 2 && type->kind == CH_TYPE_POINTER; level++) {
		type = ch_type_target(type);
		if (type == link)
			return count;
	}
	return 0;
}

bool ch_type_is_link(const struct ch_type *type)
{
	uint64_t links = 0, numbers = 0;
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		uint64_t found = links_in(member->type, type);
		enum ch_type_kind kind = member->type->kind;
		if (!found && kind != CH_TYPE_INTEGER && kind != CH_TYPE_BOOL && kind != CH_TYPE_CHAR &&
		    kind != CH_TYPE_ENUM)
			return false;
		links += found;
		numbers += !found;
	}
	// A tree node keeps a colour or a height beside its links.
	return type->kind == CH_TYPE_STRUCT && links && numbers <= (links >= 2);
}

bool ch_type_links_itself(const struct ch_type *type)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (links_in(member->type, type))
			return true;
	}
	return false;
}

static unsigned member_bytes(const struct ch_member *member)
{
	return (member->bit_offset + member->bit_size + 7) / 8;
}

bool ch_member_fits(const struct ch_member *member, uint64_t size)
{
	uint64_t bytes = member->bit_size ? member_bytes(member) : member->type->size;
	return member->offset <= size && bytes <= size - member->offset;
}

uint64_t ch_member_value(const struct ch_member *member, const uint8_t *object)
{
	if (!member->bit_size)
		return ch_load(object + member->offset, CH_MIN(member->type->size, 8));
	uint64_t bits = ch_load(object + member->offset, CH_MIN(member_bytes(member), 8));
	bits >>= member->bit_offset % 64;
	return member->bit_size < 64 ? bits & ((1ULL << member->bit_size) - 1) : bits;
}

const char *ch_enumerator_name(const struct ch_type *type, uint64_t value)
{
	struct ch_enumerators enumerators = ch_type_enumerators(type);
	for (size_t i = 0; i < enumerators.count; i++) {
		if (enumerators.items[i].value == value)
			return enumerators.items[i].name;
	}
	return NULL;
}

const char *ch_other_enumerator(const struct ch_type *type, const char *name)
{
	struct ch_enumerators all = ch_type_enumerators(type);
	return all.count < 2 ? "" : all.items[all.items[0].name == name].name;
}

bool ch_type_is_plain_char(const struct ch_type *type)
{
	return type->kind == CH_TYPE_CHAR && type->size == 1 && !strstr(ch_type_name(type), "int8") &&
	       !strstr(ch_type_name(type), "signed");
}

bool ch_type_is_all_floats(const struct ch_type *type)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->type->kind != CH_TYPE_FLOAT)
			return false;
	}
	return members.count;
}
