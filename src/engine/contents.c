#include "src/engine/contents.h"

#include "src/engine/block_values.h"
#include "src/engine/value/elements.h"
#include "src/engine/value/path.h"
#include "src/engine/value/summary.h"
#include "src/engine/value/wrappers.h"

enum {
	TEXT_BEFORE = 24,
	MOST_KEYS_FIRST = 256, // a node may have all its keys before its first value
};

static struct ch_reader reader_of(struct ch_analysis *analysis)
{
	return ch_reader_of(analysis->catalog, &analysis->index);
}

void ch_value_text(struct ch_analysis *analysis, const struct ch_type *type, uint64_t address,
                   struct ch_text *text)
{
	struct ch_reader reader = reader_of(analysis);
	struct ch_lvalue value = ch_lvalue_at(type, address);
	struct ch_string string;
	if (ch_string_in(&reader, value, 2 * CH_USUAL_TEXT, &string) && string.length)
		ch_string_quote(&reader, string, CH_USUAL_TEXT, text);
	else
		ch_summary_write(&reader, value, CH_USUAL_TEXT, text);
}

static struct ch_datum text_datum(const struct ch_reader *reader, struct ch_string string,
                                  uint64_t longest)
{
	struct ch_datum datum = {.kind = CH_DATUM_TEXT};
	ch_string_decode(reader, string, longest, &datum.text);
	return datum;
}

static struct ch_datum integer_datum(uint64_t integer)
{
	return (struct ch_datum){.kind = CH_DATUM_INTEGER, .integer = (int64_t)integer};
}

static struct ch_datum datum_of(struct ch_reader *reader, struct ch_lvalue value, uint64_t longest,
                                unsigned depth)
{
	struct ch_string string;
	if (ch_string_of(reader, value, &string) || ch_string_in(reader, value, longest, &string))
		return text_datum(reader, string, longest);
	struct ch_view view = ch_lvalue_view(reader, value);
	if (!view.bytes || depth > CH_MAX_NESTING || ch_type_is_string(reader, value.type))
		return (struct ch_datum){0};
	if (!ch_type_is_record(value.type) && value.type->kind != CH_TYPE_ARRAY) {
		if (value.type->size > 8)
			return (struct ch_datum){0};
		uint64_t bits = ch_scalar_read(value, view.bytes);
		if (value.type->kind == CH_TYPE_FLOAT)
			return (struct ch_datum){.kind = CH_DATUM_REAL, .real = ch_float_of(value.type, bits)};
		return bits || value.type->kind != CH_TYPE_POINTER ? integer_datum(bits)
		                                                   : (struct ch_datum){0};
	}
	struct ch_elements elements;
	if (ch_elements_read(reader, value, 0, 0, &elements))
		return elements.is_whole ? integer_datum(elements.length) : (struct ch_datum){0};
	struct ch_lvalue content;
	switch (ch_content_of(reader, value, &content)) {
	case CH_CONTENT_INSIDE:
		return datum_of(reader, content, longest, depth + 1);
	case CH_CONTENT_POINTED:
		return integer_datum(content.address);
	case CH_CONTENT_EMPTY:
		return (struct ch_datum){0};
	default:
		return ch_is_container(reader->catalog, value.type) ? (struct ch_datum){0}
		                                                    : integer_datum(value.address);
	}
}

// One step down, to the member or element that the address lies in.
static bool step_to(const struct ch_reader *reader, uint64_t address, struct ch_lvalue *value)
{
	uint64_t offset = address - value->address;
	if (value->type->kind == CH_TYPE_ARRAY) {
		*value = ch_lvalue_at(ch_type_target(value->type), value->address);
		uint64_t size = ch_lvalue_size(reader, *value);
		value->address += size ? offset - offset % size : 0;
		return size;
	}
	if (value->type->kind != CH_TYPE_STRUCT || ch_is_container(reader->catalog, value->type))
		return false;
	struct ch_members members = ch_type_members(value->type);
	CH_FOR_EACH_MEMBER (member, members) {
		struct ch_lvalue inner = ch_lvalue_of(member, value->address);
		if (offset - member->offset < ch_lvalue_size(reader, inner)) {
			*value = inner;
			return true;
		}
	}
	return false;
}

// The outermost value at the address. A block's own address stands for its first value, or for the
// one that the path names, as "key.id" does; that part of the path is then taken off.
static bool find_value(struct ch_analysis *analysis, uint64_t address, const char **path,
                       struct ch_lvalue *ret)
{
	struct ch_hit hit = ch_index_find(&analysis->index, address);
	struct ch_variable variable;
	*ret = (struct ch_lvalue){0};
	if (hit.block == CH_NO_BLOCK) {
		if (ch_symbols_variable_at(analysis->symbols, address, &variable))
			*ret = ch_lvalue_at(variable.type, variable.address);
		return ret->type;
	}
	size_t length = strcspn(*path, ".[-");
	enum ch_role role = length == 3 && ch_starts_with(*path, "key")     ? CH_ROLE_KEY
	                    : length == 5 && ch_starts_with(*path, "value") ? CH_ROLE_VALUE
	                                                                    : CH_ROLE_NONE;
	ch_typed_values values = {0};
	ch_block_values(analysis, hit.block, hit.offset ? SIZE_MAX : MOST_KEYS_FIRST, &values);
	CH_FOR_EACH (value, &values) {
		uint64_t size = ch_catalog_facts(analysis->catalog, value->type)->size;
		if (hit.offset ? address - value->address >= CH_MAX((uint64_t)value->count, 1) * size
		               : value->role && value->role != (role ? role : CH_ROLE_VALUE))
			continue;
		*ret = ch_lvalue_at(value->type, value->address);
		if (!hit.offset && value->role && role)
			*path += length;
		if (value->count && hit.offset)
			ret->address = address - (address - value->address) % size;
		else if (value->count && **path == '[')
			ret->type = ch_type_array(value->type, value->count);
		break;
	}
	CH_ARRAY_RELEASE(&values);
	return ret->type;
}

static bool is_block_start(const struct ch_analysis *analysis, uint64_t address)
{
	return ch_index_starting_at(&analysis->index, address) != CH_NO_BLOCK;
}

struct ch_datum ch_field_read(struct ch_analysis *analysis, uint64_t address, const char *path,
                              uint64_t longest)
{
	struct ch_reader reader = reader_of(analysis);
	struct ch_lvalue value;
	if (!find_value(analysis, address, &path, &value))
		return (struct ch_datum){0};
	bool is_start = is_block_start(analysis, address);
	for (unsigned depth = 0; depth < CH_MAX_NESTING; depth++) {
		struct ch_lvalue found = value;
		if ((is_start || value.address == address) && ch_path_follow(&reader, path, &found))
			return datum_of(&reader, found, longest, 0);
		if (is_start || !step_to(&reader, address, &value))
			break;
	}
	return (struct ch_datum){0};
}

static bool is_object(const struct ch_analysis *analysis, ch_block block)
{
	const struct ch_graph *graph = &analysis->typing->graph;
	return graph->types.items[ch_arrival_of(graph, block).type].is_object;
}

struct ch_datum ch_text_read(struct ch_analysis *analysis, uint64_t address, uint64_t longest)
{
	struct ch_reader reader = reader_of(analysis);
	struct ch_hit hit = ch_index_find(&analysis->index, address);
	struct ch_string string;
	if (hit.block != CH_NO_BLOCK && ch_block_string(analysis, hit.block, &string) &&
	    (!hit.offset || address == string.address))
		return text_datum(&reader, string, longest);
	struct ch_lvalue value;
	bool is_typed = find_value(analysis, address, &(const char *){""}, &value);
	bool is_start = is_block_start(analysis, address);
	if (is_typed && is_start)
		address = value.address;
	for (unsigned depth = 0; is_typed && depth < CH_MAX_NESTING; depth++) {
		// A block that only starts with a string is none, or a query would count its text twice.
		bool may_lead_on = !is_start || (!depth && is_object(analysis, hit.block)) ||
		                   value.type->kind == CH_TYPE_ARRAY;
		if (may_lead_on && value.address == address &&
		    (ch_string_of(&reader, value, &string) ||
		     ch_string_in(&reader, value, longest, &string)))
			return text_datum(&reader, string, longest);
		if (ch_character_width(value.type))
			break;
		// The bytes of a number or a pointer are no text, however they look.
		if (!step_to(&reader, address, &value))
			return (struct ch_datum){0};
	}
	unsigned width = is_typed ? CH_MAX(ch_character_width(value.type), 1) : 1;
	// A block's first word may start like text, and be a pointer or a size.
	uint64_t word;
	bool is_doubtful =
	    is_block_start(analysis, address) &&
	    (!is_typed || (ch_memory_word(reader.index->memory, address, &word) && word <= hit.size));
	uint64_t shortest = is_doubtful ? CH_SHORTEST_GUESS : 1;
	if (ch_string_at(&reader, address, width, longest, &string) && string.length >= shortest)
		return text_datum(&reader, string, longest);
	return (struct ch_datum){0};
}

bool ch_duplicate_text(struct ch_analysis *analysis, const struct ch_duplicate *duplicate,
                       uint64_t longest, struct ch_text *text)
{
	struct ch_reader reader = reader_of(analysis);
	CH_AUTO_TEXT raw = {0};
	bool is_whole = ch_string_decode(
	    &reader, (struct ch_string){duplicate->address, duplicate->length, duplicate->width},
	    longest, &raw);
	ch_text_add_safe(text, ch_text_string(&raw), raw.length);
	return is_whole;
}

void ch_text_around(struct ch_analysis *analysis, uint64_t address, unsigned width,
                    struct ch_text *text)
{
	struct ch_reader reader = reader_of(analysis);
	uint64_t offset = ch_index_find(&analysis->index, address).offset, before = 0;
	for (; before < CH_MIN(offset / width, TEXT_BEFORE); before++) {
		const uint8_t *bytes = ch_index_bytes(reader.index, address - (before + 1) * width, width);
		if (!bytes || ch_load(bytes, width) < ' ' || ch_load(bytes, width) > '~')
			break;
	}
	struct ch_string string;
	ch_string_at(&reader, address - before * width, width, CH_USUAL_TEXT + 4, &string);
	CH_AUTO_TEXT raw = {0};
	ch_string_decode(&reader, string, CH_USUAL_TEXT, &raw);
	ch_text_add_safe(text, ch_text_string(&raw), raw.length);
}
