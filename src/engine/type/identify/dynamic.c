#include "src/engine/type/identify/dynamic.h"

struct class_names {
	ch_name alive, destroyed;
	const struct ch_formula *is_destroyed; // or NULL
};

static struct class_names *names_of(struct ch_typer *typer, const char *class_name)
{
	struct class_names *names = ch_map_get(&typer->class_names, (uintptr_t)class_name).pointer;
	if (names)
		return names;
	ch_will_change_shared();
	struct ch_type_catalog *catalog = typer->catalog;
	names = ch_map_at(&typer->class_names, (uintptr_t)class_name)->pointer =
	    CH_ARENA_NEW(&typer->arena, struct class_names);
	names->alive = ch_catalog_class_name(catalog, class_name);
	names->is_destroyed = ch_catalog_destroyed(catalog, class_name);
	return names;
}

struct ch_identity ch_identity_of_class(struct ch_typer *typer, const char *class_name,
                                        const struct ch_type *type, const struct ch_hit *hit,
                                        const uint8_t *bytes)
{
	struct class_names *names = names_of(typer, class_name);
	if (!names->is_destroyed || hit->size < CH_DESTROYED_WORDS * typer->word ||
	    !ch_evaluate(names->is_destroyed, (struct ch_view){hit->start, bytes}))
		return (struct ch_identity){
		    .name = names->alive, .type = type, .evidence = CH_EVIDENCE_VTABLE};
	if (!names->destroyed) {
		ch_will_change_shared();
		struct ch_names *all = typer->catalog->names;
		CH_AUTO_FREE char *text = ch_format("%s (destroyed)", ch_names_text(all, names->alive));
		names->destroyed = ch_names_add(all, text);
		ch_map_add(&typer->destroyed_names, names->destroyed);
	}
	return (struct ch_identity){
	    .name = names->destroyed, .type = type, .evidence = CH_EVIDENCE_VTABLE};
}

struct ch_identity ch_identify_by_dispatch(const struct ch_sighting *seen)
{
	struct ch_typer *typer = seen->typer;
	const struct ch_hit *hit = seen->hit;
	struct ch_view view = ch_view_at((struct ch_view){hit->start, seen->bytes}, hit->offset);
	const struct ch_type *type =
	    ch_symbols_function_class(typer->symbols, ch_evaluate(seen->facts->dispatch, view));
	// Such objects are often given a recycled block, which may be larger.
	if (!type || type->size > hit->size || !ch_type_holds_at(type, hit->offset, seen->target) ||
	    (hit->size - type->size) / 8 > type->size)
		return CH_UNKNOWN;
	return ch_identity_of_class(typer, ch_type_name(type), type, hit, seen->bytes);
}

struct ch_identity ch_identify_coroutine(struct ch_typer *typer, const struct ch_hit *hit,
                                         const uint8_t *bytes)
{
	enum {
		FIRST_PAGE = 4096,
		NEARBY_BITS = 24 // the two functions are compiled together
	};
	if (hit->size < 3 * typer->word)
		return CH_UNKNOWN;
	uint64_t resume = ch_load(bytes, typer->word);
	uint64_t destroy = ch_load(bytes + typer->word, typer->word);
	uint64_t distance = CH_MAX(resume, destroy) - CH_MIN(resume, destroy);
	if (destroy < FIRST_PAGE || !distance || (resume && distance >> NEARBY_BITS) ||
	    ch_index_find(typer->index, destroy).block != CH_NO_BLOCK ||
	    !ch_process_module(typer->process, destroy))
		return CH_UNKNOWN;
	const uint64_t key = ch_hash_bytes(bytes, 2 * typer->word);
	struct ch_identity *identity = ch_map_get(&typer->coroutines, key).pointer;
	if (!identity) {
		ch_will_change_shared();
		identity = CH_ARENA_NEW(&typer->arena, struct ch_identity);
		struct ch_coroutine frame;
		if (ch_symbols_coroutine(typer->symbols, resume, destroy, &frame))
			*identity =
			    (struct ch_identity){.name = ch_names_add_safe(typer->catalog->names, frame.name),
			                         .type = frame.type,
			                         .evidence = CH_EVIDENCE_TAG};
		ch_map_at(&typer->coroutines, key)->pointer = identity;
	}
	// A frame that the compiler has put inside its caller's starts no block.
	return identity->type && identity->type->size > hit->size ? CH_UNKNOWN : *identity;
}
