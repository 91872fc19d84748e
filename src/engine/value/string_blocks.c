#include "src/engine/value/string_blocks.h"

#include "src/engine/describe/structs.h"
#include "src/engine/describe/targets.h"
#include "src/engine/type/identify/evidence.h"

enum {
	LARGEST_ROUNDING = 24, // by which a recorded size exceeds the length of its text
	OFFSET_BITS = 13,
	PREFETCHED = 16,
};

// How the blocks of one type are read.
struct form {
	bool is_known;
	const struct ch_type *header; // a struct that its characters follow; or NULL
	unsigned width;               // of a C string; or 0
};

// As the string that holds a buffer gives them.
struct characters {
	uint64_t length : 61 - OFFSET_BITS;
	uint64_t offset : OFFSET_BITS;
	uint64_t width : 3; // 0 for a block that no string holds
};

struct ch_string_blocks {
	struct ch_reader reader;
	const struct ch_graph *graph;
	struct characters *held; // by block
	struct form *forms;      // by the graph's types
};

static uint32_t type_of(const struct ch_string_blocks *blocks, ch_block block)
{
	return ch_arrival_of(blocks->graph, block).type;
}

static void add_buffer(struct ch_string_blocks *blocks, struct ch_lvalue holder)
{
	const struct ch_container *layout = ch_container_of(blocks->reader.catalog, holder.type);
	struct ch_string string;
	if (!ch_string_of(&blocks->reader, holder, &string))
		return;
	struct ch_hit hit = ch_index_find(blocks->reader.index, string.address);
	if (hit.block == CH_NO_BLOCK || hit.offset >> OFFSET_BITS)
		return;
	ch_name name = blocks->graph->types.items[type_of(blocks, hit.block)].name;
	if (layout->target ? hit.offset == layout->target->wide->offset : name == layout->storage_name)
		blocks->held[hit.block] = (struct characters){string.length, hit.offset, string.width};
}

struct ch_string_blocks *ch_string_blocks_create(struct ch_reader reader,
                                                 const struct ch_typing *typing)
{
	struct ch_string_blocks *blocks = CH_NEW(struct ch_string_blocks);
	*blocks = (struct ch_string_blocks){
	    reader, &typing->graph, ch_alloc_column(reader.index->blocks->count, sizeof(*blocks->held)),
	    ch_alloc(typing->graph.types.count, sizeof(*blocks->forms))};
	const struct ch_typed_value *holders = typing->strings.items;
	for (size_t i = 0; i < typing->strings.count; i++) {
		if (i + PREFETCHED < typing->strings.count)
			__builtin_prefetch(ch_index_bytes(reader.index, holders[i + PREFETCHED].address, 1));
		add_buffer(blocks, ch_lvalue_at(holders[i].type, holders[i].address));
	}
	return blocks;
}

void ch_string_blocks_destroy(struct ch_string_blocks *blocks)
{
	if (!blocks)
		return;
	free(blocks->held);
	free(blocks->forms);
	free(blocks);
}

// Looking for a type that the program lacks loads all of its DWARF, so the name is tried first.
static bool is_named_as_string(const struct ch_type_catalog *catalog, const char *name)
{
	CH_FOR_EACH (section, &catalog->sections) {
		if ((*section)->kind == CH_SECTION_TYPE && ch_setting_of(*section, "string") &&
		    ch_patterns_match((*section)->subject, name))
			return true;
	}
	return false;
}

static const struct ch_type *find_type(struct ch_type_catalog *catalog, const char *name)
{
	struct ch_binding binding = {.catalog = catalog};
	const struct ch_type *type = ch_binding_find_type(&binding, name);
	free(binding.problem);
	return type;
}

static struct form form_of(struct ch_type_catalog *catalog, const struct ch_block_type *type)
{
	struct form form = {.is_known = true};
	const char *name = ch_names_text(catalog->names, type->name);
	if (!type->name || type->evidence == CH_EVIDENCE_TEXT || strcmp(name, "char[]") == 0 ||
	    type->evidence == CH_EVIDENCE_SHAPE) {
		form.width = 1;
	} else if (ch_ends_with(name, "[]") && !strpbrk(name, "*<")) {
		CH_AUTO_FREE char *element = ch_strndup(name, strlen(name) - 2);
		const struct ch_type *found = ch_symbols_find_type(catalog->symbols, element);
		form.width = found ? ch_character_width(found) : 0;
	} else if (is_named_as_string(catalog, name)) {
		form.header = find_type(catalog, name);
	}
	return form;
}

// A block that the text does not fill may hold more behind it, unless it is an array of characters.
static bool read_terminated(const struct ch_string_blocks *blocks, const struct ch_hit *hit,
                            unsigned width, struct ch_string *ret)
{
	const struct ch_block_type *type = &blocks->graph->types.items[type_of(blocks, hit->block)];
	if (!ch_string_at(&blocks->reader, hit->start, width, UINT64_MAX, ret) || !ret->length ||
	    ret->length == hit->size / width)
		return false;
	bool fills = ch_index_is_block_of(blocks->reader.index, hit, (ret->length + 1) * width);
	bool is_long = ret->length >= CH_SHORTEST_GUESS;
	return type->name && type->evidence != CH_EVIDENCE_SHAPE ? fills || is_long : fills && is_long;
}

// A program's own wrapper of malloc often puts the size before what it hands out.
static bool read_after_size(const struct ch_string_blocks *blocks, const struct ch_hit *hit,
                            struct ch_string *ret)
{
	unsigned word = blocks->reader.catalog->word;
	const uint8_t *bytes =
	    hit->size > word ? ch_index_bytes(blocks->reader.index, hit->start, word) : NULL;
	uint64_t size = bytes ? ch_load(bytes, word) : 0;
	return size >= CH_SHORTEST_GUESS && size <= hit->size &&
	       ch_string_at(&blocks->reader, hit->start + word, 1, UINT64_MAX, ret) &&
	       ret->length >= CH_SHORTEST_GUESS && ret->length < hit->size - word &&
	       size - ret->length <= LARGEST_ROUNDING &&
	       ch_index_is_block_of(blocks->reader.index, hit, CH_MIN(size + word, hit->size));
}

bool ch_string_blocks_read(struct ch_string_blocks *blocks, ch_block block, struct ch_string *ret)
{
	struct characters held = blocks->held[block];
	struct ch_hit hit = ch_index_block(blocks->reader.index, block);
	if (held.width) {
		*ret = (struct ch_string){hit.start + held.offset, held.length, held.width};
		return true;
	}
	uint32_t type = type_of(blocks, block);
	struct form *form = &blocks->forms[type];
	if (!form->is_known)
		*form = form_of(blocks->reader.catalog, &blocks->graph->types.items[type]);
	if (form->header)
		return ch_string_of(&blocks->reader, ch_lvalue_at(form->header, hit.start), ret) &&
		       ret->address - hit.start < hit.size;
	return form->width && (read_terminated(blocks, &hit, form->width, ret) ||
	                       (form->width == 1 && read_after_size(blocks, &hit, ret)));
}
