#include "symbols/dwarf/node_table.h"

#include "symbols/dwarf/table_cache.h"

static bool ids_fit(void *context, struct ch_cache_piece content)
{
	const struct ch_image *image = context;
	const struct ch_node_id *ids = content.bytes;
	for (size_t i = 0; i < content.size / sizeof(*ids); i++) {
		if (ids[i].unit >= image->units.count ||
		    ids[i].node >= image->units.items[ids[i].unit]->nodes.count)
			return false;
	}
	return content.size % sizeof(*ids) == 0;
}

struct ch_node_table ch_node_table_load(struct ch_image *image, const char *name,
                                        ch_node_ids (*make)(struct ch_image *image))
{
	ch_image_outline(image);
	CH_AUTO(ch_cache_entry) *entry = ch_table_entry(image, name);
	struct ch_mapped mapping;
	if (entry && ch_cache_find(entry, ids_fit, image, &mapping)) {
		CH_PUSH(&image->cached_tables, mapping);
		return (struct ch_node_table){mapping.bytes, (mapping.size - CH_CACHE_TRAILER) /
		                                                 sizeof(struct ch_node_id)};
	}
	ch_node_ids ids = make(image);
	CH_PUSH(&image->made_tables, ids.items);
	if (entry)
		ch_cache_store(entry, &(struct ch_cache_piece){ids.items, ids.count * sizeof(*ids.items)},
		               1, NULL);
	return (struct ch_node_table){ids.items, ids.count};
}
