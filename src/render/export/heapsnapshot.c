// The nodes are the root, then a holder for each root variable and each group of leaks, then the
// blocks. DevTools read the file as a stream, so the keys must come in V8's order.
//
// A comparison matches nodes by id, which has 32 bits. A block's id is its address in words, modulo
// a prime, so no two within 32 GiB clash. Where two do, the lower keeps the id, and the other draws
// one from its address once all first choices are given out.
#include "src/query/views.h"
#include "src/render/export/export.h"

#include <string.h>

#define ID_MODULUS UINT32_C(4294967291)

enum {
	ROOT_ID = 1,
	FIRST_ID = 2,
	ID_GRAIN = 8,
	NODE_FIELDS = 7,
};

// Places in the lists of the header.
enum {
	NODE_OBJECT = 3,
	NODE_SYNTHETIC = 9,
	EDGE_ELEMENT = 1,
	EDGE_PROPERTY = 2,
	EDGE_WEAK = 6,
};

static const char header[] =
    "{\"snapshot\":{\"meta\":{"
    "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\",\"trace_node_id\","
    "\"detachedness\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\","
    "\"number\",\"native\",\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\","
    "\"bigint\"],\"string\",\"number\",\"number\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\","
    "\"weak\"],\"string_or_number\",\"node\"],"
    "\"trace_function_info_fields\":[\"function_id\",\"name\",\"script_name\",\"script_id\","
    "\"line\",\"column\"],"
    "\"trace_node_fields\":[\"id\",\"function_info_index\",\"count\",\"size\",\"children\"],"
    "\"sample_fields\":[\"timestamp_us\",\"last_assigned_id\"],"
    "\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]},";

struct holder {
	ch_name name;
	CH_ARRAY(ch_block) blocks;
};

struct writer {
	const struct ch_export *export;
	const struct ch_snapshot *snapshot;
	struct ch_sink *sink;
	bool is_list_empty;
	struct ch_names strings; // their numbers are the file's
	CH_ARRAY(struct holder) holders;
	size_t held; // the edges from holders
	struct ch_map taken_ids;
};

static const struct ch_row *row_of(const struct writer *writer, ch_block block)
{
	return ch_row_of(writer->snapshot, block);
}

// `places` has, by owner, 1 + the index of its holder.
static void hold(struct writer *writer, uint32_t *places, uint32_t owner, ch_block block)
{
	if (!places[owner]) {
		CH_AUTO_TEXT path = {0};
		ch_name name =
		    ch_names_add(&writer->strings, ch_owner_name(writer->snapshot, owner, &path));
		CH_PUSH(&writer->holders, (struct holder){.name = name});
		places[owner] = writer->holders.count;
	}
	CH_PUSH(&writer->holders.items[places[owner] - 1].blocks, block);
	writer->held++;
}

static void find_holders(struct writer *writer)
{
	const struct ch_snapshot *snapshot = writer->snapshot;
	const struct ch_edges *edges = &snapshot->edges;
	CH_AUTO_FREE uint32_t *places = ch_alloc(snapshot->owners.count, sizeof(*places));
	for (size_t edge = edges->first[snapshot->live.count]; edge < edges->count; edge++)
		hold(writer, places, edges->via[edge], edges->target[edge]);
	for (ch_block block = 0; block < snapshot->live.count; block++) {
		if (edges->owning_edge[block] == UINT32_MAX)
			hold(writer, places, row_of(writer, block)->owner, block);
	}
}

// 0 if it is taken.
static uint32_t take_id(struct writer *writer, uint64_t key)
{
	uint32_t id = FIRST_ID + key % ID_MODULUS;
	return ch_map_add(&writer->taken_ids, id) ? id : 0;
}

static uint32_t draw_id(struct writer *writer, uint64_t seed)
{
	uint32_t id = 0;
	for (uint64_t key[2] = {seed, 0}; !id; key[1]++)
		id = take_id(writer, ch_hash_bytes(key, sizeof(key)));
	return id;
}

static uint32_t *number_blocks(struct writer *writer)
{
	const struct ch_blocks *live = &writer->snapshot->live;
	uint32_t *ids = ch_alloc_column(live->count, sizeof(*ids));
	for (size_t block = 0; block < live->count; block++)
		ids[block] = take_id(writer, live->address[block] / ID_GRAIN);
	for (size_t block = 0; block < live->count; block++)
		ids[block] = ids[block] ? ids[block] : draw_id(writer, live->address[block]);
	return ids;
}

static void begin_list(struct writer *writer, const char *opening)
{
	ch_text_add(&writer->sink->buffer, opening);
	writer->is_list_empty = true;
}

// A line of the list that is open.
static void add_numbers(struct writer *writer, const uint64_t *numbers, size_t count)
{
	char line[NODE_FIELDS * sizeof(",18446744073709551615")], *first = line + sizeof(line);
	*--first = '\n';
	while (count--) {
		uint64_t number = numbers[count];
		do
			*--first = (char)('0' + number % 10);
		while (number /= 10);
		*--first = ',';
	}
	first += writer->is_list_empty;
	writer->is_list_empty = false;
	ch_text_add_bytes(&writer->sink->buffer, first, line + sizeof(line) - first);
	ch_sink_drain(writer->sink);
}

static void add_node(struct writer *writer, unsigned type, ch_name name, uint32_t id, uint64_t size,
                     size_t edge_count)
{
	add_numbers(writer, (uint64_t[NODE_FIELDS]){type, name, id, size, edge_count}, NODE_FIELDS);
}

// What blocks are called: by call with --by site, and otherwise by row.
static ch_name *name_classes(struct writer *writer)
{
	const struct ch_snapshot *snapshot = writer->snapshot;
	bool by_site = writer->export->by_site;
	struct ch_site_view view = writer->export->view;
	size_t count = by_site ? snapshot->sites.calls.count : ch_snapshot_row_count(snapshot);
	ch_name *names = ch_alloc(count, sizeof(*names));
	CH_AUTO_TEXT text = {0};
	for (size_t i = 0; i < count; i++) {
		const char *name = by_site ? ch_call_name(snapshot, ch_allocating_call(snapshot, i, view),
		                                          view.by_line, &text)
		                           : ch_row_type(snapshot, ch_snapshot_row(snapshot, i));
		names[i] = ch_names_add(&writer->strings, name);
	}
	return names;
}

static void add_nodes(struct writer *writer)
{
	const struct ch_snapshot *snapshot = writer->snapshot;
	CH_AUTO_FREE uint32_t *ids = number_blocks(writer);
	CH_AUTO_FREE ch_name *names = name_classes(writer);
	const uint32_t *classes =
	    writer->export->by_site ? snapshot->sites.call_of_block : snapshot->row;
	const uint32_t *first = snapshot->edges.first;
	add_node(writer, NODE_SYNTHETIC, 0, ROOT_ID, 0, writer->holders.count);
	CH_FOR_EACH (holder, &writer->holders) {
		const char *path = ch_names_text(&writer->strings, holder->name);
		add_node(writer, NODE_SYNTHETIC, holder->name,
		         draw_id(writer, ch_hash_bytes(path, strlen(path))), 0, holder->blocks.count);
	}
	for (ch_block block = 0; block < snapshot->live.count; block++)
		add_node(writer, NODE_OBJECT, names[classes[block]], ids[block],
		         ch_blocks_size(&snapshot->live, block), first[block + 1] - first[block]);
}

static void add_edge(struct writer *writer, unsigned type, uint64_t name, uint64_t node)
{
	add_numbers(writer, (uint64_t[]){type, name, node * NODE_FIELDS}, 3);
}

// A leaked block keeps no reachable one alive, so such an edge is weak.
static void add_edges_of(struct writer *writer, ch_block block, ch_name *labels)
{
	const struct ch_snapshot *snapshot = writer->snapshot;
	const struct ch_edges *edges = &snapshot->edges;
	for (size_t edge = edges->first[block]; edge < edges->first[block + 1]; edge++) {
		uint32_t via = edges->via[edge];
		if (!labels[via]) {
			const char *label = ch_snapshot_text(snapshot, snapshot->owners.items[via].label);
			labels[via] = ch_names_add(&writer->strings, *label ? label : "?");
		}
		bool is_weak = row_of(writer, block)->state != CH_STATE_REACHABLE &&
		               row_of(writer, edges->target[edge])->state == CH_STATE_REACHABLE;
		add_edge(writer, is_weak ? EDGE_WEAK : EDGE_PROPERTY, labels[via],
		         1 + writer->holders.count + edges->target[edge]);
	}
}

static void add_edges(struct writer *writer)
{
	for (size_t i = 0; i < writer->holders.count; i++)
		add_edge(writer, EDGE_ELEMENT, 1 + i, 1 + i);
	CH_FOR_EACH (holder, &writer->holders) {
		for (size_t i = 0; i < holder->blocks.count; i++)
			add_edge(writer, EDGE_ELEMENT, i, 1 + writer->holders.count + holder->blocks.items[i]);
	}
	CH_AUTO_FREE ch_name *labels = ch_alloc(writer->snapshot->owners.count, sizeof(*labels));
	for (ch_block block = 0; block < writer->snapshot->live.count; block++)
		add_edges_of(writer, block, labels);
}

// Names hold no control characters. With `<` escaped too, the file is harmless inside a page.
static void add_strings(struct writer *writer)
{
	struct ch_text *out = &writer->sink->buffer;
	ch_text_add(out, "\"\"");
	CH_FOR_EACH (string, &writer->strings.strings) {
		ch_text_add(out, ",\n\"");
		for (const char *at = *string; *at; at++) {
			if (strchr("\"\\<", *at))
				ch_text_format(out, "\\u%04x", *at);
			else
				ch_text_add_bytes(out, at, 1);
		}
		ch_text_add(out, "\"");
		ch_sink_drain(writer->sink);
	}
}

void ch_export_heapsnapshot(const struct ch_export *export, struct ch_sink *sink)
{
	CH_AUTO(ch_view) *view = ch_view_of_blocks(export->snapshot, true);
	const struct ch_snapshot *snapshot = &view->snapshot;
	struct writer writer = {.export = export, .snapshot = snapshot, .sink = sink};
	find_holders(&writer);
	ch_text_format(
	    &sink->buffer, "%s\"node_count\":%zu,\"edge_count\":%zu,\"trace_function_count\":0},\n",
	    header, 1 + writer.holders.count + snapshot->live.count,
	    writer.holders.count + writer.held + snapshot->edges.first[snapshot->live.count]);
	begin_list(&writer, "\"nodes\":[");
	add_nodes(&writer);
	begin_list(&writer, "],\n\"edges\":[");
	add_edges(&writer);
	begin_list(&writer, "],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n"
	                    "\"locations\":[],\n\"strings\":[");
	add_strings(&writer);
	ch_text_add(&sink->buffer, "]}\n");

	CH_FOR_EACH (holder, &writer.holders)
		CH_ARRAY_RELEASE(&holder->blocks);
	CH_ARRAY_RELEASE(&writer.holders);
	ch_names_release(&writer.strings);
	ch_map_release(&writer.taken_ids);
}
