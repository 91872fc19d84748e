#include "src/engine/value/strings.h"

#include "src/engine/describe/targets.h"

enum {
	ADDRESS,
	LENGTH,
	WIDTH,
	STRING_TERMS
};

static bool is_width(uint64_t width)
{
	return width == 1 || width == 2 || width == 4;
}

unsigned ch_character_width(const struct ch_type *type)
{
	if (!is_width(type->size) || ch_type_is_record(type))
		return 0;
	// DWARF calls wchar_t an integer, and in C all three are typedefs.
	bool is_wide = ch_patterns_match("wchar_t char16_t char32_t", ch_type_name(type));
	return type->kind == CH_TYPE_CHAR || is_wide ? type->size : 0;
}

// Those of the first section whose `string` fits the type; or NULL.
static const struct ch_formula *const *terms_of(struct ch_type_catalog *catalog,
                                                const struct ch_type *type)
{
	struct ch_type_facts *facts = ch_catalog_facts(catalog, type);
	for (size_t i = 0; !facts->has_bound_string && !facts->string && i < facts->section_count;
	     i++) {
		const struct ch_setting *setting = ch_setting_of(facts->sections[i], "string");
		if (!setting)
			continue;
		struct ch_binding binding = ch_binding_for(catalog, type);
		const struct ch_formula *terms[STRING_TERMS] = {0};
		if (ch_expressions_bind(&binding, setting->value, STRING_TERMS, terms) > LENGTH &&
		    !binding.problem)
			facts->string = ch_arena_copy(&catalog->arena, terms, 1, sizeof(terms));
		free(binding.problem);
	}
	facts->has_bound_string = true;
	return facts->string;
}

// The pointer that a `&str`, a `Box<str>` or an `Arc<str>` is or wraps; or NULL.
static const struct ch_target_pointer *str_pointer(struct ch_type_catalog *catalog,
                                                   const struct ch_type *type)
{
	const struct ch_container *layout = type->is_rust ? ch_container_of(catalog, type) : NULL;
	const struct ch_target_pointer *pointer = layout ? layout->target : NULL;
	return pointer && pointer->wide && pointer->wide->is_text ? pointer : NULL;
}

bool ch_type_is_string(const struct ch_reader *reader, const struct ch_type *type)
{
	return terms_of(reader->catalog, type) || str_pointer(reader->catalog, type);
}

// A literal may lie only in the binary.
static bool read_unit(const struct ch_reader *reader, uint64_t address, unsigned width,
                      uint32_t *unit)
{
	uint8_t copy[sizeof(*unit)];
	const uint8_t *bytes = ch_index_bytes(reader->index, address, width);
	if (!bytes && !ch_symbols_read(reader->catalog->symbols, address, width, copy))
		return false;
	*unit = ch_load(bytes ? bytes : copy, width);
	return true;
}

static bool is_readable(const struct ch_reader *reader, struct ch_string string)
{
	if (!string.length)
		return true;
	if (string.length > UINT64_MAX / 8)
		return false;
	uint64_t size = string.length * string.width;
	struct ch_hit hit = ch_index_find(reader->index, string.address);
	if (hit.block != CH_NO_BLOCK && size > hit.size - hit.offset)
		return false;
	uint32_t unit;
	return ch_index_bytes(reader->index, string.address, size) ||
	       (ch_process_module(reader->catalog->process, string.address) &&
	        read_unit(reader, string.address, 1, &unit) &&
	        read_unit(reader, string.address + size - 1, 1, &unit));
}

bool ch_string_of(const struct ch_reader *reader, struct ch_lvalue value, struct ch_string *ret)
{
	struct ch_view view = ch_lvalue_view(reader, value);
	if (!view.bytes || value.bit_size)
		return false;
	const struct ch_formula *const *terms = terms_of(reader->catalog, value.type);
	unsigned word = reader->catalog->word;
	if (terms) {
		uint64_t width = terms[WIDTH] ? ch_evaluate(terms[WIDTH], view) : 1;
		*ret = (struct ch_string){ch_evaluate(terms[ADDRESS], view),
		                          ch_evaluate(terms[LENGTH], view), width};
		return is_width(width) && is_readable(reader, *ret);
	}
	const struct ch_target_pointer *pointer = str_pointer(reader->catalog, value.type);
	if (!pointer || pointer->offset + 2 * word > value.type->size)
		return false;
	const uint8_t *words = view.bytes + pointer->offset;
	*ret = (struct ch_string){ch_load(words, word) + pointer->wide->offset,
	                          ch_load(words + word, word), 1};
	return is_readable(reader, *ret);
}

static bool is_printable(uint32_t unit)
{
	return (unit >= ' ' && unit != 0x7f && unit <= 0x10ffff) || unit == '\t' || unit == '\n' ||
	       unit == '\r';
}

// How many bytes follow this one in its character; -1 if no character starts so.
static int continuations(uint32_t byte)
{
	return byte < 0x80   ? 0
	       : byte < 0xc2 ? -1
	       : byte < 0xe0 ? 1
	       : byte < 0xf0 ? 2
	       : byte < 0xf5 ? 3
	                     : -1;
}

bool ch_string_at(const struct ch_reader *reader, uint64_t address, unsigned width, uint64_t most,
                  struct ch_string *ret)
{
	*ret = (struct ch_string){address, 0, width};
	struct ch_hit hit = ch_index_find(reader->index, address);
	const uint8_t *bytes = NULL;
	if (hit.block != CH_NO_BLOCK) {
		most = CH_MIN(most, (hit.size - hit.offset) / width);
		bytes = ch_index_bytes(reader->index, address, most * width);
	}
	for (int pending = 0; ret->length < most; ret->length++) {
		uint32_t unit;
		if (bytes && width == 1)
			unit = bytes[ret->length];
		else if (!read_unit(reader, address + ret->length * width, width, &unit))
			return false;
		if (!unit)
			return !pending;
		if (!is_printable(unit) || (pending && (unit & 0xc0) != 0x80))
			return false;
		pending = pending ? pending - 1 : width == 1 ? continuations(unit) : 0;
		if (pending < 0)
			return false;
	}
	return true;
}

bool ch_string_in(const struct ch_reader *reader, struct ch_lvalue value, uint64_t most,
                  struct ch_string *ret)
{
	const struct ch_type *type = value.type;
	if (type->kind != CH_TYPE_POINTER && type->kind != CH_TYPE_ARRAY)
		return false;
	unsigned width = ch_character_width(ch_type_target(type));
	if (!width)
		return false;
	if (type->kind == CH_TYPE_ARRAY)
		return ch_string_at(reader, value.address, width,
		                    type->count ? CH_MIN(most, type->count) : most, ret);
	struct ch_view view = ch_lvalue_view(reader, value);
	return view.bytes && type->size <= 8 &&
	       ch_string_at(reader, ch_load(view.bytes, type->size), width, most, ret);
}

static void add_character(uint32_t code, struct ch_text *text)
{
	if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		code = 0xfffd;
	unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	uint8_t bytes[4] = {(more ? 0xff80 >> more : 0) | code >> 6 * more};
	for (unsigned i = 1; i <= more; i++)
		bytes[i] = 0x80 | (code >> 6 * (more - i) & 0x3f);
	ch_text_add_bytes(text, bytes, more + 1);
}

bool ch_string_decode(const struct ch_reader *reader, struct ch_string string, uint64_t most,
                      struct ch_text *text)
{
	unsigned width = string.width;
	for (uint64_t i = 0; i < string.length; i++) {
		uint32_t unit, low;
		if (!read_unit(reader, string.address + i * width, width, &unit))
			return false;
		if (i >= most && (width > 1 || (unit & 0xc0) != 0x80 || i - most >= 3))
			return false;
		if (width == 2 && unit >> 10 == 0x36 && i + 1 < string.length &&
		    read_unit(reader, string.address + (i + 1) * width, width, &low) && low >> 10 == 0x37) {
			unit = 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
			i++;
		}
		if (width == 1)
			ch_text_add_bytes(text, &(uint8_t){unit}, 1);
		else
			add_character(unit, text);
	}
	return true;
}

void ch_string_quote(const struct ch_reader *reader, struct ch_string string, uint64_t most,
                     struct ch_text *text)
{
	CH_AUTO_TEXT raw = {0};
	bool is_whole = ch_string_decode(reader, string, most, &raw);
	ch_text_add(text, "\"");
	ch_text_add_safe(text, ch_text_string(&raw), raw.length);
	ch_text_add(text, is_whole ? "\"" : "\"...");
}
