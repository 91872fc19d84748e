#include "src/render/sql/index.h"

#include "base/alloc.h"

// A counting sort. The counts lie two places late, so that placing the items moves each key's
// start to where it belongs.
void ch_sql_index_build(struct ch_sql_index *index, const uint32_t *keys, size_t count,
                        const uint32_t *ranks, size_t key_count)
{
	uint32_t *first = index->first = ch_alloc_column(key_count + 2, sizeof(*first));
	index->items = ch_alloc_column(count, sizeof(*index->items));
	for (size_t i = 0; i < count; i++)
		first[(ranks ? ranks[keys[i]] : keys[i]) + 2]++;
	for (size_t key = 2; key < key_count + 2; key++)
		first[key] += first[key - 1];
	for (size_t i = 0; i < count; i++)
		index->items[first[(ranks ? ranks[keys[i]] : keys[i]) + 1]++] = i;
}

void ch_sql_index_release(struct ch_sql_index *index)
{
	free(index->first);
	free(index->items);
}
