// A log shipper: tails files, parses lines into JSON values, and sends them on in batches.
#include "truth.h"

#include <sys/queue.h>

enum json_kind {
	JSON_NULL,
	JSON_NUMBER,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT
};

typedef struct json_value json_value;

struct json_member {
	char *key;
	json_value *value;
};

struct json_value {
	enum json_kind kind;
	union {
		double number;
		struct {
			char *text;
			size_t length;
		} string;
		struct {
			json_value **items;
			size_t count;
		} array;
		struct {
			struct json_member *members;
			size_t count;
		} object;
	} as;
};

struct source {
	char *path;
	char **tags;
	char *partial;
	off_t offset;
	LIST_ENTRY(source) link;
};

struct record {
	uint64_t time;
	json_value *body;
	STAILQ_ENTRY(record) link;
	size_t length;
	char raw[];
};

struct batch {
	unsigned id, attempts;
	uint8_t *payload;
	size_t size;
	uint32_t *offsets;
	size_t count;
	TAILQ_ENTRY(batch) link;
};

struct http_state {
	int fd;
	char *url;
};

struct sink {
	char name[16];
	void *state;
	TAILQ_HEAD(, batch) inflight;
};

struct vector {
	void **items;
	size_t count, capacity;
};

struct shipper {
	LIST_HEAD(, source) sources;
	struct sink *sinks[3];
	struct vector retries;
} g_shipper;

STAILQ_HEAD(, record) g_pending = STAILQ_HEAD_INITIALIZER(g_pending);
static uint64_t seed = 6;

static json_value *parse(int depth, const char *owner)
{
	static const char *const keys[] = {"level", "message", "host", "trace_id", "context"};
	json_value *value = truth_malloc(sizeof(*value), "json_value", owner);
	value->kind = depth ? truth_random(&seed, depth < 2 ? 5 : 3) : JSON_OBJECT;
	size_t count = 1 + truth_random(&seed, 5);
	char text[64];
	switch (value->kind) {
	case JSON_NULL:
		break;
	case JSON_NUMBER:
		value->as.number = truth_random(&seed, 100000) / 8.0;
		break;
	case JSON_STRING:
		value->as.string.length = snprintf(text, sizeof(text), "took %zu ms", count * 17);
		value->as.string.text = truth_strdup(text, "g_pending > as.string.text");
		break;
	case JSON_ARRAY:
		value->as.array.count = count;
		value->as.array.items = truth_malloc(count * sizeof(json_value *), "json_value *[]",
		                                     "g_pending > as.array.items");
		for (size_t i = 0; i < count; i++)
			value->as.array.items[i] = parse(depth + 1, "g_pending > as.array.items");
		break;
	case JSON_OBJECT:
		value->as.object.count = ++count;
		value->as.object.members = truth_malloc(count * sizeof(struct json_member), "json_member[]",
		                                        "g_pending > as.object.members");
		for (size_t i = 0; i < count; i++) {
			value->as.object.members[i].key = truth_strdup(keys[i % 5], "g_pending > key");
			value->as.object.members[i].value = parse(depth + 1, "g_pending > value");
		}
		break;
	}
	return value;
}

static void json_free(json_value *value)
{
	if (value->kind == JSON_STRING) {
		truth_free(value->as.string.text);
	} else if (value->kind == JSON_ARRAY) {
		for (size_t i = 0; i < value->as.array.count; i++)
			json_free(value->as.array.items[i]);
		truth_free(value->as.array.items);
	} else if (value->kind == JSON_OBJECT) {
		for (size_t i = 0; i < value->as.object.count; i++) {
			truth_free(value->as.object.members[i].key);
			json_free(value->as.object.members[i].value);
		}
		truth_free(value->as.object.members);
	}
	truth_free(value);
}

static void watch(int number)
{
	char path[64];
	snprintf(path, sizeof(path), "/var/log/app/worker-%d.log", number);
	struct source *source = truth_calloc(1, sizeof(*source), "source", "g_shipper.sources");
	source->path = truth_strdup(path, "g_shipper > path");
	source->partial = truth_malloc(512, "char[]", "g_shipper > partial");
	source->tags = truth_calloc(3, sizeof(char *), "char *[]", "g_shipper > tags");
	source->tags[0] = truth_strdup("env:production", "g_shipper > tags");
	source->tags[1] = truth_strdup(path + 13, "g_shipper > tags");
	LIST_INSERT_HEAD(&g_shipper.sources, source, link);
}

static void ingest(struct source *source)
{
	size_t length = 20 + truth_random(&seed, 150);
	struct record *record = truth_malloc(sizeof(*record) + length + 1, "record", "g_pending");
	record->time = 1700000000000 + source->offset;
	record->length = length;
	memset(record->raw, 'x', length);
	record->raw[length] = 0;
	record->body = parse(0, "g_pending > body");
	source->offset += (off_t)length;
	STAILQ_INSERT_TAIL(&g_pending, record, link);
}

static void flush(struct sink *sink, unsigned id)
{
	struct batch *batch = truth_calloc(1, sizeof(*batch), "batch", "g_shipper > inflight");
	batch->id = id;
	batch->offsets = truth_malloc(16 * sizeof(uint32_t), "uint32_t[]", "g_shipper > offsets");
	while (batch->count < 16 && !STAILQ_EMPTY(&g_pending)) {
		struct record *record = STAILQ_FIRST(&g_pending);
		STAILQ_REMOVE_HEAD(&g_pending, link);
		batch->payload = truth_realloc(batch->payload, batch->size + record->length, "uint8_t[]",
		                               "g_shipper > payload");
		memcpy(batch->payload + batch->size, record->raw, record->length);
		batch->offsets[batch->count++] = batch->size;
		batch->size += record->length;
		json_free(record->body);
		truth_free(record);
	}
	TAILQ_INSERT_TAIL(&sink->inflight, batch, link);
}

static void settle(struct sink *sink)
{
	struct batch *batch = TAILQ_FIRST(&sink->inflight);
	TAILQ_REMOVE(&sink->inflight, batch, link);
	if (truth_random(&seed, 2)) {
		truth_free(batch->payload);
		truth_free(batch->offsets);
		truth_free(batch);
		return;
	}
	struct vector *retries = &g_shipper.retries;
	if (retries->count == retries->capacity) {
		retries->capacity = retries->capacity * 2 + 4;
		retries->items = truth_realloc(retries->items, retries->capacity * sizeof(void *),
		                               "batch *[]", "g_shipper.retries.items");
	}
	batch->attempts++;
	retries->items[retries->count++] = batch;
	truth_label(batch, "batch", "g_shipper.retries.items");
}

int main(void)
{
	for (int i = 0; i < 20; i++)
		watch(i);
	for (int i = 0; i < 3; i++) {
		struct sink *sink = truth_calloc(1, sizeof(*sink), "sink", "g_shipper.sinks");
		struct http_state *http = truth_calloc(1, sizeof(*http), "http_state", "g_shipper > state");
		http->url = truth_strdup("http://localhost/bulk", "g_shipper > url");
		sink->state = http;
		TAILQ_INIT(&sink->inflight);
		g_shipper.sinks[i] = sink;
	}
	for (unsigned tick = 0; tick < 70; tick++) {
		struct source *source;
		LIST_FOREACH(source, &g_shipper.sources, link)
		ingest(source);
		flush(g_shipper.sinks[tick % 3], tick);
		if (tick % 4)
			settle(g_shipper.sinks[tick % 3]);
	}
	truth_dump();
	return 0;
}
