// Questions about where things lie inside a type.
#pragma once

#include "symbols/type.h"

// DWARF is untrusted, so no walk over nested types goes deeper than this.
enum {
	CH_MAX_NESTING = 48
};

struct ch_field {
	const struct ch_type *type; // NULL when there is no such field
	uint64_t offset;
};

struct ch_fields {
	const struct ch_field *items;
	size_t count;
};

// The member of that name, however deep in bases and members; the shallowest wins. Several names
// separated by `|` are tried in turn, and `a.b` looks for b inside a.
// Its offset counts from the start of `type`.
bool ch_member_find(const struct ch_type *type, const char *path, struct ch_member *member);
// The value of that name in the enum of one of the type's own members.
bool ch_enumerator_find(const struct ch_type *type, const char *name, uint64_t *value);

// An `inner` lies at the offset, as the type itself, a base, a member or an element.
bool ch_type_holds_at(const struct ch_type *outer, uint64_t offset, const struct ch_type *inner);

// What `alignas` says, or the largest alignment among its members.
uint64_t ch_type_alignment(const struct ch_type *type, unsigned word);

// `char` itself, which is text where `unsigned char` and `uint8_t` are data.
bool ch_type_is_plain_char(const struct ch_type *type);
// Such as a point or a colour: a value, which tells nothing of a struct that starts with it.
bool ch_type_is_all_floats(const struct ch_type *type);
// A struct of links to its own kind and little else, such as a list head or a tree node.
bool ch_type_is_link(const struct ch_type *type);
// A struct with any link to its own kind.
bool ch_type_links_itself(const struct ch_type *type);

static inline bool ch_type_is_record(const struct ch_type *type)
{
	return type->kind == CH_TYPE_STRUCT || type->kind == CH_TYPE_UNION;
}

static inline uint64_t ch_align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) / alignment * alignment;
}

// The value of an integer, enum or bool member that is at most 8 bytes wide.
uint64_t ch_member_value(const struct ch_member *member, const uint8_t *object);
// The member lies wholly inside an object of this size.
bool ch_member_fits(const struct ch_member *member, uint64_t size);
// Another of the enum's names than this one, to stand for the words that they all share.
const char *ch_other_enumerator(const struct ch_type *type, const char *name);
// NULL if the enum has no name for the value.
const char *ch_enumerator_name(const struct ch_type *type, uint64_t value);

#define CH_FOR_EACH_MEMBER(member, list)                                                           \
	for (const struct ch_member *(member) = (list).items;                                          \
	     (member) && (member) < (list).items + (list).count; (member)++)
