#include "src/query/catalog.h"

#include "src/query/totals.h"

// Ids grouped by key, in compressed sparse rows.
struct buckets {
	uint32_t *first, *ids;
};

struct ch_catalog {
	struct ch_names names; // of types and owners
	struct buckets by_type, by_owner, by_target;
	struct buckets of_malloc; // only if there are slabs
	size_t block_count;
	struct ch_mixed_tally *retained;
};

// A counting sort. The key of an id is `column[id]`, or `keys` of that unless `keys` is NULL.
static struct buckets group(const uint32_t *column, size_t count, const uint32_t *keys,
                            size_t key_count)
{
	struct buckets buckets = {ch_alloc_column(key_count + 1, sizeof(uint32_t)),
	                          ch_alloc_column(count, sizeof(uint32_t))};
	for (size_t id = 0; id < count; id++)
		buckets.first[keys ? keys[column[id]] : column[id]]++;
	for (size_t key = 1; key <= key_count; key++)
		buckets.first[key] += buckets.first[key - 1];
	for (size_t id = count; id-- > 0;)
		buckets.ids[--buckets.first[keys ? keys[column[id]] : column[id]]] = id;
	return buckets;
}

// By address. A slab comes before its objects, and stands for its parts.
static struct ch_ids list_entries(const struct ch_snapshot *snapshot)
{
	const struct ch_blocks *live = &snapshot->live;
	uint32_t *ids = ch_alloc_column(live->count + snapshot->slabs.count, sizeof(*ids));
	size_t count = 0;
	for (size_t block = 0, slab = 0; block < live->count || slab < snapshot->slabs.count;) {
		if (slab < snapshot->slabs.count &&
		    (block == live->count ||
		     snapshot->slabs.items[slab].extent.start <= live->address[block]))
			ids[count++] = live->count + slab++;
		else if (!ch_row_is_of_slabs(ch_row_of(snapshot, block++)))
			ids[count++] = block - 1;
	}
	return (struct ch_ids){ids, count};
}

// `keys` is by row.
static struct buckets group_entries(const struct ch_snapshot *snapshot, const uint32_t *keys,
                                    size_t key_count)
{
	size_t blocks = snapshot->live.count;
	if (!snapshot->slabs.count)
		return group(snapshot->row, blocks, keys, key_count);
	struct ch_ids entries = list_entries(snapshot);
	CH_AUTO_FREE uint32_t *rows = ch_alloc_column(entries.count, sizeof(*rows));
	for (size_t i = 0; i < entries.count; i++) {
		uint32_t id = entries.items[i];
		rows[i] = id < blocks ? snapshot->row[id] : snapshot->slabs.items[id - blocks].row;
	}
	struct buckets buckets = group(rows, entries.count, keys, key_count);
	for (size_t i = 0; i < entries.count; i++)
		buckets.ids[i] = entries.items[buckets.ids[i]];
	free((void *)entries.items);
	return buckets;
}

// Bucket 1 has them.
static struct buckets group_malloc_blocks(const struct ch_snapshot *snapshot)
{
	CH_AUTO_FREE uint32_t *keys = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*keys));
	for (size_t i = 0; i < snapshot->rows.count; i++)
		keys[i] = !snapshot->rows.items[i].objects;
	return group_entries(snapshot, keys, 2);
}

static struct ch_ids bucket(struct buckets buckets, uint32_t key)
{
	return (struct ch_ids){buckets.ids + buckets.first[key],
	                       buckets.first[key + 1] - buckets.first[key]};
}

static void release(struct buckets buckets)
{
	free(buckets.first);
	free(buckets.ids);
}

static struct ch_mixed_tally *sum_retained(const struct ch_snapshot *snapshot)
{
	struct ch_mixed_tally *retained = ch_alloc_column(snapshot->live.count, sizeof(*retained));
	CH_AUTO(ch_dominators) *dominators = ch_dominators_create(snapshot);
	for (size_t i = snapshot->live.count; i-- > 0;) {
		ch_block block = dominators->order[i], parent = dominators->parent[block];
		ch_mixed_add(&retained[block], ch_mixed_of_block(snapshot, block));
		if (parent != CH_NO_BLOCK)
			ch_mixed_add(&retained[parent], retained[block]);
	}
	return retained;
}

struct ch_catalog *ch_catalog_create(const struct ch_snapshot *snapshot)
{
	struct ch_catalog *catalog = CH_NEW(struct ch_catalog);
	catalog->retained = sum_retained(snapshot);
	CH_AUTO_FREE ch_name *types = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*types));
	CH_AUTO_FREE ch_name *owners = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*owners));
	CH_AUTO_TEXT path = {0};
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		types[i] = ch_names_add(&catalog->names, ch_row_type(snapshot, row));
		owners[i] = ch_names_add(&catalog->names, ch_owner_name(snapshot, row->owner, &path));
	}
	size_t blocks = snapshot->live.count, names = catalog->names.strings.count + 1;
	catalog->by_type = group_entries(snapshot, types, names);
	catalog->by_owner = group_entries(snapshot, owners, names);
	catalog->block_count = blocks;
	if (snapshot->slabs.count)
		catalog->of_malloc = group_malloc_blocks(snapshot);
	catalog->by_target = group(snapshot->edges.target, snapshot->edges.count, NULL, blocks);
	return catalog;
}

void ch_catalog_destroy(struct ch_catalog *catalog)
{
	if (!catalog)
		return;
	ch_names_release(&catalog->names);
	release(catalog->by_type);
	release(catalog->by_owner);
	release(catalog->by_target);
	release(catalog->of_malloc);
	free(catalog->retained);
	free(catalog);
}

struct ch_ids ch_catalog_of_malloc(const struct ch_catalog *catalog)
{
	return catalog->of_malloc.first ? bucket(catalog->of_malloc, 1)
	                                : (struct ch_ids){.count = catalog->block_count};
}

struct ch_ids ch_catalog_of_type(const struct ch_catalog *catalog, const char *type)
{
	return bucket(catalog->by_type, ch_names_find(&catalog->names, type));
}

struct ch_ids ch_catalog_of_owner(const struct ch_catalog *catalog, const char *path)
{
	return bucket(catalog->by_owner, ch_names_find(&catalog->names, path));
}

struct ch_ids ch_catalog_referrers(const struct ch_catalog *catalog, ch_block block)
{
	return bucket(catalog->by_target, block);
}

struct ch_mixed_tally ch_catalog_retained(const struct ch_catalog *catalog, ch_block block)
{
	return catalog->retained[block];
}
