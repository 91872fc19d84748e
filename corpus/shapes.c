// Holds a block from the far end of a large .bss and one from a thread-local, prints
// "ADDRESS OWNER" for each, and aborts.
//
//     shapes [reserve|delete]
//
// `reserve` first takes terabytes of address space and touches none; `delete` removes the program.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct job {
	struct job *next;
	long id;
};

struct {
	char padding[256 << 10];
	struct job *last;
} g_large;
_Thread_local struct job *t_current;

static struct job *make_job(const char *owner)
{
	struct job *job = calloc(1, sizeof(*job));
	printf("%p %s\n", (void *)job, owner);
	return job;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (strcmp(mode, "reserve") == 0 &&
	    mmap(NULL, 16ULL << 40, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) ==
	        MAP_FAILED)
		return 1;
	if (strcmp(mode, "delete") == 0 && unlink(argv[0]) != 0)
		return 1;
	g_large.last = make_job("g_large.last");
	t_current = make_job("t_current");
	(void)fflush(stdout);
	abort();
}
