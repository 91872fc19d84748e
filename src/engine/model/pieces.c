#include "src/engine/model/pieces.h"

#include "base/sort.h"

#include <string.h>

enum {
	LOWEST_ADDRESS = 4096
};

struct piece {
	uint64_t address, size;
	enum ch_piece_kind kind;
};

struct cutter {
	struct ch_pieces *pieces;
	const struct ch_memory *memory;
	const struct ch_blocks *found;
	size_t next_listed, next_found;
	CH_ARRAY(struct piece) of_slab;
};

// The kinds have as much room as the blocks.
static void make_room(struct ch_pieces *pieces, size_t more)
{
	if (pieces->kinds && pieces->blocks.capacity - pieces->blocks.count >= more)
		return;
	ch_blocks_reserve(&pieces->blocks, pieces->blocks.count + CH_MAX(more, pieces->blocks.count));
	pieces->kinds = ch_realloc(pieces->kinds, pieces->blocks.capacity, sizeof(*pieces->kinds));
}

static void emit(struct ch_pieces *pieces, struct piece piece)
{
	make_room(pieces, 1);
	pieces->kinds[pieces->blocks.count] = piece.kind;
	ch_blocks_add(&pieces->blocks, piece.address, piece.size);
}

// Copies the blocks from `*next` on that start before the address, and returns their bytes.
static uint64_t emit_until(struct ch_pieces *pieces, const struct ch_blocks *from, size_t *next,
                           uint64_t address, enum ch_piece_kind kind)
{
	const struct ch_blocks source = *from;
	size_t end = *next;
	uint64_t bytes = 0;
	for (; end < source.count && source.address[end] < address; end++) {
		bytes += ch_blocks_size(from, end);
		if (source.size[end] == CH_SIZE_IS_HUGE)
			ch_map_at(&pieces->blocks.huge_sizes, source.address[end])->number =
			    ch_blocks_size(from, end);
	}
	const size_t count = end - *next, at = pieces->blocks.count;
	if (!count)
		return 0;
	make_room(pieces, count);
	memcpy(pieces->blocks.address + at, source.address + *next, count * sizeof(*source.address));
	memcpy(pieces->blocks.size + at, source.size + *next, count * sizeof(*source.size));
	memset(pieces->kinds + at, kind, count);
	pieces->blocks.count += count;
	*next = end;
	return bytes;
}

// Where the last word of the range that is at least `least` ends; or the range's start.
static uint64_t end_of_words(const struct ch_memory *memory, struct ch_range range, uint64_t least)
{
	uint64_t end = range.start;
	const unsigned word = memory->word_size;
	for (struct ch_run run; ch_memory_next_run(memory, &range, &run);) {
		uint64_t at = run.size - run.size % word;
		while (at && ch_load(run.bytes + at - word, word) < least)
			at -= word;
		end = at ? run.address + at : end;
	}
	return end;
}

// A part is only there to be scanned, so it needs something that could be a pointer.
static void add_rest(struct cutter *cutter, const struct ch_cut_slab *slab, struct ch_range gap)
{
	gap.start += -gap.start % cutter->memory->word_size;
	if (slab->is_inferred || gap.start >= gap.end ||
	    end_of_words(cutter->memory, gap, LOWEST_ADDRESS) == gap.start)
		return;
	CH_PUSH(&cutter->of_slab, (struct piece){gap.start, gap.end - gap.start, CH_PIECE_REST});
}

// Returns where the last object ends.
static uint64_t add_found(struct cutter *cutter, const struct ch_cut_slab *slab)
{
	const struct ch_blocks *found = cutter->found;
	uint64_t covered = slab->unlisted.start;
	for (;
	     cutter->next_found < found->count && found->address[cutter->next_found] < slab->extent.end;
	     cutter->next_found++) {
		struct piece object = {found->address[cutter->next_found],
		                       ch_blocks_size(found, cutter->next_found), CH_PIECE_FOUND};
		add_rest(cutter, slab, (struct ch_range){covered, object.address});
		CH_PUSH(&cutter->of_slab, object);
		covered = object.address + object.size;
	}
	add_rest(cutter, slab, (struct ch_range){covered, slab->unlisted.end});
	return covered;
}

static void cut_slab(struct cutter *cutter, struct ch_cut_slab *slab)
{
	const struct ch_blocks *listed = &cutter->pieces->pools->objects;
	uint64_t head = slab->head.end - slab->head.start;
	uint64_t used = head + (slab->unlisted.end - slab->unlisted.start);
	cutter->of_slab.count = 0;
	if (head)
		CH_PUSH(&cutter->of_slab, (struct piece){slab->head.start, head, CH_PIECE_HEAD});
	for (; cutter->next_listed < listed->count &&
	       listed->address[cutter->next_listed] < slab->extent.end;
	     cutter->next_listed++) {
		uint64_t size = ch_blocks_size(listed, cutter->next_listed);
		CH_PUSH(&cutter->of_slab,
		        (struct piece){listed->address[cutter->next_listed], size, CH_PIECE_LISTED});
		used += size;
	}
	uint64_t covered = cutter->found ? add_found(cutter, slab) : slab->unlisted.end;
	// Where nothing says how much is in use, only the zeros at the end are known to be spare.
	if (slab->slot_size)
		used = slab->unlisted.start - slab->extent.start + cutter->of_slab.count * slab->slot_size;
	else if (slab->is_described)
		used = slab->unlisted.end - slab->extent.start;
	else if (slab->is_inferred)
		used = end_of_words(cutter->memory, (struct ch_range){covered, slab->extent.end}, 1) -
		       slab->extent.start;
	slab->slack = slab->extent.end - slab->extent.start - used;

	struct piece *all = cutter->of_slab.items;
	bool is_sorted = true;
	for (size_t i = 1; i < cutter->of_slab.count; i++)
		is_sorted &= all[i - 1].address < all[i].address;
	if (!is_sorted)
		ch_sort_by_key(all, cutter->of_slab.count, sizeof(*all), offsetof(struct piece, address));
	CH_FOR_EACH (piece, &cutter->of_slab)
		emit(cutter->pieces, *piece);
}

static bool has_only_listed(const struct ch_cut_slab *slab)
{
	return !slab->is_inferred && !slab->is_described && !slab->slot_size &&
	       slab->head.start == slab->head.end && slab->unlisted.start == slab->unlisted.end;
}

void ch_pieces_cut(struct ch_pieces *pieces, const struct ch_blocks *live,
                   const struct ch_memory *memory, const struct ch_blocks *found)
{
	struct cutter cutter = {.pieces = pieces, .memory = memory, .found = found};
	ch_blocks_release(&pieces->blocks);
	free(CH_MOVE(pieces->kinds));
	pieces->is_survey = !found;
	make_room(pieces, live->count + pieces->pools->objects.count + (found ? found->count : 0) +
	                      pieces->slabs.count);
	size_t block = 0;
	CH_FOR_EACH (slab, &pieces->slabs) {
		emit_until(pieces, live, &block, slab->extent.start, CH_PIECE_BLOCK);
		slab->is_outside = block == live->count || live->address[block] != slab->extent.start;
		block += !slab->is_outside;
		slab->first = pieces->blocks.count;
		if (has_only_listed(slab))
			slab->slack = slab->extent.end - slab->extent.start -
			              emit_until(pieces, &pieces->pools->objects, &cutter.next_listed,
			                         slab->extent.end, CH_PIECE_LISTED);
		else
			cut_slab(&cutter, slab);
		slab->end = pieces->blocks.count;
	}
	emit_until(pieces, live, &block, UINT64_MAX, CH_PIECE_BLOCK);
	CH_ARRAY_RELEASE(&cutter.of_slab);
}

void ch_pieces_release(struct ch_pieces *pieces)
{
	CH_ARRAY_RELEASE(&pieces->slabs);
	ch_blocks_release(&pieces->blocks);
	free(CH_MOVE(pieces->kinds));
}

const struct ch_cut_slab *ch_slab_after(const ch_cut_slabs *slabs, uint64_t address)
{
	size_t low = 0;
	for (size_t high = slabs->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (slabs->items[middle].extent.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < slabs->count ? &slabs->items[low] : NULL;
}

static int compare_to_stated(const void *key, const void *item)
{
	return CH_COMPARE(*(const uint64_t *)key, ((const struct ch_stated_object *)item)->address);
}

const struct ch_stated_object *ch_stated_at(const struct ch_pieces *pieces, uint64_t address)
{
	if (!pieces || !pieces->pools->stated.count)
		return NULL;
	return bsearch(&address, pieces->pools->stated.items, pieces->pools->stated.count,
	               sizeof(struct ch_stated_object), compare_to_stated);
}
