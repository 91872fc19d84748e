// Each distinct name is one function and one location, with the same id. An owner is named by its
// whole path, since pprof merges functions of one name and `[]` stands under every container.
#define ZLIB_CONST
#include "src/render/export/stacks.h"

#include <string.h>
#include <zlib.h>

// Field numbers, from profile.proto.
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
	VALUE_TYPE = 1,
	VALUE_UNIT = 2,
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	ID = 1, // of a mapping, a location or a function
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
	ONLY_MAPPING = 1,
	GZIP_WINDOW = 16 + MAX_WBITS,
	USUAL_MEMORY_LEVEL = 8,
};

struct writer {
	struct ch_sink *sink;
	z_stream stream;
	struct ch_names strings; // their numbers are the profile's, where 0 is empty too
	struct ch_map functions; // by name
};

static void add_varint(struct ch_text *out, uint64_t value)
{
	do {
		uint8_t byte = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);
		ch_text_add_bytes(out, &byte, 1);
	} while (value >>= 7);
}

static void add_number(struct ch_text *out, unsigned field, uint64_t value)
{
	add_varint(out, field << 3 | WIRE_VARINT);
	add_varint(out, value);
}

// Leaves `content` empty.
static void add_nested(struct ch_text *out, unsigned field, struct ch_text *content)
{
	add_varint(out, field << 3 | WIRE_BYTES);
	add_varint(out, content->length);
	ch_text_add_bytes(out, content->bytes, content->length);
	ch_text_truncate(content, 0);
}

static void pack(struct writer *writer, const struct ch_text *bytes, int flush)
{
	z_stream *stream = &writer->stream;
	stream->next_in = (const Bytef *)bytes->bytes;
	stream->avail_in = bytes->length;
	Bytef packed[1 << 14];
	do {
		stream->next_out = packed;
		stream->avail_out = sizeof(packed);
		deflate(stream, flush);
		ch_text_add_bytes(&writer->sink->buffer, packed, sizeof(packed) - stream->avail_out);
	} while (!stream->avail_out);
	stream->next_out = NULL;
	ch_sink_drain(writer->sink);
}

// A field of the profile itself. Leaves `content` empty.
static void emit(struct writer *writer, unsigned field, struct ch_text *content)
{
	CH_AUTO_TEXT bytes = {0};
	add_nested(&bytes, field, content);
	pack(writer, &bytes, Z_NO_FLUSH);
}

static void add_string(struct writer *writer, struct ch_text *out, unsigned field, const char *text)
{
	add_number(out, field, ch_names_add(&writer->strings, text));
}

static void emit_header(struct writer *writer, const struct ch_export *export)
{
	const struct ch_snapshot *snapshot = export->snapshot;
	const char *space = export->view.allocated ? "alloc_space" : "inuse_space";
	const char *objects = export->view.allocated ? "alloc_objects" : "inuse_objects";
	// pprof's own names for what is neither.
	if (ch_totals_of(snapshot).kind) {
		space = "space";
		objects = "objects";
	}
	CH_AUTO_TEXT out = {0};
	add_string(writer, &out, VALUE_TYPE, objects);
	add_string(writer, &out, VALUE_UNIT, "count");
	emit(writer, PROFILE_SAMPLE_TYPE, &out);
	add_string(writer, &out, VALUE_TYPE, space);
	add_string(writer, &out, VALUE_UNIT, "bytes");
	emit(writer, PROFILE_SAMPLE_TYPE, &out);

	// Without this, pprof would look for a binary to take the names from.
	add_number(&out, ID, ONLY_MAPPING);
	add_string(writer, &out, MAPPING_FILE,
	           ch_base_name(ch_snapshot_text(snapshot, snapshot->program)));
	add_number(&out, MAPPING_HAS_FUNCTIONS, true);
	emit(writer, PROFILE_MAPPING, &out);

	add_string(writer, &out, PROFILE_DEFAULT_SAMPLE_TYPE, space);
	if (!snapshot->complete)
		add_string(writer, &out, PROFILE_COMMENT, "Partial: blocks or roots may be missing");
	if (export->by_site && snapshot->sites.sampling_period)
		add_string(writer, &out, PROFILE_COMMENT, "Sampled: the figures of sites are estimates");
	pack(writer, &out, Z_NO_FLUSH);
}

// Its id. With no system name, pprof leaves what is in brackets in a name.
static uint64_t emit_location(struct writer *writer, const struct ch_tree_node *node)
{
	ch_name id = ch_names_add(&writer->strings, ch_frame_name(node, node->path));
	if (!ch_map_add(&writer->functions, id))
		return id;
	CH_AUTO_TEXT out = {0};
	add_number(&out, ID, id);
	add_number(&out, FUNCTION_NAME, id);
	add_string(writer, &out, FUNCTION_FILE, node->file);
	emit(writer, PROFILE_FUNCTION, &out);

	CH_AUTO_TEXT line = {0};
	add_number(&line, LINE_FUNCTION, id);
	add_number(&line, LINE_NUMBER, node->line);
	add_number(&out, ID, id);
	add_number(&out, LOCATION_MAPPING, ONLY_MAPPING);
	add_nested(&out, LOCATION_LINE, &line);
	emit(writer, PROFILE_LOCATION, &out);
	return id;
}

static void emit_samples(struct writer *writer, const struct ch_tree *tree)
{
	CH_AUTO_FREE uint64_t *ids = ch_alloc(tree->nodes.count, sizeof(*ids));
	CH_AUTO_TEXT sample = {0};
	CH_AUTO_TEXT list = {0};
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct ch_tree_node *node = tree->nodes.items[i];
		struct ch_tally self = node->sums->self;
		if (!self.count && !self.bytes)
			continue;
		for (const struct ch_tree_node *frame = node; frame; frame = ch_outer_frame(frame)) {
			if (!ids[frame->index])
				ids[frame->index] = emit_location(writer, frame);
			add_varint(&list, ids[frame->index]);
		}
		add_nested(&sample, SAMPLE_LOCATION, &list);
		add_varint(&list, self.count);
		add_varint(&list, self.bytes);
		add_nested(&sample, SAMPLE_VALUE, &list);
		emit(writer, PROFILE_SAMPLE, &sample);
	}
}

void ch_export_pprof(const struct ch_export *export, struct ch_sink *sink)
{
	struct writer writer = {.sink = sink};
	if (deflateInit2(&writer.stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
	                 USUAL_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		ch_out_of_memory();
	CH_AUTO(ch_tree) *tree = ch_export_tree(export);
	emit_header(&writer, export);
	emit_samples(&writer, tree);
	CH_AUTO_TEXT text = {0};
	for (size_t name = 0; name <= writer.strings.strings.count; name++) {
		ch_text_add(&text, ch_names_text(&writer.strings, name));
		emit(&writer, PROFILE_STRING, &text);
	}
	pack(&writer, &text, Z_FINISH);
	deflateEnd(&writer.stream);
	ch_names_release(&writer.strings);
	ch_map_release(&writer.functions);
}
