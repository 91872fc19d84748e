// All but the address and the size of a line depend only on the block's row, so that part is
// encoded once per row, and a line costs two numbers and a copy.
#include "src/cli/input.h"
#include "src/cli/json.h"
#include "src/cli/print.h"

enum {
	FLUSH_AT = 1 << 16
};

struct listing {
	const struct ch_cli *cli;
	bool is_json;  // each row is an object
	uint64_t left; // to print
	bool has_begun;
	struct ch_text buffer;
};

static char *line_ending(const struct listing *listing, const char *state, const char *type,
                         const char *owner)
{
	if (!listing->is_json)
		return ch_format("\t%s\t%s\t%s\n", state, type ? type : "?", owner ? owner : "");
	json_t *object = json_pack("{ss ss? ss?}", "state", state, "type", type, "owner", owner);
	CH_AUTO_FREE char *members = json_dumps(object, JSON_EMBED);
	json_decref(object);
	return ch_format(", %s}%s", members, listing->cli->options.json ? "" : "\n");
}

static inline void add_number(struct ch_text *text, uint64_t value, unsigned base)
{
	char digits[20], *first = digits + sizeof(digits);
	do
		*--first = "0123456789abcdef"[value % base];
	while (value /= base);
	ch_text_add_bytes(text, first, digits + sizeof(digits) - first);
}

static void flush(struct listing *listing)
{
	if (fwrite(ch_text_string(&listing->buffer), 1, listing->buffer.length, stdout) !=
	    listing->buffer.length)
		listing->left = 0;
	ch_text_truncate(&listing->buffer, 0);
}

static void add_line(struct listing *listing, const struct ch_blocks *blocks, ch_block block,
                     const char *ending)
{
	struct ch_text *out = &listing->buffer;
	if (listing->cli->options.json)
		ch_text_add(out, listing->has_begun ? ",\n" : "\n");
	ch_text_add(out, listing->is_json ? "{\"address\": \"0x" : "0x");
	add_number(out, blocks->address[block], 16);
	ch_text_add(out, listing->is_json ? "\", \"size\": " : "\t");
	add_number(out, ch_blocks_size(blocks, block), 10);
	ch_text_add(out, ending);
	listing->has_begun = true;
	listing->left--;
	if (out->length >= FLUSH_AT)
		flush(listing);
}

static bool has_state(const struct ch_row *row, enum ch_state_choice choice)
{
	return choice == CH_LIST_LIVE || (choice == CH_LIST_LEAKED && ch_state_is_leaked(row->state)) ||
	       (choice == CH_LIST_REACHABLE && row->state == CH_STATE_REACHABLE) ||
	       (choice == CH_LIST_UNKNOWN && row->state == CH_STATE_UNKNOWN);
}

static void list_live(struct listing *listing, const struct ch_snapshot *snapshot)
{
	const struct ch_options *options = &listing->cli->options;
	CH_AUTO_FREE bool *chosen = ch_filter_rows(
	    snapshot, (struct ch_filter){.type = options->type, .owner = options->owner});
	CH_AUTO_FREE char **endings = ch_alloc(snapshot->rows.count, sizeof(*endings));
	CH_AUTO_TEXT path = {0};
	for (size_t i = 0; i < snapshot->rows.count; i++) {
		const struct ch_row *row = &snapshot->rows.items[i];
		if (chosen[i] && has_state(row, options->state.value))
			endings[i] = line_ending(listing, ch_state_name(row->state),
			                         row->type ? ch_row_type(snapshot, row) : NULL,
			                         ch_owner_name(snapshot, row->owner, &path));
	}
	for (size_t block = 0; block < snapshot->live.count && listing->left; block++) {
		if (endings[snapshot->row[block]])
			add_line(listing, &snapshot->live, block, endings[snapshot->row[block]]);
	}
	for (size_t i = 0; i < snapshot->rows.count; i++)
		free(endings[i]);
}

static void list_free(struct listing *listing, const struct ch_snapshot *snapshot)
{
	CH_AUTO_FREE char *ending = line_ending(listing, "free", NULL, NULL);
	for (size_t block = 0; block < snapshot->free.count && listing->left; block++)
		add_line(listing, &snapshot->free, block, ending);
}

// The rows are too many to build in memory, so the object is left open for them.
static void open_result(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	json_t *result = ch_json_totals(cli, snapshot);
	putchar('{');
	json_dumpf(result, stdout, JSON_EMBED);
	fputs(", \"rows\": [", stdout);
	json_decref(result);
}

struct ch_error *ch_run_list(struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	bool wants_free = options->state.value == CH_LIST_FREE;
	if (options->json && options->format.is_set)
		return ch_error_usage("choose either --json or --format");
	if (wants_free && (options->type || options->owner))
		return ch_error_usage("free blocks have no type or owner to match");
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(ch_input_load(cli, cli->operands.items[0], CH_DETAIL_BLOCKS, &snapshot));

	struct listing listing = {
	    .cli = cli,
	    .is_json = options->json || options->format.value == CH_FORMAT_NDJSON,
	    .left = ch_cli_rows(cli, SIZE_MAX, SIZE_MAX),
	};
	if (options->json)
		open_result(cli, snapshot);
	else if (!listing.is_json)
		puts("address\tsize\tstate\ttype\towner");
	(wants_free ? list_free : list_live)(&listing, snapshot);
	flush(&listing);
	ch_text_release(&listing.buffer);
	if (options->json)
		puts("\n]}");
	return NULL;
}
