// Preloaded into `postgres --single`. At the end of the input it fills a context of each kind, says
// what it took, and aborts in the folder where the server was started. It uses no header of
// PostgreSQL's, so that one build serves every release.
#include "record.h"

#include <dlfcn.h>
#include <fcntl.h>

enum {
	COUNT = 900,
	BLOCK = 8192,
	SLAB_CHUNK = 100,
};

// The kinds that take fewer sizes ignore the rest.
typedef void *create_context(void *parent, const char *name, size_t, size_t, size_t);

static int folder;

__attribute__((constructor)) static void remember_folder(void)
{
	folder = open(".", O_RDONLY | O_DIRECTORY);
}

static void fill(const char *creator, const char *name, size_t fixed_size, size_t freed)
{
	create_context *create = (create_context *)dlsym(RTLD_DEFAULT, creator);
	void *(*allocate)(void *, size_t) = dlsym(RTLD_DEFAULT, "MemoryContextAlloc");
	void (*release)(void *) = dlsym(RTLD_DEFAULT, "pfree");
	void **top = dlsym(RTLD_DEFAULT, "TopMemoryContext");
	if (!create)
		return;
	void *context = create(*top, name, BLOCK, fixed_size ? fixed_size : BLOCK, BLOCK),
	     *taken[COUNT];
	size_t sizes[COUNT];
	for (size_t i = 0; i < COUNT; i++) {
		sizes[i] = fixed_size ? fixed_size : i % 100 ? varied_size(i, 300) : 20000;
		taken[i] = allocate(context, sizes[i]);
	}
	for (size_t i = 0; i < COUNT; i++) {
		if (i < freed && i % 3 == 0) {
			note_freed(taken[i]);
			release(taken[i]);
		} else {
			keep_filled(taken[i], sizes[i]);
		}
	}
	say(name, (uintptr_t)context);
}

#undef getc
int getc(FILE *stream)
{
	int next = fgetc(stream);
	if (next != EOF || stream != stdin)
		return next;
	printf("\n");
	fflush(stdout);
	fill("AllocSetContextCreateInternal", "test-set", 0, COUNT);
	fill("GenerationContextCreate", "test-generation", 0, COUNT / 2);
	fill("GenerationContextCreate", "test-generation-full", 0, 0);
	fill("SlabContextCreate", "test-slab", SLAB_CHUNK, COUNT / 2);
	fill("BumpContextCreate", "test-bump", 0, 0);
	if (fchdir(folder) != 0)
		_exit(1);
	abort();
}

// What getc stands for in a build against glibc 2.27 or earlier.
int _IO_getc(FILE *stream) // NOLINT(bugprone-reserved-identifier)
{
	return getc(stream);
}
