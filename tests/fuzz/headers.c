// What says where memory lies: a core's program headers and notes, a minidump's streams, and the
// ELF headers of modules. A change of single bytes almost never turns an address into 0 or into the
// top of the address space, so here whole fields are set to such values. Every stage then runs, on
// a real heap of each allocator. The first byte of the input picks a dump of $FUZZ_CORES.
#include "formats/dump.h"
#include "tests/fuzz/common/checks.h"
#include "tests/fuzz/input.h"

#include <glob.h>

enum {
	GROUP = 1024, // bytes whose fields are picked as often as those of any other group
	MOST_PATCHES = 16,
};

struct group {
	size_t first, count; // among the fields
};

struct dump {
	struct ch_file *file;
	CH_ARRAY(uint64_t) fields; // the offsets of 32-bit words that are not zero
	CH_ARRAY(struct group) groups;
};

static CH_ARRAY(struct dump) dumps;

static void find_memory(const struct ch_file *file, ch_ranges *memory)
{
	CH_AUTO(ch_process) *process = NULL;
	REQUIRE(succeeded(ch_dump_read(file, &process)));
	CH_FOR_EACH (segment, &process->memory.segments) {
		const struct ch_module *module = ch_process_module(process, segment->start);
		uint64_t headers = module && module->extent.start == segment->start ? GROUP : 0;
		uint64_t offset = (uintptr_t)segment->bytes - (uintptr_t)file->bytes;
		if (offset < file->size)
			ch_ranges_add(memory, offset + headers, offset + segment->present);
	}
	ch_ranges_normalize(memory);
}

static void list_fields(struct dump *dump)
{
	ch_ranges memory = {0};
	find_memory(dump->file, &memory);
	uint64_t last_group = UINT64_MAX;
	struct ch_range rest = {0, dump->file->size - 8};
	for (struct ch_range gap; ch_ranges_next_gap(&memory, &rest, &gap);) {
		for (uint64_t at = gap.start; at < gap.end; at += 4) {
			if (!ch_load(dump->file->bytes + at, 4))
				continue;
			if (at / GROUP != last_group)
				CH_PUSH(&dump->groups, (struct group){.first = dump->fields.count});
			last_group = at / GROUP;
			dump->groups.items[dump->groups.count - 1].count++;
			CH_PUSH(&dump->fields, at);
		}
	}
	CH_ARRAY_RELEASE(&memory);
}

static void load_dumps(void)
{
	const char *folder = getenv("FUZZ_CORES");
	REQUIRE(folder);
	CH_AUTO_FREE char *pattern = ch_format("%s/*", folder);
	glob_t paths;
	REQUIRE(glob(pattern, 0, NULL, &paths) == 0);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		struct dump dump = {0};
		REQUIRE(succeeded(ch_file_open(paths.gl_pathv[i], &dump.file)));
		// The mapping is private, so the file stays as it is.
		REQUIRE(mprotect((void *)dump.file->bytes, dump.file->size, PROT_READ | PROT_WRITE) == 0);
		list_fields(&dump);
		CH_PUSH(&dumps, dump);
	}
	globfree(&paths);
}

static uint8_t *pick_field(const struct dump *dump, uint16_t choice)
{
	struct group group = dump->groups.items[(choice & 0xff) % dump->groups.count];
	return (uint8_t *)dump->file->bytes +
	       dump->fields.items[group.first + (choice >> 8) % group.count];
}

// A patch is 2 bytes that pick a field, a way to change it, and 2 bytes of operand.
static void patch(const struct dump *dump, struct ch_cursor *in)
{
	uint8_t *field = pick_field(dump, ch_cursor_uint(in, 2));
	unsigned way = ch_cursor_uint(in, 1);
	uint16_t operand = ch_cursor_uint(in, 2);
	uint64_t old = ch_load(field, 8), pages = (uint64_t)(int8_t)operand << 12;
	const uint64_t values[] = {
	    0,
	    UINT64_MAX,
	    (int8_t)operand,
	    pages,
	    (UINT64_C(1) << (operand >> 8) % 64) + pages,
	    -(UINT64_C(1) << (operand >> 8) % 32),
	    old + pages,
	    ch_load(pick_field(dump, operand), 8),
	};
	if (!in->overrun)
		memcpy(field, &values[way % CH_LENGTH(values)], way < 192 ? 8 : 4);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	if (!dumps.count)
		load_dumps();
	struct ch_cursor in = ch_cursor_over(bytes, size);
	const struct dump *dump = &dumps.items[ch_cursor_uint(&in, 1) % dumps.count];
	for (unsigned i = 0; i < MOST_PATCHES && in.left; i++)
		patch(dump, &in);
	fuzz_check_stages(dump->file);
	// The pages that were written go back to what the file holds.
	REQUIRE(madvise((void *)dump->file->bytes, dump->file->size, MADV_DONTNEED) == 0);
	return 0;
}
