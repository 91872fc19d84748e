#include "src/engine/type/identify/recorded.h"

#include "src/engine/type/identify/tags.h"

#include <ctype.h>

enum {
	SMALLEST_WORDS = 2, // of an object
	SHORT_HEADER_WORDS = 4,
	LONGEST_HEADER = 4096,
	LONGEST_NAME = 200,
	MOST_NAMES = 1 << 14
};

// A `type` line. Its type is looked up when an object first has it, since that loads DWARF.
struct ch_object_type {
	const char *text;
	const struct ch_formula *condition; // or NULL
	const struct ch_type *type;
	bool was_looked_up;
};

// What the text at one address says.
struct recorded_name {
	ch_name name;               // 0 if it is no name
	const struct ch_type *type; // the struct of that name, or NULL
};

static const struct ch_formula *bind_key(struct ch_binding *binding,
                                         const struct ch_section *section, const char *key)
{
	const struct ch_setting *setting = ch_setting_of(section, key);
	return setting ? ch_expression_bind(binding, setting->value) : NULL;
}

static void bind_kind(struct ch_typer *typer, struct ch_binding *binding,
                      struct ch_object_kind *kind)
{
	const struct ch_section *section = kind->section;
	kind->label = ch_names_add_safe(typer->catalog->names, section->subject);
	kind->valid = bind_key(binding, section, "valid");
	kind->size = bind_key(binding, section, "size");
	kind->name = bind_key(binding, section, "name");
	kind->owner = bind_key(binding, section, "owner");
	kind->leaf = bind_key(binding, section, "leaf");
	if (!kind->valid)
		ch_binding_fail(binding, "it needs a `valid`");
	const struct ch_setting *header = ch_setting_of(section, "header");
	if (header)
		kind->header_count =
		    ch_expressions_bind(binding, header->value, CH_MOST_LINKS, kind->headers);
	for (unsigned i = 0; i < kind->header_count; i++)
		kind->search = CH_MAX(kind->search, ch_expression_is_constant(kind->headers[i])
		                                        ? kind->headers[i]->constant
		                                        : SHORT_HEADER_WORDS * typer->word);
	const struct ch_setting *longest = ch_setting_of(section, "longest-header");
	if (longest)
		ch_constant_bind(binding, longest->value, &kind->search);
	if (kind->search > LONGEST_HEADER)
		ch_binding_fail(binding, "a header has at most %d bytes", LONGEST_HEADER);
	kind->types = ch_arena_alloc(&typer->arena, section->settings.count, sizeof(*kind->types));
	CH_FOR_EACH (setting, &section->settings) {
		if (strcmp(setting->key, "type") == 0)
			kind->types[kind->type_count++] = (struct ch_object_type){
			    .text = setting->value,
			    .condition =
			        setting->condition ? ch_expression_bind(binding, setting->condition) : NULL};
	}
}

void ch_object_kinds_bind(struct ch_typer *typer)
{
	CH_ARRAY(struct ch_object_kind) kinds = {0};
	CH_FOR_EACH (section, &typer->catalog->sections) {
		if ((*section)->kind != CH_SECTION_OBJECT)
			continue;
		struct ch_binding binding = {.catalog = typer->catalog,
		                             .size = SMALLEST_WORDS * typer->word};
		struct ch_object_kind kind = {.section = *section};
		bool applies = ch_section_applies(&binding, *section);
		if (applies)
			bind_kind(typer, &binding, &kind);
		if (!binding.problem)
			CH_PUSH(&kinds, kind);
		else if (applies || ch_catalog_is_users(typer->catalog, *section))
			ch_catalog_note(&binding, *section);
		free(binding.problem);
	}
	typer->object_kinds =
	    ch_arena_copy(&typer->arena, kinds.items, kinds.count, sizeof(*kinds.items));
	typer->object_kind_count = kinds.count;
	CH_ARRAY_RELEASE(&kinds);
}

// False unless it is short, terminated and free of control characters.
static bool read_name(struct ch_typer *typer, uint64_t address, char text[LONGEST_NAME + 1])
{
	for (size_t length = 0; length <= LONGEST_NAME; length++) {
		if (!ch_symbols_read(typer->symbols, address + length, 1, &text[length]))
			return false;
		if (iscntrl((unsigned char)text[length]))
			return length && !text[length];
	}
	return false;
}

static bool is_identifier(const char *text)
{
	while (isalnum((unsigned char)*text) || *text == '_')
		text++;
	return !*text;
}

static struct recorded_name name_at(struct ch_typer *typer, const struct ch_object_kind *kind,
                                    uint64_t address)
{
	const struct recorded_name *known = ch_map_get(&typer->recorded_names, address).constant;
	if (known || typer->recorded_names.count >= MOST_NAMES)
		return known ? *known : (struct recorded_name){0};
	ch_will_change_shared();
	struct recorded_name *name = CH_ARENA_NEW(&typer->arena, struct recorded_name);
	char text[LONGEST_NAME + 1];
	if (read_name(typer, address, text)) {
		name->name = ch_names_add_safe(typer->catalog->names, text);
		if (kind->size && is_identifier(text))
			name->type = ch_symbols_probe_type(typer->symbols, text);
	}
	ch_map_at(&typer->recorded_names, address)->constant = name;
	return *name;
}

static const struct ch_type *described_type(struct ch_typer *typer, struct ch_object_kind *kind,
                                            struct ch_view view, uint64_t room)
{
	for (struct ch_object_type *line = kind->types; line < kind->types + kind->type_count; line++) {
		if (line->condition && !ch_evaluate(line->condition, view))
			continue;
		if (!line->was_looked_up) {
			ch_will_change_shared();
			struct ch_binding binding = {.catalog = typer->catalog};
			line->type = ch_type_expression_bind(&binding, line->text);
			line->was_looked_up = true;
			free(binding.problem);
		}
		if (!line->type || !line->type->size || line->type->size > room)
			continue;
		const struct ch_type *tagged = ch_tagged_type(typer, line->type, view.bytes, room);
		return tagged && tagged->size <= room ? tagged : line->type;
	}
	return NULL;
}

static bool is_object_at(struct ch_typer *typer, const struct ch_object_kind *kind,
                         const struct ch_hit *block, struct ch_view view)
{
	if (!ch_evaluate(kind->valid, view))
		return false;
	uint64_t header = view.address - block->start;
	bool is_header = !kind->header_count && !header;
	for (unsigned i = 0; !is_header && i < kind->header_count; i++)
		is_header = ch_evaluate(kind->headers[i], view) == header;
	uint64_t size = is_header && kind->size ? ch_evaluate(kind->size, view) : 0;
	return is_header && (!kind->size || (size && size <= block->size &&
	                                     ch_index_is_block_of(typer->index, block, header + size)));
}

static struct ch_recorded describe(struct ch_typer *typer, struct ch_object_kind *kind,
                                   const struct ch_hit *block, struct ch_view view)
{
	if (!kind->was_used)
		kind->was_used =
		    ch_catalog_note(&(struct ch_binding){.catalog = typer->catalog}, kind->section);
	uint64_t header = view.address - block->start;
	struct recorded_name own = kind->name ? name_at(typer, kind, ch_evaluate(kind->name, view))
	                                      : (struct recorded_name){0};
	if (!own.type || !kind->size || own.type->kind != CH_TYPE_STRUCT ||
	    own.type->size != ch_evaluate(kind->size, view))
		own.type = described_type(typer, kind, view, block->size - header);
	if (!own.name)
		own.name =
		    own.type && !kind->name ? ch_catalog_name(typer->catalog, own.type) : kind->label;
	const struct ch_identity identity = {.name = own.name,
	                                     .type = own.type,
	                                     .start = header,
	                                     .evidence = CH_EVIDENCE_RECORDED,
	                                     .is_leaf = kind->leaf && ch_evaluate(kind->leaf, view)};
	return (struct ch_recorded){identity, kind, view};
}

struct ch_recorded ch_identify_recorded(struct ch_typer *typer, const struct ch_hit *hit,
                                        bool is_quick)
{
	unsigned word = typer->word;
	struct ch_hit block = {hit->block, hit->start, hit->size, 0};
	struct ch_view view = {hit->start, ch_index_bytes(typer->index, hit->start, hit->size)};
	if (!view.bytes || hit->size < SMALLEST_WORDS * word || hit->start == typer->last_unrecorded)
		return (struct ch_recorded){0};
	for (size_t i = 0; i < typer->object_kind_count; i++) {
		struct ch_object_kind *kind = &typer->object_kinds[i];
		uint64_t last = CH_MIN(kind->search, hit->size - SMALLEST_WORDS * word);
		for (uint64_t at = 0; at <= last; at += word) {
			if (is_object_at(typer, kind, &block, ch_view_at(view, at)))
				return describe(typer, kind, &block, ch_view_at(view, at));
			if (is_quick && at >= SHORT_HEADER_WORDS * word)
				at = hit->offset >= at + word ? hit->offset - word : last;
		}
	}
	typer->last_unrecorded = is_quick ? 0 : hit->start;
	return (struct ch_recorded){0};
}
