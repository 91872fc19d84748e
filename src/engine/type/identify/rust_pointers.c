#include "src/engine/type/identify/rust_pointers.h"

#include "src/engine/type/identify/identity.h"
#include "src/engine/type/identify/validity.h"

// Those with the generic arguments of the function. There are several where code was merged.
static const struct ch_types *instances_for(struct ch_type_catalog *catalog, const char *generic,
                                            uint64_t function)
{
	const uint64_t key[] = {(uintptr_t)generic, function};
	uint64_t hash = ch_hash_bytes(key, sizeof(key));
	const struct ch_types *known = ch_map_get(&catalog->instances, hash).constant;
	if (known)
		return known;
	ch_will_change_shared();
	struct ch_types found = ch_symbols_instances_like(catalog->symbols, generic, function);
	struct ch_types kept = {
	    ch_arena_copy(&catalog->arena, found.items, found.count, sizeof(*found.items)),
	    found.count};
	free((void *)found.items);
	known = ch_arena_copy(&catalog->arena, &kept, 1, sizeof(kept));
	return ch_map_at(&catalog->instances, hash)->constant = known;
}

static const struct ch_type *erased_type(const struct ch_sighting *seen, struct ch_view view)
{
	struct ch_type_catalog *catalog = seen->typer->catalog;
	const struct ch_setting *generic = ch_catalog_setting(catalog, seen->target, "instance");
	uint64_t function = ch_evaluate(seen->facts->dispatch, view);
	if (!generic || !ch_process_module(catalog->process, function))
		return NULL;
	const struct ch_types *types = instances_for(catalog, generic->value, function);
	return types->count == 1 &&
	               ch_index_is_block_of(seen->typer->index, seen->hit, types->items[0]->size)
	           ? types->items[0]
	           : NULL;
}

struct ch_identity ch_identify_rust_target(const struct ch_sighting *seen)
{
	const struct ch_hit *hit = seen->hit;
	uint64_t size = seen->facts->size;
	if (!size || size > hit->size - hit->offset ||
	    (hit->start + hit->offset) % CH_MIN(seen->facts->alignment, seen->typer->word))
		return CH_UNKNOWN;
	struct ch_view view = {hit->start + hit->offset, seen->bytes + hit->offset};
	const struct ch_type *erased = seen->facts->dispatch ? erased_type(seen, view) : NULL;
	if (erased)
		return ch_identity_object(seen->typer, erased, 0, CH_EVIDENCE_OWNED);
	if (ch_validate(seen->typer, NULL, seen->target, view).is_invalid)
		return CH_UNKNOWN;
	bool is_whole = !seen->facts->dispatch && ch_index_is_block_of(seen->typer->index, hit, size);
	return ch_identity_object(seen->typer, seen->target, hit->offset,
	                          is_whole ? CH_EVIDENCE_POINTER : CH_EVIDENCE_PART);
}
