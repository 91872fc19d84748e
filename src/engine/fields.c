#include "src/engine/fields.h"

#include "src/engine/block_values.h"
#include "src/engine/value/summary.h"
#include "src/engine/value/wrappers.h"

#include <inttypes.h>

enum {
	MOST_STEPS = 1 << 20
};

struct lister {
	struct ch_reader reader;
	struct ch_inspection *inspection;
	size_t most, steps;
	uint64_t longest; // of a string
	struct ch_text name;
};

static const char *keep(struct lister *lister, const char *text)
{
	CH_AUTO_TEXT safe = {0};
	ch_text_add_safe(&safe, text, strlen(text));
	return ch_arena_strdup(&lister->inspection->arena, ch_text_string(&safe));
}

static bool is_full(struct lister *lister)
{
	struct ch_inspection *inspection = lister->inspection;
	inspection->has_more_fields |=
	    inspection->fields.count >= lister->most || ++lister->steps > MOST_STEPS;
	return inspection->has_more_fields;
}

static ch_block block_at(const struct lister *lister, uint64_t pointer)
{
	return ch_index_find(lister->reader.index,
	                     pointer & lister->reader.catalog->process->cpu->address_mask)
	    .block;
}

static struct ch_shown_field *add_field(struct lister *lister, const struct ch_type *type,
                                        uint64_t address, const struct ch_text *value,
                                        struct ch_summary summary)
{
	const char *name = ch_text_string(&lister->name);
	struct ch_inspection *inspection = lister->inspection;
	CH_PUSH(&inspection->fields, (struct ch_shown_field){
	                                 .offset = address - inspection->extent.start,
	                                 .name = type ? keep(lister, name + (name[0] == '.')) : NULL,
	                                 .type = type ? keep(lister, ch_type_name(type)) : NULL,
	                                 .value = keep(lister, ch_text_string(value)),
	                                 .target = block_at(lister, summary.pointer),
	                                 .has_length = summary.length != CH_NO_LENGTH,
	                                 .length = summary.length,
	                             });
	return &inspection->fields.items[inspection->fields.count - 1];
}

// The first pointer of a container that leads to another block.
static uint64_t first_pointer(const struct lister *lister, struct ch_view view, uint64_t size)
{
	unsigned word = lister->reader.catalog->word;
	for (uint64_t at = 0; view.bytes && at + word <= size; at += word) {
		uint64_t pointer = ch_load(view.bytes + at, word);
		ch_block block = ch_index_find(lister->reader.index, pointer).block;
		if (block != CH_NO_BLOCK && block != lister->inspection->block)
			return pointer;
	}
	return 0;
}

// One line for the value, under the type that it was declared with.
static void add_summary(struct lister *lister, struct ch_lvalue value,
                        const struct ch_type *declared)
{
	CH_AUTO_TEXT text = {0};
	struct ch_summary summary = ch_summary_write(&lister->reader, value, lister->longest, &text);
	struct ch_lvalue content;
	// The storage of an empty optional may still hold the pointers of its last value.
	if (!summary.pointer && ch_type_is_record(value.type) &&
	    ch_content_of(&lister->reader, value, &content) != CH_CONTENT_EMPTY)
		summary.pointer = first_pointer(lister, ch_lvalue_view(&lister->reader, value),
		                                ch_lvalue_size(&lister->reader, value));
	add_field(lister, declared, value.address, &text, summary);
}

static void list_value(struct lister *lister, const struct ch_member *member, uint64_t object,
                       unsigned depth);

static void list_elements(struct lister *lister, const struct ch_type *type, uint64_t address,
                          uint64_t count, unsigned depth)
{
	size_t length = lister->name.length;
	uint64_t size = ch_catalog_facts(lister->reader.catalog, type)->size;
	for (uint64_t i = 0; size && i < count && !is_full(lister); i++) {
		ch_text_format(&lister->name, "[%" PRIu64 "]", i);
		list_value(lister, &(struct ch_member){.type = type, .offset = i * size}, address, depth);
		ch_text_truncate(&lister->name, length);
	}
}

// Such as the block of an Rc, whose counts lie before its value.
static bool is_counted(struct lister *lister, const struct ch_type *type)
{
	const struct ch_container *layout = ch_container_of(lister->reader.catalog, type);
	return type->is_rust && layout && !layout->shape && layout->others_condition;
}

static void list_members(struct lister *lister, const struct ch_type *type,
                         struct ch_members members, uint64_t address, unsigned depth)
{
	size_t length = lister->name.length;
	const struct ch_type_facts *facts = ch_catalog_facts(lister->reader.catalog, type);
	bool has_names = !facts->is_library || facts->is_shown || is_counted(lister, type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->is_vtable_pointer || !ch_member_fits(member, type->size))
			continue;
		if (member->name && has_names)
			ch_text_format(&lister->name, ".%s", member->name);
		list_value(lister, member, address, depth);
		ch_text_truncate(&lister->name, length);
	}
}

// A variant that has no fields is shown by its name.
static void list_variant(struct lister *lister, struct ch_lvalue value, struct ch_view view,
                         unsigned depth)
{
	size_t number = ch_variant_in_use(ch_type_variants(value.type), view.bytes);
	const struct ch_member *variant =
	    number == CH_NO_VARIANT ? NULL : &ch_type_members(value.type).items[number];
	if (variant && ch_type_members(variant->type).count)
		list_members(lister, value.type, (struct ch_members){variant, 1}, view.address, depth);
	else
		add_summary(lister, value, value.type);
}

static bool is_one_line(struct lister *lister, const struct ch_type *type)
{
	return !ch_type_is_record(type) || ch_is_container(lister->reader.catalog, type) ||
	       ch_type_is_string(&lister->reader, type);
}

// A struct in an optional or a variant gives its own fields.
static void list_container(struct lister *lister, struct ch_lvalue value, unsigned depth)
{
	struct ch_lvalue content;
	if (ch_type_is_string(&lister->reader, value.type) ||
	    ch_content_of(&lister->reader, value, &content) != CH_CONTENT_INSIDE ||
	    !ch_lvalue_view(&lister->reader, content).bytes) {
		add_summary(lister, value, value.type);
		return;
	}
	size_t before = lister->inspection->fields.count;
	if (!is_one_line(lister, content.type))
		list_value(lister, &(struct ch_member){.type = content.type}, content.address, depth);
	if (lister->inspection->fields.count == before && !lister->inspection->has_more_fields)
		add_summary(lister, content, value.type);
}

static bool has_characters(struct lister *lister, const struct ch_type *array)
{
	const struct ch_type *element = ch_type_target(array);
	return ch_catalog_facts(lister->reader.catalog, element)->is_bytes ||
	       ch_character_width(element);
}

static void list_value(struct lister *lister, const struct ch_member *member, uint64_t object,
                       unsigned depth)
{
	struct ch_type_catalog *catalog = lister->reader.catalog;
	struct ch_lvalue value = ch_lvalue_of(member, object);
	const struct ch_type *type = value.type;
	struct ch_view view = ch_lvalue_view(&lister->reader, value);
	if (!view.bytes || depth > CH_MAX_NESTING || is_full(lister))
		return;
	bool is_whole = !value.bit_size;
	if (is_whole && ch_is_container(catalog, type) &&
	    !(is_counted(lister, type) &&
	      ch_evaluate(ch_container_of(catalog, type)->others_condition, view))) {
		list_container(lister, value, depth + 1);
	} else if (is_whole && ch_type_variants(type)) {
		list_variant(lister, value, view, depth + 1);
	} else if (is_whole && ch_type_is_record(type)) {
		bool is_string = ch_type_is_string(&lister->reader, type);
		if (is_string)
			add_summary(lister, value, type);
		if (is_string && ch_catalog_facts(catalog, type)->is_library)
			return;
		list_members(lister, type, ch_type_members(type), value.address, depth + 1);
		if (!member->is_base)
			list_members(lister, type, ch_type_virtual_bases(type), value.address, depth + 1);
	} else if (type->kind == CH_TYPE_ARRAY && !has_characters(lister, type)) {
		list_elements(lister, ch_type_target(type), value.address, type->count, depth + 1);
	} else {
		add_summary(lister, value, type);
	}
}

static void add_string(struct lister *lister, struct ch_string string)
{
	CH_AUTO_TEXT text = {0};
	ch_string_quote(&lister->reader, string, lister->longest, &text);
	add_field(lister, NULL, string.address, &text, (struct ch_summary){string.length, 0});
}

static void list_words(struct lister *lister, struct ch_range range)
{
	unsigned word = lister->reader.catalog->word;
	struct ch_string string;
	if (ch_string_at(&lister->reader, range.start, 1, range.end - range.start, &string) &&
	    string.length >= CH_SHORTEST_GUESS && !is_full(lister))
		add_string(lister, string);
	uint8_t bytes[sizeof(uint64_t)];
	for (uint64_t at = range.start; at + word <= range.end && !is_full(lister) &&
	                                ch_memory_read(lister->reader.index->memory, at, word, bytes);
	     at += word) {
		CH_AUTO_TEXT value = {0};
		char text[sizeof(bytes) + 1] = {0};
		for (unsigned i = 0; i < word; i++)
			text[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
		ch_address_write(&lister->reader, ch_load(bytes, word), &value);
		add_field(lister, NULL, at, &value, (struct ch_summary){CH_NO_LENGTH, ch_load(bytes, word)})
		    ->text = keep(lister, text);
	}
}

// A block of several pairs numbers them.
static void name_roles(struct lister *lister, const struct ch_typed_value *value, bool is_numbered,
                       size_t *seen)
{
	ch_text_truncate(&lister->name, 0);
	if (value->role && is_numbered)
		ch_text_format(&lister->name, "[%zu]", seen[value->role]++);
	if (value->role)
		ch_text_add(&lister->name, value->role == CH_ROLE_KEY ? ".key" : ".value");
}

void ch_fields_list(struct ch_analysis *analysis, const struct ch_typed_value *values, size_t count,
                    struct ch_inspect_options options, struct ch_inspection *inspection)
{
	struct lister lister = {.reader = ch_reader_of(analysis->catalog, &analysis->index),
	                        .inspection = inspection,
	                        .most = options.most_fields,
	                        .longest = options.is_full ? UINT64_MAX : CH_USUAL_TEXT};
	struct ch_string string;
	bool is_plain = !count || (count == 1 && values->count && ch_character_width(values->type));
	if (is_plain && inspection->block != CH_NO_BLOCK &&
	    ch_block_string(analysis, inspection->block, &string)) {
		add_string(&lister, string);
		return;
	}
	bool has_many = count > 2 || (count == 2 && values[0].role == values[1].role);
	size_t seen[CH_ROLE_VALUE + 1] = {0};
	for (const struct ch_typed_value *value = values; count && value < values + count; value++) {
		name_roles(&lister, value, has_many, seen);
		if (!value->count)
			list_value(&lister, &(struct ch_member){.type = value->type}, value->address, 0);
		else if (ch_catalog_facts(analysis->catalog, value->type)->is_bytes)
			list_words(&lister,
			           (struct ch_range){value->address,
			                             value->address + value->count * value->type->size});
		else
			list_elements(&lister, value->type, value->address, value->count, 0);
	}
	if (!count)
		list_words(&lister, inspection->extent);
	ch_text_release(&lister.name);
}
