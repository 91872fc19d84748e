// `crashes FAULT [HANDLER [DEPTH [SECRET]]]` dies in one of many ways, beneath DEPTH more calls.
// HANDLER is `raise` or `abort`, by which a crash handler ends the process, or `none`.
#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define KEEP __attribute__((noinline))

char *g_secret;
int *volatile g_nowhere;
void (*volatile g_callback)(void);
volatile int g_zero;
static const char *fault, *handler;

static int is(const char *name)
{
	return strcmp(fault, name) == 0;
}

static void on_crash(int number)
{
	if (strcmp(handler, "abort") == 0)
		number = SIGABRT;
	signal(number, SIG_DFL);
	if (number == SIGABRT)
		abort();
	raise(number);
}

static void on_request(int number)
{
	if (is("request-a"))
		abort();
	g_zero = number;
	abort();
}

static KEEP void die(void)
{
	abort();
}

static KEEP void pong(void);

static KEEP void ping(void)
{
	volatile unsigned char room[200];
	room[0] = 0;
	if (!g_zero)
		pong();
	g_zero = room[0];
}

static KEEP void pong(void)
{
	ping();
	g_zero = 1;
}

static KEEP void fail(void)
{
	if (is("write-a"))
		*g_nowhere = 1;
	if (is("write-b"))
		*g_nowhere = 2;
	if (is("strlen"))
		g_zero = strlen((char *)g_nowhere);
	if (is("call-a"))
		g_callback();
	if (is("call-b"))
		g_callback();
	assert(!is("assert-a"));
	assert(!is("assert-b"));
	if (is("die-a"))
		die();
	if (is("die-b"))
		die();
	if (is("request-a") || is("request-b"))
		raise(SIGUSR1);
	if (is("overflow"))
		ping();
}

static KEEP void descend(long depth)
{
	if (depth)
		descend(depth - 1);
	else
		fail();
	g_zero = 0;
}

int main(int count, char **arguments)
{
	static char spare_stack[64 << 10];
	fault = arguments[1];
	handler = count > 2 ? arguments[2] : "none";
	g_secret = strdup(count > 4 ? arguments[4] : "");
	setrlimit(RLIMIT_STACK, &(struct rlimit){512 << 10, 512 << 10});
	signal(SIGUSR1, on_request);
	if (strcmp(handler, "none") != 0) {
		sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof(spare_stack)}, NULL);
		struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_NODEFER};
		sigaction(SIGSEGV, &action, NULL);
		sigaction(SIGABRT, &action, NULL);
	}
	descend(count > 3 ? strtol(arguments[3], NULL, 10) : 0);
}
