#include "src/engine/value/summary.h"

#include "src/engine/value/elements.h"
#include "src/engine/value/wrappers.h"

#include <inttypes.h>

enum {
	BYTES_SHOWN = 16,
	ELEMENTS_SHOWN = 8,
	DEEPEST_BRACES = 3,
	WIDTH = 100, // no further element or member is begun after so many bytes
	MOST_VALUES = 1000,
};

struct writer {
	struct ch_reader *reader;
	struct ch_text *text;
	size_t start;
	uint64_t longest;
	unsigned braces, depth, values;
};

static const struct ch_summary nothing = {CH_NO_LENGTH, 0};

static struct ch_summary write_value(struct writer *writer, struct ch_lvalue value);

uint64_t ch_scalar_read(struct ch_lvalue value, const uint8_t *bytes)
{
	uint64_t bits = ch_member_value(&(struct ch_member){.type = value.type,
	                                                    .bit_offset = value.bit_offset,
	                                                    .bit_size = value.bit_size},
	                                bytes);
	unsigned unused = 64 - CH_MIN(value.bit_size ? value.bit_size : 8 * value.type->size, 64);
	bool is_signed = value.type->is_signed && value.type->kind != CH_TYPE_FLOAT && unused < 64;
	return is_signed ? (uint64_t)((int64_t)(bits << unused) >> unused) : bits;
}

double ch_float_of(const struct ch_type *type, uint64_t bits)
{
	union {
		uint64_t bits;
		double wide;
		float narrow;
	} real = {bits};
	return type->size == 4 ? real.narrow : real.wide;
}

static void add_name(struct ch_text *text, const char *name)
{
	ch_text_add_safe(text, name, strlen(name));
}

void ch_address_write(const struct ch_reader *reader, uint64_t address, struct ch_text *text)
{
	ch_text_format(text, "%#" PRIx64, address);
	uint64_t offset;
	const char *symbol = ch_symbols_name_around(reader->catalog->symbols, address, &offset);
	if (!symbol)
		return;
	ch_text_add(text, " <");
	add_name(text, symbol);
	if (offset)
		ch_text_format(text, "+%" PRIu64, offset);
	ch_text_add(text, ">");
}

static void write_number(const struct ch_type *type, uint64_t bits, struct ch_text *text)
{
	uint64_t cut = type->size < 8 ? bits & ~(UINT64_MAX << 8 * type->size) : bits;
	const char *name = type->kind == CH_TYPE_ENUM ? ch_enumerator_name(type, cut) : NULL;
	if (name)
		add_name(text, name);
	else if (type->kind == CH_TYPE_BOOL && bits <= 1)
		ch_text_add(text, bits ? "true" : "false");
	else if (type->kind == CH_TYPE_FLOAT)
		ch_text_format(text, "%g", ch_float_of(type, bits));
	else if (type->is_signed)
		ch_text_format(text, "%" PRId64, (int64_t)bits);
	else
		ch_text_format(text, "%" PRIu64, bits);
}

static void write_bytes(const uint8_t *bytes, uint64_t size, struct ch_text *text)
{
	for (uint64_t i = 0; i < CH_MIN(size, BYTES_SHOWN); i++)
		ch_text_format(text, "%s%02x", i ? " " : "", bytes[i]);
	ch_text_add(text, size > BYTES_SHOWN ? " ..." : "");
}

// Begins the next of a list, or ends the list with "..." if there is no room.
static bool begin_item(struct writer *writer, size_t number)
{
	ch_text_add(writer->text, number ? ", " : "");
	bool has_room = writer->braces <= DEEPEST_BRACES && writer->values < MOST_VALUES &&
	                (writer->text->length - writer->start < WIDTH || writer->longest == UINT64_MAX);
	ch_text_add(writer->text, has_room ? "" : "...");
	return has_room;
}

static void write_items(struct writer *writer, const struct ch_item *items, size_t count,
                        uint64_t length)
{
	ch_text_add(writer->text, "{");
	writer->braces++;
	size_t i = 0;
	for (; i < count && begin_item(writer, i); i++) {
		if (items[i].key.type) {
			write_value(writer, items[i].key);
			ch_text_add(writer->text, ": ");
		}
		write_value(writer, items[i].value);
	}
	writer->braces--;
	ch_text_add(writer->text, i == count && count < length ? ", ...}" : "}");
}

// Elements that are characters side by side, and all text.
static bool write_characters(struct writer *writer, const struct ch_elements *elements)
{
	const struct ch_item *items = elements->items.items;
	unsigned width = items->key.type ? 0 : ch_character_width(items->value.type);
	uint64_t wanted = CH_MIN(elements->length, writer->longest);
	struct ch_string string;
	if (!width || elements->length < 2 ||
	    !ch_string_at(writer->reader, items->value.address, width, wanted, &string) ||
	    string.length < wanted)
		return false;
	string.length = elements->length;
	ch_string_quote(writer->reader, string, wanted, writer->text);
	return true;
}

static bool write_container(struct writer *writer, struct ch_lvalue value, uint64_t *length)
{
	struct ch_elements elements;
	bool is_read = ch_elements_read(writer->reader, value, 0, ELEMENTS_SHOWN, &elements);
	if (is_read) {
		const struct ch_container *layout = ch_container_of(writer->reader->catalog, value.type);
		bool is_flat = layout->shape == CH_SHAPE_BUFFER && !layout->first && !layout->control;
		*length = elements.is_whole ? elements.length : CH_NO_LENGTH;
		ch_text_format(writer->text, "%s%" PRIu64 " element%s%s",
		               elements.is_whole ? "" : "at least ", elements.length,
		               elements.length == 1 ? "" : "s", elements.items.count ? " " : "");
		if (elements.items.count && !(is_flat && write_characters(writer, &elements)))
			write_items(writer, elements.items.items, elements.items.count, elements.length);
	}
	CH_ARRAY_RELEASE(&elements.items);
	return is_read;
}

static bool write_storage(struct writer *writer, struct ch_lvalue value)
{
	struct ch_range range;
	if (!ch_elements_read_bytes(writer->reader, value, &range))
		return false;
	uint64_t size = range.end - range.start;
	const uint8_t *bytes = ch_index_bytes(writer->reader->index, range.start, size);
	ch_text_format(writer->text, "%" PRIu64 " byte%s%s", size, size == 1 ? "" : "s",
	               size && bytes ? " " : "");
	struct ch_string string;
	if (!size || !bytes)
		return true;
	// The last byte may be a terminator.
	if (ch_string_at(writer->reader, range.start, 1, size, &string) &&
	    string.length >= CH_MAX(size - 1, 1))
		ch_string_quote(writer->reader, string, writer->longest, writer->text);
	else
		write_bytes(bytes, size, writer->text);
	return true;
}

// False once there is no room.
static bool write_members(struct writer *writer, struct ch_lvalue value, size_t *written)
{
	const struct ch_type_facts *facts = ch_catalog_facts(writer->reader->catalog, value.type);
	struct ch_members members = ch_type_members(value.type);
	bool has_room = ++writer->depth <= CH_MAX_NESTING;
	CH_FOR_EACH_MEMBER (member, members) {
		if (!has_room || member->is_vtable_pointer || !ch_member_fits(member, value.type->size))
			continue;
		struct ch_lvalue inner = ch_lvalue_of(member, value.address);
		if (member->is_base && !ch_is_container(writer->reader->catalog, member->type)) {
			has_room = ++writer->values < MOST_VALUES && write_members(writer, inner, written);
		} else if ((has_room = begin_item(writer, (*written)++))) {
			if (member->name && !facts->is_library) {
				add_name(writer->text, member->name);
				ch_text_add(writer->text, ": ");
			}
			write_value(writer, inner);
		}
	}
	writer->depth--;
	return has_room;
}

static struct ch_summary write_record(struct writer *writer, struct ch_lvalue value,
                                      struct ch_view view)
{
	struct ch_summary summary = nothing;
	struct ch_string string;
	if (ch_string_of(writer->reader, value, &string)) {
		ch_string_quote(writer->reader, string, writer->longest, writer->text);
		return (struct ch_summary){string.length, 0};
	}
	bool is_string = ch_type_is_string(writer->reader, value.type);
	if (!is_string &&
	    (write_container(writer, value, &summary.length) || write_storage(writer, value)))
		return summary;
	const struct ch_variants *variants = ch_type_variants(value.type);
	size_t number = variants ? ch_variant_in_use(variants, view.bytes) : CH_NO_VARIANT;
	if (number != CH_NO_VARIANT) {
		const struct ch_member *variant = &ch_type_members(value.type).items[number];
		add_name(writer->text, variant->name ? variant->name : ch_type_name(variant->type));
		if (!ch_type_members(variant->type).count)
			return summary;
		ch_text_add(writer->text, " ");
	}
	struct ch_lvalue content;
	switch (ch_content_of(writer->reader, value, &content)) {
	case CH_CONTENT_EMPTY:
		ch_text_add(writer->text, "empty");
		return summary;
	case CH_CONTENT_INSIDE:
		return write_value(writer, content);
	case CH_CONTENT_POINTED:
		ch_address_write(writer->reader, content.address, writer->text);
		return (struct ch_summary){CH_NO_LENGTH, content.address};
	case CH_CONTENT_UNKNOWN:
		break;
	}
	if (is_string || variants || ch_is_container(writer->reader->catalog, value.type)) {
		ch_text_add(writer->text, "{...}");
		return summary;
	}
	ch_text_add(writer->text, "{");
	writer->braces++;
	write_members(writer, value, &(size_t){0});
	writer->braces--;
	ch_text_add(writer->text, "}");
	return summary;
}

// One more character than is shown tells whether the text goes on.
static bool find_text(const struct writer *writer, struct ch_lvalue value, struct ch_string *ret)
{
	uint64_t most = CH_MIN(writer->longest, UINT32_MAX) + 4;
	return ch_string_in(writer->reader, value, most, ret) && ret->length;
}

static void write_array(struct writer *writer, struct ch_lvalue value, struct ch_view view)
{
	const struct ch_type *element = ch_type_target(value.type);
	const struct ch_type_facts *facts = ch_catalog_facts(writer->reader->catalog, element);
	struct ch_string string;
	if (find_text(writer, value, &string)) {
		ch_string_quote(writer->reader, string, writer->longest, writer->text);
	} else if (facts->is_bytes) {
		write_bytes(view.bytes, ch_lvalue_size(writer->reader, value), writer->text);
	} else {
		struct ch_item items[ELEMENTS_SHOWN];
		for (size_t i = 0; i < ELEMENTS_SHOWN; i++)
			items[i] =
			    (struct ch_item){.value = ch_lvalue_at(element, value.address + i * facts->size)};
		write_items(writer, items, CH_MIN(value.type->count, ELEMENTS_SHOWN), value.type->count);
	}
}

static struct ch_summary write_value(struct writer *writer, struct ch_lvalue value)
{
	struct ch_summary summary = nothing;
	struct ch_view view = ch_lvalue_view(writer->reader, value);
	uint64_t size = view.bytes ? ch_lvalue_size(writer->reader, value) : 0;
	struct ch_string string;
	bool is_compound = ch_type_is_record(value.type) || value.type->kind == CH_TYPE_ARRAY;
	writer->values++;
	writer->depth++;
	if (!view.bytes || writer->depth > CH_MAX_NESTING) {
		ch_text_add(writer->text,
		            ch_type_is_record(value.type) && !value.type->size && value.type->complete
		                ? "{}"
		                : "?");
	} else if (is_compound ? value.bit_size != 0 : size > 8) {
		write_bytes(view.bytes, size, writer->text);
	} else if (ch_type_is_record(value.type)) {
		summary = write_record(writer, value, view);
	} else if (value.type->kind == CH_TYPE_ARRAY) {
		write_array(writer, value, view);
	} else if (value.type->kind == CH_TYPE_POINTER) {
		summary.pointer = ch_load(view.bytes, size);
		bool is_text = find_text(writer, value, &string);
		if (!is_text || !writer->braces)
			ch_address_write(writer->reader, summary.pointer, writer->text);
		ch_text_add(writer->text, is_text && !writer->braces ? " " : "");
		if (is_text)
			ch_string_quote(writer->reader, string, writer->longest, writer->text);
	} else {
		summary.pointer = ch_scalar_read(value, view.bytes);
		write_number(value.type, summary.pointer, writer->text);
	}
	writer->depth--;
	return summary;
}

struct ch_summary ch_summary_write(struct ch_reader *reader, struct ch_lvalue value,
                                   uint64_t longest, struct ch_text *text)
{
	struct writer writer = {
	    .reader = reader, .text = text, .start = text->length, .longest = longest};
	return write_value(&writer, value);
}
