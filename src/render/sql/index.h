// Items in the order of a small key, so that those with one key can be had without a scan.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The items from `first` up to `end`: of `list`, or of the table itself when that is NULL.
struct ch_sql_span {
	const uint32_t *list;
	size_t first, end;
};

// Zero-initialised, it is not built yet.
struct ch_sql_index {
	uint32_t *first; // by key, and one more
	uint32_t *items;
};

// The key of item I is keys[I], or ranks[keys[I]] when there are ranks.
void ch_sql_index_build(struct ch_sql_index *index, const uint32_t *keys, size_t count,
                        const uint32_t *ranks, size_t key_count);
void ch_sql_index_release(struct ch_sql_index *index);

static inline struct ch_sql_span ch_sql_index_find(const struct ch_sql_index *index, size_t key)
{
	return (struct ch_sql_span){index->items, index->first[key], index->first[key + 1]};
}
