// `budget JOBS LEAKS` keeps JOBS jobs in a list, loses LEAKS blocks, and aborts. Each block is of
// 1,000 bytes, which is a size that glibc does not round.
#include <stdlib.h>

struct job {
	struct job *next;
	char text[992];
};

struct settings {
	char text[1000];
};

struct job *g_queue;
struct settings *g_settings;
void *volatile g_last;

int main(int count, char **arguments)
{
	if (count != 3)
		return 2;
	for (long i = strtol(arguments[2], NULL, 10); i > 0; i--)
		g_last = calloc(1, 1000);
	g_last = NULL;
	for (long i = strtol(arguments[1], NULL, 10); i > 0; i--) {
		struct job *job = calloc(1, sizeof(*job));
		job->next = g_queue;
		g_queue = job;
	}
	g_settings = calloc(1, sizeof(*g_settings));
	abort();
}
