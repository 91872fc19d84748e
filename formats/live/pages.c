#include "formats/live/pages.h"

#include "base/file.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
	BATCH = 2048,
	// Up to here an entry for each page costs a millisecond or so.
	LARGEST_LISTED = 1 << 30,
	// Reading a page of shared memory allocates it, if it was never written.
	LARGEST_READ_BLINDLY = 256 << 20,
};

// PAGEMAP_SCAN of Linux 6.7, which the headers of older systems lack.
struct scan_request {
	uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
	uint64_t inverted, all_of, any_of, returned;
};

struct scan_region {
	uint64_t start, end, categories;
};

#define SCAN_PAGES _IOWR('f', 16, struct scan_request)
#define SCAN_PRESENT (1 << 3)
#define SCAN_PRESENT_OR_SWAPPED (1 << 3 | 1 << 4)
#define SCAN_ZERO_PAGE (1 << 5) // the one that the kernel shows for memory that was only read
#define SCAN_GUARD (1 << 8)     // it passes for swapped
#define ENTRY_PRESENT (1ULL << 63)
#define ENTRY_PRESENT_OR_SWAPPED (3ULL << 62)
#define ENTRY_GUARD (1ULL << 58)

// Passes over empty page tables at once, so that terabytes of reserved space cost nothing.
static void scan_tables(int pagemap, uint64_t wanted, uint64_t excluded, struct ch_range *rest,
                        ch_ranges *pages)
{
	struct scan_region regions[BATCH];
	while (rest->start < rest->end) {
		struct scan_request request = {
		    .size = sizeof(request),
		    .start = rest->start,
		    .end = rest->end,
		    .regions = (uintptr_t)regions,
		    .region_count = BATCH,
		    .inverted = excluded,
		    .all_of = excluded,
		    .any_of = wanted,
		};
		int count = ioctl(pagemap, SCAN_PAGES, &request);
		if (count < 0 || request.walk_end <= rest->start)
			return;
		for (int i = 0; i < count; i++)
			ch_ranges_add(pages, regions[i].start, regions[i].end);
		rest->start = request.walk_end;
	}
}

static void list_entries(int pagemap, uint64_t wanted, struct ch_range *rest, ch_ranges *pages)
{
	uint64_t page = getpagesize(), entries[BATCH];
	while (rest->start < rest->end) {
		size_t most = CH_MIN((rest->end - rest->start) / page, BATCH) * sizeof(*entries);
		ssize_t size = pread(pagemap, entries, most, rest->start / page * sizeof(*entries));
		if (size < (ssize_t)sizeof(*entries))
			return;
		uint64_t run = rest->start;
		for (size_t i = 0; i < size / sizeof(*entries); i++, rest->start += page) {
			if (entries[i] & wanted && !(entries[i] & ENTRY_GUARD))
				continue;
			ch_ranges_add(pages, run, rest->start);
			run = rest->start + page;
		}
		ch_ranges_add(pages, run, rest->start);
	}
}

static void find_touched(int pagemap, struct ch_range rest, ch_ranges *pages)
{
	if (rest.end - rest.start > LARGEST_LISTED) {
		scan_tables(pagemap, SCAN_PRESENT_OR_SWAPPED, SCAN_GUARD, &rest, pages);
		// A kernel that has no such category refuses the whole request.
		scan_tables(pagemap, SCAN_PRESENT_OR_SWAPPED, 0, &rest, pages);
	}
	list_entries(pagemap, ENTRY_PRESENT_OR_SWAPPED, &rest, pages);
	ch_ranges_add(pages, rest.start, rest.end);
}

// The file behind shared memory knows its holes, but only root may open it.
static bool find_in_file(pid_t thread, const struct ch_live_mapping *mapping, ch_ranges *pages)
{
	CH_AUTO_FREE char *path = ch_live_mapping_file(thread, mapping->start, mapping->end);
	int fd = ch_open_regular(path);
	if (fd < 0)
		return false;
	off_t start = mapping->file_offset, end = start + (mapping->end - mapping->start);
	bool is_known = true;
	for (off_t hole = start; hole < end;) {
		off_t data = lseek(fd, hole, SEEK_DATA);
		hole = data < 0 ? -1 : lseek(fd, data, SEEK_HOLE);
		if (hole <= data) {
			is_known = data < 0 && errno == ENXIO;
			break;
		}
		ch_ranges_add(pages, mapping->start + (data - start),
		              mapping->start + (CH_MIN(hole, end) - start));
	}
	close(fd);
	return is_known;
}

bool ch_pages_find(pid_t thread, int pagemap, const struct ch_live_mapping *mapping,
                   ch_ranges *pages)
{
	struct ch_range all = {mapping->start, mapping->start + mapping->core_size};
	bool is_shared = mapping->scope == CH_COPY_SHARED;
	size_t count = pages->count;
	if (is_shared && find_in_file(thread, mapping, pages))
		return true;
	pages->count = count;
	bool is_too_large = is_shared && mapping->core_size > LARGEST_READ_BLINDLY;
	if (mapping->scope == CH_COPY_TOUCHED || is_too_large)
		find_touched(pagemap, all, pages);
	else
		ch_ranges_add(pages, all.start, all.end);
	return !is_too_large;
}

bool ch_pages_find_resident(int pagemap, struct ch_range range, ch_ranges *pages)
{
	scan_tables(pagemap, SCAN_PRESENT, SCAN_ZERO_PAGE, &range, pages);
	list_entries(pagemap, ENTRY_PRESENT, &range, pages);
	return range.start >= range.end;
}

bool ch_pages_are_forced(pid_t thread, const struct ch_live_mapping *mapping)
{
	if (mapping->scope != CH_COPY_SHARED || mapping->core_size > LARGEST_READ_BLINDLY)
		return false;
	ch_ranges pages = {0};
	bool is_known = find_in_file(thread, mapping, &pages);
	CH_ARRAY_RELEASE(&pages);
	return !is_known;
}
