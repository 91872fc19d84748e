// Threads that are stopped in known frames, with known locals and thread-locals.
#include "facts.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define THREAD_FACT(kind, format, ...) FACT(kind "\t%ld\t" format, syscall(SYS_gettid), __VA_ARGS__)
#define THREAD_LOCAL(name, address) THREAD_FACT("thread-local", "%s\t%p", name, (void *)(address))
#define LOCAL_AT(variable)                                                                         \
	THREAD_FACT("local-at", "%s\t%s\t%p", __func__, #variable, (void *)&(variable))
#define LOCAL_IS(name, value) THREAD_FACT("local-is", "%s\t%s\t%p", __func__, name, (void *)(value))
#define NO_LOCAL(name) THREAD_FACT("no-local", "%s\t%s", __func__, name)
// The call is on the line of the macro.
#define CALL(inlined, call)                                                                        \
	(THREAD_FACT("frame", "%s\t%s\t%d\t%d", __func__, __FILE__, __LINE__, inlined), call)

long *touch_early(void);

_Alignas(64) __thread char own_buffer[100];
static sem_t parked;
static void *volatile sink;
static long *(*touch_gone)(void), *(*touch_late)(void);

struct pair {
	char *left, *right;
};

__attribute__((noinline)) static char *allocate(size_t size)
{
	static char *volatile latest;
	return latest = malloc(size);
}

__attribute__((noinline)) static void park(void)
{
	sem_post(&parked);
	while (!sink)
		pause();
}

static inline __attribute__((always_inline)) void middle(char *argument)
{
	LOCAL_IS("argument", argument);
	{
		long ended[2];
		FACT("note\t%p", (void *)ended);
	}
	NO_LOCAL("ended");
	NO_LOCAL("unborn");
	CALL(1, park());
	long unborn[2];
	FACT("note\t%p %p", (void *)unborn, (void *)argument);
}

// Its values stay in callee-saved registers, some of which no callee touches.
__attribute__((noinline)) static void outer(void)
{
	char *a = allocate(1), *b = allocate(2);
	struct pair pair = {allocate(6), allocate(7)};
	LOCAL_IS("a", a);
	LOCAL_IS("b", b);
	LOCAL_IS("pair", pair.left);
	CALL(0, middle(allocate(8)));
	sink = a, sink = b, sink = pair.left, sink = pair.right;
}

static void on_signal(int number)
{
	(void)number;
	CALL(0, park());
	sink = NULL;
}

static void *signalled(void *unused)
{
	static char other_stack[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
	char *kept = allocate(9);
	LOCAL_IS("kept", kept);
	// This thread's vector keeps an entry for a library that is closed, and whose id is reused.
	touch_gone();
	THREAD_LOCAL("late", NULL);
	CALL(0, raise(SIGUSR1));
	sink = kept;
	return unused;
}

static void *worker(void *touches_late)
{
	THREAD_LOCAL("own_buffer", own_buffer);
	THREAD_LOCAL("early", touch_early());
	THREAD_LOCAL("late", touches_late ? touch_late() : NULL);
	long buffer[4];
	LOCAL_AT(buffer);
	CALL(0, outer());
	return sink;
}

static void start(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	pthread_create(&thread, NULL, function, argument);
	sem_wait(&parked);
}

__attribute__((noinline)) static void crash_in_vdso(void)
{
	static time_t *volatile nowhere = (time_t *)"read-only";
	fflush(stdout);
	time(nowhere);
	finish();
}

int main(void)
{
	sem_init(&parked, 0, 0);
	void *gone = dlopen("libgone.so", RTLD_NOW);
	touch_gone = (long *(*)(void))dlsym(gone, "touch_gone");
	start(signalled, NULL);
	dlclose(gone);
	touch_late = (long *(*)(void))dlsym(dlopen("liblate.so", RTLD_NOW), "touch_late");
	start(worker, &parked);
	start(worker, NULL);
	THREAD_LOCAL("own_buffer", own_buffer);
	THREAD_LOCAL("late", touch_late());
	CALL(0, crash_in_vdso());
}
