#include "src/engine/describe/stripped.h"

enum {
	LARGEST = 64, // of a container
	LARGEST_NODE_HEADER = 256,
	RING_STEPS_PER_BLOCK = 16
};

static const struct ch_formula *bind_key(struct ch_binding *binding,
                                         const struct ch_section *section, const char *key)
{
	const struct ch_setting *setting = ch_setting_of(section, key);
	return setting ? ch_expression_bind(binding, setting->value) : NULL;
}

static uint64_t size_of(struct ch_binding *binding, const struct ch_formula *formula,
                        const char *key, uint64_t most)
{
	if (ch_expression_is_constant(formula) && formula->constant <= most &&
	    formula->constant % binding->catalog->word == 0)
		return formula->constant;
	ch_binding_fail(binding, "`%s` must be a constant number of words, of at most %d bytes", key,
	                (int)most);
	return 0;
}

static uint64_t bind_size(struct ch_binding *binding, const struct ch_section *section,
                          const char *key, uint64_t least, uint64_t most)
{
	const struct ch_formula *formula = bind_key(binding, section, key);
	return formula ? CH_MAX(size_of(binding, formula, key, most), least) : least;
}

static void bind_shape(struct ch_binding *binding, struct ch_stripped_shape *shape)
{
	const struct ch_section *section = shape->section;
	unsigned word = binding->catalog->word;
	if (!ch_section_applies(binding, section))
		return;
	shape->name = ch_names_add_safe(binding->catalog->names, section->subject);
	shape->size = bind_size(binding, section, "size", word, LARGEST);
	shape->skip = bind_size(binding, section, "skip", word, LARGEST);
	shape->at = bind_size(binding, section, "at", 0, LARGEST_NODE_HEADER);
	shape->valid = bind_key(binding, section, "valid");
	shape->text = bind_key(binding, section, "text");
	shape->ring = bind_key(binding, section, "ring");
	const struct ch_setting *block = ch_setting_of(section, "block");
	if (block && ch_expressions_bind(binding, block->value, 2, shape->block) == 1)
		ch_binding_fail(binding, "`block` needs an address and a size");
	const struct ch_setting *setting = ch_setting_of(section, "links");
	const struct ch_formula *links[CH_MOST_LINKS];
	shape->link_count =
	    setting ? ch_expressions_bind(binding, setting->value, CH_MOST_LINKS, links) : 0;
	for (unsigned i = 0; i < shape->link_count; i++) {
		shape->links[i] = size_of(binding, links[i], "links", LARGEST_NODE_HEADER);
		if (shape->links[i] >= shape->at)
			ch_binding_fail(binding, "the links must lie before `at`");
	}
	if (!shape->valid)
		ch_binding_fail(binding, "it needs a `valid`");
	if (shape->ring && !shape->link_count)
		ch_binding_fail(binding, "a `ring` needs `links`");
}

struct ch_recognizer ch_recognizer_for(struct ch_type_catalog *catalog,
                                       const struct ch_index *index)
{
	CH_ARRAY(struct ch_stripped_shape) shapes = {0};
	CH_FOR_EACH (section, &catalog->sections) {
		if ((*section)->kind != CH_SECTION_STRIPPED)
			continue;
		struct ch_binding binding = {.catalog = catalog, .size = LARGEST};
		struct ch_stripped_shape shape = {.section = *section};
		bind_shape(&binding, &shape);
		if (binding.problem)
			ch_catalog_note(&binding, *section);
		else
			CH_PUSH(&shapes, shape);
	}
	struct ch_recognizer recognizer = {
	    catalog, index,
	    ch_arena_copy(&catalog->arena, shapes.items, shapes.count, sizeof(*shapes.items)),
	    shapes.count, 0};
	CH_ARRAY_RELEASE(&shapes);
	return recognizer;
}

// The first links lead back to the container after just this many nodes.
static bool is_ring(struct ch_recognizer *recognizer, const struct ch_stripped_shape *shape,
                    struct ch_view view, const struct ch_hit *first)
{
	const struct ch_index *index = recognizer->index;
	unsigned word = recognizer->catalog->word;
	uint64_t node = first->start, count = ch_evaluate(shape->ring, view);
	// A node in the middle of a ring looks like its head too, but lies at the start of its like.
	struct ch_hit own = ch_index_find(index, view.address);
	if (count > index->blocks->count ||
	    (own.block != CH_NO_BLOCK && !own.offset && own.size == first->size))
		return false;
	// Real rings are walked a few times at most. Look-alikes could each walk the same long chain.
	for (; count && node != view.address; count--) {
		const uint8_t *bytes = ch_index_bytes(index, node + shape->links[0], word);
		if (!bytes || ++recognizer->ring_steps > RING_STEPS_PER_BLOCK * index->blocks->count)
			return false;
		node = ch_load(bytes, word);
	}
	return !count && node == view.address;
}

// `hit` is the block that the container's pointer leads to.
static bool has_shape(struct ch_recognizer *recognizer, const struct ch_stripped_shape *shape,
                      struct ch_view view, const struct ch_hit *hit)
{
	const struct ch_index *index = recognizer->index;
	if (hit->size <= shape->at || !ch_evaluate(shape->valid, view))
		return false;
	if (shape->block[0]) {
		struct ch_hit block = ch_index_find(index, ch_evaluate(shape->block[0], view));
		if (!ch_index_is_block_of(index, &block, ch_evaluate(shape->block[1], view)))
			return false;
	}
	const char *content = (const char *)ch_index_bytes(index, hit->start, hit->size);
	uint64_t length = shape->text ? ch_evaluate(shape->text, view) : 0;
	if (!content ||
	    (shape->text && (length >= hit->size || strnlen(content, length + 1) != length)))
		return false;
	return !shape->ring || is_ring(recognizer, shape, view, hit);
}

const struct ch_stripped_shape *ch_recognize(struct ch_recognizer *recognizer, struct ch_view view,
                                             uint64_t size)
{
	if (!recognizer->count)
		return NULL;
	struct ch_hit hit =
	    ch_index_find(recognizer->index, ch_load(view.bytes, recognizer->catalog->word));
	if (hit.block == CH_NO_BLOCK || hit.offset)
		return NULL;
	// What lies past the end of the view reads as zeros.
	uint8_t padded[LARGEST] = {0};
	if (size < LARGEST)
		view.bytes = memcpy(padded, view.bytes, size);
	for (size_t i = 0; i < recognizer->count; i++) {
		struct ch_stripped_shape *shape = &recognizer->shapes[i];
		if (!has_shape(recognizer, shape, view, &hit))
			continue;
		if (!shape->was_used)
			shape->was_used = ch_catalog_note(&(struct ch_binding){.catalog = recognizer->catalog},
			                                  shape->section);
		return shape;
	}
	return NULL;
}

uint64_t ch_stripped_size(struct ch_recognizer *recognizer, uint64_t address)
{
	struct ch_range rest = {address, address + LARGEST};
	struct ch_run run;
	unsigned word = recognizer->catalog->word;
	const struct ch_stripped_shape *shape =
	    ch_memory_next_run(recognizer->index->memory, &rest, &run) && run.address == address &&
	            run.size >= word
	        ? ch_recognize(recognizer, (struct ch_view){address, run.bytes}, run.size)
	        : NULL;
	return shape ? shape->size : word;
}
