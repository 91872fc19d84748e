// Puts glibc's heap into a chosen state, prints the truth about it, and aborts.
//
//     scenes [SCENE...]
//
// It needs no preloading, so it also serves static and foreign builds. Output goes through write(),
// since stdio would allocate.
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	WORD = sizeof(size_t),
	MOST_BLOCKS = 1 << 15,
	MOST_MIXED = 1500,
	MAPPED = 200000, // over the mmap threshold
	TCACHE_SIZE = 64 * (2 + WORD)
};

// Inverted, so that the record keeps no block reachable.
static struct {
	uintptr_t address;
	size_t size;
} blocks[MOST_BLOCKS];
static size_t block_count, mixed = MOST_MIXED;
static uint64_t seed = 1;
static sem_t done;
static void *volatile held[16];

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...)
{
	char line[200];
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (write(STDOUT_FILENO, line, length) != length)
		_exit(1);
}

static size_t below(size_t limit)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (seed >> 33) % limit;
}

// Threads run one at a time, so the record needs no lock.
static void *keep(void *block)
{
	if (!block || block_count == MOST_BLOCKS)
		_exit(1);
	blocks[block_count].address = ~(uintptr_t)block;
	blocks[block_count++].size = malloc_usable_size(block);
	return block;
}

static void *own_mapping(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// Leaves chunks in the tcache, on fastbins and on bins.
static void mix(void)
{
	void *made[MOST_MIXED];
	size_t count = mixed;
	for (size_t i = 0; i < count; i++) {
		size_t size = 1 + below(i % 3 ? 120 : i % 30 ? 1100 : 6000);
		made[i] = i % 50 == 49 ? memalign(32 << below(6), size) : malloc(size);
		memset(made[i], 'x', size);
	}
	for (size_t i = 0; i < count; i++) {
		if (below(2))
			free(made[i]);
		else
			keep(made[i]);
	}
}

struct job {
	void (*work)(void);
	bool stays;
};

// The loader allocates each thread's table of TLS blocks, and keeps it with the cached stack.
static void keep_tls_table(void)
{
#ifdef __aarch64__
	char *table = *(char **)__builtin_thread_pointer() - 2 * WORD;
#else
	char *table = ((char **)pthread_self())[1] - 2 * WORD; // NOLINT(performance-no-int-to-ptr)
#endif
	for (size_t i = 0; i < block_count; i++) {
		if (blocks[i].address == ~(uintptr_t)table)
			return;
	}
	keep(table);
}

static void *run_job(void *argument)
{
	struct job job = *(struct job *)argument;
	keep_tls_table();
	job.work();
	sem_post(&done);
	while (job.stays)
		pause();
	return NULL;
}

static void on_thread(void (*work)(void), bool stays)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	pthread_t thread;
	if (pthread_create(&thread, &attributes, run_job, &(struct job){work, stays}))
		_exit(1);
	sem_wait(&done);
	if (!stays)
		pthread_join(thread, NULL);
}

// Its tcache stays empty, beside blocks that look just like it.
static void never_free(void)
{
	static _Thread_local void *volatile lookalike;
	keep(malloc(24));
	lookalike = keep(calloc(1, TCACHE_SIZE));
	held[0] = lookalike;
	keep(malloc(TCACHE_SIZE));
}

static void threads(void)
{
	for (int i = 0; i < 2; i++) {
		on_thread(mix, true);
		on_thread(mix, false);
		on_thread(never_free, true);
	}
	on_thread(mix, false);
}

static void fill_heaps(void)
{
	for (size_t total = 0; total < (WORD == 8 ? 140 << 20 : 5 << 20); total += 100000)
		keep(malloc(90000 + below(20000)));
	mix();
}

static void heaps(void)
{
	on_thread(fill_heaps, true);
}

static void grow(void)
{
	for (int i = 0; i < 30; i++)
		keep(malloc(50000 + below(30000)));
	mix();
}

// The program's own memory holds the only pointer to a block, and a copy of some chunks.
static void own_sbrk(void)
{
	for (size_t i = 0; i < 3; i++) {
		char *model = keep(malloc(40));
		grow();
		size_t size = 3 * PAGE + 40 * i;
		char *own = sbrk((intptr_t)size);
		memcpy(own + 64, model - 2 * WORD, PAGE);
		void *block = keep(malloc(5000));
		memcpy(own + (-(uintptr_t)own % WORD), &block, WORD);
		say("reachable %zu\n", (size_t)block);
	}
	grow();
}

static void block_sbrk(void)
{
	grow();
	char *end = sbrk(0);
	if (mmap(end + (-(uintptr_t)end % PAGE), PAGE, PROT_NONE,
	         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		_exit(1);
	grow();
	void **own = own_mapping(PAGE);
	*own = keep(malloc(5000));
	say("reachable %zu\n", (size_t)*own);
	grow();
}

static void mapped(void)
{
	for (size_t i = 0; i < 4; i++)
		held[i] = keep(memset(malloc(MAPPED + i * 5000), 'm', MAPPED));
	for (size_t alignment = 32; alignment <= 1 << 20; alignment *= 2) {
		keep(memalign(alignment, MAPPED));
		keep(realloc(memalign(alignment, MAPPED), alignment % 3 == 1 ? 3 * MAPPED : 100));
	}
	keep(realloc(malloc(MAPPED), 5 * MAPPED));
	keep(realloc(malloc(MAPPED), 10));
}

// Headers where malloc put none: in the program's own mapping, and inside real blocks.
static void decoys(void)
{
	size_t *own = own_mapping(16 * PAGE);
	char *real = held[4] = keep(malloc(MAPPED));
	char *start = real - (uintptr_t)real % PAGE;
	memcpy(own, start, PAGE);
	for (size_t page = 1; page < 16; page += 2)
		own[page * PAGE / WORD + 1] = 2 * PAGE | 2;
	memcpy(start + 2 * PAGE, start, 64);

	char *small = keep(malloc(24));
	mix();
	char *copy = held[5] = keep(malloc(MAPPED + PAGE));
	memcpy(copy + (-(uintptr_t)copy % PAGE), small - (uintptr_t)small % PAGE, 16);
	memcpy(keep(malloc(2 * PAGE)), small - 2 * WORD, 16);

	// A pool of the program's own, in the shape of a tcache.
	struct {
		uint16_t counts[64];
		void *heads[64];
	} *pool = keep(calloc(1, TCACHE_SIZE));
	pool->counts[0] = 1;
	pool->heads[0] = keep(calloc(1, 8));
}

// Each block ends where the arena points: at a chunk on a bin, and at the top.
static void leaks(void)
{
	void *after[2];
	for (int i = 0; i < 2; i++) {
		say("leaked %zu\n", (size_t)keep(malloc(2008)));
		after[i] = malloc(3000);
	}
	free(after[0]);
	free(after[1]);
}

// For cores that are stored.
static void small(void)
{
	mixed = MOST_MIXED / 3;
}

static void trim(void)
{
	malloc_trim(0);
}

// The child dumps core, and has only this thread.
static void in_child(void)
{
	pid_t child = fork();
	if (child) {
		waitpid(child, NULL, 0);
		_exit(0);
	}
}

static void tune(void)
{
	mallopt(M_MXFAST, 160 * WORD / 8);
	mallopt(M_TOP_PAD, 0);
	mallopt(M_TRIM_THRESHOLD, 0);
	mallopt(M_MMAP_MAX, 3);
	mallopt(M_MMAP_THRESHOLD, 3000);
}

static size_t *volatile victim;

// In a run of blocks, with more of the heap after it.
static void choose_victim(void)
{
	for (int i = 0; i < 100; i++) {
		size_t *block = keep(memset(malloc(7000), 'v', 7000));
		victim = i == 50 ? block : victim;
	}
	mix();
	say("victim %zu\n", (size_t)victim);
}

static void report(void)
{
	for (size_t i = 0; i < block_count; i++)
		say("live %zu %zu\n", (size_t)~blocks[i].address, blocks[i].size);
#if __GLIBC_PREREQ(2, 33)
	struct mallinfo2 info = mallinfo2();
#else
	struct mallinfo info = mallinfo();
#endif
	say("mallinfo %zu %zu %zu %zu %zu\n", (size_t)info.arena, (size_t)info.ordblks,
	    (size_t)info.smblks, (size_t)info.fordblks, (size_t)info.hblkhd);
}

static void overflow(void)
{
	choose_victim();
	report();
	victim[-1] = (size_t)0x4141414141414141;
	abort();
}

static void write_after_free(void)
{
	void *freed[5];
	for (int i = 0; i < 5; i++)
		freed[i] = malloc(900);
	for (int i = 0; i < 5; i++)
		free(freed[i]);
	victim = freed[3];
	report();
	victim[0] = (size_t)0x4141414141414141;
	abort();
}

// free() takes the arena's lock, and then faults on the next chunk's header.
static void fault_in_free(void)
{
	char *block = malloc(5 * PAGE), *next = keep(malloc(5 * PAGE));
	keep(malloc(5 * PAGE));
	say("victim %zu\n", (size_t)block);
	report();
	mprotect(next - WORD - (uintptr_t)(next - WORD) % PAGE, PAGE, PROT_READ);
	free(block);
}

static void flux(void)
{
	on_thread(fault_in_free, true);
}

// Text of the size of each kind of tcache, held by thread-locals, while the real tcache is empty.
static void local_text(void)
{
	static const size_t sizes[] = {576, 640, 760};
	static _Thread_local void *volatile texts[3];
	for (int i = 0; i < 3; i++)
		texts[i] = memset(keep(malloc(sizes[i])), 'x', sizes[i]);
	(void)texts[0];
}

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
    {"mix", mix},
    {"never-free", never_free},
    {"threads", threads},
    {"heaps", heaps},
    {"own-sbrk", own_sbrk},
    {"block-sbrk", block_sbrk},
    {"mapped", mapped},
    {"decoys", decoys},
    {"leaks", leaks},
    {"trim", trim},
    {"fork", in_child},
    {"tune", tune},
    {"overflow", overflow},
    {"write-after-free", write_after_free},
    {"flux", flux},
    {"small", small},
    {"local-text", local_text},
};

// Old frames must not keep a block reachable.
__attribute__((noinline)) static void wipe_stack(void)
{
	volatile char frames[4 * PAGE];
	for (size_t i = 0; i < sizeof(frames); i++)
		frames[i] = 0;
}

int main(int argc, char **argv)
{
	sem_init(&done, 0, 0);
	for (int i = 1; i < argc; i++) {
		size_t scene = 0;
		while (strcmp(scenes[scene].name, argv[i]) != 0) {
			if (++scene == sizeof(scenes) / sizeof(*scenes))
				return 2;
		}
		scenes[scene].play();
	}
	if (argc > 1)
		report();
	wipe_stack();
	abort();
}
