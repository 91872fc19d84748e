// Reading takes three passes: the checksums of all sections, before anything is unpacked; then
// each known section, in an order that lets it be checked against the ones before; then the model
// as a whole (snapshot_check.c).
#include "formats/snapshot_table.h"

#include <zlib.h>
#include <zstd.h>

enum {
	// No zstd block of at least 4 bytes unpacks to more than 128 KiB.
	MOST_PACKING = ZSTD_BLOCKSIZE_MAX / 4,
	MOST_TABLE_BYTES = 1 << 30,
};

struct file {
	unsigned version;
	struct ch_snapshot *snapshot;
};

// Each reader sets `overrun` when its section is malformed.
struct section {
	const char *tag;
	void (*read)(struct ch_cursor *in, const struct file *file);
	enum {
		REQUIRED,
		OPTIONAL,
		PER_BLOCK, // and optional
	} kind;
};

// A count of items that each take at least `item_size` bytes of what is left.
static size_t get_count(struct ch_cursor *in, size_t item_size)
{
	return ch_varint_get(in, CH_MIN(in->left / item_size, UINT32_MAX - 1));
}

static const char *get_safe_string(struct ch_cursor *in)
{
	const char *string = ch_cursor_string(in);
	if (!string)
		return "";
	CH_AUTO_TEXT safe = {0};
	ch_text_add_safe(&safe, string, strlen(string));
	in->overrun |= safe.length != strlen(string);
	return string;
}

static void read_names(struct ch_cursor *in, const struct file *file)
{
	size_t count = get_count(in, 2);
	for (size_t name = 1; name <= count && !in->overrun; name++) {
		if (ch_names_add(&file->snapshot->names, get_safe_string(in)) != name)
			in->overrun = true;
	}
}

static void read_process(struct ch_cursor *in, const struct file *file)
{
	ch_record_get(in, &ch_process_layout, file->snapshot->names.strings.count, file->snapshot);
	file->snapshot->predates_pools |= file->version == 1;
}

static void read_warnings(struct ch_cursor *in, const struct file *file)
{
	for (size_t left = get_count(in, 2); left && !in->overrun; left--) {
		const char *code = get_safe_string(in), *message = get_safe_string(in);
		in->overrun |= !*code;
		CH_PUSH(&file->snapshot->warnings,
		        (struct ch_warning){ch_strdup(code), ch_strdup(message)});
	}
}

#define GET_TABLE(in, file, layout, array)                                                         \
	(free((array)->items),                                                                         \
	 (array)->items = ch_table_get(in, (file)->version, layout,                                    \
	                               (file)->snapshot->names.strings.count, &(array)->count),        \
	 (array)->capacity = (array)->count)

#define DEFINE_TABLE_READER(table, layout)                                                         \
	static void read_##table(struct ch_cursor *in, const struct file *file)                        \
	{                                                                                              \
		GET_TABLE(in, file, layout, &file->snapshot->table);                                       \
	}

DEFINE_TABLE_READER(allocators, &ch_allocator_layout)
DEFINE_TABLE_READER(modules, &ch_module_layout)
DEFINE_TABLE_READER(owners, &ch_owner_layout)
DEFINE_TABLE_READER(rows, &ch_row_layout)
DEFINE_TABLE_READER(outside_rows, &ch_row_layout)
DEFINE_TABLE_READER(slabs, &ch_slab_layout)
DEFINE_TABLE_READER(sizes, &ch_size_layout)
DEFINE_TABLE_READER(hint_wishes, &ch_wish_layout)

static void read_threads(struct ch_cursor *in, const struct file *file)
{
	struct ch_snapshot *snapshot = file->snapshot;
	GET_TABLE(in, file, &ch_thread_layout, &snapshot->threads);
	CH_FOR_EACH (thread, &snapshot->threads)
		GET_TABLE(in, file, &ch_frame_layout, &thread->frames);
}

static void read_account(struct ch_cursor *in, const struct file *file)
{
	struct ch_snapshot *snapshot = file->snapshot;
	ch_record_get(in, &ch_account_layout, 0, snapshot);
	size_t count;
	CH_AUTO_FREE struct ch_extent *uses =
	    ch_table_get(in, file->version, &ch_extent_layout, 0, &count);
	if (count == CH_USE_COUNT)
		memcpy(snapshot->account.uses, uses, sizeof(snapshot->account.uses));
	else
		in->overrun = true;
	GET_TABLE(in, file, &ch_mapping_layout, &snapshot->account.mappings);
	if (snapshot->account.used_basis)
		GET_TABLE(in, file, &ch_region_layout, &snapshot->account.regions);
}

static void get_usages(struct ch_cursor *in, const struct file *file, ch_usages *rows)
{
	GET_TABLE(in, file, &ch_usage_layout, rows);
	CH_FOR_EACH (row, rows) {
		if (!row->is_returned_known && !row->returned) {
			row->is_returned_known = row->is_released_known;
			row->returned = row->released;
		}
	}
}

static void read_fragmentation(struct ch_cursor *in, const struct file *file)
{
	struct ch_snapshot *snapshot = file->snapshot;
	snapshot->fragmentation.is_known = true;
	get_usages(in, file, &snapshot->fragmentation.classes);
	get_usages(in, file, &snapshot->fragmentation.arenas);
	GET_TABLE(in, file, &ch_pinner_layout, &snapshot->fragmentation.pinners);
}

static void read_sites(struct ch_cursor *in, const struct file *file)
{
	struct ch_snapshot *snapshot = file->snapshot;
	snapshot->sites.is_known = true;
	ch_record_get(in, &ch_sites_layout, 0, &snapshot->sites);
	GET_TABLE(in, file, &ch_call_layout, &snapshot->sites.calls);
	GET_TABLE(in, file, &ch_site_row_layout, &snapshot->sites.rows);
}

static uint32_t *get_column(struct ch_cursor *in, size_t count)
{
	uint32_t *column = ch_alloc_column(count, sizeof(*column));
	for (size_t i = 0; i < count && !in->overrun; i++)
		column[i] = ch_varint_get(in, UINT32_MAX);
	return column;
}

static void get_blocks(struct ch_cursor *in, struct ch_blocks *blocks)
{
	size_t count = get_count(in, 2);
	ch_blocks_reserve(blocks, count);
	uint64_t end = 0;
	for (size_t i = 0; i < count && !in->overrun; i++) {
		uint64_t address = end + ch_varint_get(in, UINT64_MAX - end);
		uint64_t size = ch_varint_get(in, UINT64_MAX - address);
		ch_blocks_add(blocks, address, size);
		end = address + size;
	}
}

static void read_blocks(struct ch_cursor *in, const struct file *file)
{
	struct ch_snapshot *snapshot = file->snapshot;
	snapshot->has_blocks = true;
	get_blocks(in, &snapshot->live);
	snapshot->row = get_column(in, snapshot->live.count);
	get_blocks(in, &snapshot->free);
}

static void read_block_sites(struct ch_cursor *in, const struct file *file)
{
	struct ch_snapshot *snapshot = file->snapshot;
	in->overrun |= !snapshot->has_blocks || !snapshot->sites.is_known;
	snapshot->sites.call_of_block = get_column(in, snapshot->live.count);
}

static void get_targets(struct ch_cursor *in, struct ch_edges *edges, size_t block_count)
{
	edges->first = ch_alloc_column(block_count + 2, sizeof(*edges->first));
	for (size_t source = 0; source <= block_count; source++) {
		uint32_t first = edges->first[source];
		edges->first[source + 1] = first + ch_varint_get(in, edges->count - first);
	}
	in->overrun |= edges->first[block_count + 1] != edges->count;

	edges->target = get_column(in, edges->count);
	for (size_t source = 0; source <= block_count; source++) {
		uint32_t last = source;
		for (size_t edge = edges->first[source]; edge < edges->first[source + 1]; edge++) {
			edges->target[edge] = last += ch_unzigzag(edges->target[edge]);
			in->overrun |= last >= block_count;
		}
	}
}

static void read_edges(struct ch_cursor *in, const struct file *file)
{
	struct ch_snapshot *snapshot = file->snapshot;
	struct ch_edges *edges = &snapshot->edges;
	size_t block_count = snapshot->live.count;
	in->overrun |= !snapshot->has_blocks;
	edges->count = get_count(in, 3);
	get_targets(in, edges, block_count);
	edges->offset = get_column(in, edges->count);
	edges->via = ch_alloc_column(edges->count, sizeof(*edges->via));
	edges->owning_edge = ch_alloc_column(block_count, sizeof(*edges->owning_edge));
	memset(edges->owning_edge, 0xff, block_count * sizeof(*edges->owning_edge));
	for (size_t edge = 0; edge < edges->count && !in->overrun; edge++) {
		uint64_t value = ch_varint_get(in, 2 * (uint64_t)UINT32_MAX + 1);
		edges->via[edge] = value >> 1;
		if (value & 1) {
			in->overrun |= edges->owning_edge[edges->target[edge]] != UINT32_MAX;
			edges->owning_edge[edges->target[edge]] = edge;
		}
	}
}

static void read_weak_edges(struct ch_cursor *in, const struct file *file)
{
	struct ch_edges *edges = &file->snapshot->edges;
	in->overrun |= !edges->count;
	edges->is_weak = ch_alloc_column(edges->count, sizeof(*edges->is_weak));
	for (size_t left = get_count(in, 1), edge = 0; left && !in->overrun; left--) {
		edge += ch_varint_get(in, edges->count - 1 - edge);
		edges->is_weak[edge] = true;
		in->overrun |= edges->owning_edge[edges->target[edge]] == edge;
	}
}

static const struct section sections[] = {
    {"NAME", read_names, REQUIRED},        {"PROC", read_process, REQUIRED},
    {"WARN", read_warnings, REQUIRED},     {"THRD", read_threads, REQUIRED},
    {"ALOC", read_allocators, REQUIRED},   {"MODS", read_modules, REQUIRED},
    {"OWNR", read_owners, REQUIRED},       {"ROWS", read_rows, REQUIRED},
    {"SIZE", read_sizes, REQUIRED},        {"WISH", read_hint_wishes, REQUIRED},
    {"ACCT", read_account, OPTIONAL},      {"FRAG", read_fragmentation, OPTIONAL},
    {"BLKS", read_blocks, PER_BLOCK},      {"EDGE", read_edges, PER_BLOCK},
    {"SITE", read_sites, OPTIONAL},        {"BSIT", read_block_sites, PER_BLOCK},
    {"POOL", read_outside_rows, OPTIONAL}, {"SLAB", read_slabs, PER_BLOCK},
    {"WEAK", read_weak_edges, PER_BLOCK},
};

// Finds the packed bytes of each known section.
static struct ch_error *find_sections(struct ch_cursor in, uint32_t checksum,
                                      struct ch_cursor packed[CH_LENGTH(sections)])
{
	for (;;) {
		const uint8_t *tag = ch_cursor_bytes(&in, CH_SNAPSHOT_TAG_SIZE);
		uint64_t size = ch_cursor_uint(&in, 8);
		const uint8_t *bytes = ch_cursor_bytes(&in, size);
		uint32_t stored_checksum = ch_cursor_uint(&in, 4);
		if (in.overrun)
			return ch_error_corrupt("it is cut short");
		checksum = crc32_z(checksum, tag, bytes + size - tag);
		if (checksum != stored_checksum)
			return ch_error_corrupt("a checksum does not match");
		if (memcmp(tag, "END.", CH_SNAPSHOT_TAG_SIZE) == 0)
			return in.left ? ch_error_corrupt("there are bytes after its end") : NULL;
		for (size_t i = 0; i < CH_LENGTH(sections); i++) {
			if (memcmp(tag, sections[i].tag, CH_SNAPSHOT_TAG_SIZE) != 0)
				continue;
			if (packed[i].next)
				return ch_error_corrupt("section %s comes twice", sections[i].tag);
			packed[i] = ch_cursor_over(bytes, size);
		}
	}
}

static struct ch_error *read_section(const struct section *section, struct ch_cursor packed,
                                     const struct file *file)
{
	if (!packed.next)
		return section->kind != REQUIRED ? NULL
		                                 : ch_error_corrupt("section %s is missing", section->tag);
	// zstd reports a bad or unknown size as a huge one.
	uint64_t size = ZSTD_getFrameContentSize(packed.next, packed.left);
	if (size / MOST_PACKING > packed.left ||
	    (section->kind != PER_BLOCK && size > MOST_TABLE_BYTES))
		return ch_error_corrupt("section %s claims an impossible size", section->tag);
	CH_AUTO_FREE void *bytes = ch_alloc(size, 1);
	if (ZSTD_decompress(bytes, size, packed.next, packed.left) != size)
		return ch_error_corrupt("section %s does not unpack", section->tag);
	struct ch_cursor in = ch_cursor_over(bytes, size);
	section->read(&in, file);
	return in.overrun ? ch_error_corrupt("section %s is malformed", section->tag) : NULL;
}

static struct ch_error *read_file(const uint8_t *bytes, size_t size, bool with_blocks,
                                  struct ch_snapshot *snapshot)
{
	struct ch_cursor in = ch_cursor_over(bytes, size), packed[CH_LENGTH(sections)] = {0};
	ch_cursor_bytes(&in, CH_SNAPSHOT_MAGIC_SIZE);
	uint32_t version = ch_cursor_uint(&in, 4);
	if (version > CH_SNAPSHOT_VERSION)
		return ch_error_create(CH_ERROR_UNSUPPORTED,
		                       "this snapshot has format version %u, which is newer than this "
		                       "coreheap reads (version %d); upgrade coreheap",
		                       version, CH_SNAPSHOT_VERSION);
	if (!version)
		return ch_error_corrupt(in.overrun ? "it is cut short" : "it has no version");
	CH_TRY(find_sections(in, crc32_z(0, bytes, size - in.left), packed));
	for (size_t i = 0; i < CH_LENGTH(sections); i++) {
		if (with_blocks || sections[i].kind != PER_BLOCK)
			CH_TRY(read_section(&sections[i], packed[i], &(struct file){version, snapshot}));
	}
	return ch_snapshot_check(snapshot);
}

bool ch_is_snapshot(const uint8_t *bytes, size_t size)
{
	return size && memcmp(bytes, CH_SNAPSHOT_MAGIC, CH_MIN(size, CH_SNAPSHOT_MAGIC_SIZE)) == 0;
}

struct ch_error *ch_snapshot_read(const uint8_t *bytes, size_t size, bool with_blocks,
                                  struct ch_snapshot **ret)
{
	if (!ch_is_snapshot(bytes, size))
		return ch_error_create(CH_ERROR_UNSUPPORTED, "this is not a snapshot");
	CH_AUTO(ch_snapshot) *snapshot = ch_snapshot_create();
	struct ch_error *error = read_file(bytes, size, with_blocks, snapshot);
	if (error)
		return error->kind == CH_ERROR_CORRUPT ? ch_error_wrap(error, "damaged snapshot") : error;
	*ret = CH_MOVE(snapshot);
	return NULL;
}
