// One page of the blocks, slabs and objects that pass a filter, in a chosen order. It takes time in
// step with the heap, wherever the page lies.
#pragma once

#include "src/query/catalog.h"

enum ch_block_order {
	CH_ORDER_ADDRESS,
	CH_ORDER_SIZE,
	CH_ORDER_RETAINED,
	CH_ORDER_TYPE,
	CH_ORDER_OWNER,
	CH_ORDER_STATE,
	CH_ORDER_COUNT,
};

// What is NULL lets all pass. Pools' objects pass only if there is a `type`, `owner` or `under`.
struct ch_block_query {
	const char *type, *owner; // exact names
	const char *under;        // an owner, with all that are beneath it
	const char *search;       // part of the type, owner or state, or the start of the address
	bool (*accepts)(const void *context, uint32_t id);
	const void *context;
	enum ch_block_order order; // equal ones are by address
	bool descends;
	uint64_t offset, limit;
};

struct ch_block_page {
	CH_ARRAY(uint32_t) ids; // as in the catalog
	size_t total;           // on all pages
};

struct ch_block_page *ch_block_page_create(const struct ch_snapshot *snapshot,
                                           const struct ch_catalog *catalog,
                                           const struct ch_block_query *query);
void ch_block_page_destroy(struct ch_block_page *page);
CH_DEFINE_AUTO(ch_block_page)

// The slab with this id, or NULL for a block or an object.
const struct ch_snapshot_slab *ch_slab_of_id(const struct ch_snapshot *snapshot, uint32_t id);
struct ch_mixed_tally ch_retained_by_id(const struct ch_snapshot *snapshot,
                                        const struct ch_catalog *catalog, uint32_t id);
