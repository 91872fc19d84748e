// Uses memory in every way that `info` tells apart, prints what the kernel and the allocator say of
// it, and then faults. Threads wait in equal stacks, with an inlined frame.
#include <alloca.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	MIB = 1 << 20,
	WAITERS = 3,
	STACK = 256 << 10,
	BLOCKS = 400,
	CACHED = 5,
	HIDDEN = 7000,
};

void *blocks[BLOCKS], *large;
char table[MIB];
static pid_t waiters[WAITERS];
static pthread_barrier_t started;
static char text[1 << 16];

static inline __attribute__((always_inline)) void wait_inlined(void)
{
	for (;;)
		pause();
}

static void *waiter(void *id)
{
	*(pid_t *)id = gettid();
	pthread_barrier_wait(&started);
	wait_inlined();
	return NULL;
}

static void *quitter(void *unused)
{
	return unused;
}

static void read_text(const char *path)
{
	int fd = open(path, O_RDONLY);
	size_t size = 0;
	for (ssize_t got; (got = read(fd, text + size, sizeof(text) - 1 - size)) > 0;)
		size += got;
	close(fd);
	text[size] = '\0';
}

static int count_waiting(void)
{
	int count = 0;
	// The barrier has let go of them all, so the only sleep left is that in pause().
	for (const pid_t *id = waiters; id < waiters + WAITERS; id++) {
		char path[64];
		snprintf(path, sizeof(path), "/proc/self/task/%d/stat", *id);
		read_text(path);
		count += strstr(text, ") S ") != NULL;
	}
	return count;
}

// The guards keep it from merging with its neighbours.
static char *map_apart(size_t size)
{
	char *start = mmap(NULL, size + 2 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(start + MIB, size, PROT_READ | PROT_WRITE);
	return start + MIB;
}

static void use_heap(void)
{
	void *cached[CACHED];
	for (int i = 0; i < CACHED; i++)
		cached[i] = malloc(40);
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(2000);
	large = malloc(MIB);
	for (int i = 0; i < BLOCKS; i += 2) {
		free(blocks[i]);
		blocks[i] = NULL;
	}
	printf("cached %zu\n", CACHED * malloc_usable_size(cached[0]));
	for (int i = 0; i < CACHED; i++) {
		__asm__ volatile("" : : "r"(cached[i]));
		free(cached[i]);
	}
}

static inline __attribute__((always_inline)) void fault_inlined(void)
{
	volatile char *volatile address = (char *)0x1234;
	*address = 1;
}

int main(void)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK);
	pthread_barrier_init(&started, NULL, WAITERS + 1);
	pthread_t thread;
	for (int i = 0; i < WAITERS; i++)
		pthread_create(&thread, &attributes, waiter, &waiters[i]);
	pthread_barrier_wait(&started);
	pthread_create(&thread, &attributes, quitter, NULL);
	pthread_join(thread, NULL);
	while (count_waiting() < WAITERS)
		usleep(1000);
	printf("pid %d\nthread_stacks %d\n", getpid(), (WAITERS + 1) * STACK);

	char *pool = map_apart(12 * MIB), *secret = map_apart(2 * MIB);
	pool[0] = secret[0] = 1;
	madvise(secret, 2 * MIB, MADV_DONTDUMP);
	printf("pool %ju\nsecret %ju\n", (uintmax_t)(uintptr_t)pool, (uintmax_t)(uintptr_t)secret);
	int fd = open("mapped", O_RDWR | O_CREAT, 0600);
	if (ftruncate(fd, 3 * MIB) != 0 ||
	    mmap(NULL, 3 * MIB, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED)
		return 1;

	use_heap();
	// No variable covers this part of the frame.
	void *volatile *slots = alloca(sizeof(*slots));
	slots[0] = calloc(1, HIDDEN);
	printf("hidden %zu\n", malloc_usable_size(slots[0]));

	struct mallinfo2 info = mallinfo2();
	printf("arena %zu\nmmapped %zu\nfree %zu\nfree_chunks %zu\n", info.arena, info.hblkhd,
	       info.fordblks, info.ordblks);
	read_text("/proc/self/maps");
	printf("\n%s", text);
	fflush(stdout);
	fault_inlined();
	return 0;
}
