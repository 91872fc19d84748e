// C structures in which several pointers compete for a block. Usage: structs SEED
#include "order/shuffle.h"

#include <sys/queue.h>

#define NEW(type) ((struct type *)shuffled_calloc(sizeof(struct type)))

static char *copy_of(const char *text, size_t room)
{
	return memcpy(shuffled_calloc(room), text, strlen(text) + 1);
}

// Every job is in one list, and a third of them are in another too.
struct job {
	long id;
	TAILQ_ENTRY(job) all;
	LIST_ENTRY(job) ready;
	char *command;
};

struct scheduler {
	LIST_HEAD(, job) active;
	TAILQ_HEAD(, job) jobs;
} g_scheduler;

// It only borrows a job.
struct job *g_chosen;

static void build_jobs(void)
{
	TAILQ_INIT(&g_scheduler.jobs);
	for (int i = 0; i < 30; i++) {
		struct job *job = NEW(job);
		job->id = i;
		job->command = copy_of("make --keep-going all", 22);
		TAILQ_INSERT_TAIL(&g_scheduler.jobs, job, all);
		if (i % 3 == 1)
			LIST_INSERT_HEAD(&g_scheduler.active, job, ready);
		if (i == 17)
			g_chosen = job;
		expect("intrusive", job, "job", "g_scheduler.jobs");
		expect("intrusive", job->command, "char[]", "g_scheduler.jobs → job.command");
	}
}

struct point {
	double x, y, z;
};

struct setting {
	enum {
		SETTING_NUMBER,
		SETTING_TEXT,
		SETTING_POINT
	} kind;
	union {
		long number;
		char *text;
		struct point *point;
	};
};

struct setting *g_settings[24];

static void build_settings(void)
{
	for (int i = 0; i < 24; i++) {
		struct setting *setting = g_settings[i] = NEW(setting);
		setting->kind = i % 3;
		expect("union", setting, "setting", "g_settings[]");
		if (setting->kind == SETTING_TEXT) {
			setting->text = copy_of("the value of a setting", 23);
			expect("union", setting->text, "char[]", "g_settings → setting.text");
		} else if (setting->kind == SETTING_POINT) {
			setting->point = NEW(point);
			*setting->point = (struct point){i, 0.5, -2.25};
			expect("union", setting->point, "point", "g_settings → setting.point");
		} else {
			setting->number = i;
		}
	}
}

// A deletion from a red-black tree leaves the sentinel's parent pointing at some node.
struct tree_node {
	struct tree_node *left, *right, *parent;
	long key;
};

struct connection {
	struct tree_node timer;
	char *peer;
	long bytes[6];
};

struct listener {
	int port;
	struct connection *accepted;
};

struct cycle {
	int generation;
	struct listener *listener;
};

struct tree_node g_a_sentinel;
struct cycle *g_cycle;

static void build_timers(void)
{
	g_cycle = NEW(cycle);
	g_cycle->listener = NEW(listener);
	struct connection *connection = g_cycle->listener->accepted = NEW(connection);
	connection->timer = (struct tree_node){&g_a_sentinel, &g_a_sentinel, NULL, 60};
	connection->peer = copy_of("a peer with a long name", 24);
	g_a_sentinel.parent = &connection->timer;
	expect("sentinel", connection, "connection", "g_cycle → cycle.listener → listener.accepted");
	expect("sentinel", connection->peer, "char[]",
	       "g_cycle → cycle.listener → listener.accepted → connection.peer");
}

// The real holder is as weak as one can be: an integer, further from its root than the stale word.
struct ticket {
	long cookie;
};

struct desk {
	int number;
	struct ticket *ticket;
};

struct desk *g_desk_of_input, *g_desk_of_text;
char *g_banner;

static void leave_stale_words(const char *name, char *place, struct desk **desk, const char *owner)
{
	void *words[] = {shuffled_calloc(200), shuffled_calloc(200)};
	memcpy(place, (void *)words, sizeof(words));
	*desk = NEW(desk);
	(*desk)->ticket = NEW(ticket);
	(*desk)->ticket->cookie = (long)words[0];
	expect(name, words[0], "?", owner);
	expect(name, words[1], "?", "(stale pointer)");
}

static void build_stale_words(void)
{
	if (getchar() != EOF)
		_exit(1);
	// A stale word takes nothing from a leak either.
	void **lost = (void **)shuffled_calloc(320);
	*lost = shuffled_calloc(640);
	memcpy(stdin->_IO_buf_base + 512, (void *)lost, sizeof(*lost));
	expect("leaked", lost, "?", "(leaked) → N-byte block");
	expect("leaked-indirect", *lost, "?", "(leaked) → N-byte block → +0x0");
	leave_stale_words("stdin", stdin->_IO_buf_base + 256, &g_desk_of_input,
	                  "g_desk_of_input → desk.ticket → ticket.cookie");
	g_banner = copy_of("a line that is shorter than the last", 128);
	leave_stale_words("string", g_banner + 64, &g_desk_of_text,
	                  "g_desk_of_text → desk.ticket → ticket.cookie");
}

// One kind of list holds both the clients and each client's replies. Hints give the values' types.
struct item {
	struct item *prev, *next;
	void *value;
};

struct list {
	struct item *head, *tail;
	long length;
};

struct reply {
	long size, used;
	double sent_at;
};

struct client {
	long id;
	struct list *replies;
};

struct list *g_clients;

static struct item *append(struct list *list, void *value)
{
	struct item *item = NEW(item);
	*item = (struct item){list->tail, NULL, value};
	*(list->tail ? &list->tail->next : &list->head) = item;
	list->length++;
	return list->tail = item;
}

#define CLIENTS "g_clients → list.head"
#define REPLIES CLIENTS " → item.value → client.replies"

static void build_clients(void)
{
	g_clients = NEW(list);
	for (int i = 0; i < 6; i++) {
		struct client *client = NEW(client);
		*client = (struct client){i, NEW(list)};
		expect("generic", append(g_clients, client), "item", CLIENTS);
		expect("generic", client, "client", CLIENTS " → item.value");
		expect("generic", client->replies, "list", REPLIES);
		for (int j = 0; j < i; j++) {
			struct reply *reply = NEW(reply);
			*reply = (struct reply){64, j, 1.5};
			expect("generic", append(client->replies, reply), "item", REPLIES " → list.head");
			expect("generic", reply, "reply", REPLIES " → list.head → item.value");
		}
	}
}

// Nothing names the type of these blocks: a chain, and a cycle of a large block and a small one.
static void build_leaks(void)
{
	void **chain = NULL;
	for (int i = 0; i < 5; i++) {
		void **link = (void **)shuffled_calloc(96);
		*link = (void *)chain;
		expect(i == 4 ? "leaked" : "leaked-indirect", link, "?", "(leaked) → N-byte block");
		chain = link;
	}
	void **large = (void **)shuffled_calloc(160), **small = (void **)shuffled_calloc(64);
	*large = (void *)small;
	*small = (void *)large;
	expect("leaked", large, "?", "(leaked) → N-byte block");
	expect("leaked-indirect", small, "?", "(leaked) → N-byte block → +0x0");
}

int main(int argc, char **argv)
{
	void (*builders[])(void) = {build_jobs,    build_settings, build_timers, build_stale_words,
	                            build_clients, build_leaks,    NULL};
	if (argc != 2)
		return 2;
	build_shuffled(argv[1], builders);
	truth_dump();
}
