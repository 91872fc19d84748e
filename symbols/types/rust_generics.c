// The instances of Rust's generic types. A type may be defined in a unit that never points to it.
#include "symbols/dwarf/code.h"
#include "symbols/names/catalog.h"
#include "symbols/types/type_table.h"

typedef CH_ARRAY(const struct ch_type *) type_list;

// With `arguments`, only the instance whose name in DWARF ends so.
static void add_instances(struct ch_image *image, const char *bare_name, const char *arguments,
                          type_list *found)
{
	const char *colon = strrchr(bare_name, ':');
	uint32_t stem = ch_stem_hash(colon ? colon + 1 : bare_name);
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (unit, &image->units) {
		if (!(*unit)->is_rust)
			continue;
		ch_unit_outline(*unit);
		CH_FOR_EACH (node, &(*unit)->nodes) {
			if (node->stem != stem || node->is_declaration || !ch_tag_is_record(node->tag))
				continue;
			Dwarf_Die die = ch_node_die(*unit, node);
			const char *name = ch_die_name(&die);
			if (!name || (arguments && strcmp(strchrnul(name, '<'), arguments) != 0) ||
			    !ch_map_add(&seen, ch_node_likeness(*unit, node)))
				continue;
			const struct ch_type *type = ch_type_from_die(image->symbols, &die);
			if (strcmp(type->bare_name, bare_name) == 0 && ch_map_add(&seen, type->id))
				CH_PUSH(found, type);
		}
	}
}

struct ch_types ch_symbols_rust_instances(struct ch_symbols *symbols, const char *bare_name)
{
	type_list found = {0};
	CH_FOR_EACH (module, &symbols->process->modules) {
		if (ch_symbols_status(symbols, module) == CH_DEBUG_DWARF)
			add_instances(ch_image_of(symbols, module), bare_name, NULL, &found);
	}
	return (struct ch_types){found.items, found.count};
}

struct ch_types ch_symbols_instances_like(struct ch_symbols *symbols, const char *bare_name,
                                          uint64_t function)
{
	enum {
		MOST_COPIES = 16
	};
	struct ch_image *image = ch_image_at(symbols, function);
	Dwarf_Die copies[MOST_COPIES];
	size_t count = image ? ch_code_functions_at(image, function, MOST_COPIES, copies) : 0;
	type_list found = {0};
	for (size_t i = 0; i < count; i++) {
		const char *name = ch_die_name(&copies[i]);
		if (name && strchr(name, '<'))
			add_instances(image, bare_name, strchr(name, '<'), &found);
	}
	return (struct ch_types){found.items, found.count};
}
