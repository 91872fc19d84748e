// Objects whose true class is told by an address in them: of a vtable, or of a function.
#pragma once

#include "src/engine/type/identify/identity.h"

// A block of this class, by the name that the user knows: `Client` for make_shared's. The class's
// name must last as long as the symbols. The type may be NULL.
struct ch_identity ch_identity_of_class(struct ch_typer *typer, const char *class_name,
                                        const struct ch_type *type, const struct ch_hit *hit,
                                        const uint8_t *bytes);

// Only the storage of such an object is left, and its words are stale.
static inline bool ch_is_destroyed(const struct ch_typer *typer, const struct ch_identity *identity)
{
	return typer->destroyed_names.count && identity->name &&
	       ch_map_get(&typer->destroyed_names, identity->name).number;
}

// For a pointer to a type that has a `dispatch`.
struct ch_identity ch_identify_by_dispatch(const struct ch_sighting *seen);

struct ch_identity ch_identify_coroutine(struct ch_typer *typer, const struct ch_hit *hit,
                                         const uint8_t *bytes);
