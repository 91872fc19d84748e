// Heaps in which something is learnt only after a block has been reached.
//   few_passes bytes|union|fit|wide-fit|stale-fit|pool
//   few_passes mixed-union TREES
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define NEW(type) ((type *)calloc(1, sizeof(type)))

struct part {
	long weight;
	char *name;
};

static struct part *new_part(void)
{
	struct part *part = NEW(struct part);
	*part = (struct part){7, strdup("a part")};
	return part;
}

// A pointer to bytes comes first, since the struct's own lies at the end of a list.
struct shelf {
	struct shelf *next;
	struct part *part;
};

unsigned char *g_raw;
struct shelf *g_shelves;

static void fill_bytes(void)
{
	for (int i = 0; i < 200; i++) {
		struct shelf *shelf = NEW(struct shelf);
		*shelf = (struct shelf){g_shelves, i ? NULL : new_part()};
		g_raw = i ? g_raw : (unsigned char *)shelf->part;
		g_shelves = shelf;
	}
}

// The tag is a plain number, so only all the values together say what it means.
struct value {
	struct value *next;
	int kind;
	union {
		struct part *part;
		double number;
	} as;
};

struct value *g_values;

static void fill_union(void)
{
	for (int i = 0; i < 100; i++) {
		struct value *value = NEW(struct value);
		*value = (struct value){g_values, 3, {.part = new_part()}};
		g_values = value;
	}
}

// The first few hold crates, and those in a crate hold trees, all with one tag.
struct crate {
	struct mixed *contents;
	char *name;
};

struct mixed {
	int kind;
	union {
		struct crate *crate;
		struct tree *tree;
	} as;
	struct mixed *next;
};

struct tree {
	long depth, width, height;
	struct tree *self;
	char *name;
};

struct mixed *g_mixed;

static struct mixed *new_mixed(struct mixed *next, bool is_tree)
{
	struct mixed *mixed = NEW(struct mixed);
	*mixed = (struct mixed){.kind = 3, .next = next};
	if (is_tree) {
		mixed->as.tree = NEW(struct tree);
		*mixed->as.tree = (struct tree){0, 1, 1, mixed->as.tree, strdup("a tree")};
	} else {
		mixed->as.crate = NEW(struct crate);
		mixed->as.crate->name = strdup("a crate");
	}
	return mixed;
}

static void fill_mixed(long trees)
{
	for (int i = 0; i < 10; i++)
		g_mixed = new_mixed(g_mixed, false);
	for (long i = 0; i < trees; i++)
		g_mixed->as.crate->contents = new_mixed(g_mixed->as.crate->contents, true);
}

// Only its bytes say what lies behind the `void *`.
struct session {
	char *user, *host;
	struct part *first, *second;
	void (*close)(void *);
	long bytes[5];
};

struct slot {
	struct slot *next;
	void *data;
};

struct slot *g_slots;
struct session *g_no_session;

static void fill_fit(int count)
{
	for (int i = 0; i < count; i++) {
		struct session *session = NEW(struct session);
		*session = (struct session){
		    .user = strdup("a user"),
		    .host = strdup("a host whose name is long enough to be told by itself"),
		    .first = new_part(),
		    .second = new_part(),
		    .close = free};
		struct slot *slot = NEW(struct slot);
		*slot = (struct slot){g_slots, session};
		g_slots = slot;
	}
}

// A part now lies where a label was, and a rack still points there from beyond its count.
struct label {
	long width;
	char *text;
};

struct rack {
	struct label **labels;
	size_t label_count;
} g_rack;

static void fill_rack(void)
{
	g_rack = (struct rack){calloc(4, sizeof(struct label *)), 3};
	for (size_t i = 0; i < g_rack.label_count; i++) {
		g_rack.labels[i] = NEW(struct label);
		*g_rack.labels[i] = (struct label){7, strdup("a label")};
	}
	g_rack.labels[g_rack.label_count] = (struct label *)((struct session *)g_slots->data)->first;
}

// Slots are carved from a pool, and two pointers disagree about a block outside it.
char *g_pool;
struct part *g_as_part;
struct label *g_as_label;

static void fill_pool(void)
{
	g_pool = calloc(1, 64 << 10);
	for (size_t i = 0; i < 500; i++) {
		struct slot *slot = (struct slot *)(g_pool + 64 + i * 2 * sizeof(*slot));
		slot->next = g_slots;
		g_slots = slot;
	}
	g_as_part = new_part();
	g_as_label = (struct label *)g_as_part;
}

__attribute__((noinline)) static void fill(const char *how, long number)
{
	if (strcmp(how, "bytes") == 0)
		fill_bytes();
	else if (strcmp(how, "union") == 0)
		fill_union();
	else if (strcmp(how, "mixed-union") == 0)
		fill_mixed(number);
	else if (strcmp(how, "pool") == 0)
		fill_pool();
	else
		fill_fit(strcmp(how, "wide-fit") == 0 ? 600 : 20);
	if (strcmp(how, "stale-fit") == 0)
		fill_rack();
}

__attribute__((noinline)) static void clear_stack(void)
{
	volatile char junk[16384];
	for (size_t i = 0; i < sizeof(junk); i++)
		junk[i] = 0;
}

int main(int argc, char **argv)
{
	fill(argc > 1 ? argv[1] : "", argc > 2 ? strtol(argv[2], NULL, 10) : 0);
	clear_stack();
	abort();
}
