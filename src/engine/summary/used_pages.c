// The holes of a kernel's core would tell a page of zeros from one that was never touched. They are
// not asked, since compression, copying and gcore lose them: one process has one answer.
#include "src/engine/summary/used_pages.h"

#include "base/parallel.h"

enum {
	LEAST_PAGE = 4096,
	MOST_PAGE = 1 << 16,
	PIECE = 32 << 20,
	PAGES_AHEAD = 8,
};

struct piece {
	struct ch_run run;
	struct ch_range held; // all that the dump has of its mapping
	ch_ranges used;
};

struct search {
	uint64_t page;
	CH_ARRAY(struct piece) pieces;
};

uint64_t ch_page_size(const struct ch_process *process)
{
	uint64_t page = process->page_size;
	return page < LEAST_PAGE || page > MOST_PAGE || page & (page - 1) ? LEAST_PAGE : page;
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void search_piece(void *context, size_t index)
{
	const struct search *search = context;
	struct piece *piece = &search->pieces.items[index];
	struct ch_run run = piece->run;
	uint64_t size = search->page, end = run.address + run.size;
	ch_ranges used = {0};
	for (uint64_t page = run.address & -size; page < end; page += size) {
		uint64_t from = CH_MAX(page, run.address), offset = from - run.address;
		if (offset + PAGES_AHEAD * size < run.size)
			__builtin_prefetch(run.bytes + offset + PAGES_AHEAD * size);
		if (is_zero(run.bytes + offset, CH_MIN(page + size, end) - from))
			continue;
		uint64_t page_end = CH_MIN(page + size, piece->held.end);
		if (used.count && used.items[used.count - 1].end == page)
			used.items[used.count - 1].end = page_end;
		else
			ch_ranges_add(&used, CH_MAX(page, piece->held.start), page_end);
	}
	piece->used = used;
}

// In the mappings that start in `only`, or in all if that is NULL.
static void find_not_zero(const struct ch_process *process, unsigned jobs, const ch_ranges *only,
                          ch_ranges *used)
{
	struct search search = {.page = ch_page_size(process)};
	uint64_t total = 0;
	CH_FOR_EACH (segment, &process->memory.segments) {
		if (only && !ch_ranges_contain(only, segment->start))
			continue;
		struct ch_range held = {segment->start, segment->start + segment->present}, rest = held;
		for (struct ch_run run; ch_memory_next_run(&process->memory, &rest, &run);) {
			total += run.size;
			for (uint64_t at = 0; at < run.size; at += PIECE) {
				struct ch_run part = {run.address + at, CH_MIN(run.size - at, PIECE),
				                      run.bytes + at};
				CH_PUSH(&search.pieces, (struct piece){.run = part, .held = held});
			}
		}
	}
	ch_parallel_for(total > PIECE ? jobs : 1, search.pieces.count, search_piece, &search);
	CH_FOR_EACH (piece, &search.pieces) {
		CH_FOR_EACH (range, &piece->used)
			CH_PUSH(used, *range);
		CH_ARRAY_RELEASE(&piece->used);
	}
	CH_ARRAY_RELEASE(&search.pieces);
}

void ch_used_pages_find(const struct ch_process *process, unsigned jobs, struct ch_used_pages *ret)
{
	*ret = (struct ch_used_pages){0};
	if (process->residency.is_known) {
		ret->basis = CH_USED_RESIDENT;
		ret->is_complete = true;
		CH_FOR_EACH (range, &process->residency.pages)
			CH_PUSH(&ret->ranges, *range);
		find_not_zero(process, jobs, &process->residency.forced, &ret->ranges);
	} else {
		ret->basis = CH_USED_NOT_ZERO;
		ret->is_complete = !process->partial && !process->lacks_mappings;
		find_not_zero(process, jobs, NULL, &ret->ranges);
	}
	ch_ranges_normalize(&ret->ranges);
}

void ch_used_pages_release(struct ch_used_pages *pages)
{
	CH_ARRAY_RELEASE(&pages->ranges);
}

uint64_t ch_used_bytes(const struct ch_used_pages *pages, struct ch_range range)
{
	uint64_t bytes = range.end - range.start;
	for (struct ch_range gap; ch_ranges_next_gap(&pages->ranges, &range, &gap);)
		bytes -= gap.end - gap.start;
	return bytes;
}

uint64_t ch_idle_block_bytes(const struct ch_used_pages *pages, const struct ch_blocks *blocks,
                             struct ch_range range)
{
	uint64_t bytes = 0;
	for (struct ch_range gap; ch_ranges_next_gap(&pages->ranges, &range, &gap);)
		bytes += ch_blocks_bytes_in(blocks, gap);
	return bytes;
}
