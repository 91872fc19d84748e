// Containers and idioms that coreheap knows only from the file `descriptions` beside this one. Each
// note is "TYPE|OWNER", under the name of its example. Slots that are not in use keep old pointers.
#include "reach/note.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <new>

struct Job {
	long id;
	char *name;
};

struct Session {
	long user;
	char *token;
};

struct Timer {
	long deadline;
	char *label;
};

// Zeroed, so that the only old pointers are those that an example leaves on purpose.
template <class T> static T *make(size_t bytes = sizeof(T))
{
	return static_cast<T *>(calloc(1, bytes));
}

static char *text(const char *example, const char *what)
{
	return note(example, strdup("a text of some length"), what);
}

static Job *lost_job(const char *example)
{
	return note(example, make<Job>(), "leaked");
}

template <class T> struct Ring {
	void *slots;
	unsigned head, used, room;
};

Ring<Job *> g_ring;

static void fill_ring()
{
	Job **slots = note("ring", make<Job *>(8 * sizeof(void *)), "Ring<Job *> buffer|g_ring");
	g_ring = {slots, 6, 5, 8};
	for (unsigned i = 0; i < 8; i++)
		slots[(6 + i) % 8] = i < 5 ? note("ring", make<Job>(), "Job|g_ring[]") : lost_job("ring");
}

struct History {
	void *recent[4];
	unsigned written, read;
} * g_history;

static void fill_history()
{
	g_history = make<History>();
	g_history->read = 7;
	g_history->written = 9;
	for (unsigned i = 5; i < 9; i++)
		g_history->recent[i % 4] =
		    i < 7 ? lost_job("history") : note("history", make<Job>(), "Job|g_history[]");
}

struct Hook {
	uintptr_t after, before;
};

struct Task {
	char *title;
	long priority;
	Hook hook;
};

template <class T> struct Queue {
	Hook ends;
};

Queue<Task> g_queue;

static void fill_queue()
{
	Hook *last = &g_queue.ends;
	for (int i = 0; i < 6; i++) {
		Task *task = note("queue", make<Task>(), "Task|g_queue");
		task->title = text("queue", "char[]|g_queue → Task.title");
		task->hook = {reinterpret_cast<uintptr_t>(&g_queue.ends),
		              reinterpret_cast<uintptr_t>(last)};
		last->after = g_queue.ends.before = reinterpret_cast<uintptr_t>(&task->hook);
		last = &task->hook;
	}
}

template <class T, int N> struct SmallVector {
	unsigned count, room;
	union {
		void *outside;
		alignas(T) unsigned char inside[N * sizeof(T)];
	};
};

SmallVector<Job *, 3> g_few, g_many;

static void fill_small_vectors()
{
	g_few = {2, 3, {}};
	Job *few[] = {note("small", make<Job>(), "Job|g_few[]"),
	              note("small", make<Job>(), "Job|g_few[]"), lost_job("small")};
	memcpy(g_few.inside, few, sizeof(few));
	Job **many =
	    note("small", make<Job *>(6 * sizeof(void *)), "SmallVector<Job *, 3> buffer|g_many");
	g_many = {5, 6, {many}};
	for (int i = 0; i < 6; i++)
		many[i] = i < 5 ? note("small", make<Job>(), "Job|g_many[]") : lost_job("small");
}

template <class K, class V> struct Table {
	struct Slot {
		K key;
		V value;
	};
	unsigned char *states;
	void *slots;
	size_t room;
};

Table<char *, Job *> g_table;

static void fill_table()
{
	using Slot = decltype(g_table)::Slot;
	unsigned char *states = note("table", make<unsigned char>(8 + 8 * sizeof(Slot)),
	                             "Table<char *, Job *> buffer|g_table");
	Slot *slots = reinterpret_cast<Slot *>(states + 8);
	g_table = {states, slots, 8};
	for (int i = 0; i < 8; i++) {
		states[i] = i % 3;
		if (states[i] == 1)
			slots[i] = {text("table", "char[]|g_table[key]"),
			            note("table", make<Job>(), "Job|g_table[]")};
		else
			slots[i].value = lost_job("table");
	}
}

template <class T> struct Tree {
	struct Leaf {
		uint32_t count, is_leaf;
		T elements[6];
	};
	struct Branch : Leaf {
		Leaf *children[7];
	};
	void *root;
};

Tree<Job *> g_tree;

static Tree<Job *>::Leaf *grow_tree(int height)
{
	using Leaf = Tree<Job *>::Leaf;
	using Branch = Tree<Job *>::Branch;
	Leaf *node =
	    note("tree", make<Leaf>(height ? sizeof(Branch) : sizeof(Leaf)), "Tree<Job *> node|g_tree");
	*node = {2,
	         !height,
	         {note("tree", make<Job>(), "Job|g_tree[]"), note("tree", make<Job>(), "Job|g_tree[]"),
	          lost_job("tree")}};
	for (int i = 0; height && i < 3; i++)
		static_cast<Branch *>(node)->children[i] = grow_tree(height - 1);
	return node;
}

static void fill_tree()
{
	g_tree.root = grow_tree(2);
}

struct Event {
	enum Source {
		NETWORK,
		CLOCK
	} source;
	void *data;
} g_events[2];

static void fill_events()
{
	Session *session = note("tag", make<Session>(), "Session|g_events[].data");
	session->token = text("tag", "char[]|g_events[].data → Session.token");
	g_events[0] = {Event::NETWORK, session};
	g_events[1] = {Event::CLOCK, note("tag", make<Timer>(), "Timer|g_events[].data")};
}

typedef struct {
	unsigned code : 4;
	union {
		void *any;
		Job *first;
		Timer *second;
	} as;
} cell_t;

cell_t g_cells[3];

static void fill_cells()
{
	for (unsigned i = 0; i < 3; i++)
		g_cells[i].code = i + 1;
	g_cells[0].as.any = note("union", make<Session>(), "Session|g_cells[].as.any");
	g_cells[1].as.first = note("union", make<Job>(), "Job|g_cells[].as.first");
	g_cells[2].as.second = note("union", make<Timer>(), "Timer|g_cells[].as.second");
}

struct Box {
	char *reason;
	uintptr_t room[2];
	short level;
} g_box;

static void fill_box()
{
	g_box.level = -2;
	g_box.reason = text("box", "char[]|g_box.reason");
	new (g_box.room) Job{1, text("box", "char[]|g_box.name")};
}

struct Packet {
	long length, sequence;
} * g_packet;

struct Batch {
	long count, flags;
} * g_batch;

static void fill_headers()
{
	g_packet = note("header", make<Packet>(8 * sizeof(Packet)), "Packet|g_packet");
	g_packet->length = 0; // so that nothing in it tells of a payload
	g_batch = note("payload", make<Batch>(sizeof(Batch) + 3 * sizeof(Job)), "Batch|g_batch");
	g_batch->count = 3;
	Job *jobs = reinterpret_cast<Job *>(g_batch + 1);
	for (int i = 0; i < 3; i++)
		jobs[i].name = text("payload", "char[]|g_batch → Job.name");
}

struct ArrayHeader {
	uint32_t magic, flags;
	uint64_t unused[3];
	uint32_t length, capacity;
};

Timer *g_timers;

static void fill_prefixed()
{
	ArrayHeader *header = note("prefix", make<ArrayHeader>(sizeof(ArrayHeader) + 2 * sizeof(Timer)),
	                           "Timer[]|g_timers");
	*header = {0xa77a, 0, {}, 2, 2};
	g_timers = reinterpret_cast<Timer *>(header + 1);
	g_timers[1].label = text("prefix", "char[]|g_timers → Timer.label");
}

struct Crew {
	long filled;
	Job **jobs;
} g_crew;

Timer *g_alarm;

// The job that was taken out last has been freed, and its block given to a timer.
static void fill_crew()
{
	g_crew = {3, make<Job *>(5 * sizeof(Job *))};
	for (long i = 0; i < g_crew.filled; i++)
		g_crew.jobs[i] = note("counted", make<Job>(), "Job|g_crew.jobs[]");
	g_alarm = note("counted", make<Timer>(), "Timer|g_alarm");
	g_crew.jobs[g_crew.filled] = reinterpret_cast<Job *>(g_alarm);
}

struct Index {
	Job *newest;
} g_index;

struct Store {
	void *kept;
} g_store;

struct Cache {
	Job *hit;
} g_cache;

struct Worker {
	void *task;
} g_worker;

struct Socket {
	unsigned char *input;
} g_socket;

struct Account {
	long handle;
} * g_account;

static void fill_holders()
{
	g_store.kept = g_index.newest = note("borrows", make<Job>(), "Job|g_store.kept");
	g_worker.task = g_cache.hit = note("owns", make<Job>(), "Job|g_worker.task");
	void *held = note("bytes", malloc(40), "?|g_account → Account.handle");
	memset(held, 0, 40);
	g_account = make<Account>();
	g_account->handle = reinterpret_cast<long>(held) + 8;
	g_socket.input = make<unsigned char>(200);
	memcpy(g_socket.input + 16, &held, sizeof(held));
}

// Only a `void *` leads to the holder, so none of its words has a type.
struct Rope {
	struct Strand *first;
	long strands, mark;
};
struct Strand {
	Strand *next;
	long weight;
};
void *g_rope;

static void fill_rope()
{
	Rope *rope = make<Rope>();
	for (; rope->strands < 3; rope->strands++)
		rope->first = new (note("stripped", make<Strand>(), "rope strand|g_rope → +0x0"))
		    Strand{rope->first, 1};
	rope->mark = 0x726f7065;
	g_rope = rope;
}

struct Request {
	uint32_t magic;
	char *url;
	long started[5];
};

// NOLINTBEGIN(clang-analyzer-unix.Malloc): the leaks are the point
static void leak_requests()
{
	Request *request = note("lost", make<Request>(), "Request|(leaked) → Request");
	request->magic = 0x52455121;
	request->url = note("lost", make<char>(30), "char[]|(leaked) → Request → Request.url");
	note("lost", make<Request>(), "leaked")->magic = 7;
}
// NOLINTEND(clang-analyzer-unix.Malloc)

// For descriptions that make a value hold itself.
struct Nest {
	struct Inner {
		struct Core {
			void *words[64];
		} core;
	} inner;
} *g_nest = make<Nest>();

int main()
{
	for (auto fill : {fill_ring, fill_history, fill_queue, fill_small_vectors, fill_table,
	                  fill_tree, fill_events, fill_cells, fill_box, fill_headers, fill_prefixed,
	                  fill_crew, fill_holders, fill_rope, leak_requests})
		apart(fill);
	dump();
}
