// Names and enums are proved as their records are read (snapshot_codec.c). This file proves what
// holds between records.
#include "formats/snapshot.h"

#define REQUIRE(condition, problem)                                                                \
	do {                                                                                           \
		if (!(condition))                                                                          \
			return ch_error_corrupt(problem);                                                      \
	} while (0)

static bool add(uint64_t *sum, uint64_t more)
{
	return more <= CH_MAX_SUM && (*sum += more) <= CH_MAX_SUM;
}

static bool add_tally(struct ch_tally *sum, struct ch_tally more)
{
	return add(&sum->count, more.count) && add(&sum->bytes, more.bytes);
}

static bool are_equal(struct ch_tally a, struct ch_tally b)
{
	return a.count == b.count && a.bytes == b.bytes;
}

static struct ch_error *check_owners(const struct ch_snapshot *snapshot)
{
	const struct ch_owner *owners = snapshot->owners.items;
	REQUIRE(snapshot->owners.count && owners[0].kind == CH_OWNER_PROCESS && !owners[0].parent &&
	            !owners[0].label,
	        "the owner tree has no top");
	CH_AUTO_FREE uint8_t *depth = ch_alloc(snapshot->owners.count, 1);
	CH_AUTO_MAP siblings = {0};
	for (size_t i = 1; i < snapshot->owners.count; i++) {
		REQUIRE(owners[i].parent < i, "an owner comes before its parent");
		REQUIRE(owners[i].kind != CH_OWNER_PROCESS, "the owner tree has two tops");
		REQUIRE(owners[i].label, "an owner has no label");
		REQUIRE(ch_map_add(&siblings, ch_key_pair(owners[i].parent, owners[i].label)),
		        "two owners have one parent and one label");
		depth[i] = depth[owners[i].parent] + 1;
		REQUIRE(depth[i] <= CH_MAX_OWNER_DEPTH, "the owner tree is too deep");
	}
	return NULL;
}

static struct ch_error *check_rows(const struct ch_snapshot *snapshot)
{
	struct ch_tally sum = {0};
	uint64_t waste = 0;
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		REQUIRE(row->owner < snapshot->owners.count, "a row has no owner");
		REQUIRE(row->thread <= snapshot->threads.count, "a row has no thread");
		REQUIRE(add_tally(&sum, row->tally) && add(&sum.count, row->objects) &&
		            add(&waste, row->waste),
		        "rows overflow");
		REQUIRE(row->pool || (!row->objects && i < snapshot->rows.count), "a row has no pool");
		REQUIRE(!row->objects || !row->tally.count, "a row has both objects and blocks");
	}
	return NULL;
}

static struct ch_error *check_totals(const struct ch_snapshot *snapshot)
{
	struct ch_tally by_row = {0}, by_size = {0}, by_allocator = {0}, rest = {0};
	CH_FOR_EACH (row, &snapshot->rows)
		ch_tally_add(&by_row, row->tally);
	CH_FOR_EACH (size, &snapshot->sizes) {
		struct ch_tally tally = {.count = size->count};
		REQUIRE(size == snapshot->sizes.items || size[-1].size < size->size,
		        "sizes are out of order");
		REQUIRE(!__builtin_mul_overflow(size->size, size->count, &tally.bytes) &&
		            add_tally(&by_size, tally),
		        "sizes overflow");
	}
	CH_FOR_EACH (allocator, &snapshot->allocators) {
		REQUIRE(add_tally(&by_allocator, allocator->live) && add_tally(&rest, allocator->cached) &&
		            add_tally(&rest, allocator->free) && add(&rest.bytes, allocator->overhead),
		        "allocators overflow");
	}
	CH_FOR_EACH (wish, &snapshot->hint_wishes)
		REQUIRE(add_tally(&rest, wish->untyped), "hints overflow");
	REQUIRE(are_equal(by_row, by_size), "rows and sizes do not add up alike");
	REQUIRE(are_equal(by_row, by_allocator), "rows and allocators do not add up alike");
	REQUIRE(snapshot->stack_only.count <= by_row.count &&
	            snapshot->stack_only.bytes <= by_row.bytes,
	        "stacks hold more than is live");
	return NULL;
}

static bool is_sound(struct ch_extent extent)
{
	return extent.held <= extent.bytes && extent.used <= extent.bytes;
}

static bool add_extent(struct ch_extent *sum, struct ch_extent more)
{
	return is_sound(more) && add(&sum->bytes, more.bytes) && add(&sum->held, more.held) &&
	       add(&sum->used, more.used);
}

static bool are_equal_extents(struct ch_extent a, struct ch_extent b)
{
	return a.bytes == b.bytes && a.held == b.held && a.used == b.used;
}

static struct ch_error *check_regions(const struct ch_snapshot *snapshot)
{
	const struct ch_account *account = &snapshot->account;
	struct ch_extent sums[CH_REGION_KIND_COUNT] = {0};
	uint64_t count = 0;
	CH_FOR_EACH (region, &account->regions) {
		REQUIRE(region->owner < snapshot->owners.count, "a region has no owner");
		REQUIRE(region->label, "a region has no label");
		REQUIRE(add_extent(&sums[region->kind], region->extent) && add(&count, region->count),
		        "regions overflow");
	}
	REQUIRE(are_equal_extents(sums[CH_REGION_ANONYMOUS], account->uses[CH_USE_OTHER]) &&
	            are_equal_extents(sums[CH_REGION_STACKS], account->uses[CH_USE_STACKS]) &&
	            are_equal_extents(sums[CH_REGION_SHARED], account->shared) &&
	            add_extent(&sums[CH_REGION_FILES], account->shared) &&
	            are_equal_extents(sums[CH_REGION_FILES], account->uses[CH_USE_FILES]),
	        "regions do not add up to the account");
	return NULL;
}

static struct ch_error *check_account(const struct ch_account *account)
{
	uint64_t mapped = 0;
	for (const struct ch_extent *use = account->uses; use < account->uses + CH_USE_COUNT; use++)
		REQUIRE(add(&mapped, use->bytes) && is_sound(*use), "the account overflows");
	REQUIRE(account->stack_in_use <= mapped, "more stack is in use than is mapped");
	CH_FOR_EACH (mapping, &account->mappings) {
		REQUIRE(is_sound(mapping->extent) &&
		            mapping->extent.bytes <= account->uses[mapping->use].bytes,
		        "a mapping is larger than the account allows");
	}
	REQUIRE(is_sound(account->shared) && account->shared.bytes <= account->uses[CH_USE_FILES].bytes,
	        "more is shared than the files allow");
	return NULL;
}

static struct ch_error *check_usages(const struct ch_snapshot *snapshot, const ch_usages *rows,
                                     uint64_t *pinned)
{
	CH_AUTO_FREE struct ch_usage *sums = ch_alloc(snapshot->allocators.count, sizeof(*sums));
	struct ch_tally pages = {0};
	CH_FOR_EACH (row, rows) {
		REQUIRE(row->allocator < snapshot->allocators.count, "a class or arena has no allocator");
		struct ch_usage *sum = &sums[row->allocator];
		REQUIRE(add_tally(&sum->live, row->live) && add_tally(&sum->cached, row->cached) &&
		            add_tally(&sum->free, row->free) && add_tally(&pages, row->pinned) &&
		            row->returned <= row->free.bytes && row->released <= row->free.bytes &&
		            row->key <= CH_MAX_SUM,
		        "classes or arenas overflow");
	}
	for (size_t i = 0; i < snapshot->allocators.count; i++) {
		const struct ch_snapshot_allocator *allocator = &snapshot->allocators.items[i];
		REQUIRE(are_equal(sums[i].live, allocator->live) &&
		            are_equal(sums[i].cached, allocator->cached) &&
		            are_equal(sums[i].free, allocator->free),
		        "classes or arenas do not add up to their allocator");
	}
	*pinned = pages.bytes;
	return NULL;
}

static struct ch_error *check_fragmentation(const struct ch_snapshot *snapshot)
{
	uint64_t by_class = 0, by_arena = 0, by_owner = 0;
	CH_TRY(check_usages(snapshot, &snapshot->fragmentation.classes, &by_class));
	CH_TRY(check_usages(snapshot, &snapshot->fragmentation.arenas, &by_arena));
	struct ch_tally blocks = {0};
	CH_FOR_EACH (pinner, &snapshot->fragmentation.pinners)
		REQUIRE(add_tally(&blocks, pinner->blocks) && add(&by_owner, pinner->pinned),
		        "the owners of pinned pages overflow");
	REQUIRE(by_class == by_arena && by_class == by_owner, "pinned pages do not add up alike");
	return NULL;
}

static struct ch_error *check_calls(const struct ch_snapshot *snapshot)
{
	const struct ch_sites *sites = &snapshot->sites;
	REQUIRE(sites->calls.count && !sites->calls.items[0].caller, "the calls have no top");
	CH_AUTO_FREE uint16_t *depth = ch_alloc(sites->calls.count, sizeof(*depth));
	for (size_t i = 1; i < sites->calls.count; i++) {
		REQUIRE(sites->calls.items[i].caller < i, "a call comes before its caller");
		depth[i] = depth[sites->calls.items[i].caller] + 1;
		REQUIRE(depth[i] <= CH_MAX_CALL_DEPTH, "an allocation stack is too deep");
	}
	for (size_t i = 0; sites->call_of_block && i < snapshot->live.count; i++)
		REQUIRE(sites->call_of_block[i] < sites->calls.count, "a block's site is not there");
	return NULL;
}

static struct ch_error *check_sites(const struct ch_snapshot *snapshot)
{
	const struct ch_sites *sites = &snapshot->sites;
	CH_TRY(check_calls(snapshot));
	REQUIRE(sites->sampling_period <= CH_MAX_SUM, "the sampling period overflows");
	REQUIRE(!sites->is_profile || (!snapshot->allocators.count && !snapshot->rows.count),
	        "a profile has a heap");
	CH_AUTO_FREE struct ch_tally *sums = ch_alloc(snapshot->rows.count + 1, sizeof(*sums));
	struct ch_tally allocated = {0};
	CH_FOR_EACH (row, &sites->rows) {
		REQUIRE(row->call < sites->calls.count, "a site has no stack");
		REQUIRE(row->row <= snapshot->rows.count, "a site has no row");
		REQUIRE(add_tally(&sums[row->row], row->in_use) && add_tally(&allocated, row->allocated),
		        "sites overflow");
	}
	REQUIRE(sites->is_profile || are_equal(sums[0], (struct ch_tally){0}),
	        "a site has blocks that are in no row");
	for (size_t i = 0; i < snapshot->rows.count; i++)
		REQUIRE(are_equal(sums[i + 1], snapshot->rows.items[i].tally),
		        "sites do not add up to rows");
	return NULL;
}

static struct ch_error *check_order(const struct ch_blocks *blocks)
{
	REQUIRE(blocks->count <= CH_MAX_BLOCKS, "there are too many blocks");
	uint64_t end = 0, bytes = 0;
	for (size_t i = 0; i < blocks->count; i++) {
		uint64_t size = ch_blocks_size(blocks, i);
		REQUIRE(blocks->address[i] >= end && add(&bytes, size) &&
		            !__builtin_add_overflow(blocks->address[i], size, &end),
		        "blocks overlap");
	}
	return NULL;
}

// Adds the entries of `live` from `*next` on that start before `end`, and lie in no slab.
static struct ch_error *sum_blocks(const struct ch_snapshot *snapshot, uint64_t end, size_t *next,
                                   struct ch_tally *sums)
{
	const struct ch_blocks *live = &snapshot->live;
	for (; *next < live->count && live->address[*next] < end; ++*next) {
		uint64_t size = ch_blocks_size(live, *next);
		REQUIRE(!ch_snapshot_row(snapshot, snapshot->row[*next])->pool, "an object is in no slab");
		REQUIRE(size <= end - live->address[*next], "a block overlaps a slab");
		ch_tally_add(&sums[snapshot->row[*next]], (struct ch_tally){1, size});
	}
	return NULL;
}

// Adds the slab, and the entries from `*next` on that lie in it.
static struct ch_error *sum_slab(const struct ch_snapshot *snapshot,
                                 const struct ch_snapshot_slab *slab, size_t *next,
                                 struct ch_tally *sums)
{
	const struct ch_blocks *live = &snapshot->live;
	size_t inside = snapshot->rows.count;
	struct ch_tally own = {1, slab->extent.end - slab->extent.start};
	for (; *next < live->count && live->address[*next] < slab->extent.end; ++*next) {
		uint64_t size = ch_blocks_size(live, *next);
		uint32_t row = snapshot->row[*next];
		REQUIRE(size <= slab->extent.end - live->address[*next], "an object leaves its slab");
		if (row == slab->row)
			continue;
		REQUIRE(ch_snapshot_row(snapshot, row)->objects && (row < inside) == (slab->row < inside),
		        "a slab holds what is not its own");
		ch_tally_add(&sums[row], (struct ch_tally){1, size});
		own.bytes -= size;
	}
	ch_tally_add(&sums[slab->row], own);
	return NULL;
}

// Nothing that is summed here overlaps, so no sum overflows.
static struct ch_error *check_blocks(const struct ch_snapshot *snapshot)
{
	CH_TRY(check_order(&snapshot->live));
	CH_TRY(check_order(&snapshot->free));
	size_t row_count = ch_snapshot_row_count(snapshot), next = 0;
	for (size_t i = 0; i < snapshot->live.count; i++)
		REQUIRE(snapshot->row[i] < row_count, "a block has no row");
	CH_AUTO_FREE struct ch_tally *sums = ch_alloc(row_count, sizeof(*sums));
	uint64_t end = 0;
	CH_FOR_EACH (slab, &snapshot->slabs) {
		REQUIRE(end <= slab->extent.start && slab->extent.start < slab->extent.end,
		        "slabs overlap");
		REQUIRE(slab->row < row_count && ch_row_is_of_slabs(ch_snapshot_row(snapshot, slab->row)),
		        "a slab has no row");
		CH_TRY(sum_blocks(snapshot, slab->extent.start, &next, sums));
		CH_TRY(sum_slab(snapshot, slab, &next, sums));
		end = slab->extent.end;
	}
	CH_TRY(sum_blocks(snapshot, UINT64_MAX, &next, sums));
	REQUIRE(next == snapshot->live.count, "a block lies at the end of the address space");
	for (size_t i = 0; i < row_count; i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		REQUIRE(are_equal(sums[i],
		                  (struct ch_tally){row->tally.count + row->objects, row->tally.bytes}),
		        "blocks do not add up to rows");
	}
	return NULL;
}

// `holder` gives each block's parent, or a number that is no block. Each climb stamps its trail,
// and ends at the first stamp that it meets: its own means a cycle.
static bool is_forest(const uint32_t *holder, size_t count)
{
	CH_AUTO_FREE uint32_t *stamp = ch_alloc_column(count, sizeof(*stamp));
	for (size_t start = 0; start < count; start++) {
		size_t block = start;
		for (; block < count && !stamp[block]; block = holder[block])
			stamp[block] = start + 1;
		if (block < count && stamp[block] == start + 1)
			return false;
	}
	return true;
}

static struct ch_error *check_edges(const struct ch_snapshot *snapshot)
{
	const struct ch_edges *edges = &snapshot->edges;
	size_t count = snapshot->live.count;
	REQUIRE(snapshot->has_blocks && !edges->first[0] && edges->first[count + 1] == edges->count,
	        "edges are miscounted");
	for (size_t source = 0; source <= count; source++)
		REQUIRE(edges->first[source] <= edges->first[source + 1], "edges are out of order");

	CH_AUTO_FREE uint32_t *holder = ch_alloc_column(count, sizeof(*holder));
	for (size_t block = 0; block < count; block++) {
		uint32_t edge = edges->owning_edge[block];
		REQUIRE(edge == UINT32_MAX || (edge < edges->count && edges->target[edge] == block),
		        "a block's owning edge leads elsewhere");
		holder[block] = CH_NO_BLOCK;
	}
	for (size_t source = 0; source <= count; source++) {
		for (size_t edge = edges->first[source]; edge < edges->first[source + 1]; edge++) {
			REQUIRE(edges->target[edge] < count, "an edge leads to no block");
			REQUIRE(edges->via[edge] < snapshot->owners.count, "an edge has no owner");
			if (edges->owning_edge[edges->target[edge]] == edge)
				holder[edges->target[edge]] = source;
		}
	}
	REQUIRE(is_forest(holder, count), "owning edges form a cycle");
	return NULL;
}

struct ch_error *ch_snapshot_check(const struct ch_snapshot *snapshot)
{
	CH_TRY(check_owners(snapshot));
	CH_TRY(check_rows(snapshot));
	CH_TRY(check_totals(snapshot));
	CH_TRY(check_account(&snapshot->account));
	if (snapshot->account.used_basis)
		CH_TRY(check_regions(snapshot));
	if (snapshot->fragmentation.is_known)
		CH_TRY(check_fragmentation(snapshot));
	if (snapshot->sites.is_known)
		CH_TRY(check_sites(snapshot));
	if (snapshot->has_blocks)
		CH_TRY(check_blocks(snapshot));
	REQUIRE(snapshot->has_blocks || !snapshot->slabs.count, "there are slabs and no blocks");
	return snapshot->edges.first ? check_edges(snapshot) : NULL;
}
