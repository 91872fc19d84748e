// Preloaded into a server, this has it print malloc_stats on SIGRTMIN. Send that only when it is
// idle.
#include <malloc.h>
#include <signal.h>

static void print_totals(int signal)
{
	(void)signal;
	malloc_stats();
}

__attribute__((constructor)) static void install(void)
{
	sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = print_totals, .sa_flags = SA_RESTART},
	          NULL);
}
