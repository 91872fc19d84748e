#include "src/engine/type/described_pools.h"

#include "base/sort.h"
#include "src/engine/type/edges.h"

// A list that loops ends at the first slot that comes twice.
static void note_free_slots(struct ch_scanner *scanner, const struct ch_container *layout,
                            struct ch_view view)
{
	struct ch_map *slots = &scanner->typing->pool_evidence.free_slots;
	ch_map_add(&scanner->pool_clues.freed_types, layout->element.value->id);
	uint64_t slot = ch_evaluate(layout->free_list, view), next;
	for (; slot && !ch_map_get(slots, slot).number &&
	       ch_memory_word(scanner->index->memory, slot + layout->hook, &next);
	     slot = next)
		ch_map_add(slots, slot);
}

// Empty if the range lies in no block and no mapping.
static struct ch_range slab_around(const struct ch_scanner *scanner, struct ch_range used)
{
	const struct ch_pieces *pieces = scanner->index->pieces;
	struct ch_hit hit = ch_index_find(scanner->index, used.start);
	if (hit.block != CH_NO_BLOCK && used.end <= hit.start + hit.size &&
	    (!pieces || pieces->kinds[hit.block] == CH_PIECE_BLOCK))
		return (struct ch_range){hit.start, hit.start + hit.size};
	const struct ch_range *mapping = ch_ranges_after(&scanner->roots->mappings, used.start);
	bool is_mapped = mapping && mapping->start <= used.start && used.end <= mapping->end;
	return is_mapped ? used : (struct ch_range){0};
}

void ch_scan_pool(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_container *layout = place->slot->layout;
	if (!scanner->options->looks_for_pools || scanner->is_among_unreached)
		return;
	ch_will_change_shared();
	if (layout->free_list)
		note_free_slots(scanner, layout, view);
	struct ch_range used = {ch_evaluate(layout->addresses[0], view),
	                        layout->end ? ch_evaluate(layout->end, view) : 0};
	if (!used.start || used.start == used.end)
		return;
	bool is_sound = used.start < used.end && used.start % scanner->word == 0 &&
	                ch_index_bytes(scanner->index, used.start, used.end - used.start);
	struct ch_range extent = is_sound ? slab_around(scanner, used) : (struct ch_range){0};
	ch_container_found(layout, extent.end ? CH_FOUND_FIT : CH_FOUND_CONTRADICTION);
	if (extent.end)
		CH_PUSH(&scanner->pool_clues.described, (struct ch_described_slab){extent, used, layout});
}

static const struct ch_pool *pool_of(struct ch_scanner *scanner, struct ch_map *pools,
                                     const struct ch_container *layout)
{
	union ch_value *known = ch_map_at(pools, (uintptr_t)layout);
	if (!known->constant) {
		const struct ch_type *slot = layout->element.value;
		bool has_free_list = slot && ch_map_get(&scanner->pool_clues.freed_types, slot->id).number;
		const struct ch_pool pool = {
		    .name = ch_arena_strdup(&scanner->catalog->arena,
		                            ch_names_text(scanner->catalog->names, layout->storage_name)),
		    .lifetime = has_free_list ? CH_POOL_FREES_EACH : CH_POOL_FREES_ALL};
		known->constant = ch_arena_copy(&scanner->catalog->arena, &pool, 1, sizeof(pool));
	}
	return known->constant;
}

// What the block was taken for stays its name, and is scanned if it is only the header.
static void keep_type(struct ch_scanner *scanner, struct ch_cut_slab *slab)
{
	ch_block block = ch_index_starting_at(scanner->index, slab->extent.start);
	uint64_t header = slab->unlisted.start - slab->extent.start;
	if (block == CH_NO_BLOCK || !header)
		return;
	const struct ch_identity *identity = &ch_reading_at(scanner, block)->identity;
	slab->type_name = identity->name;
	if (identity->type && !identity->count && !identity->start &&
	    ch_facts_of(scanner, identity->type)->size <= header)
		slab->type = identity->type;
}

void ch_add_described_slabs(struct ch_scanner *scanner, ch_cut_slabs *slabs)
{
	__auto_type described = &scanner->pool_clues.described;
	ch_sort_by_key(described->items, described->count, sizeof(*described->items),
	               offsetof(struct ch_described_slab, used.start));
	CH_AUTO_MAP pools = {0};
	CH_FOR_EACH (each, described) {
		if (slabs->count && each->extent.start < slabs->items[slabs->count - 1].extent.end)
			continue;
		const struct ch_element *element = &each->layout->element;
		struct ch_cut_slab slab = {.extent = each->extent,
		                           .unlisted = each->used,
		                           .pool = pool_of(scanner, &pools, each->layout),
		                           .is_inferred = true,
		                           .is_described = true};
		if (element->value && element->size % scanner->word == 0) {
			slab.slot_type = element->value;
			slab.slot_size = element->size;
		}
		keep_type(scanner, &slab);
		CH_PUSH(slabs, slab);
	}
}
