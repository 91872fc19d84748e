// A data-structure server: tables caught mid-rehash, strings with a length before their first
// byte, skip lists and generic lists.
#include "truth.h"

typedef char *text;

typedef struct dictEntry {
	void *key;
	void *val;
	struct dictEntry *next;
} dictEntry;

typedef struct dict {
	dictEntry **table[2];
	unsigned long used[2];
	long rehash_index;
	signed char size_exp[2];
} dict;

typedef struct skipNode {
	text element;
	double score;
	struct skipNode *backward;
	struct skipLevel {
		struct skipNode *forward;
		unsigned long span;
	} level[];
} skipNode;

typedef struct skipList {
	skipNode *header, *tail;
	unsigned long length;
	int level;
} skipList;

typedef struct intset {
	uint32_t encoding, length;
	int8_t contents[];
} intset;

#define OBJ_STRING 0
#define OBJ_INTEGER 1
#define OBJ_SET 2
#define OBJ_ZSET 3

typedef struct object {
	unsigned type : 4;
	unsigned lru : 24;
	int refcount;
	union {
		text string;
		long integer;
		intset *set;
		skipList *zset;
	};
} object;

typedef struct listNode {
	struct listNode *prev, *next;
	void *value;
} listNode;

typedef struct list {
	listNode *head, *tail;
	void (*release)(void *);
	unsigned long len;
} list;

typedef struct reply {
	struct reply *next;
	size_t size, used;
	char buf[];
} reply;

typedef struct database {
	dict *keys;
	int id;
	long long average_ttl;
} database;

typedef struct client {
	uint64_t id;
	database *db;
	text query;
	int argc, argv_len;
	object **argv;
	reply *replies;
	char peer[46];
} client;

typedef struct slowEntry {
	char **words;
	long long duration;
} slowEntry;

struct server {
	database *db;
	int db_count;
	list *clients;
	slowEntry *slowlog[64];
} server;

static uint64_t seed = 11;

static text text_new(const char *prefix, unsigned number, const char *owner)
{
	char bytes[64];
	int length = snprintf(bytes, sizeof(bytes), "%s:%u", prefix, number);
	char *block = truth_malloc(length + 4, "char[]", owner);
	block[0] = block[1] = (char)length;
	block[2] = 1;
	memcpy(block + 3, bytes, length + 1);
	return block + 3;
}

static skipNode *skip_node(int levels)
{
	return truth_calloc(1, sizeof(skipNode) + levels * sizeof(struct skipLevel), "skipNode",
	                    "server > header | server > tail | server > level.forward");
}

static skipList *skip_list(unsigned count)
{
	skipList *zset = truth_malloc(sizeof(*zset), "skipList", "server > zset");
	*zset = (skipList){.header = skip_node(32), .length = count, .level = 4};
	skipNode *last[4] = {zset->header, zset->header, zset->header, zset->header};
	for (unsigned i = 0; i < count; i++) {
		int levels = 1;
		while (levels < 4 && !truth_random(&seed, 4))
			levels++;
		skipNode *node = skip_node(levels);
		node->element = text_new("player", i, "server > element");
		node->score = i * 1.5;
		node->backward = zset->tail;
		zset->tail = node;
		for (int j = 0; j < levels; j++) {
			last[j]->level[j] = (struct skipLevel){node, 1};
			last[j] = node;
		}
	}
	return zset;
}

static object *object_new(unsigned type, const char *owner)
{
	object *value = truth_malloc(sizeof(*value), "object", owner);
	value->type = type;
	value->lru = truth_random(&seed, 1 << 24);
	value->refcount = 1;
	if (type == OBJ_STRING) {
		value->string = text_new("value", value->lru, "server > string");
	} else if (type == OBJ_INTEGER) {
		value->integer = value->lru;
	} else if (type == OBJ_SET) {
		unsigned length = 1 + truth_random(&seed, 40);
		value->set = truth_malloc(sizeof(intset) + 2 * length, "intset", "server > set");
		*value->set = (intset){2, length};
		memset(value->set->contents, 7, 2 * length);
	} else {
		value->zset = skip_list(3 + truth_random(&seed, 20));
	}
	return value;
}

static dict *dict_fill(unsigned count)
{
	dict *keys = truth_calloc(1, sizeof(*keys), "dict", "server > keys");
	for (int i = 0; i < 2; i++) {
		keys->size_exp[i] = 7 + i;
		keys->table[i] =
		    truth_calloc(128 << i, sizeof(dictEntry *), "dictEntry *[]", "server > table");
	}
	for (unsigned i = 0; i < count; i++) {
		int side = i % 3 == 0;
		dictEntry **slot = &keys->table[side][truth_random(&seed, 128 << side)];
		dictEntry *entry = truth_malloc(sizeof(*entry), "dictEntry", "server > table");
		entry->key = text_new("user", i, "server > key");
		entry->val = object_new(i % 25 ? i % 3 : OBJ_ZSET, "server > val");
		entry->next = *slot;
		*slot = entry;
		keys->used[side]++;
	}
	return keys;
}

static void client_accept(unsigned id)
{
	client *peer = truth_malloc(sizeof(*peer), "client", "server > value");
	peer->id = id;
	peer->db = &server.db[id % server.db_count];
	peer->query = text_new("GET user", id, "server > query");
	peer->argc = 1 + id % 4;
	peer->argv_len = 8;
	peer->argv = truth_malloc(8 * sizeof(object *), "object *[]", "server > argv");
	for (int i = 0; i < peer->argc; i++)
		peer->argv[i] = object_new(OBJ_STRING, "server > argv");
	peer->replies = NULL;
	for (unsigned i = 0; i < id % 3; i++) {
		size_t size = 16 + truth_random(&seed, 300);
		reply *out = truth_malloc(sizeof(*out) + size, "reply", "server > replies");
		*out = (reply){peer->replies, size, 5};
		memcpy(out->buf, "+OK\r\n", 6);
		peer->replies = out;
	}
	listNode *node = truth_malloc(sizeof(*node), "listNode", "server > head | server > tail");
	*node = (listNode){server.clients->tail, NULL, peer};
	*(node->prev ? &node->prev->next : &server.clients->head) = node;
	server.clients->tail = node;
	server.clients->len++;
}

static void client_close_first(void)
{
	listNode *node = server.clients->head;
	client *peer = node->value;
	server.clients->head = node->next;
	*(node->next ? &node->next->prev : &server.clients->tail) = NULL;
	server.clients->len--;
	for (int i = 0; i < peer->argc; i++) {
		truth_free(peer->argv[i]->string - 3);
		truth_free(peer->argv[i]);
	}
	for (reply *out = peer->replies, *next; out; out = next) {
		next = out->next;
		truth_free(out);
	}
	truth_free(peer->argv);
	truth_free(peer->query - 3);
	truth_free(peer);
	truth_free(node);
}

int main(void)
{
	server.db_count = 4;
	server.db = truth_calloc(4, sizeof(database), "database[]", "server.db");
	server.clients = truth_calloc(1, sizeof(list), "list", "server.clients");
	for (unsigned id = 0; id < 160; id++) {
		client_accept(id);
		if (id % 3 == 2)
			client_close_first();
		if (id % 40 == 39)
			server.db[id / 40] = (database){dict_fill(200), id / 40, 0};
	}
	for (unsigned i = 0; i < 50; i++) {
		slowEntry *entry = truth_malloc(sizeof(*entry), "slowEntry", "server.slowlog");
		entry->words = truth_calloc(2 + i % 4, sizeof(char *), "char *[]", "server > words");
		for (unsigned j = 0; j <= i % 4; j++)
			entry->words[j] = truth_strdup(j ? "user:*" : "KEYS", "server > words");
		server.slowlog[i] = entry;
	}
	truth_dump();
}
