// Aborts in a handler whose signal stack lies inside the main stack, above a frame that is in use.
#include <signal.h>
#include <stdlib.h>

static void handle(int signal_number)
{
	(void)signal_number;
	abort();
}

int main(void)
{
	char room[64 << 10];
	sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof(room)}, NULL);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
	void *volatile block = malloc(100);
	raise(SIGUSR1);
	free(block);
}
