// Which pages take memory: the resident ones where that is known, and otherwise those that the dump
// holds and that are not all zeros.
#pragma once

#include "base/model/process.h"
#include "base/model/snapshot.h"

struct ch_used_pages {
	enum ch_used_basis basis;
	bool is_complete; // if not, pages that the dump lacks may have been used too
	ch_ranges ranges; // normalized
};

void ch_used_pages_find(const struct ch_process *process, unsigned jobs, struct ch_used_pages *ret);
void ch_used_pages_release(struct ch_used_pages *pages);

#define CH_AUTO_USED_PAGES __attribute__((cleanup(ch_used_pages_release))) struct ch_used_pages

// How many bytes of the range lie in used pages.
uint64_t ch_used_bytes(const struct ch_used_pages *pages, struct ch_range range);
// How many bytes of sorted blocks lie in the range, and in no used page.
uint64_t ch_idle_block_bytes(const struct ch_used_pages *pages, const struct ch_blocks *blocks,
                             struct ch_range range);

// A power of two, whatever the dump claims.
uint64_t ch_page_size(const struct ch_process *process);
