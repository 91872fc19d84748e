// Uses one pool of a C library, says what it took, and aborts: libraries SCENE [COUNT]
#include "record.h"

#include <apr_general.h>
#include <apr_pools.h>
#include <glib-object.h>
#include <obstack.h>
#include <pthread.h>
#include <talloc.h>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

static size_t count = 3000;
static void *taken[MOST_KEPT];
static pthread_barrier_t barrier;

static size_t slice_size(size_t index)
{
	return varied_size(index, index % 4 ? 140 : 1000);
}

static void free_slices(size_t remainder)
{
	// The later ones stay, so that their slabs are full.
	for (size_t i = remainder; i < count / 2; i += 4) {
		note_freed(taken[i]);
		g_slice_free1(slice_size(i), taken[i]);
		taken[i] = NULL;
	}
}

static void *free_and_end(void *unused)
{
	free_slices(1);
	return unused;
}

static void *free_and_wait(void *unused)
{
	free_slices(2);
	pthread_barrier_wait(&barrier);
	pause();
	return unused;
}

// A GObject is known by an address after its private data.
static void make_gobjects(void)
{
	enum {
		PRIVATE = 16,
		INSTANCE = 96
	};
	GType type = g_type_register_static_simple(G_TYPE_OBJECT, "Widget", sizeof(GObjectClass), NULL,
	                                           INSTANCE, NULL, 0);
	gint offset = g_type_add_instance_private(type, PRIVATE);
	g_type_class_adjust_private_offset(g_type_class_ref(type), &offset);
	static void *volatile widgets[MOST_KEPT];
	for (size_t i = 0; i < count / 10; i++) {
		char *widget = widgets[i] = g_object_new(type, NULL);
		memset(widget + offset, 1, PRIVATE);
		say("object", (uintptr_t)(widget + offset));
		say("size", PRIVATE + INSTANCE);
	}
}

static void use_gslice(void)
{
	make_gobjects();
	for (size_t i = 0; i < count; i++)
		taken[i] = memset(g_slice_alloc(slice_size(i)), 'x', slice_size(i));
	pthread_t thread;
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, free_and_end, NULL);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, free_and_wait, NULL);
	pthread_barrier_wait(&barrier);
	if (count)
		note_link(taken[0]);
	free_slices(0);
	for (size_t i = 0; i < count; i++) {
		if (taken[i])
			keep(taken[i], slice_size(i));
	}
}

static void use_apr(void)
{
	static apr_pool_t *requests, *cleared, *destroyed;
	apr_initialize();
	apr_pool_create(&requests, NULL);
	apr_pool_tag(requests, "requests");
	apr_pool_create(&cleared, requests);
	apr_pool_create(&destroyed, requests);
	for (size_t i = 0; i < count; i++) {
		size_t size = i % 1000 ? varied_size(i, 300) : 100000;
		keep_filled(apr_palloc(requests, size), size);
		taken[i] = apr_palloc(i % 2 ? cleared : destroyed, size);
		note_freed(taken[i]);
	}
	apr_pool_clear(cleared);
	apr_pool_destroy(destroyed);
	note_link((char *)requests - APR_MEMNODE_T_SIZE);
}

struct account {
	char *owner;
	long balance[5];
};

static void note_chunk(const void *object, int depth, int most, int is_reference, void *unused)
{
	(void)depth, (void)most, (void)is_reference, (void)unused;
	keep((void *)object, talloc_get_size(object));
	say("parent", (uintptr_t)talloc_parent(object));
}

static void use_talloc(void)
{
	static void *root;
	root = talloc_named_const(NULL, 8, "root");
	void *pool = talloc_pool(root, 50000), *inner = talloc_pool(pool, 2000);
	void *parents[] = {talloc_new(root), pool, inner};
	for (size_t i = 0; i < count; i++) {
		struct account *account = taken[i] = talloc_zero(parents[i % 3], struct account);
		account->owner = talloc_asprintf(account, "a secret, number %zu", i);
		if (i % 7 == 0)
			account->owner = talloc_realloc(account, account->owner, char, 2 + i % 100);
	}
	// A pool that is freed stays for as long as one of its members does.
	void *gone = talloc_pool(root, 1000);
	talloc_steal(root, talloc_zero(gone, struct account));
	talloc_free(gone);
	for (size_t i = 0; i < count; i++) {
		if (i % 5 == 1) {
			note_freed(taken[i]);
			talloc_free(taken[i]);
		} else {
			say("account", (uintptr_t)taken[i]);
		}
	}
	memset(taken, 0, sizeof(taken));
	talloc_report_depth_cb(root, 0, -1, note_chunk, NULL);
	say("total", talloc_total_size(root));
	note_link((char *)root - 64); // its first child
	// Only the headers hold the rest.
	memset((void *)kept, 0, sizeof(kept));
}

static void use_obstack(void)
{
	static struct obstack symbols;
	static struct parser {
		long line;
		struct obstack tokens;
	} *volatile parser;
	parser = malloc(sizeof(*parser));
	obstack_init(&symbols);
	obstack_begin(&parser->tokens, 1000);
	for (size_t i = 0; i < count; i++) {
		size_t size = i % 1000 ? varied_size(i, 300) : 10000;
		keep_filled(obstack_alloc(i % 2 ? &symbols : &parser->tokens, size), size);
	}
	keep_filled(obstack_alloc(&symbols, 16), 16);
	taken[0] = obstack_alloc(&symbols, 16);
	note_freed(taken[0]);
	obstack_free(&symbols, taken[0]);
	say("total", obstack_memory_used(&symbols) + obstack_memory_used(&parser->tokens));
	note_link(&symbols.chunk->prev);
}

// Blocks that start as those of several pools do, and belong to none.
static void use_look_alikes(void)
{
	enum {
		SIZE = 8192
	};
	char *older[3] = {0};
	for (size_t i = 0; i < 20; i++) {
		char *blocks[] = {calloc(1, SIZE), calloc(1, SIZE), calloc(1, SIZE)};
		const uintptr_t headers[][4] = {
		    {(uintptr_t)blocks[0] + SIZE, (uintptr_t)older[0]},
		    {(uintptr_t)older[1], SIZE, (uintptr_t)blocks[1] + SIZE},
		    {(uintptr_t)blocks[2] + 800, (uintptr_t)blocks[2] + SIZE, (uintptr_t)older[2]},
		};
		for (size_t kind = 0; kind < 3; kind++)
			older[kind] = keep(memcpy(blocks[kind], headers[kind], sizeof(*headers)), SIZE);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*use)(void);
	} scenes[] = {{"gslice", use_gslice},
	              {"apr", use_apr},
	              {"talloc", use_talloc},
	              {"obstack", use_obstack},
	              {"look-alikes", use_look_alikes}};
	if (argc > 2)
		count = strtoul(argv[2], NULL, 10);
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].use();
			abort();
		}
	}
	return 2;
}
