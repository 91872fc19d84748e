// All but the address and the size of a line depend only on the block's row, so that part is
// encoded once per row, and a line costs two numbers and a copy.
#include "src/render/export/list.h"

#include "src/render/json/json.h"

#include <stdio.h>

enum {
	FLUSH_AT = 1 << 16
};

struct writer {
	bool is_json;       // each row is an object
	bool is_one_object; // and they are the items of one array
	uint64_t left;      // to print
	bool has_begun;
	struct ch_text buffer;
};

// `pool` is NULL in a list of blocks.
static char *line_ending(const struct writer *writer, const char *state, const char *type,
                         const char *owner, const char *pool)
{
	if (!writer->is_json)
		return ch_format("\t%s\t%s\t%s%s%s\n", state, type ?: "?", owner ?: "", pool ? "\t" : "",
		                 pool ?: "");
	json_t *object =
	    json_pack("{ss ss? ss? ss*}", "state", state, "type", type, "owner", owner, "pool", pool);
	CH_AUTO_FREE char *members = json_dumps(object, JSON_EMBED);
	json_decref(object);
	return ch_format(", %s}%s", members, writer->is_one_object ? "" : "\n");
}

static inline void add_number(struct ch_text *text, uint64_t value, unsigned base)
{
	char digits[20], *first = digits + sizeof(digits);
	do
		*--first = "0123456789abcdef"[value % base];
	while (value /= base);
	ch_text_add_bytes(text, first, digits + sizeof(digits) - first);
}

static void flush(struct writer *writer)
{
	if (fwrite(ch_text_string(&writer->buffer), 1, writer->buffer.length, stdout) !=
	    writer->buffer.length)
		writer->left = 0;
	ch_text_truncate(&writer->buffer, 0);
}

static void add_line(struct writer *writer, const struct ch_blocks *blocks, ch_block block,
                     const char *ending)
{
	struct ch_text *out = &writer->buffer;
	if (writer->is_one_object)
		ch_text_add(out, writer->has_begun ? ",\n" : "\n");
	ch_text_add(out, writer->is_json ? "{\"address\": \"0x" : "0x");
	add_number(out, blocks->address[block], 16);
	ch_text_add(out, writer->is_json ? "\", \"size\": " : "\t");
	add_number(out, ch_blocks_size(blocks, block), 10);
	ch_text_add(out, ending);
	writer->has_begun = true;
	writer->left--;
	if (out->length >= FLUSH_AT)
		flush(writer);
}

static void list_live(struct writer *writer, const struct ch_listing *listing)
{
	const struct ch_snapshot *snapshot = &listing->view->snapshot;
	CH_AUTO_FREE char **endings = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*endings));
	CH_AUTO_TEXT path = {0};
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		if (listing->rows[i])
			endings[i] = line_ending(
			    writer, ch_state_name(row->state), row->type ? ch_row_type(snapshot, row) : NULL,
			    ch_owner_name(snapshot, row->owner, &path),
			    listing->is_of_objects ? ch_snapshot_text(snapshot, row->pool) : NULL);
	}
	for (size_t block = 0; block < snapshot->live.count && writer->left; block++) {
		if (endings[snapshot->row[block]] && (!listing->is_new || listing->is_new[block]))
			add_line(writer, &snapshot->live, block, endings[snapshot->row[block]]);
	}
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++)
		free(endings[i]);
}

static void list_free(struct writer *writer, const struct ch_snapshot *snapshot)
{
	CH_AUTO_FREE char *ending = line_ending(writer, "free", NULL, NULL, NULL);
	for (size_t block = 0; block < snapshot->free.count && writer->left; block++)
		add_line(writer, &snapshot->free, block, ending);
}

// The rows are too many to build in memory, so the object is left open for them.
static void open_result(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	json_t *result = ch_json_totals(display, snapshot);
	putchar('{');
	json_dumpf(result, stdout, JSON_EMBED);
	fputs(", \"rows\": [", stdout);
	json_decref(result);
}

void ch_print_listing(const struct ch_display *display, const struct ch_listing *chosen,
                      enum ch_list_format format)
{
	struct writer writer = {.is_json = format != CH_LIST_AS_TSV,
	                        .is_one_object = format == CH_LIST_AS_JSON,
	                        .left = ch_display_limit(display, SIZE_MAX)};
	if (writer.is_one_object)
		open_result(display, chosen->snapshot);
	else if (!writer.is_json)
		printf("address\tsize\tstate\ttype\towner%s\n", chosen->is_of_objects ? "\tpool" : "");
	if (chosen->rows)
		list_live(&writer, chosen);
	else
		list_free(&writer, chosen->snapshot);
	flush(&writer);
	ch_text_release(&writer.buffer);
	if (writer.is_one_object)
		puts("\n]}");
}
