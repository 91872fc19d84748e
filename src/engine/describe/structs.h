// The types that descriptions add to those of the DWARF: a [struct] that it lacks or only declares,
// and the instances of a generic C struct, such as `list<client>`.
#pragma once

#include "src/engine/describe/catalog.h"

// The type that a description means by this name, or NULL.
const struct ch_type *ch_binding_find_type(struct ch_binding *binding, const char *name);

// Gives a struct that is only declared the members of its [struct] section, if it has one.
void ch_struct_complete(struct ch_type_catalog *catalog, const struct ch_type *type);

// A C struct that a description has given arguments.
static inline bool ch_type_is_instance(const struct ch_type *type)
{
	return type->kind == CH_TYPE_STRUCT && !type->is_cxx && !type->is_rust &&
	       ch_type_argument(type, 0);
}
