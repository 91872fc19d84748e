// make_job allocates 30 jobs, of which main keeps 10. name_job gives each a name. Then it aborts.
#include <stdlib.h>

struct job {
	char *name;
	long figures[4];
};

struct job *volatile jobs[10];

__attribute__((noinline)) static void name_job(struct job *job)
{
	job->name = calloc(1, 200);
}

__attribute__((noinline)) static struct job *make_job(void)
{
	struct job *job = calloc(1, sizeof(*job));
	name_job(job);
	return job;
}

int main(void)
{
	for (int i = 0; i < 30; i++)
		jobs[i % 10] = make_job();
	abort();
}
