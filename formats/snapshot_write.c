#include "formats/snapshot_table.h"

#include <zlib.h>
#include <zstd.h>

// After the first failure nothing more is written, so that callers need not check each step.
struct writer {
	struct ch_output *output;
	struct ch_text section;
	uint32_t checksum; // of the file so far
	struct ch_error *error;
};

static void emit(struct writer *writer, const void *bytes, size_t size)
{
	writer->checksum = crc32_z(writer->checksum, bytes, size);
	if (!writer->error)
		writer->error = ch_output_write(writer->output, bytes, size);
}

static void emit_uint(struct writer *writer, uint64_t value, unsigned size)
{
	emit(writer, &value, size);
}

static void end_section(struct writer *writer, const char *tag)
{
	size_t capacity = ZSTD_compressBound(writer->section.length);
	CH_AUTO_FREE void *packed = ch_alloc(capacity, 1);
	size_t size = ZSTD_compress(packed, capacity, ch_text_string(&writer->section),
	                            writer->section.length, ZSTD_CLEVEL_DEFAULT);
	if (ZSTD_isError(size))
		ch_out_of_memory();
	emit(writer, tag, CH_SNAPSHOT_TAG_SIZE);
	emit_uint(writer, size, 8);
	emit(writer, packed, size);
	// A CRC that runs on over its own value falls back to a constant, and forgets what came before.
	uint32_t checksum = writer->checksum;
	emit_uint(writer, checksum, 4);
	writer->checksum = checksum;
	ch_text_truncate(&writer->section, 0);
}

static void put_string(struct ch_text *out, const char *string)
{
	ch_text_add_bytes(out, string, strlen(string) + 1);
}

#define WRITE_TABLE(writer, tag, layout, array)                                                    \
	(ch_table_put(&(writer)->section, layout, (array)->items, (array)->count),                     \
	 end_section(writer, tag))

static void write_totals(struct writer *writer, const struct ch_snapshot *snapshot)
{
	struct ch_text *out = &writer->section;
	ch_varint_put(out, snapshot->names.strings.count);
	CH_FOR_EACH (string, &snapshot->names.strings)
		put_string(out, *string);
	end_section(writer, "NAME");

	ch_record_put(out, &ch_process_layout, snapshot);
	end_section(writer, "PROC");

	ch_varint_put(out, snapshot->warnings.count);
	CH_FOR_EACH (warning, &snapshot->warnings) {
		put_string(out, warning->code);
		put_string(out, warning->message);
	}
	end_section(writer, "WARN");

	ch_table_put(out, &ch_thread_layout, snapshot->threads.items, snapshot->threads.count);
	CH_FOR_EACH (thread, &snapshot->threads)
		ch_table_put(out, &ch_frame_layout, thread->frames.items, thread->frames.count);
	end_section(writer, "THRD");

	WRITE_TABLE(writer, "ALOC", &ch_allocator_layout, &snapshot->allocators);
	WRITE_TABLE(writer, "MODS", &ch_module_layout, &snapshot->modules);
	WRITE_TABLE(writer, "OWNR", &ch_owner_layout, &snapshot->owners);
	WRITE_TABLE(writer, "ROWS", &ch_row_layout, &snapshot->rows);
	if (snapshot->outside_rows.count)
		WRITE_TABLE(writer, "POOL", &ch_row_layout, &snapshot->outside_rows);
	WRITE_TABLE(writer, "SIZE", &ch_size_layout, &snapshot->sizes);
	WRITE_TABLE(writer, "WISH", &ch_wish_layout, &snapshot->hint_wishes);

	ch_record_put(out, &ch_account_layout, snapshot);
	ch_table_put(out, &ch_extent_layout, snapshot->account.uses, CH_USE_COUNT);
	ch_table_put(out, &ch_mapping_layout, snapshot->account.mappings.items,
	             snapshot->account.mappings.count);
	WRITE_TABLE(writer, "ACCT", &ch_region_layout, &snapshot->account.regions);
}

static void write_fragmentation(struct writer *writer, const struct ch_fragmentation *known)
{
	ch_table_put(&writer->section, &ch_usage_layout, known->classes.items, known->classes.count);
	ch_table_put(&writer->section, &ch_usage_layout, known->arenas.items, known->arenas.count);
	WRITE_TABLE(writer, "FRAG", &ch_pinner_layout, &known->pinners);
}

static void write_sites(struct writer *writer, const struct ch_sites *sites)
{
	ch_record_put(&writer->section, &ch_sites_layout, sites);
	ch_table_put(&writer->section, &ch_call_layout, sites->calls.items, sites->calls.count);
	WRITE_TABLE(writer, "SITE", &ch_site_row_layout, &sites->rows);
}

static void put_column(struct ch_text *out, const uint32_t *column, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ch_varint_put(out, column[i]);
}

static void put_blocks(struct ch_text *out, const struct ch_blocks *blocks)
{
	ch_varint_put(out, blocks->count);
	uint64_t end = 0;
	for (size_t i = 0; i < blocks->count; i++) {
		uint64_t size = ch_blocks_size(blocks, i);
		ch_varint_put(out, blocks->address[i] - end);
		ch_varint_put(out, size);
		end = blocks->address[i] + size;
	}
}

// Most pointers lead to a neighbour, so a target is stored as its distance from the last one.
static void put_edges(struct ch_text *out, const struct ch_edges *edges, size_t block_count)
{
	ch_varint_put(out, edges->count);
	for (size_t source = 0; source <= block_count; source++)
		ch_varint_put(out, edges->first[source + 1] - edges->first[source]);
	for (size_t source = 0; source <= block_count; source++) {
		uint32_t last = source;
		for (size_t edge = edges->first[source]; edge < edges->first[source + 1]; edge++) {
			ch_varint_put(out, ch_zigzag(edges->target[edge] - last));
			last = edges->target[edge];
		}
	}
	put_column(out, edges->offset, edges->count);
	for (size_t edge = 0; edge < edges->count; edge++) {
		bool owns = edges->owning_edge[edges->target[edge]] == edge;
		ch_varint_put(out, (uint64_t)edges->via[edge] << 1 | owns);
	}
}

static void put_weak_edges(struct ch_text *out, const struct ch_edges *edges)
{
	size_t count = 0;
	for (size_t edge = 0; edge < edges->count; edge++)
		count += edges->is_weak[edge];
	ch_varint_put(out, count);
	for (size_t edge = 0, last = 0; edge < edges->count; edge++) {
		if (edges->is_weak[edge]) {
			ch_varint_put(out, edge - last);
			last = edge;
		}
	}
}

static void write_blocks(struct writer *writer, const struct ch_snapshot *snapshot)
{
	put_blocks(&writer->section, &snapshot->live);
	put_column(&writer->section, snapshot->row, snapshot->live.count);
	put_blocks(&writer->section, &snapshot->free);
	end_section(writer, "BLKS");
	if (snapshot->slabs.count)
		WRITE_TABLE(writer, "SLAB", &ch_slab_layout, &snapshot->slabs);
	if (snapshot->edges.first) {
		put_edges(&writer->section, &snapshot->edges, snapshot->live.count);
		end_section(writer, "EDGE");
	}
	if (snapshot->edges.is_weak) {
		put_weak_edges(&writer->section, &snapshot->edges);
		end_section(writer, "WEAK");
	}
	if (snapshot->sites.call_of_block) {
		put_column(&writer->section, snapshot->sites.call_of_block, snapshot->live.count);
		end_section(writer, "BSIT");
	}
}

struct ch_error *ch_snapshot_write(const struct ch_snapshot *snapshot, struct ch_output *output)
{
	struct ch_error *error = ch_snapshot_check(snapshot);
	if (error)
		return ch_error_wrap(error, "the analysis contradicts itself, which is a bug in coreheap");
	struct writer writer = {.output = output};
	emit(&writer, CH_SNAPSHOT_MAGIC, CH_SNAPSHOT_MAGIC_SIZE);
	emit_uint(&writer, CH_SNAPSHOT_VERSION, 4);
	write_totals(&writer, snapshot);
	if (snapshot->fragmentation.is_known)
		write_fragmentation(&writer, &snapshot->fragmentation);
	if (snapshot->sites.is_known)
		write_sites(&writer, &snapshot->sites);
	if (snapshot->has_blocks)
		write_blocks(&writer, snapshot);
	end_section(&writer, "END.");
	ch_text_release(&writer.section);
	return writer.error;
}
