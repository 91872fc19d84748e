// Grows in the way that its first argument names, by as many steps as the second says, and prints
// what the kernel says of its size. Then it aborts, or with a third argument waits to be read.
#include "say.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>

enum {
	PAGE = 4096,
	KIB = 1 << 10,
	MIB = 1 << 20,
	ZONE = 8 * MIB,
	STACK = 256 * KIB,
	MOST_BLOCKS = 1 << 16,
};

char *g_zone;
void **g_blocks;
static char text[1 << 14];

static long status(const char *key)
{
	int fd = open("/proc/self/status", O_RDONLY);
	text[read(fd, text, sizeof(text) - 1)] = '\0';
	close(fd);
	return atol(strstr(text, key) + strlen(key));
}

static char *map(size_t size, int flags, int fd)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
	if (start == MAP_FAILED)
		exit(1);
	return start;
}

static void fill(void *start, size_t size)
{
	memset(start, 1, size);
	__asm__ volatile("" : : "r"(start) : "memory");
}

// Each mapping is half written, and a further page is only read.
static void leak_mappings(int steps)
{
	for (int i = 0; i < steps; i++) {
		char *start = map(MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
		fill(start, MIB / 2);
		(void)*(volatile char *)(start + MIB - PAGE);
	}
}

static void map_files(int steps)
{
	for (int i = 0; i < steps; i++) {
		char name[] = "part-XXXXXX.seg";
		int fd = mkstemps(name, strlen(".seg"));
		if (write(fd, name, sizeof(name)) < 0)
			exit(1);
		(void)*(volatile char *)map(PAGE, MAP_SHARED, fd);
		close(fd);
	}
}

static void fill_shared(int steps)
{
	int fd = memfd_create("frames-17", 0), id = shmget(IPC_PRIVATE, ZONE, 0600);
	char *segment = shmat(id, NULL, 0);
	if (shmctl(id, IPC_RMID, NULL) != 0 || ftruncate(fd, ZONE) != 0)
		exit(1);
	g_zone = map(ZONE, MAP_SHARED | MAP_ANONYMOUS, -1);
	fill(g_zone, steps * MIB);
	fill(map(ZONE, MAP_SHARED, fd), steps * MIB / 2);
	fill(segment, steps * MIB / 4);
}

static void *work(void *waits)
{
	char scratch[STACK / 2];
	fill(scratch, sizeof(scratch));
	while (waits)
		pause();
	return NULL;
}

// Two threads run on, three are joined and one is detached.
static void leave_threads(int steps)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK);
	pthread_t thread, joined[3];
	for (int i = 0; i < 2 + steps; i++)
		pthread_create(&thread, &attributes, work, i < 2 ? text : NULL);
	for (int i = 0; i < 3; i++)
		pthread_create(&joined[i], &attributes, work, NULL);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_create(&thread, &attributes, work, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(joined[i], NULL);
	while (status("Threads:") > 3)
		usleep(1000);
}

// Blocks of many sizes, of which a third are freed.
static void use_heap(int steps)
{
	g_blocks = calloc(MOST_BLOCKS, sizeof(*g_blocks));
	int count = 0;
	for (size_t bytes = 0, size; bytes < (size_t)steps * MIB; bytes += size, count++) {
		size = count % 500 == 499 ? 300 * KIB : 16 + count * 37 % 3000;
		fill(g_blocks[count] = malloc(size), size);
	}
	for (int i = 0; i < count; i += 3) {
		free(g_blocks[i]);
		g_blocks[i] = NULL;
	}
	// Of this block, only the front is ever touched.
	fill(g_blocks[0] = malloc(steps * MIB), steps * MIB / 8);
}

// Live blocks lie between the free ones, so that only malloc_trim gives those back.
static void free_between(int trims)
{
	g_blocks = calloc(MOST_BLOCKS, sizeof(*g_blocks));
	for (int i = 0; i < 256; i++)
		fill(g_blocks[i] = malloc(i % 2 ? 2000 : 64 * KIB), i % 2 ? 2000 : 64 * KIB);
	for (int i = 0; i < 256; i += 2) {
		free(g_blocks[i]);
		g_blocks[i] = NULL;
	}
	if (trims)
		malloc_trim(0);
}

static void grow_all(int steps)
{
	use_heap(steps);
	leak_mappings(steps / 2);
	leave_threads(steps);
	fill(map(steps * MIB / 4, MAP_SHARED | MAP_ANONYMOUS, -1), steps * MIB / 4);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*grow)(int steps);
	} ways[] = {{"mappings", leak_mappings},
	            {"files", map_files},
	            {"shared", fill_shared},
	            {"threads", leave_threads},
	            {"trim", free_between},
	            {"heap", use_heap},
	            {"all", grow_all}};
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(argv[1], ways[i].name) == 0)
			ways[i].grow(atoi(argv[2]));
	}
	say("anonymous", status("RssAnon:") * KIB);
	say("shared", status("RssShmem:") * KIB);
	say("resident", status("VmRSS:") * KIB);
	if (argc < 4)
		abort();
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	say("ready", 1);
	return read(STDIN_FILENO, text, 1) < 0;
}
