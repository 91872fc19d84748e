#include "src/engine/type/stated.h"

#include "base/type_keywords.h"
#include "src/engine/type/objects.h"
#include "src/engine/type/pointers.h"
#include "src/engine/type/rescan.h"

enum {
	MOST_ANCESTORS = 64 // that are looked at
};

struct named_type {
	ch_name name;
	const struct ch_type *type; // or NULL
};

// Objects of one type share its text.
static const struct named_type *type_named(struct ch_scanner *scanner, const char *stated)
{
	const struct named_type *known = ch_map_get(&scanner->stated_types, (uintptr_t)stated).constant;
	if (known)
		return known;
	ch_will_change_shared();
	CH_AUTO_FREE char *text = ch_without_type_keywords(stated);
	const struct named_type named = {ch_names_add_safe(scanner->catalog->names, text),
	                                 ch_symbols_probe_type(scanner->catalog->symbols, text)};
	return ch_map_at(&scanner->stated_types, (uintptr_t)stated)->constant =
	           ch_arena_copy(scanner->arena, &named, 1, sizeof(named));
}

struct ch_identity ch_stated_identity(struct ch_scanner *scanner, const struct ch_hit *hit)
{
	const struct ch_pieces *pieces = scanner->index->pieces;
	const struct ch_cut_slab *slab =
	    pieces->kinds[hit->block] == CH_PIECE_FOUND ? ch_slab_at(pieces, hit->start) : NULL;
	if (slab && slab->slot_type)
		return ch_identity_object(&scanner->typer, slab->slot_type, 0, CH_EVIDENCE_TAG);
	const struct ch_stated_object *stated = ch_stated_at(pieces, hit->start);
	if (!stated || !stated->type)
		return CH_UNKNOWN;
	const struct named_type *named = type_named(scanner, stated->type);
	const struct ch_type *type = named->type;
	uint64_t size = type ? ch_facts_of(scanner, type)->size : 0;
	if (!size || size > hit->size)
		return (struct ch_identity){.name = named->name, .evidence = CH_EVIDENCE_TAG};
	if (hit->size < 2 * size || ch_facts_of(scanner, type)->is_flexible)
		return ch_identity_object(&scanner->typer, type, 0, CH_EVIDENCE_TAG);
	return ch_identity_array(&scanner->typer, type, 0, hit->size / size, CH_EVIDENCE_TAG);
}

static bool descends_from(const struct ch_pieces *pieces, uint64_t object, uint64_t ancestor)
{
	for (int steps = 0; object && object != ancestor && steps < MOST_ANCESTORS; steps++) {
		const struct ch_stated_object *stated = ch_stated_at(pieces, object);
		object = stated ? stated->parent : 0;
	}
	return object == ancestor;
}

uint32_t ch_stated_kind(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                        const struct ch_hit *hit, uint32_t kind)
{
	const struct ch_pieces *pieces = scanner->index->pieces;
	const struct ch_stated_object *stated = ch_stated_at(pieces, hit->start);
	if (!stated || !stated->parent || scanner->graph->kinds.items[kind].rank >= CH_RANK_REFERENCE ||
	    (pointer->source < pieces->blocks.count &&
	     descends_from(pieces, pieces->blocks.address[pointer->source], stated->parent)))
		return kind;
	return ch_plain_kind(scanner, pointer, CH_RANK_REFERENCE);
}

// Each parent's children, as a chain of 1 + their blocks.
struct families {
	uint32_t *first_child, *next_sibling;
};

static void find_families(const struct ch_scanner *scanner, struct families *families)
{
	const struct ch_pieces *pieces = scanner->index->pieces;
	families->first_child = ch_alloc_column(pieces->blocks.count, sizeof(uint32_t));
	families->next_sibling = ch_alloc_column(pieces->blocks.count, sizeof(uint32_t));
	CH_FOR_EACH (stated, &pieces->pools->stated) {
		ch_block child = ch_index_starting_at(scanner->index, stated->address);
		ch_block parent = ch_index_starting_at(scanner->index, stated->parent);
		if (child == CH_NO_BLOCK || parent == CH_NO_BLOCK || families->next_sibling[child] ||
		    families->first_child[parent] == child + 1)
			continue;
		families->next_sibling[child] = families->first_child[parent];
		families->first_child[parent] = child + 1;
	}
}

// The edge is weaker than a typed member's, whose name says more.
static void follow_children(struct ch_scanner *scanner, struct families *families, ch_block parent)
{
	struct ch_scope *scope =
	    ch_scope_of_vertex(scanner, NULL, (struct ch_context){0}, "[children]");
	for (uint32_t at = families->first_child[parent]; at; at = families->next_sibling[at - 1]) {
		struct ch_hit child = ch_index_block(scanner->index, at - 1);
		struct ch_pointer pointer = ch_word_from(scanner, scope, parent, parent, child.start);
		ch_arrive(scanner, &pointer, &child, ch_plain_kind(scanner, &pointer, CH_RANK_OPAQUE),
		          CH_READING_UNKNOWN);
	}
	families->first_child[parent] = 0;
}

void ch_follow_stated_parents(struct ch_scanner *scanner)
{
	if (!ch_has_stated_objects(scanner))
		return;
	struct families families;
	find_families(scanner, &families);
	__typeof__(*scanner->newly_reached) reached = {0};
	for (ch_block block = 0; block < scanner->graph->blocks->count; block++) {
		const struct ch_vertex_entry *entry = &scanner->graph->entries[block];
		if (entry->arrival && !ch_is_settled(scanner, entry) && families.first_child[block])
			CH_PUSH(&reached, block);
	}
	scanner->newly_reached = &reached;
	for (; reached.count; ch_drain(scanner)) {
		while (reached.count)
			follow_children(scanner, &families, reached.items[--reached.count]);
	}
	scanner->newly_reached = NULL;
	CH_ARRAY_RELEASE(&reached);
	free(families.first_child);
	free(families.next_sibling);
}
