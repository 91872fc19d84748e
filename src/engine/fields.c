#include "src/engine/fields.h"

#include "src/engine/describe/shape.h"

#include "src/engine/describe/layout.h"
#include "src/engine/type/identify/judge.h"

#include <inttypes.h>

enum {
	LONGEST_TEXT = 80,
	BYTES_SHOWN = 16,
	MOST_STEPS = 1 << 20
};

struct lister {
	struct ch_analysis *analysis;
	struct ch_inspection *inspection;
	size_t most, steps;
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

static void add_field(struct lister *lister, const struct ch_type *type, uint64_t address,
                      struct ch_text *value, uint64_t pointer)
{
	const struct ch_analysis *analysis = lister->analysis;
	const char *name = ch_text_string(&lister->name);
	CH_PUSH(&lister->inspection->fields,
	        (struct ch_shown_field){
	            .offset = address - lister->inspection->extent.start,
	            .name = type ? keep(lister, name + (name[0] == '.')) : NULL,
	            .type = type ? keep(lister, ch_type_name(type)) : NULL,
	            .value = keep(lister, ch_text_string(value)),
	            .target = ch_index_find(&analysis->index,
	                                    pointer & analysis->catalog->process->cpu->address_mask)
	                          .block,
	        });
	ch_text_release(value);
}

// False if the bytes there do not start as text.
static bool add_text(struct lister *lister, uint64_t address, uint64_t size, struct ch_text *value)
{
	uint8_t bytes[LONGEST_TEXT + 1] = {0};
	uint64_t have = 0;
	while (have < CH_MIN(size, LONGEST_TEXT) &&
	       ch_symbols_read(lister->analysis->symbols, address + have, 1, &bytes[have]) &&
	       bytes[have])
		have++;
	if (ch_text_length(bytes, sizeof(bytes)) != have)
		return false;
	ch_text_format(value, "\"%s\"%s", bytes, have == LONGEST_TEXT ? "..." : "");
	return true;
}

static void add_pointer(struct lister *lister, const struct ch_type *type, uint64_t pointer,
                        struct ch_text *value)
{
	ch_text_format(value, "%#" PRIx64, pointer);
	const char *symbol = ch_symbols_name_at(lister->analysis->symbols, pointer);
	CH_AUTO_TEXT text = {0};
	if (symbol)
		ch_text_format(value, " <%s>", symbol);
	else if (type && ch_type_target(type)->kind == CH_TYPE_CHAR &&
	         add_text(lister, pointer, LONGEST_TEXT, &text) && text.length > 2)
		ch_text_format(value, " %s", text.bytes);
}

static void add_number(const struct ch_member *member, uint64_t bits, struct ch_text *value)
{
	const struct ch_type *type = member->type;
	const char *name = type->kind == CH_TYPE_ENUM ? ch_enumerator_name(type, bits) : NULL;
	unsigned unused = 64 - CH_MIN(member->bit_size ? member->bit_size : 8 * type->size, 64);
	union {
		uint64_t bits;
		double wide;
		float narrow;
	} real = {bits};
	if (name)
		ch_text_add(value, name);
	else if (type->kind == CH_TYPE_BOOL && bits <= 1)
		ch_text_add(value, bits ? "true" : "false");
	else if (type->kind == CH_TYPE_FLOAT)
		ch_text_format(value, "%g", type->size == 4 ? real.narrow : real.wide);
	else if (type->is_signed)
		ch_text_format(value, "%" PRId64, (int64_t)(bits << unused) >> unused);
	else
		ch_text_format(value, "%" PRIu64, bits);
}

static void add_bytes(const uint8_t *bytes, uint64_t size, struct ch_text *value)
{
	for (uint64_t i = 0; i < CH_MIN(size, BYTES_SHOWN); i++)
		ch_text_format(value, "%s%02x", i ? " " : "", bytes[i]);
	ch_text_add(value, size > BYTES_SHOWN ? " ..." : "");
}

// It has a length, and no zero byte at its end.
static bool add_rust_text(struct lister *lister, const struct ch_type *type, struct ch_view view,
                          struct ch_text *value)
{
	struct ch_type_catalog *catalog = lister->analysis->catalog;
	const struct ch_container *layout = ch_container_of(catalog, type);
	const struct ch_wide_pointer *wide = ch_type_wide_pointer(type);
	if (wide && wide->is_text)
		return add_text(lister, ch_load(view.bytes, catalog->word),
		                ch_load(view.bytes + catalog->word, catalog->word), value);
	return layout->element.is_text && layout->length &&
	       add_text(lister, ch_evaluate(layout->addresses[0], view),
	                ch_evaluate(layout->length, view), value);
}

// A container is shown by the first block that it leads to, and a string by its text.
static uint64_t add_container(struct lister *lister, const struct ch_type *type,
                              struct ch_view view, uint64_t size, struct ch_text *value)
{
	const struct ch_analysis *analysis = lister->analysis;
	uint64_t pointer = 0;
	for (uint64_t at = 0; !pointer && at + analysis->catalog->word <= size;
	     at += analysis->catalog->word) {
		uint64_t word = ch_load(view.bytes + at, analysis->catalog->word);
		if (!ch_range_contains(lister->inspection->extent, word) &&
		    ch_index_find(&analysis->index, word).block != CH_NO_BLOCK)
			pointer = word;
	}
	if (type->is_rust && add_rust_text(lister, type, view, value))
		return pointer;
	if (strcmp(ch_type_name(type), "std::string") == 0) {
		uint64_t text = analysis->catalog->uses_other_cxx
		                    ? view.address + 1
		                    : ch_load(view.bytes + 0, analysis->catalog->word);
		if (add_text(lister, analysis->catalog->uses_other_cxx && pointer ? pointer : text,
		             LONGEST_TEXT, value))
			return pointer;
	}
	ch_text_add(value, "{...}");
	return pointer;
}

static void list_value(struct lister *lister, const struct ch_member *member, uint64_t object,
                       unsigned depth);

static void list_elements(struct lister *lister, const struct ch_type *type, uint64_t address,
                          uint64_t count, unsigned depth)
{
	size_t length = lister->name.length;
	uint64_t size = ch_catalog_facts(lister->analysis->catalog, type)->size;
	for (uint64_t i = 0; size && i < count && !is_full(lister); i++) {
		ch_text_format(&lister->name, "[%" PRIu64 "]", i);
		list_value(lister, &(struct ch_member){.type = type, .offset = i * size}, address, depth);
		ch_text_truncate(&lister->name, length);
	}
}

// Such as the block of an Rc, whose counts lie before its value.
static bool is_counted(struct lister *lister, const struct ch_type *type)
{
	const struct ch_container *layout = ch_container_of(lister->analysis->catalog, type);
	return type->is_rust && layout && !layout->shape && layout->others_condition;
}

static void list_members(struct lister *lister, const struct ch_type *type,
                         struct ch_members members, uint64_t address, unsigned depth)
{
	size_t length = lister->name.length;
	const struct ch_type_facts *facts = ch_catalog_facts(lister->analysis->catalog, type);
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
static void list_variant(struct lister *lister, const struct ch_type *type, struct ch_view view,
                         unsigned depth)
{
	size_t number = ch_variant_in_use(ch_type_variants(type), view.bytes);
	const struct ch_member *variant =
	    number == CH_NO_VARIANT ? NULL : &ch_type_members(type).items[number];
	if (variant && ch_type_members(variant->type).count) {
		list_members(lister, type, (struct ch_members){variant, 1}, view.address, depth);
		return;
	}
	struct ch_text value = {0};
	if (variant)
		ch_text_add(&value, variant->name ? variant->name : ch_type_name(variant->type));
	else
		add_bytes(view.bytes, type->size, &value);
	add_field(lister, type, view.address, &value, 0);
}

static void list_value(struct lister *lister, const struct ch_member *member, uint64_t object,
                       unsigned depth)
{
	struct ch_analysis *analysis = lister->analysis;
	const struct ch_type *type = member->type;
	uint64_t address = object + member->offset,
	         size = ch_catalog_facts(analysis->catalog, type)->size;
	// A bit-field can end before its type does, or straddle two of them.
	if (member->bit_size)
		size = CH_MIN((member->bit_offset + member->bit_size + 7) / 8, 8);
	struct ch_view view = {address, ch_memory_bytes(analysis->index.memory, address, size)};
	if (!size || !view.bytes || depth > CH_MAX_NESTING || is_full(lister))
		return;

	struct ch_text value = {0};
	uint64_t pointer = 0;
	if (ch_is_container(analysis->catalog, type) &&
	    !(is_counted(lister, type) &&
	      ch_evaluate(ch_container_of(analysis->catalog, type)->others_condition, view))) {
		pointer = add_container(lister, type, view, size, &value);
	} else if (ch_type_variants(type)) {
		list_variant(lister, type, view, depth + 1);
		return;
	} else if (ch_type_is_record(type)) {
		list_members(lister, type, ch_type_members(type), address, depth + 1);
		if (!member->is_base)
			list_members(lister, type, ch_type_virtual_bases(type), address, depth + 1);
		return;
	} else if (type->kind == CH_TYPE_ARRAY &&
	           !ch_catalog_facts(analysis->catalog, ch_type_target(type))->is_bytes) {
		list_elements(lister, ch_type_target(type), address, type->count, depth + 1);
		return;
	} else if (type->kind == CH_TYPE_ARRAY || size > 8) {
		if (type->kind != CH_TYPE_ARRAY || !view.bytes[0] ||
		    !add_text(lister, address, size, &value))
			add_bytes(view.bytes, size, &value);
	} else if (type->kind == CH_TYPE_POINTER) {
		pointer = ch_load(view.bytes, size);
		add_pointer(lister, type, pointer, &value);
	} else {
		struct ch_member here = *member;
		here.offset = 0;
		pointer = ch_member_value(&here, view.bytes);
		add_number(member, pointer, &value);
	}
	add_field(lister, type, address, &value, pointer);
}

static void list_words(struct lister *lister, struct ch_range range)
{
	struct ch_analysis *analysis = lister->analysis;
	struct ch_text value = {0};
	if (add_text(lister, range.start, range.end - range.start, &value) && value.length >= 2 + 8) {
		add_field(lister, NULL, range.start, &value, 0);
		return;
	}
	ch_text_release(&value);
	for (uint64_t at = range.start, word;
	     at + analysis->catalog->word <= range.end && !is_full(lister) &&
	     ch_memory_word(analysis->index.memory, at, &word);
	     at += analysis->catalog->word) {
		add_pointer(lister, NULL, word, &value);
		add_field(lister, NULL, at, &value, word);
	}
}

void ch_fields_list(struct ch_analysis *analysis, const struct ch_typed_value *values, size_t count,
                    size_t most, struct ch_inspection *inspection)
{
	struct lister lister = {.analysis = analysis, .inspection = inspection, .most = most};
	for (size_t i = 0; i < count; i++) {
		const struct ch_typed_value *value = &values[i];
		ch_text_truncate(&lister.name, 0);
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
