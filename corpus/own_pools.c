// Pools of the program's own, each shared by several owners. It prints the type and the owner of
// every object that it keeps, as corpus/truth.h says.
//   own_pools flexible|fixed|raw|one-type|mapped|shared|static|buffers|slots|full-slab|no-pool
#include "truth.h"

#include <sys/mman.h>

enum {
	USERS = 400,
	ORDERS = 200,
	CHUNK = 4096,
	SLOTS = 64,
	BUFFERS = 20,
	BUFFER = 5000,
};

struct user {
	struct user *next;
	char *name;
	long *scores;
	long id;
};

struct order {
	double price;
	char *note;
	long quantity[4];
};

struct chunk {
	struct chunk *next;
	size_t used;
	char data[];
};

struct page {
	struct page *next;
	size_t used;
	char data[CHUNK];
};

struct arena {
	char *base, *next, *end;
};

union slot {
	union slot *next_free;
	struct user user;
};

struct slab {
	struct slab *next;
	size_t used;
	char slots[];
};

struct slot_pool {
	struct slab *slabs;
	void *free_list;
};

_Alignas(16) char g_storage[1 << 16];
struct chunk *g_chunks;
struct page *g_pages;
struct arena g_arena;
struct slot_pool g_slots;
struct user *g_users, *g_guests;
struct order *g_orders[ORDERS];
void *g_cookies[ORDERS];

static size_t aligned(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static void *from_chunks(size_t size)
{
	if (!g_chunks || g_chunks->used + size > CHUNK) {
		struct chunk *chunk = truth_calloc(1, sizeof(*chunk) + CHUNK, "chunk", "g_chunks");
		chunk->next = g_chunks;
		g_chunks = chunk;
	}
	g_chunks->used += aligned(size);
	return g_chunks->data + g_chunks->used - aligned(size);
}

static void *from_pages(size_t size)
{
	if (!g_pages || g_pages->used + size > CHUNK) {
		struct page *page = truth_calloc(1, sizeof(*page), "page", "g_pages");
		page->next = g_pages;
		g_pages = page;
	}
	g_pages->used += aligned(size);
	return g_pages->data + g_pages->used - aligned(size);
}

static void *from_arena(size_t size)
{
	g_arena.next += aligned(size);
	return g_arena.next - aligned(size);
}

static void *from_slots(size_t size)
{
	union slot *slot = g_slots.free_list;
	if (slot) {
		g_slots.free_list = slot->next_free;
		return slot;
	}
	if (!g_slots.slabs || g_slots.slabs->used == SLOTS) {
		struct slab *slab = truth_calloc(1, sizeof(*slab) + SLOTS * size, "slab", "g_slots.slabs");
		slab->next = g_slots.slabs;
		g_slots.slabs = slab;
	}
	return g_slots.slabs->slots + size * g_slots.slabs->used++;
}

static void *map(size_t size, int flags)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
}

static void start_arena(char *memory, size_t size)
{
	g_arena = (struct arena){memory, memory, memory + size};
}

static struct user *add_user(struct user **list, void *(*allocate)(size_t), const char *owner,
                             const char *scores_owner)
{
	struct user *user = allocate(sizeof(*user));
	*user = (struct user){*list, NULL, truth_calloc(4, sizeof(long), "long[]", scores_owner), 7};
	truth_label(user, "user", owner);
	return *list = user;
}

static void fill(void *(*allocate)(size_t))
{
	for (int i = 0; i < USERS; i++) {
		struct user *user = add_user(&g_users, allocate, "g_users", "g_users > scores");
		user->name = allocate(24);
		snprintf(user->name, 24, "the user number %d", 1000 + i);
		truth_label(user->name, "char[]", "g_users > name");
		if (i >= ORDERS)
			continue;
		g_orders[i] = allocate(sizeof(struct order));
		*g_orders[i] = (struct order){1.5, truth_strdup("a note", "g_orders > note"), {1, 2, 3, 4}};
		truth_label(g_orders[i], "order", "g_orders");
		g_cookies[i] = memset(allocate(40), 0x5a, 40);
		truth_label(g_cookies[i], "?", "g_cookies");
	}
}

static void fill_with_one_type(void *(*allocate)(size_t))
{
	for (int i = 0; i < USERS; i++) {
		add_user(&g_users, allocate, "g_users", "g_users > scores");
		add_user(&g_guests, allocate, "g_guests", "g_guests > scores");
	}
}

static void fill_with_buffers(void)
{
	for (int i = 0; i < BUFFERS; i++) {
		g_cookies[i] = memset(from_arena(BUFFER), 0x5a, BUFFER);
		add_user(&g_users, from_arena, "g_users", "g_users > scores");
	}
}

// Ten guests are lost, and twenty are given back with their stale pointers.
static __attribute__((noinline)) void drop_guests(void)
{
	for (int i = 0; i < 30; i++) {
		union slot *slot = (union slot *)g_guests;
		g_guests = slot->user.next;
		if (i < 10) {
			slot->user.next = NULL;
			truth_label(slot, "user", "(leaked)");
			truth_label(slot->user.scores, "long[]", "(leaked)");
			continue;
		}
		truth_label(slot, "free", "");
		truth_label(slot->user.scores, "long[]", "(leaked)");
		slot->next_free = g_slots.free_list;
		g_slots.free_list = slot;
	}
}

// The header of a full slab, with no next one and a count, reads as the prefix of an array.
static void fill_one_slab(void)
{
	for (int i = 0; i < SLOTS + SLOTS / 2; i++) {
		g_orders[i] = from_slots(sizeof(struct order));
		*g_orders[i] = (struct order){1.5, truth_strdup("a note", "g_orders > note"), {1, 2, 3, 4}};
		truth_label(g_orders[i], "order", "g_orders");
	}
}

// An array that others point into, a buffer whose words are lent out, and mappings that touch.
static void fill_without_pool(void)
{
	g_users = truth_calloc(USERS, sizeof(*g_users), "user[]", "g_users");
	start_arena(truth_calloc(USERS, 16, "char[]", "g_arena.base"), (size_t)USERS * 16);
	for (int i = 0; i < USERS; i++) {
		g_users[i] = (struct user){&g_users[(i + 1) % USERS], from_arena(16), NULL, i};
		snprintf(g_users[i].name, 16, "word %d", i);
		g_cookies[i % ORDERS] = &g_users[CHUNK % (i + 1) + 1];
	}
	for (int i = 0; i < BUFFERS; i++) {
		g_orders[i] = map(CHUNK, MAP_PRIVATE);
		g_orders[i]->price = 1.5;
	}
}

static __attribute__((noinline)) void clear_stack(void)
{
	volatile char junk[16384];
	for (size_t i = 0; i < sizeof(junk); i++)
		junk[i] = 0;
}

int main(int argc, char **argv)
{
	const size_t size = 1 << 17;
	const char *how = argc > 1 ? argv[1] : "";
	if (strcmp(how, "flexible") == 0) {
		fill(from_chunks);
	} else if (strcmp(how, "fixed") == 0) {
		fill(from_pages);
	} else if (strcmp(how, "mapped") == 0 || strcmp(how, "shared") == 0) {
		start_arena(map(size, *how == 's' ? MAP_SHARED : MAP_PRIVATE), size);
		fill(from_arena);
	} else if (strcmp(how, "buffers") == 0) {
		start_arena(map(size, MAP_PRIVATE), size);
		fill_with_buffers();
	} else if (strcmp(how, "static") == 0) {
		start_arena(g_storage, sizeof(g_storage));
		fill(from_arena);
	} else if (strcmp(how, "slots") == 0) {
		fill_with_one_type(from_slots);
		drop_guests();
	} else if (strcmp(how, "full-slab") == 0) {
		fill_one_slab();
	} else if (strcmp(how, "no-pool") == 0) {
		fill_without_pool();
	} else {
		start_arena(truth_calloc(1, size / 2, "?", "g_arena.base"), size / 2);
		(strcmp(how, "raw") == 0 ? fill : fill_with_one_type)(from_arena);
	}
	clear_stack();
	truth_dump();
}
