// Holds blocks in every way that a thread can, loses some on dead stacks, and aborts.
//
//     roots [LIBRARY]
//
// It prints each block under the name of the variable that holds it, or as "kept" or "lost". With
// a library to open, it must be linked against another: see library.c.
#include "threads/lose.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>

enum {
	OWN_STACK = 256 << 10
};

struct job {
	long words[6];
};

void *hold_in_linked(void) __attribute__((weak));
static void *(*hold_in_opened)(void);

static _Thread_local struct job *volatile t_job;
static pthread_key_t key;
static sem_t done, opened;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static volatile bool is_over;

__attribute__((noinline)) static void *noted(const char *name)
{
	void *block = calloc(1, sizeof(struct job));
	say(name, (uintptr_t)block);
	return block;
}

// Its pointers end up far below the stack pointer.
__attribute__((noinline)) static void lose_deep(void)
{
	void *volatile frame[4096];
	frame[0] = noted("lost");
	(void)frame[0];
} // NOLINT(clang-analyzer-unix.Malloc): it is the leak

__attribute__((noinline)) static void hold_in_thread(void)
{
	t_job = noted("t_job");
	pthread_setspecific(key, noted("kept"));
	if (hold_in_opened) {
		say("t_linked", (uintptr_t)hold_in_linked());
		say("t_opened", (uintptr_t)hold_in_opened());
	}
	lose_deep();
}

static void *wait_for_signal(void *argument)
{
	sem_wait(&opened);
	hold_in_thread();
	struct job *waiting = noted("waiting");
	wipe_stack();
	sem_post(&done);
	pthread_mutex_lock(&lock);
	while (!is_over)
		pthread_cond_wait(&never, &lock);
	free(waiting);
	return argument;
}

static void *doze(void *argument)
{
	hold_in_thread();
	struct job *dozing = noted("dozing");
	wipe_stack();
	sem_post(&done);
	while (!is_over)
		sleep(100);
	free(dozing);
	return argument;
}

static void on_signal(int signal)
{
	(void)signal;
	sem_post(&done);
	while (!is_over)
		pause();
}

static void *be_interrupted(void *argument)
{
	struct job *interrupted = noted("interrupted");
	(void)raise(SIGUSR1);
	free(interrupted);
	return argument;
}

static void *end(void *is_joined)
{
	void *volatile frame[64];
	frame[0] = noted("lost");
	t_job = noted("lost");
	(void)frame[0];
	return is_joined ? NULL : noted("kept"); // NOLINT(clang-analyzer-unix.Malloc): it is the leak
}

static pthread_t start(void *(*function)(void *), void *argument, size_t own_stack)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	if (own_stack)
		pthread_attr_setstack(
		    &attributes,
		    mmap(NULL, own_stack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		    own_stack);
	pthread_t thread;
	if (pthread_create(&thread, &attributes, function, argument))
		_exit(1);
	return thread;
}

int main(int argc, char **argv)
{
	pthread_key_create(&key, NULL);
	sem_init(&done, 0, 0);
	sem_init(&opened, 0, 0);
	(void)signal(SIGUSR1, on_signal);
	// One thread is older than the library, and the others are younger.
	start(wait_for_signal, NULL, 0);
	if (argc > 1)
		hold_in_opened = (void *(*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "hold_in_opened");
	sem_post(&opened);
	start(doze, NULL, 0);
	start(doze, NULL, OWN_STACK);
	start(be_interrupted, NULL, 0);
	// A thread that took over an ended one's arena could keep a chunk's address in a register, and
	// that lies in the last word of a lost block.
	for (int i = 0; i < 4; i++)
		sem_wait(&done);
	start(end, NULL, 0);
	pthread_join(start(end, &key, 0), NULL);
	hold_in_thread();
	struct job *volatile failing = noted("failing");
	wipe_stack();
	usleep(50000);
	assert(is_over);
	free(failing);
	return 0;
}
