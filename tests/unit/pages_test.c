#include "formats/live/pages.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	GUARD_INSTALL = 102 // for madvise, from Linux 6.13
};

// Merged thread stacks are such a mapping. A kernel without guard regions leaves that page
// untouched.
Test(pages, a_guard_region_in_a_large_mapping_is_not_read)
{
	size_t page = getpagesize(), size = (1 << 30) + 16 * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	cr_assert_neq(memory, MAP_FAILED);
	madvise(memory, size, MADV_NOHUGEPAGE);
	madvise(memory + page, page, GUARD_INSTALL);
	memory[4 * page] = 1;

	uint64_t start = (uintptr_t)memory;
	struct ch_live_mapping mapping = {
	    .start = start, .end = start + size, .scope = CH_COPY_TOUCHED, .core_size = size};
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	ch_ranges pages = {0};
	cr_assert(ch_pages_find(getpid(), pagemap, &mapping, &pages));
	cr_assert_eq(pages.count, 1);
	cr_expect_eq(pages.items[0].start, start + 4 * page);
	cr_expect_eq(pages.items[0].end, start + 5 * page);
	CH_ARRAY_RELEASE(&pages);
	close(pagemap);
	munmap(memory, size);
}
