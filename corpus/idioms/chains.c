// The intrusive containers and headed arrays of C. Notes are as in main.cpp.
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

static void *note(const char *kind, void *address, const char *what)
{
	printf("%s %p %s\n", kind, address, what);
	return address;
}

#define NEW(type, owner) note("known", calloc(1, sizeof(struct type)), #type "|" owner)
#define TEXT(owner) note("known", strdup("a text of 22 letters.."), "char[]|" owner)

struct window {
	long id;
	TAILQ_ENTRY(window) by_use, by_id;
};

struct {
	struct window *focused;
	TAILQ_HEAD(, window) recent, all;
} g_screen;

static void open_windows(void)
{
	TAILQ_INIT(&g_screen.recent);
	TAILQ_INIT(&g_screen.all);
	for (int i = 0; i < 30; i++) {
		struct window *window = g_screen.focused = NEW(window, "g_screen.all");
		TAILQ_INSERT_TAIL(&g_screen.all, window, by_id);
		if (i % 3 == 0)
			TAILQ_INSERT_HEAD(&g_screen.recent, window, by_use);
	}
}

struct ring {
	struct ring *next, *prev;
};

static void ring_init(struct ring *ring)
{
	ring->next = ring->prev = ring;
}

static void ring_add(struct ring *head, struct ring *link)
{
	*link = (struct ring){head, head->prev};
	head->prev->next = link;
	head->prev = link;
}

// Each `g_no_` variable is there to put its type in DWARF.
struct inode {
	long number;
	struct ring in_bucket, in_dirty;
} * g_no_inode;

struct ring g_dirty, g_buckets[8];

static void read_inodes(void)
{
	ring_init(&g_dirty);
	for (int i = 0; i < 8; i++)
		ring_init(&g_buckets[i]);
	for (int i = 0; i < 60; i++) {
		struct inode *inode = NEW(inode, "g_buckets[]");
		ring_add(&g_buckets[i % 8], &inode->in_bucket);
		ring_init(&inode->in_dirty);
		if (i % 3 == 0)
			ring_add(&g_dirty, &inode->in_dirty);
	}
}

struct flush {
	long device[5];
	struct ring link;
} * g_no_flush;

struct scrub {
	long range[9];
	struct ring link;
} * g_no_scrub;

// Its elements fit two types, and the function's name is like one of them.
struct request {
	long arguments[13];
	struct ring link;
} * g_no_request;

struct queue_entry {
	long priorities[13];
	struct ring link;
} * g_no_entry;

struct ring g_jobs;

static void queue_jobs(void)
{
	static struct ring batch;
	ring_init(&g_jobs);
	ring_init(&batch);
	for (int i = 0; i < 10; i++) {
		struct flush *flush = NEW(flush, "g_jobs");
		ring_add(&g_jobs, &flush->link);
		struct scrub *scrub = NEW(scrub, "g_jobs");
		ring_add(&g_jobs, &scrub->link);
		struct request *request =
		    note("either", calloc(1, sizeof(*request)), "request|queue_jobs()::batch");
		ring_add(&batch, &request->link);
	}
}

// As much of uthash as its links need.
struct UT_hash_bucket {
	struct UT_hash_handle *hh_head;
};

struct UT_hash_table {
	struct UT_hash_bucket *buckets;
};

struct UT_hash_handle {
	struct UT_hash_table *tbl;
	void *prev, *next;
	struct UT_hash_handle *hh_next;
};

struct user {
	char *name;
	struct UT_hash_handle hh;
} * g_users;

static void add_users(void)
{
	struct UT_hash_table *table = NEW(UT_hash_table, "g_users → user.hh.tbl");
	table->buckets = calloc(8, sizeof(*table->buckets));
	for (int i = 0; i < 30; i++) {
		struct user *user = NEW(user, "g_users");
		user->name = TEXT("g_users → user.name");
		user->hh = (struct UT_hash_handle){table, NULL, g_users, table->buckets[i % 8].hh_head};
		table->buckets[i % 8].hh_head = &user->hh;
		if (g_users)
			g_users->hh.prev = user;
		g_users = user;
	}
}

struct pair {
	char *key;
	long value;
} * g_map;

char **g_lines, *g_tiny;

// The header of stb_ds.
static void *new_array(size_t length, size_t capacity, size_t size)
{
	size_t *header = calloc(1, 4 * sizeof(*header) + capacity * size);
	header[0] = length;
	header[1] = capacity;
	return header + 4;
}

static void fill_headed(void)
{
	g_lines = note("known", new_array(5, 8, sizeof(*g_lines)), "char *[]|g_lines");
	g_map = (struct pair *)note("known", new_array(6, 8, sizeof(*g_map)), "pair[]|g_map") + 1;
	for (int i = 0; i < 5; i++) {
		g_lines[i] = TEXT("g_lines[]");
		g_map[i].key = TEXT("g_map → pair.key");
	}
	g_tiny = (char *)note("known", strdup("Pten chars."), "char[]|g_tiny") + 1;
}

struct rank {
	struct rank *backward;
	struct {
		struct rank *forward;
		long span;
	} level[];
} * g_ranks_tail, *g_ranks;

static void fill_skip_list(void)
{
	size_t size = sizeof(*g_ranks) + 3 * sizeof(g_ranks->level[0]);
	g_ranks = calloc(1, size);
	for (int i = 0; i < 20; i++) {
		struct rank *rank = note("known", calloc(1, size), "rank|g_ranks → rank.level[].forward");
		*(i ? &g_ranks->level[0].forward->backward : &g_ranks_tail) = rank;
		for (int level = 0; level < 3; level++) {
			rank->level[level] = g_ranks->level[level];
			g_ranks->level[level].forward = rank;
		}
	}
}

// As in Python, a short string is only the start of the struct that its tag names, and its text.
struct object {
	enum {
		OBJECT_NUMBER,
		OBJECT_STRING
	} kind;
} * g_objects[1];

struct compact {
	struct object base;
	long length;
};

struct string {
	struct compact head;
	char *wide, *encoded;
} * g_no_string;

static void make_compact_string(void)
{
	static const char text[] = "a text that follows its header";
	struct compact *string =
	    note("known", calloc(1, sizeof(*string) + sizeof(text)), "compact|g_objects[]");
	*string = (struct compact){{OBJECT_STRING}, sizeof(text) - 1};
	memcpy(string + 1, text, sizeof(text));
	g_objects[0] = &string->base;
}

struct style {
	int colours[2];
	char font[16];
};

union setting {
	struct style *style;
	char *text;
} g_setting;

struct packet {
	size_t length;
	char body[];
};

struct {
	struct packet *sent[3];
	struct reading {
		double *values;
		char *label;
	} * reading;
} g_link;

// Slots that were read still point to their blocks, which now hold something else.
static void reuse_packets(void)
{
	g_link.reading = NEW(reading, "g_link.reading");
	g_link.sent[0] = note("known", calloc(1, sizeof(struct packet) + 30), "packet|g_link.sent[]");
	double *values =
	    note("known", calloc(8, sizeof(*values)), "double[]|g_link.reading → reading.values");
	values[0] = 1.5;
	static const char text[] = "a short text";
	char *label = note("known", calloc(1, 100), "char[]|g_link.reading → reading.label");
	memcpy(label, text, sizeof(text));
	*g_link.reading = (struct reading){values, label};
	g_link.sent[1] = (struct packet *)values;
	g_link.sent[2] = (struct packet *)label;
}

enum answer_kind {
	ANSWER_NUMBER,
	ANSWER_MAIL,
	ANSWER_ZONE
};

struct zone {
	char *master;
};

struct answer {
	enum answer_kind kind;
	union {
		unsigned value;
		struct {
			short preference;
			char *host;
		} mail;
		struct zone *zone;
	} data;
} g_answers[40];

// A number fills only the start of its union, and leaves there what reads as a host.
static void reuse_answers(void)
{
	for (int i = 0; i < 20; i++) {
		struct zone *zone = NEW(zone, "g_answers[].data.zone");
		zone->master = TEXT("g_answers[].data.zone → zone.master");
		g_answers[2 * i] = (struct answer){ANSWER_ZONE, {.zone = zone}};
		g_answers[2 * i + 1] = (struct answer){ANSWER_NUMBER, {.mail.host = zone->master}};
	}
}

struct peer {
	char *user, *host, *port, *realm, *agent, *token, *path;
	struct zone *zone, *old_zone;
};
struct {
	struct peer *current;
	char *name;
} g_server;
void *g_peers[2];

// The second has odd fields, as one that is only half set up does.
static void connect_peers(void)
{
	g_server.name = TEXT("g_server.name");
	for (int i = 0; i < 2; i++) {
		struct peer *peer = g_peers[i] = NEW(peer, "g_peers[]");
		peer->user = TEXT("g_peers → peer.user");
		peer->host = TEXT("g_peers → peer.host");
		peer->port = TEXT("g_peers → peer.port");
		peer->realm = TEXT("g_peers → peer.realm");
		peer->agent = TEXT("g_peers → peer.agent");
		peer->token = TEXT("g_peers → peer.token");
		peer->path = TEXT("g_peers → peer.path");
		peer->zone = peer->old_zone = i ? (struct zone *)1 : NULL;
	}
}

// The gap leaves the copies of the address far below the stack pointer.
__attribute__((noinline)) static void leak(void)
{
	char gap[8192] = {0};
	__asm__ volatile("" : : "r"(gap) : "memory");
	note("leaked", calloc(1, 300), "|");
	__asm__ volatile("" : : "r"(gap) : "memory");
}

int main(void)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	leak();
	open_windows();
	read_inodes();
	queue_jobs();
	add_users();
	make_compact_string();
	fill_skip_list();
	fill_headed();
	reuse_packets();
	reuse_answers();
	connect_peers();
	g_setting.text = TEXT("g_setting.text");
	abort();
}
