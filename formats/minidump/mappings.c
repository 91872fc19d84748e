// The layout of the address space: from /proc/PID/maps, or else from Windows' list of regions.
#include "base/text.h"
#include "formats/minidump/reader.h"

enum {
	LONGEST_LINE = 8192,
	REGION_SIZE = 48,
	REGION_COMMITTED = 0x1000,
	REGION_FREE = 0x10000,
	PAGE_READABLE = 0xee,
	PAGE_WRITABLE = 0xcc,
	PAGE_EXECUTABLE = 0xf0,
};

static void add_mapping(struct ch_minidump *dump, struct ch_segment mapping)
{
	if (mapping.start < mapping.end && (mapping.start | mapping.end) % 8 == 0 &&
	    ch_memory_is_addressable(&dump->process->memory, mapping.start,
	                             mapping.end - mapping.start))
		CH_PUSH(&dump->mappings.segments, mapping);
	else
		dump->damaged = true;
}

// A hexadecimal number, and the character that must follow it.
static bool take_hex(char **at, char follower, uint64_t *value)
{
	char *start = *at;
	*value = strtoull(start, at, 16);
	return *at > start && *(*at)++ == follower;
}

static char *skip_field(char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

// "start-end rwxp offset device inode name"
static bool read_line(struct ch_minidump *dump, char *at)
{
	struct ch_segment mapping = {0};
	if (!take_hex(&at, '-', &mapping.start) || !take_hex(&at, ' ', &mapping.end) ||
	    strcspn(at, " ") != 4)
		return false;
	mapping.access = (at[0] == 'r' ? CH_READ : 0) | (at[1] == 'w' ? CH_WRITE : 0) |
	                 (at[2] == 'x' ? CH_EXECUTE : 0);
	at = skip_field(at);
	uint64_t offset;
	if (!take_hex(&at, ' ', &offset))
		return false;

	char *name = skip_field(skip_field(at));
	mapping.is_deleted = ch_ends_with(name, " (deleted)");
	if (mapping.is_deleted)
		name[strlen(name) - strlen(" (deleted)")] = '\0';
	if (*name && *name != '[') {
		mapping.path = ch_arena_strdup(&dump->process->arena, name);
		mapping.file_offset = offset;
	} else if (strcmp(name, "[stack]") == 0) {
		dump->stack = (struct ch_range){mapping.start, mapping.end};
	} else if (ch_starts_with(name, "[v")) { // vvar, vdso, vsyscall
		ch_ranges_add(&dump->kernel_pages, mapping.start, mapping.end);
	}
	add_mapping(dump, mapping);
	return true;
}

static void read_maps(struct ch_minidump *dump)
{
	struct ch_cursor text = ch_minidump_stream(dump, CH_STREAM_LINUX_MAPS);
	for (struct ch_cursor line; ch_minidump_next_line(&text, &line);) {
		CH_AUTO_FREE char *copy =
		    ch_strndup((const char *)line.next, CH_MIN(line.left, LONGEST_LINE));
		dump->damaged |= line.left && !read_line(dump, copy);
	}
	ch_ranges_normalize(&dump->kernel_pages);
}

static void read_regions(struct ch_minidump *dump)
{
	struct ch_cursor in = ch_minidump_stream(dump, CH_STREAM_MEMORY_INFO);
	if (!in.left)
		return;
	uint64_t size = ch_minidump_field(in, 4, 4), count = ch_minidump_field(in, 8, 8);
	if (size < REGION_SIZE) {
		dump->damaged = true;
		return;
	}
	ch_cursor_bytes(&in, ch_minidump_field(in, 0, 4));
	struct ch_cursor list = ch_minidump_records(dump, in, count, size);
	for (struct ch_cursor region; ch_minidump_next(&list, size, &region);) {
		uint32_t state = ch_minidump_field(region, 32, 4);
		uint32_t protection = state == REGION_COMMITTED ? ch_minidump_field(region, 36, 4) : 0;
		uint64_t start = ch_minidump_address(dump, region, 0);
		if (state != REGION_FREE)
			add_mapping(dump, (struct ch_segment){
			                      .start = start,
			                      .end = start + ch_minidump_field(region, 24, 8),
			                      .access = (protection & PAGE_READABLE ? CH_READ : 0) |
			                                (protection & PAGE_WRITABLE ? CH_WRITE : 0) |
			                                (protection & PAGE_EXECUTABLE ? CH_EXECUTE : 0),
			                  });
	}
}

void ch_minidump_read_mappings(struct ch_minidump *dump)
{
	read_maps(dump);
	if (!dump->mappings.segments.count)
		read_regions(dump);
	// The kernel may repeat a line when the process maps memory while its maps are being read.
	ch_memory_finish(&dump->mappings);
}
