// The account of made-up processes, which have no heap and no threads.
#include "formats/snapshot.h"
#include "src/engine/summary/account.h"
#include "tests/unit/model.h"

#include <elf.h>

#define PAGE UINT64_C(4096)
#define BASE (UINT64_C(1) << 30)

static uint8_t bytes[8 * PAGE];

static struct ch_process *process_create(void)
{
	struct ch_process *process = CH_NEW(struct ch_process);
	process->cpu = ch_cpu_for_elf(EM_X86_64, 8);
	process->memory.word_size = 8;
	process->page_size = PAGE;
	return process;
}

// It follows the last one.
static struct ch_segment *add_mapping(struct ch_process *process, uint64_t pages, const char *path)
{
	__auto_type segments = &process->memory.segments;
	uint64_t start = segments->count ? segments->items[segments->count - 1].end : BASE;
	CH_PUSH(segments, (struct ch_segment){.start = start,
	                                      .end = start + pages * PAGE,
	                                      .access = CH_READ | CH_WRITE,
	                                      .path = ch_arena_strdup(&process->arena, path ?: "")});
	struct ch_segment *segment = &segments->items[segments->count - 1];
	segment->path = path ? segment->path : NULL;
	return segment;
}

static void account(const struct ch_process *process, const ch_held_ranges *held,
                    struct ch_snapshot *model)
{
	CH_AUTO_USED_PAGES used;
	ch_used_pages_find(process, 1, &used);
	ch_account_memory(process, &(struct ch_heap){0}, &(struct ch_pools){0}, NULL, held, &used,
	                  model);
	ASSERT_OK(ch_snapshot_check(model));
}

static const struct ch_region *row_of(const struct ch_snapshot *model, uint32_t owner,
                                      const char *label)
{
	CH_FOR_EACH (row, &model->account.regions) {
		if (row->owner == owner && strcmp(ch_snapshot_text(model, row->label), label) == 0)
			return row;
	}
	cr_assert_fail("no row for %s", label);
	return NULL;
}

Test(regions, a_mapping_is_cut_by_its_owners)
{
	CH_AUTO(ch_process) *process = process_create();
	struct ch_segment *segment = add_mapping(process, 8, NULL);
	segment->bytes = bytes;
	segment->present = sizeof(bytes);
	bytes[0] = bytes[2 * PAGE - 1] = bytes[3 * PAGE + 100] = bytes[7 * PAGE] = 1;
	CH_AUTO(ch_snapshot) *model = model_create();
	uint32_t pools = model_owner(model, "g_pools/[]"), log = model_owner(model, "g_log");
	struct ch_held_range ranges[] = {
	    {{BASE + PAGE, BASE + 3 * PAGE}, pools, CH_CONFIDENCE_DECLARED, 0},
	    {{BASE + 3 * PAGE, BASE + 4 * PAGE}, pools, CH_CONFIDENCE_INFERRED, 0},
	    {{BASE + 5 * PAGE, BASE + 7 * PAGE}, log, CH_CONFIDENCE_DECLARED, 0},
	};
	account(process, &(ch_held_ranges){ranges, CH_LENGTH(ranges), 0}, model);

	cr_assert_eq(model->account.regions.count, 3);
	const struct ch_region *row = row_of(model, pools, "anonymous memory");
	cr_assert(row->count == 2 && row->extent.bytes == 3 * PAGE && row->extent.used == 2 * PAGE);
	cr_assert_eq(row->confidence, CH_CONFIDENCE_INFERRED);
	row = row_of(model, log, "anonymous memory");
	cr_assert(row->count == 1 && row->extent.bytes == 2 * PAGE && !row->extent.used);
	row = row_of(model, 0, "anonymous memory");
	cr_assert(row->count == 3 && row->extent.bytes == 3 * PAGE && row->extent.used == 2 * PAGE);
	cr_assert_eq(row->confidence, CH_CONFIDENCE_GUESS);
}

Test(regions, names_leave_out_what_is_generated)
{
	static const struct {
		const char *path, *label;
		bool is_deleted;
		enum ch_region_kind kind;
	} cases[] = {
	    {"/data/shard12/000345.ldb", "/data/shard*/*.ldb", false, CH_REGION_FILES},
	    {"/cache/9f3ab1/index", "/cache/*/*", false, CH_REGION_FILES},
	    {"/tmp/sort.qwerty", "/tmp/*", true, CH_REGION_FILES},
	    {"", "files with no name", false, CH_REGION_FILES},
	    {"/dev/dri/card0", "/dev/dri/card*", false, CH_REGION_FILES},
	    {"anon_inode:[io_uring]", "anon_inode:[io_uring]", false, CH_REGION_FILES},
	    {"/dev/zero", "/dev/zero", false, CH_REGION_FILES},
	    {"/dev/zero", "shared anonymous memory", true, CH_REGION_SHARED},
	    {"/SYSV0052e2c1", "System V shared memory", true, CH_REGION_SHARED},
	    {"/dev/shm/PostgreSQL.1804289383", "/dev/shm/PostgreSQL.*", false, CH_REGION_SHARED},
	    {"/dev/shm/.app.Zk3PqL", "/dev/shm/.app.*", true, CH_REGION_SHARED},
	    {"/memfd:a\nb", "memfd:a\\x0ab", true, CH_REGION_SHARED},
	};
	CH_AUTO(ch_process) *process = process_create();
	for (size_t i = 0; i < CH_LENGTH(cases); i++)
		add_mapping(process, 1, cases[i].path)->is_deleted = cases[i].is_deleted;
	CH_AUTO(ch_snapshot) *model = model_create();
	account(process, &(ch_held_ranges){0}, model);
	for (size_t i = 0; i < CH_LENGTH(cases); i++)
		cr_assert_eq(row_of(model, 0, cases[i].label)->kind, cases[i].kind, "%s", cases[i].path);
}

Test(regions, the_table_is_bounded_and_keeps_the_largest_and_the_most_used)
{
	CH_AUTO(ch_process) *process = process_create();
	process->residency.is_known = true;
	for (int i = 0; i < 26 * 26; i++) {
		CH_AUTO_FREE char *path = ch_format("/data/x%c%c/file", 'a' + i / 26, 'a' + i % 26);
		uint64_t start = add_mapping(process, 4, path)->start;
		ch_ranges_add(&process->residency.pages, start, start + PAGE);
	}
	add_mapping(process, 1000, "/large/file");
	uint64_t start = add_mapping(process, 2, "/busy/file")->start;
	ch_ranges_add(&process->residency.pages, start, start + 2 * PAGE);
	CH_AUTO(ch_snapshot) *model = model_create();
	account(process, &(ch_held_ranges){0}, model);

	cr_assert_eq(model->account.regions.count, 129);
	cr_assert_eq(row_of(model, 0, "/large/*")->extent.bytes, 1000 * PAGE);
	cr_assert_eq(row_of(model, 0, "/busy/*")->extent.used, 2 * PAGE);
	cr_assert_eq(row_of(model, 0, "(other files)")->count, 26 * 26 + 2 - 128);
}
