#include "symbols/names/rust_crates.h"

#include "symbols/dwarf/outline.h"
#include "symbols/files/context.h"
#include "symbols/spelling/rust_paths.h"

// Of a namespace that lies in nothing but namespaces.
struct module {
	const char *crate;
	uint64_t path;
};

// `paths` has the first module in which each name was met.
static void note_type(struct ch_rust_crates *crates, struct ch_map *paths, struct module module,
                      const char *name)
{
	uint64_t key = ch_rust_namesake_key(ch_slice_of(module.crate),
	                                    (struct ch_slice){name, strcspn(name, "<")});
	union ch_value *first = ch_map_at(paths, key);
	if (!first->number)
		first->number = module.path | 1;
	else if (first->number != (module.path | 1))
		ch_map_add(&crates->namesakes, key);
}

static void note_unit(struct ch_rust_crates *crates, struct ch_map *paths,
                      const struct ch_unit *unit)
{
	CH_AUTO_FREE struct module *modules = ch_alloc(unit->nodes.count + 1, sizeof(*modules));
	CH_FOR_EACH (node, &unit->nodes) {
		struct module outer = modules[node->parent];
		if (node->parent && (!outer.crate || ch_rust_is_standard(ch_slice_of(outer.crate))))
			continue;
		Dwarf_Die die = ch_node_die(unit, node);
		const char *name = ch_die_own_string(&die, DW_AT_name);
		if (name && node->tag == DW_TAG_namespace)
			modules[node - unit->nodes.items + 1] = (struct module){
			    outer.crate ? outer.crate : name, ch_hash_pair(outer.path, ch_hash_text(name))};
		else if (name && outer.crate && ch_tag_is_tagged(node->tag))
			note_type(crates, paths, outer, name);
		else if (outer.crate && ch_die_flag(&die, DW_AT_main_subprogram))
			crates->own = outer.crate;
	}
}

const struct ch_rust_crates *ch_rust_crates_of(struct ch_image *image)
{
	if (image->loaded.crates)
		return &image->crates;
	image->loaded.crates = true;
	ch_image_outline(image);
	CH_AUTO_MAP paths = {0};
	CH_FOR_EACH (unit, &image->units) {
		if ((*unit)->is_rust)
			note_unit(&image->crates, &paths, *unit);
	}
	return &image->crates;
}
