// Measures its own pauses.
//
//     pause MIB small|huge
//
// It fills a block of that size and prints "ready". Then it answers each byte of its input with the
// longest time, in seconds, for which it has not run since the byte before.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
	HUGE_PAGE = 2 << 20,
	TICK_NS = 200 * 1000
};

void *g_block;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	// Where Yama is in force, this lets a sibling attach.
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	size_t size = strtoul(argv[1], NULL, 10) << 20;
	g_block = aligned_alloc(HUGE_PAGE, size);
	madvise(g_block, size, strcmp(argv[2], "huge") == 0 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	memset(g_block, 'x', size);
	dprintf(STDOUT_FILENO, "ready\n");
	for (double last = now(), longest = 0;;) {
		struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
		int is_asked = ppoll(&input, 1, &(struct timespec){.tv_nsec = TICK_NS}, NULL) > 0;
		double time = now();
		longest = time - last > longest ? time - last : longest;
		last = time;
		if (!is_asked)
			continue;
		char byte;
		if (read(STDIN_FILENO, &byte, 1) != 1)
			return 0;
		dprintf(STDOUT_FILENO, "%f\n", longest);
		longest = 0;
	}
}
