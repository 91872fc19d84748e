// A process to attach to. It fills its heap, prints "ready", and then acts as its mode says.
//
//     live MODE [MIB]
//
//     abort    dumps core
//     wait     answers each byte of its input with a line, after 100 more allocations
//     sparse   the same, with pointers kept only in odd mappings, one of them vast
//     hidden   the same, but is not dumpable
//     orphan   the same, after the main thread has ended
//     spawn    the same, while threads start and end
//     signals  the same, while it sends itself signals; it exits with 1 if one is lost
//     exec     executes itself for ever, from one of several threads
//
// MIB is the size of one more block, all of it written.
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

struct entry {
	struct entry *next;
	uint64_t noise[60];
};

struct entry *g_entries;
void *g_ballast;
static volatile sig_atomic_t handled;

static void grow(int count)
{
	for (int i = 0; i < count; i++) {
		struct entry *entry = calloc(1, sizeof(*entry));
		entry->noise[0] = random();
		entry->next = g_entries;
		g_entries = entry;
	}
}

static void **map(size_t size, int sharing)
{
	void *start =
	    mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (start == MAP_FAILED)
		exit(2);
	return start;
}

// Each of these blocks has its only pointer in a page that is easy to miss.
__attribute__((noinline)) static void hide_pointers(void)
{
	size_t size = sizeof(size_t) == 8 ? 64ULL << 30 : 1 << 20;
	map(size, MAP_PRIVATE)[size / sizeof(void *) / 2] = malloc(1001);

	void **closed = map(4096, MAP_PRIVATE);
	*closed = malloc(2001);
	mprotect(closed, 4096, PROT_NONE);

	void **shared = map(1 << 20, MAP_SHARED);
	shared[5000] = malloc(3001);
	madvise(shared, 1 << 20, MADV_DONTNEED);
}

static void start(void *(*function)(void *))
{
	pthread_t thread;
	while (pthread_create(&thread, NULL, function, NULL) != 0)
		usleep(100);
	pthread_detach(thread);
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void *relay(void *unused)
{
	start(relay);
	return unused;
}

static void count_signal(int number)
{
	handled = number;
}

static void *send_signals(void *unused)
{
	signal(SIGUSR1, count_signal);
	for (;;) {
		handled = 0;
		raise(SIGUSR1);
		if (!handled)
			_exit(1);
	}
	return unused;
}

static void *execute(void *unused)
{
	execl("/proc/self/exe", "live", "again", NULL);
	return unused;
}

static void *answer(void *unused)
{
	for (char byte; write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &byte, 1) == 1;)
		grow(100);
	_exit(0);
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "wait";
	// Where Yama is in force, this lets a sibling attach.
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (strcmp(mode, "exec") == 0 && write(STDOUT_FILENO, "ready\n", 6) != 6)
		return 2;
	if (strcmp(mode, "exec") == 0 || strcmp(mode, "again") == 0) {
		for (int i = 0; i < 8; i++)
			start(idle);
		start(execute);
		idle(NULL);
	}

	grow(2000);
	if (strcmp(mode, "abort") == 0)
		abort();
	if (strcmp(mode, "sparse") == 0)
		hide_pointers();
	if (argc > 2) {
		size_t size = strtoul(argv[2], NULL, 10) << 20;
		g_ballast = memset(malloc(size), 'x', size);
	}
	start(idle);
	if (strcmp(mode, "hidden") == 0)
		prctl(PR_SET_DUMPABLE, 0);
	if (strcmp(mode, "signals") == 0)
		start(send_signals);
	for (int i = 0; i < 3 && strcmp(mode, "spawn") == 0; i++)
		start(relay);
	if (strcmp(mode, "orphan") == 0) {
		start(answer);
		pthread_exit(NULL);
	}
	answer(NULL);
}
