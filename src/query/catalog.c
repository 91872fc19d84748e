#include "src/query/catalog.h"

#include "src/query/totals.h"

// Ids grouped by key, in compressed sparse rows.
struct buckets {
	uint32_t *first, *ids;
};

struct ch_catalog {
	struct ch_names names; // of types and owners
	struct buckets by_type, by_owner, by_target;
	struct ch_tally *retained;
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

static struct ch_tally *sum_retained(const struct ch_snapshot *snapshot)
{
	struct ch_tally *retained = ch_alloc_column(snapshot->live.count, sizeof(*retained));
	CH_AUTO(ch_dominators) *dominators = ch_dominators_create(snapshot);
	for (size_t i = snapshot->live.count; i-- > 0;) {
		ch_block block = dominators->order[i], parent = dominators->parent[block];
		ch_tally_add(&retained[block],
		             (struct ch_tally){1, ch_blocks_size(&snapshot->live, block)});
		if (parent != CH_NO_BLOCK)
			ch_tally_add(&retained[parent], retained[block]);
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
	catalog->by_type = group(snapshot->row, blocks, types, names);
	catalog->by_owner = group(snapshot->row, blocks, owners, names);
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
	free(catalog->retained);
	free(catalog);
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

struct ch_tally ch_catalog_retained(const struct ch_catalog *catalog, ch_block block)
{
	return catalog->retained[block];
}
