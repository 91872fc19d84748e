#include "formats/snapshot_codec.h"
#include "formats/snapshot_table.h"
#include "src/query/catalog.h"
#include "src/query/diff.h"
#include "src/query/dominators.h"
#include "src/query/leaks.h"
#include "src/query/paths.h"
#include "src/query/views.h"
#include "tests/unit/model.h"

#include <zlib.h>
#include <zstd.h>

TestSuite(snapshot_file, .init = scratch_enter, .fini = scratch_leave);

enum {
	HEADER_SIZE = 12,
	SECTION_HEADER_SIZE = 12
};

static struct ch_snapshot *sample(void)
{
	static const struct model_edge edges[] = {{0, 1}, {0, 2}, {1, 2}, {2, 0},
	                                          {3, 4}, {4, 3}, {5, 0}};
	struct ch_snapshot *model = model_graph(5, edges, CH_LENGTH(edges));
	model->program = ch_names_add(&model->names, "/opt/café");
	model->pid = 4242;
	model->fault_address = UINT64_MAX;
	model->rows.items[0].thread = 1;
	model->rows.items[0].samples[2] = 0x1040;
	model_owner(model, "g_root/[]/Job.name");
	ch_blocks_add(&model->free, 0x100000, 5ULL << 30);
	ch_warn(&model->warnings, CH_WARNING_NO_DEBUG_INFO, "no DWARF");
	CH_PUSH(&model->modules,
	        (struct ch_snapshot_module){.path = model->program, .debug = CH_DEBUG_DWARF});
	CH_PUSH(&model->hint_wishes, (struct ch_hint_wish){model->program, {2, 32}});
	CH_PUSH(&model->threads, (struct ch_snapshot_thread){.id = 4243});
	CH_PUSH(&model->threads.items[0].frames,
	        (struct ch_snapshot_frame){.pc = 0x401000, .line = 14, .inlined = true});
	model->account.is_known = model->has_stack_only = true;
	model->account.uses[CH_USE_FILES] = (struct ch_extent){5ULL << 30, 4096, 4096};
	model->account.used_basis = CH_USED_RESIDENT;
	model->account.shared = (struct ch_extent){1 << 30, 4096, 4096};
	CH_PUSH(&model->account.regions, (struct ch_region){.kind = CH_REGION_SHARED,
	                                                    .owner = 2,
	                                                    .label = model->program,
	                                                    .confidence = CH_CONFIDENCE_INFERRED,
	                                                    .count = 3,
	                                                    .extent = model->account.shared,
	                                                    .is_pool = true});
	CH_PUSH(&model->account.regions, (struct ch_region){.kind = CH_REGION_FILES,
	                                                    .label = model->program,
	                                                    .confidence = CH_CONFIDENCE_DECLARED,
	                                                    .count = 7,
	                                                    .extent.bytes = 4ULL << 30});
	CH_PUSH(&model->account.mappings,
	        (struct ch_mapping){CH_USE_FILES, model->program, 0x400000, {8192, 4096, 4096}});
	return model;
}

// Blocks 0 and 1 become the head and an object of a slab from malloc, and block 2 an object of a
// slab outside.
static struct ch_snapshot *sample_with_pools(void)
{
	struct ch_snapshot *model = sample();
	ch_name pool = ch_names_add(&model->names, "arena");
	const uint64_t *at = model->live.address;
	uint64_t size = at[1] + 16 - at[0];
	model->rows.items[0].tally = (struct ch_tally){2, 32};
	CH_PUSH(&model->rows, (struct ch_row){.owner = 1, .pool = pool, .tally = {1, size - 16}});
	CH_PUSH(&model->rows,
	        (struct ch_row){.owner = 2, .pool = pool, .tally = {0, 16}, .objects = 1});
	CH_PUSH(&model->outside_rows, (struct ch_row){.owner = 1, .pool = pool, .tally = {1, 0}});
	CH_PUSH(&model->outside_rows, (struct ch_row){.owner = 2,
	                                              .pool = pool,
	                                              .tally = {0, 16},
	                                              .objects = 1,
	                                              .slab_state = CH_STATE_UNKNOWN});
	model->row[0] = 1;
	model->row[1] = 2;
	model->row[2] = 4;
	CH_PUSH(&model->slabs, (struct ch_snapshot_slab){{at[0], at[0] + size}, 1});
	CH_PUSH(&model->slabs, (struct ch_snapshot_slab){{at[2], at[2] + 16}, 3});
	model->sizes.items[0].count = 2;
	CH_PUSH(&model->sizes, (struct ch_size_row){size, 1});
	model->allocators.items[0].live = (struct ch_tally){3, 32 + size};
	return model;
}

static struct ch_error *save(const struct ch_snapshot *model, struct ch_text *file)
{
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(ch_output_create("file", &output));
	CH_TRY(ch_snapshot_write(model, output));
	CH_TRY(ch_output_commit(output));
	scratch_read("file", file);
	return NULL;
}

static void save_sample(struct ch_text *file)
{
	CH_AUTO(ch_snapshot) *model = sample_with_pools();
	ASSERT_OK(save(model, file));
}

// Runs every report on a model that was accepted, so that the sanitizers see what they touch.
static struct ch_error *load(const void *bytes, size_t size)
{
	CH_AUTO(ch_snapshot) *model = NULL;
	CH_TRY(ch_snapshot_read(bytes, size, true, &model));
	const struct ch_snapshot *pair[] = {model, model};
	for (enum ch_key key = 0; key < CH_KEY_COUNT; key++)
		ch_diff_destroy(ch_diff_create(pair, 2, key));
	ch_tree_destroy(ch_tree_invert(model, (struct ch_filter){.any = "*"}));
	ch_leaks_destroy(ch_leaks_create(model, &(ch_suppressions){0}));
	if (model->has_blocks)
		ch_view_destroy(ch_view_of_blocks(model, true));
	if (model->edges.first)
		ch_catalog_destroy(ch_catalog_create(model));
	for (size_t block = 0; model->edges.first && block < model->live.count; block++) {
		ch_path path = {0};
		ch_path_find(model, block, &path);
		CH_ARRAY_RELEASE(&path);
		ch_dominators_destroy(ch_dominators_create(model));
	}
	return NULL;
}

Test(snapshot_file, what_is_written_is_read_back)
{
	CH_AUTO(ch_snapshot) *model = sample();
	CH_AUTO(ch_snapshot) *copy = NULL;
	CH_AUTO_TEXT file = {0};
	ASSERT_OK(save(model, &file));
	ASSERT_OK(ch_snapshot_read((uint8_t *)file.bytes, file.length, true, &copy));
	cr_assert_str_eq(ch_snapshot_text(copy, copy->program), "/opt/café");
	cr_assert(copy->pid == 4242 && copy->fault_address == UINT64_MAX && copy->complete);
	cr_assert_str_eq(copy->warnings.items[0].message, "no DWARF");
	cr_assert_eq(copy->rows.items[0].samples[2], 0x1040);
	cr_assert_eq(copy->modules.items[0].debug, CH_DEBUG_DWARF);
	cr_assert_eq(copy->hint_wishes.items[0].untyped.bytes, 32);
	cr_assert(copy->threads.items[0].frames.items[0].inlined);
	cr_assert(copy->account.is_known && copy->has_stack_only);
	cr_assert_arr_eq(copy->account.uses, model->account.uses, sizeof(model->account.uses));
	cr_assert_arr_eq(copy->account.mappings.items, model->account.mappings.items,
	                 sizeof(struct ch_mapping));
	cr_assert_eq(copy->account.used_basis, CH_USED_RESIDENT);
	cr_assert_eq(copy->account.regions.count, 2);
	// A region ends with padding.
	for (size_t i = 0; i < 2; i++)
		cr_assert_arr_eq(&copy->account.regions.items[i], &model->account.regions.items[i],
		                 offsetof(struct ch_region, is_pool) + sizeof(bool));
	cr_assert_eq(ch_blocks_size(&copy->free, 0), 5ULL << 30);
	cr_assert_arr_eq(copy->owners.items, model->owners.items, 4 * sizeof(struct ch_owner));
	cr_assert_arr_eq(copy->live.address, model->live.address, 5 * sizeof(uint64_t));
	cr_assert_arr_eq(copy->edges.first, model->edges.first, 7 * sizeof(uint32_t));
	cr_assert_arr_eq(copy->edges.target, model->edges.target, 7 * sizeof(uint32_t));
	cr_assert_arr_eq(copy->edges.offset, model->edges.offset, 7 * sizeof(uint32_t));
	cr_assert_arr_eq(copy->edges.via, model->edges.via, 7 * sizeof(uint32_t));
	cr_assert_arr_eq(copy->edges.owning_edge, model->edges.owning_edge, 5 * sizeof(uint32_t));
}

Test(snapshot_file, pools_are_read_back)
{
	CH_AUTO(ch_snapshot) *model = sample_with_pools();
	CH_AUTO(ch_snapshot) *copy = NULL;
	CH_AUTO_TEXT file = {0};
	ASSERT_OK(save(model, &file));
	ASSERT_OK(ch_snapshot_read((uint8_t *)file.bytes, file.length, true, &copy));
	cr_assert(copy->outside_rows.count == 2 && copy->slabs.count == 2 && !copy->predates_pools);
	const struct ch_row *row = ch_snapshot_row(copy, copy->row[2]);
	cr_assert_str_eq(ch_snapshot_text(copy, row->pool), "arena");
	cr_assert(row->objects == 1 && row->slab_state == CH_STATE_UNKNOWN);
	cr_assert_eq(copy->slabs.items[1].extent.end, model->live.address[2] + 16);
}

static struct ch_size_row *get_sizes(const void *bytes, size_t size, bool *is_malformed)
{
	struct ch_cursor in = ch_cursor_over(bytes, size);
	size_t count;
	struct ch_size_row *rows = ch_table_get(&in, 2, &ch_size_layout, 0, &count);
	*is_malformed = in.overrun;
	return rows;
}

// The bytes are made by hand from docs/snapshot-format.md.
Test(snapshot_file, columns_are_read_in_each_coding)
{
	bool is_malformed;
	// Sizes 10 and 7 as differences; counts 32 and 20 as quotients; and a column of the future.
	const uint8_t table[] = {2, 3, 3, 1, 20, 5, 5, 2, 3, 2, 2, 6, 1, 99};
	CH_AUTO_FREE struct ch_size_row *rows = get_sizes(table, sizeof(table), &is_malformed);
	cr_assert_not(is_malformed);
	cr_assert_arr_eq(rows, ((struct ch_size_row[]){{10, 32}, {7, 20}}), 2 * sizeof(*rows));
	for (size_t size = 0; size < sizeof(table); size++) {
		free(get_sizes(table, size, &is_malformed));
		cr_assert(is_malformed, "cut at %zu", size);
	}
	CH_AUTO_FREE struct ch_size_row *plain =
	    get_sizes((uint8_t[]){1, 1, 2, 0, 9}, 5, &is_malformed);
	cr_assert(!is_malformed && plain->size == 9 && plain->count == 0);
	free(get_sizes((uint8_t[]){1, 1, 2, 3, 9}, 5, &is_malformed));
	cr_assert(is_malformed, "there is no coding 3");
}

Test(snapshot_file, an_account_that_contradicts_itself_is_refused)
{
	CH_AUTO(ch_snapshot) *model = sample();
	struct ch_extent *files = &model->account.uses[CH_USE_FILES];
	files->bytes = 4096;
	assert_fails(ch_snapshot_check(model), "larger than the account");
	files->bytes = 1;
	assert_fails(ch_snapshot_check(model), "account overflows");
	files->bytes = UINT64_MAX;
	assert_fails(ch_snapshot_check(model), "account overflows");
}

Test(snapshot_file, regions_that_contradict_the_account_are_refused)
{
	CH_AUTO(ch_snapshot) *model = sample();
	struct ch_region *region = model->account.regions.items, sound = *region;
	region->owner = model->owners.count;
	assert_fails(ch_snapshot_check(model), "a region has no owner");
	*region = sound;
	region->extent.used++;
	assert_fails(ch_snapshot_check(model), "do not add up");
	region->extent.used = region->extent.bytes + 1;
	assert_fails(ch_snapshot_check(model), "regions overflow");
	*region = sound;
	region->kind = CH_REGION_FILES;
	assert_fails(ch_snapshot_check(model), "do not add up");
	region->count = UINT64_MAX;
	assert_fails(ch_snapshot_check(model), "regions overflow");
}

Test(snapshot_file, every_cut_and_every_changed_bit_is_refused)
{
	CH_AUTO_TEXT file = {0};
	save_sample(&file);
	for (size_t at = 0; at < file.length; at++) {
		assert_fails(load(file.bytes, at), "snapshot");
		for (unsigned bit = 0; bit < 8; bit++) {
			file.bytes[at] ^= 1 << bit;
			assert_fails(load(file.bytes, file.length), "snapshot");
			file.bytes[at] ^= 1 << bit;
		}
	}
	assert_fails(load(file.bytes, file.length + 1), "after its end");
	ASSERT_OK(load(file.bytes, file.length));
	file.bytes[CH_SNAPSHOT_MAGIC_SIZE] = 7;
	assert_fails(load(file.bytes, file.length), "version 7, which is newer");
}

// The sections of a file, unpacked and packed again by docs/snapshot-format.md alone.
struct section {
	char tag[4];
	char bytes[256];
	size_t size;
};

struct sections {
	struct section items[20];
	size_t count;
};

static struct sections sample_sections(void)
{
	CH_AUTO_TEXT file = {0};
	save_sample(&file);
	struct sections sections = {0};
	for (size_t at = HEADER_SIZE; at < file.length;) {
		struct section *section = &sections.items[sections.count++];
		memcpy(section->tag, file.bytes + at, 4);
		size_t packed = ch_load(file.bytes + at + 4, 8);
		section->size = ZSTD_decompress(section->bytes, sizeof(section->bytes),
		                                file.bytes + at + SECTION_HEADER_SIZE, packed);
		cr_assert_not(ZSTD_isError(section->size));
		at += SECTION_HEADER_SIZE + packed + 4;
	}
	return sections;
}

static struct ch_error *load_sections(const struct sections *sections)
{
	CH_AUTO_TEXT file = {0};
	ch_text_add_bytes(&file, "\211CHS\r\n\032\n\2\0\0", HEADER_SIZE);
	uint32_t checksum = crc32_z(0, (uint8_t *)file.bytes, file.length);
	for (const struct section *section = sections->items;
	     section < sections->items + sections->count; section++) {
		char packed[512];
		uint64_t size = ZSTD_compress(packed, sizeof(packed), section->bytes, section->size, 1);
		size_t start = file.length;
		ch_text_add_bytes(&file, section->tag, 4);
		ch_text_add_bytes(&file, &size, 8);
		ch_text_add_bytes(&file, packed, size);
		checksum = crc32_z(checksum, (uint8_t *)file.bytes + start, file.length - start);
		ch_text_add_bytes(&file, &checksum, 4);
	}
	return load(file.bytes, file.length);
}

static struct section *section_tagged(struct sections *sections, const char *tag)
{
	struct section *section = sections->items;
	while (memcmp(section->tag, tag, 4) != 0)
		section++;
	return section;
}

Test(snapshot_file, later_sections_and_fields_are_passed_over)
{
	struct sections sections = sample_sections();
	struct section *process = section_tagged(&sections, "PROC");
	process->bytes[0]++;
	process->bytes[process->size++] = 99;
	sections.items[sections.count] = sections.items[sections.count - 1];
	sections.items[sections.count++ - 1] = (struct section){{'N', 'E', 'X', 'T'}, "later", 5};
	ASSERT_OK(load_sections(&sections));
	process->tag[0] = 'X';
	assert_fails(load_sections(&sections), "PROC is missing");
}

Test(snapshot_file, a_name_that_could_drive_a_terminal_is_refused)
{
	struct sections sections = sample_sections();
	section_tagged(&sections, "NAME")->bytes[2] = '\033';
	assert_fails(load_sections(&sections), "NAME is malformed");
}

Test(snapshot_file, changes_behind_good_checksums_are_refused_or_harmless)
{
	const struct sections clean = sample_sections();
	uint64_t seed = 1;
	size_t refused = 0, rounds = 4000;
	for (size_t round = 0; round < rounds; round++) {
		struct sections sections = clean;
		struct section *section = &sections.items[model_random(&seed, sections.count - 1)];
		for (size_t changes = 1 + model_random(&seed, 2); changes; changes--) {
			size_t at = model_random(&seed, section->size);
			section->bytes[at] = model_random(&seed, round % 2 ? 8 : 256);
		}
		struct ch_error *error = load_sections(&sections);
		refused += error != NULL;
		ch_error_destroy(error);
	}
	cr_assert(refused > rounds / 4 && refused < rounds);
}

#define ASSERT_REFUSED(change, words) ASSERT_REFUSED_IN(sample(), change, words)
#define ASSERT_POOLS_REFUSED(change, words) ASSERT_REFUSED_IN(sample_with_pools(), change, words)
#define ASSERT_REFUSED_IN(made, change, words)                                                     \
	do {                                                                                           \
		CH_AUTO(ch_snapshot) *model = made;                                                        \
		change;                                                                                    \
		assert_fails(ch_snapshot_check(model), words);                                             \
	} while (0)

Test(snapshot_file, a_model_that_contradicts_itself_is_refused)
{
	ASSERT_REFUSED(model->owners.items[1].parent = 2, "before its parent");
	ASSERT_REFUSED(model->rows.items[0].owner = 99, "no owner");
	ASSERT_REFUSED(model->rows.items[0].thread = 2, "no thread");
	ASSERT_REFUSED(model->rows.items[0].tally.bytes++, "do not add up");
	ASSERT_REFUSED(model->rows.items[0].tally.bytes = UINT64_MAX, "overflow");
	ASSERT_REFUSED(model->live.size[0] = 8, "do not add up");
	ASSERT_REFUSED(model->live.address[1] = 0x1008, "overlap");
	ASSERT_REFUSED(model->row[0] = 1, "no row");
	ASSERT_REFUSED(model->edges.owning_edge[0] = 3, "cycle");
	ASSERT_REFUSED(model->edges.via[0] = 99, "no owner");

	CH_AUTO_TEXT path = {0};
	for (size_t depth = 0; depth <= CH_MAX_OWNER_DEPTH; depth++)
		ch_text_add(&path, depth ? "/next" : "g");
	ASSERT_REFUSED(model_owner(model, ch_text_string(&path)), "too deep");
}

Test(snapshot_file, pools_that_contradict_themselves_are_refused)
{
	ASSERT_POOLS_REFUSED(model->rows.items[2].pool = 0, "no pool");
	ASSERT_POOLS_REFUSED(model->outside_rows.items[0].owner = 99, "no owner");
	ASSERT_POOLS_REFUSED(model->outside_rows.items[1].tally.count = 1, "both objects and blocks");
	ASSERT_POOLS_REFUSED(model->outside_rows.items[1].objects = 2, "do not add up");
	ASSERT_POOLS_REFUSED(model->outside_rows.items[1].objects = UINT64_MAX, "overflow");
	ASSERT_POOLS_REFUSED(model->slabs.items[1].extent.start = model->live.address[1],
	                     "slabs overlap");
	ASSERT_POOLS_REFUSED(model->slabs.items[1].extent.end--, "leaves its slab");
	ASSERT_POOLS_REFUSED(model->slabs.items[1].row = 4, "a slab has no row");
	ASSERT_POOLS_REFUSED(model->slabs.count = 1, "in no slab");
	ASSERT_POOLS_REFUSED(model->row[1] = 4, "not its own");
}
