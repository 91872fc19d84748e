// The graph knows a block's type only by name, so the catalog is indexed by the names that it gave.
#include "src/engine/keys.h"

#include "src/engine/contents.h"
#include "src/engine/type/identify/evidence.h"
#include "src/engine/type/typing.h"
#include "src/engine/value/summary.h"

enum {
	SHORT_ARRAY = 2,    // in a struct, such a one is a pair of members and no container
	POINTERS_TRIED = 4, // of a container's members that lead into one block
};

struct ch_keys {
	struct ch_analysis *analysis;
	struct ch_map containers;      // their types, by the name of their storage
	struct ch_map objects, arrays; // types by their name, and by that of an array of them
	CH_ARRAY(const char *) words;  // for members that name their struct, the best first
	bool has_variables;            // the next is filled at first use
	struct ch_map variables;       // by block and name: the first word that points into it
	struct ch_map roots;           // the same, for the root that has the word
	struct ch_arena arena;
};

static void add_words(struct ch_keys *keys, const char *list)
{
	for (size_t length; *(list += strspn(list, " ")); list += length) {
		length = strcspn(list, " ");
		CH_AUTO_FREE char *word = ch_strndup(list, length);
		CH_PUSH(&keys->words, ch_arena_strdup(&keys->arena, word));
	}
}

// A name that two types of different sizes have says nothing.
static void add_type(struct ch_map *types, ch_name name, const struct ch_type *type)
{
	static const struct ch_type ambiguous;
	if (!name)
		return;
	union ch_value *known = ch_map_at(types, name);
	const struct ch_type *other = known->constant;
	known->constant = other && other->size != type->size ? &ambiguous : type;
}

static const struct ch_type *type_named(const struct ch_map *types, ch_name name)
{
	const struct ch_type *type = name ? ch_map_get(types, name).constant : NULL;
	return type && type->id ? type : NULL;
}

struct ch_keys *ch_keys_create(struct ch_analysis *analysis)
{
	struct ch_keys *keys = CH_NEW(struct ch_keys);
	keys->analysis = analysis;
	CH_FOR_EACH (each, &analysis->catalog->facts) {
		const struct ch_type_facts *facts = *each;
		if (facts && facts->layout && facts->layout->storage_name)
			ch_map_at(&keys->containers, facts->layout->storage_name)->constant = facts;
		if (facts && facts->plan) {
			add_type(&keys->objects, facts->name, facts->plan->type);
			add_type(&keys->arrays, facts->array_name, facts->plan->type);
		}
	}
	CH_FOR_EACH (section, &analysis->catalog->sections) {
		CH_FOR_EACH (setting, &(*section)->settings) {
			if ((*section)->kind == CH_SECTION_NAMES && strcmp(setting->key, "key") == 0)
				add_words(keys, setting->value);
		}
	}
	return keys;
}

void ch_keys_destroy(struct ch_keys *keys)
{
	if (!keys)
		return;
	ch_map_release(&keys->containers);
	ch_map_release(&keys->objects);
	ch_map_release(&keys->arrays);
	ch_map_release(&keys->variables);
	ch_map_release(&keys->roots);
	CH_ARRAY_RELEASE(&keys->words);
	ch_arena_release(&keys->arena);
	free(keys);
}

static const struct ch_block_type *type_of(const struct ch_keys *keys, ch_block block)
{
	const struct ch_graph *graph = &keys->analysis->typing->graph;
	return &graph->types.items[ch_arrival_of(graph, block).type];
}

static const struct ch_type_facts *container_of(const struct ch_keys *keys, ch_block storage)
{
	ch_name name = type_of(keys, storage)->name;
	return name ? ch_map_get(&keys->containers, name).constant : NULL;
}

static void index_variables(struct ch_keys *keys)
{
	const struct ch_analysis *analysis = keys->analysis;
	unsigned word = analysis->catalog->word;
	keys->has_variables = true;
	CH_FOR_EACH (root, &analysis->roots->list) {
		ch_name name = analysis->roots->names.items[root->name].owner.label;
		for (uint64_t at = 0; root->type && root->view.bytes && at + word <= root->size;
		     at += word) {
			ch_block block =
			    ch_index_find(&analysis->index, ch_load(root->view.bytes + at, word)).block;
			if (block == CH_NO_BLOCK || ch_map_get(&keys->roots, ch_key_pair(block, name)).constant)
				continue;
			ch_map_at(&keys->roots, ch_key_pair(block, name))->constant = root;
			ch_map_at(&keys->variables, ch_key_pair(block, name))->number = root->view.address + at;
		}
	}
}

static uint64_t variable_key(struct ch_keys *keys, struct ch_hop hop)
{
	if (!keys->has_variables)
		index_variables(keys);
	return ch_key_pair(hop.block, ch_names_find(&keys->analysis->names, hop.variable));
}

// 0 if it is not known.
static uint64_t pointer_of(struct ch_keys *keys, struct ch_hop hop)
{
	return hop.variable ? ch_map_get(&keys->variables, variable_key(keys, hop)).number
	                    : hop.pointer;
}

// A generic container of C has its key in a `void *`.
static bool add_pointed_text(struct ch_keys *keys, uint64_t address, struct ch_text *text)
{
	struct ch_analysis *analysis = keys->analysis;
	struct ch_reader reader = ch_reader_of(analysis->catalog, &analysis->index);
	struct ch_string string;
	uint64_t pointer;
	if (!ch_memory_word(analysis->index.memory, address, &pointer))
		return false;
	struct ch_hit hit = ch_index_find(&analysis->index, pointer);
	if ((hit.block != CH_NO_BLOCK && !hit.offset && type_of(keys, hit.block)->is_object) ||
	    !ch_string_at(&reader, pointer, 1, 2 * CH_USUAL_TEXT, &string) || !string.length)
		return false;
	ch_string_quote(&reader, string, CH_USUAL_TEXT, text);
	return true;
}

// A pointer that leads to no text names nothing, though it may be a key.
static bool add_member(struct ch_keys *keys, const struct ch_type *type, uint64_t address,
                       bool is_key, struct ch_text *text)
{
	bool is_pointer = type->kind == CH_TYPE_POINTER;
	enum ch_type_kind target = is_pointer ? ch_type_target(type)->kind : CH_TYPE_OTHER;
	if ((target == CH_TYPE_VOID || target == CH_TYPE_CHAR) && add_pointed_text(keys, address, text))
		return true;
	if (is_pointer && !is_key)
		return false;
	ch_value_text(keys->analysis, type, address, text);
	return true;
}

static bool read_member(struct ch_keys *keys, const struct ch_type *type, uint64_t address,
                        struct ch_element_place *place)
{
	if (type->kind != CH_TYPE_STRUCT || ch_catalog_facts(keys->analysis->catalog, type)->is_library)
		return false;
	CH_FOR_EACH (word, &keys->words) {
		CH_FOR_EACH_MEMBER (member, ch_type_members(type)) {
			if (!member->name || member->bit_size || !ch_names_agree(*word, member->name, "m"))
				continue;
			if (!add_member(keys, member->type, address + member->offset, strcmp(*word, "key") == 0,
			                &place->key))
				continue;
			place->member = member->name;
			return true;
		}
	}
	return false;
}

// One that follows a control block or an allocator's own prefix does not.
static bool starts_its_block(struct ch_keys *keys, struct ch_hop hop, const struct ch_type *type)
{
	const struct ch_analysis *analysis = keys->analysis;
	struct ch_hit hit = ch_index_block(&analysis->index, hop.block);
	uint8_t evidence = type_of(keys, hop.block)->evidence;
	if (type->size > hit.size)
		return false;
	if (evidence == CH_EVIDENCE_VTABLE)
		return ch_catalog_facts(analysis->catalog, type)->is_polymorphic;
	uint64_t pointer;
	return !ch_memory_word(analysis->index.memory, pointer_of(keys, hop), &pointer) ||
	       pointer == hit.start ||
	       (evidence == CH_EVIDENCE_EMBEDDED &&
	        ch_index_is_block_of(&analysis->index, &hit, type->size));
}

bool ch_keys_read_own(struct ch_keys *keys, struct ch_hop hop, struct ch_element_place *place)
{
	uint64_t start = keys->analysis->index.blocks->address[hop.block];
	const struct ch_type_facts *container = container_of(keys, hop.block);
	const struct ch_container *layout = container ? container->layout : NULL;
	if (layout && layout->shape == CH_SHAPE_NODES && layout->element.key) {
		ch_value_text(keys->analysis, layout->element.key, start + layout->at, &place->key);
		return true;
	}
	if (layout && layout->shape == CH_SHAPE_NODES && layout->element.value)
		return read_member(keys, layout->element.value, start + layout->at, place);
	const struct ch_type *type = type_named(&keys->objects, type_of(keys, hop.block)->name);
	return type && starts_its_block(keys, hop, type) && read_member(keys, type, start, place);
}

static void set_index(struct ch_element_place *place, uint64_t index)
{
	place->has_index = true;
	place->index = index;
}

// Finds the innermost array of the value that the pointer lies in.
static void read_in_value(struct ch_keys *keys, const struct ch_type *type, uint64_t address,
                          uint64_t pointer, struct ch_element_place *place)
{
	for (unsigned depth = 0; type && depth < CH_MAX_NESTING; depth++) {
		const struct ch_type *inner = NULL;
		if (type->kind == CH_TYPE_ARRAY && ch_type_target(type)->size > 1) {
			inner = ch_type_target(type);
			uint64_t index = (pointer - address) / inner->size;
			address += index * inner->size;
			if (!depth || type->count > SHORT_ARRAY) {
				ch_text_truncate(&place->key, 0);
				place->member = NULL;
				set_index(place, index);
				read_member(keys, inner, address, place);
			}
		} else if (type->kind == CH_TYPE_STRUCT &&
		           !ch_is_container(keys->analysis->catalog, type)) {
			uint64_t offset = pointer - address;
			CH_FOR_EACH_MEMBER (member, ch_type_members(type)) {
				if (!inner && offset - member->offset < member->type->size) {
					inner = member->type;
					address += member->offset;
				}
			}
		}
		type = inner;
	}
}

// The container whose `field` has the address of the hop's block, or of what follows its header.
static struct ch_view find_container(struct ch_keys *keys, const struct ch_type_facts *facts,
                                     const struct ch_formula *field, struct ch_hop hop)
{
	const struct ch_index *index = &keys->analysis->index;
	const struct ch_formula *header = facts->layout->header;
	uint64_t pointer = hop.block == CH_NO_BLOCK ? 0 : pointer_of(keys, hop);
	for (unsigned i = 0; pointer && i < POINTERS_TRIED; i++) {
		uint64_t address =
		    pointer + (uint64_t)i * keys->analysis->catalog->word - ch_first_offset(field);
		struct ch_view view = {address, ch_index_bytes(index, address, facts->size)};
		if (view.bytes && ch_evaluate(field, view) - (header ? ch_evaluate(header, view) : 0) ==
		                      index->blocks->address[hop.block])
			return view;
	}
	return (struct ch_view){0};
}

static void read_in_buffer(struct ch_keys *keys, const struct ch_type_facts *facts,
                           const struct ch_hop hops[CH_HOPS], struct ch_element_place *place)
{
	const struct ch_container *layout = facts->layout;
	struct ch_view view = find_container(keys, facts, layout->addresses[0], hops[1]);
	uint64_t start = view.bytes ? ch_evaluate(layout->addresses[0], view) : 0;
	if (!start || hops->pointer < start)
		return;
	uint64_t slot = (hops->pointer - start) / layout->element.size;
	uint64_t element = start + slot * layout->element.size;
	if (layout->element.key) {
		ch_value_text(keys->analysis, layout->element.key, element, &place->key);
		return;
	}
	uint64_t capacity = layout->capacity ? ch_evaluate(layout->capacity, view) : 0;
	if (layout->first && slot < capacity)
		set_index(place,
		          (slot + capacity - ch_evaluate(layout->first, view) % capacity) % capacity);
	else if (!layout->first && !layout->control)
		set_index(place, slot);
	if (layout->element.value)
		read_member(keys, layout->element.value, element, place);
}

static void read_in_segment(struct ch_keys *keys, const struct ch_type_facts *facts,
                            const struct ch_hop hops[CH_HOPS], struct ch_element_place *place)
{
	const struct ch_container *layout = facts->layout;
	struct ch_view view = find_container(keys, facts, layout->map, hops[2]);
	if (!view.bytes)
		return;
	uint64_t start = keys->analysis->index.blocks->address[hops[1].block];
	uint64_t slot = (hops->pointer - start) / layout->element.size;
	uint64_t segment =
	    (hops[1].pointer - ch_evaluate(layout->addresses[0], view)) / keys->analysis->catalog->word;
	uint64_t index = segment * layout->per_segment + slot -
	                 (layout->first ? ch_evaluate(layout->first, view) : 0);
	if (index < ch_evaluate(layout->length, view))
		set_index(place, index);
	if (layout->element.value)
		read_member(keys, layout->element.value, start + slot * layout->element.size, place);
}

void ch_keys_read_slot(struct ch_keys *keys, const struct ch_hop hops[CH_HOPS],
                       struct ch_element_place *place)
{
	if (hops->variable) {
		const struct ch_root *root = ch_map_get(&keys->roots, variable_key(keys, *hops)).constant;
		if (root)
			read_in_value(keys, root->type, root->view.address, pointer_of(keys, *hops), place);
	}
	if (!hops->pointer)
		return;
	ch_block holder = hops[1].block;
	uint64_t start = keys->analysis->index.blocks->address[holder];
	const struct ch_type_facts *container = container_of(keys, holder);
	enum ch_shape_kind shape =
	    container && container->layout->element.size ? container->layout->shape : CH_SHAPE_NONE;
	const struct ch_type *element = type_named(&keys->arrays, type_of(keys, holder)->name);
	const struct ch_type *object = type_named(&keys->objects, type_of(keys, holder)->name);
	if (shape == CH_SHAPE_BUFFER)
		read_in_buffer(keys, container, hops, place);
	else if (shape == CH_SHAPE_SEGMENTS)
		read_in_segment(keys, container, hops, place);
	else if (element && starts_its_block(keys, hops[1], element))
		read_in_value(keys, ch_type_array(element, 0), start, hops->pointer, place);
	else if (object && starts_its_block(keys, hops[1], object))
		read_in_value(keys, object, start, hops->pointer, place);
}
