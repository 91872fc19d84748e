#include "src/engine/value/path.h"

#include "src/engine/value/elements.h"
#include "src/engine/value/wrappers.h"

#include <ctype.h>

enum {
	MOST_BASES = 1000
};

// An object with a vtable may be of a derived class, which has more members.
static struct ch_lvalue most_derived(const struct ch_reader *reader, struct ch_lvalue value)
{
	uint64_t word;
	if (!ch_type_is_record(value.type) ||
	    !ch_catalog_facts(reader->catalog, value.type)->is_polymorphic ||
	    !ch_memory_word(reader->index->memory, value.address, &word))
		return value;
	const struct ch_vtable *vtable = ch_symbols_vtable(reader->catalog->symbols, word);
	return vtable && vtable->type ? ch_lvalue_at(vtable->type, value.address - vtable->offset)
	                              : value;
}

// One step to what a pointer or a wrapper leads to.
static bool step_in(const struct ch_reader *reader, struct ch_lvalue *value)
{
	struct ch_lvalue inner = {0};
	enum ch_content content = ch_content_of(reader, *value, &inner);
	if (value->type->kind == CH_TYPE_POINTER &&
	    ch_memory_word(reader->index->memory, value->address, &inner.address) && inner.address) {
		inner.type = ch_type_target(value->type);
		content = CH_CONTENT_POINTED;
	}
	if ((content != CH_CONTENT_INSIDE && content != CH_CONTENT_POINTED) || !inner.type)
		return false;
	*value = content == CH_CONTENT_POINTED ? most_derived(reader, inner) : inner;
	return true;
}

// Unlike a description's, this name is not looked for inside named members.
static bool find_member(const char *name, unsigned depth, unsigned *bases_left,
                        struct ch_lvalue *value)
{
	if (!ch_type_is_record(value->type) || depth > CH_MAX_NESTING)
		return false;
	const struct ch_members lists[] = {ch_type_members(value->type),
	                                   depth ? (struct ch_members){0}
	                                         : ch_type_virtual_bases(value->type)};
	CH_FOR_EACH_MEMBER (member, lists[0]) {
		if (member->name && strcmp(member->name, name) == 0) {
			*value = ch_lvalue_of(member, value->address);
			return true;
		}
	}
	for (size_t i = 0; i < CH_LENGTH(lists); i++) {
		CH_FOR_EACH_MEMBER (member, lists[i]) {
			if (member->name || !*bases_left)
				continue;
			--*bases_left;
			struct ch_lvalue inner = ch_lvalue_of(member, value->address);
			if (find_member(name, depth + 1, bases_left, &inner)) {
				*value = inner;
				return true;
			}
		}
	}
	return false;
}

// A wrapper has no members of its own, except that a Rust enum has the variant in use.
static bool follow_name(const struct ch_reader *reader, const char *name, struct ch_lvalue *value)
{
	for (unsigned depth = 0; depth < CH_MAX_NESTING; depth++) {
		struct ch_lvalue content = {0};
		bool wraps = ch_content_of(reader, *value, &content) != CH_CONTENT_UNKNOWN;
		bool is_enum = ch_type_variants(value->type);
		if ((is_enum || !wraps) && find_member(name, 0, &(unsigned){MOST_BASES}, value))
			return !is_enum || value->type == content.type;
		if (!step_in(reader, value))
			return false;
	}
	return false;
}

static bool follow_index(struct ch_reader *reader, uint64_t index, struct ch_item *item)
{
	struct ch_lvalue *value = &item->value;
	for (unsigned depth = 0; depth < CH_MAX_NESTING; depth++) {
		const struct ch_type *type = value->type;
		if (type->kind == CH_TYPE_ARRAY || type->kind == CH_TYPE_POINTER) {
			uint64_t start = value->address;
			if (type->kind == CH_TYPE_POINTER &&
			    !ch_memory_word(reader->index->memory, start, &start))
				return false;
			*value = ch_lvalue_at(ch_type_target(type), start);
			value->address += index * ch_lvalue_size(reader, *value);
			return start && (type->kind == CH_TYPE_POINTER || !type->count || index < type->count);
		}
		struct ch_elements elements;
		bool is_container = ch_elements_read(reader, *value, index, 1, &elements);
		bool is_found = is_container && elements.items.count;
		if (is_found)
			*item = elements.items.items[0];
		CH_ARRAY_RELEASE(&elements.items);
		if (is_container || !step_in(reader, value))
			return is_found;
	}
	return false;
}

bool ch_path_follow(struct ch_reader *reader, const char *path, struct ch_lvalue *value)
{
	struct ch_item item = {.value = *value};
	while (*path) {
		struct ch_lvalue key = item.key;
		item.key.type = NULL;
		if (*path == '[') {
			char *end;
			uint64_t index = strtoull(path + 1, &end, 10);
			if (!isdigit((uint8_t)path[1]) || *end != ']' || !follow_index(reader, index, &item))
				return false;
			path = end + 1;
			continue;
		}
		path += *path == '.' ? 1 : ch_starts_with(path, "->") ? 2 : 0;
		size_t length = strcspn(path, ".[-");
		CH_AUTO_FREE char *name = ch_strndup(path, length);
		path += length;
		if (key.type && strcmp(name, "key") == 0)
			item.value = key;
		else if (!(key.type && strcmp(name, "value") == 0) &&
		         !(length && follow_name(reader, name, &item.value)))
			return false;
	}
	*value = item.value;
	return true;
}
