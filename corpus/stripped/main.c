// Uses the library beside it, maps memory, and leaks. It prints "KIND ADDRESS OWNER" for each
// block.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *database_open(int with_header);
void *database_prepare(void *handle, void **text);
void *database_read(void *handle, long number);
void *cursor_open(size_t key_size);
void *ticket_create(void);

enum {
	MIB = 1 << 20
};

// No variable leads to one, and it has too few fields for a single block to prove anything.
struct parcel {
	char *sender, *address;
	long weight, sizes[9];
};

struct store {
	void *database;
	char *log;
	long *tables[3];
} g_store;

static void *note(const char *kind, void *address, const char *owner)
{
	printf("%s %p %s\n", kind, address, owner);
	return address;
}

static void use_database(int with_header)
{
	g_store.database = database_open(with_header);
	for (int i = 0; i < 300; i++) {
		void *text;
		note("offset", database_prepare(g_store.database, &text), "g_store.database → +0x8");
		note("offset", text, "g_store.database → +0x8 → +0x18");
	}
	// The first page of a bucket is in the table, and the others follow it.
	for (int i = 0; i < 200; i++)
		note("offset", database_read(g_store.database, i), "g_store.database → +0x28");
}

static void *map(size_t size)
{
	return memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
	              size);
}

// The kernel joins all these into one mapping. A guard keeps those of the loader apart.
static void map_memory(void)
{
	g_store.log = map(6 * MIB);
	mprotect(g_store.log + 5 * MIB, MIB, PROT_NONE);
	for (int i = 0; i < 3; i++)
		g_store.tables[i] = map(2 * MIB);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): the leaks are the point
// glibc gives a free block whole when too little of it would be left.
static void leak_unevenly(void)
{
	void *larger[20];
	for (int i = 0; i < 20; i++) {
		larger[i] = malloc(2016);
		note("uneven", calloc(1, 2000), "(leaked) → 2008-byte block");
	}
	for (int i = 0; i < 19; i++)
		free(larger[i]);
	g_store.tables[0][0] = (long)larger[19];
	for (int i = 0; i < 19; i++)
		note("uneven", calloc(1, 2000), "(leaked) → 2008-byte block");
}

// The gap leaves the copies of the addresses far below the stack pointer.
__attribute__((noinline)) static void leak(void)
{
	char gap[8192] = {0};
	__asm__ volatile("" : : "r"(gap) : "memory");
	for (int i = 0; i < 30; i++) {
		note("symbol", cursor_open(16 * (size_t)i),
		     "(leaked) → block that points to cursor_close in libstore.so");
		note("library", ticket_create(), "(leaked) → 72-byte block that points into libstore.so");
		struct parcel *parcel =
		    note("struct", calloc(1, sizeof(*parcel)), "(leaked) → block that fits parcel");
		parcel->sender = strdup("a sender");
		parcel->address = i ? strdup("an address") : NULL;
		parcel->weight = 3;
	}
	leak_unevenly();
	__asm__ volatile("" : : "r"(gap) : "memory");
}
// NOLINTEND(clang-analyzer-unix.Malloc)

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	use_database(argc > 1 && strcmp(argv[1], "header") == 0);
	map_memory();
	leak();
	abort();
}
