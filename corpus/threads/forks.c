// Forks while other threads hold blocks, and aborts in the child.
//
//     forks [malloc-stacks] [from-thread] [unseen] [busy] [torn] [exit]
//
// It prints the blocks that those threads have "held" and "freed", and those that are "lost": by
// the thread that forks, by the child, and by a thread that has ended. With `unseen`, the threads
// also hold blocks by pthread keys and in registers. With `busy` they allocate and free until the
// fork, and `torn` is for tcmalloc alone. With `exit` the child loses nothing and ends normally.
#include "threads/lose.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	WORKERS = 3,
	STACK_SIZE = 199 << 10, // fills no block, or a pointer to its end would hold the next
	CACHED = 5,
	BURST = 500,
	WARM_ROUNDS = 3,
};

static char **options;
static pthread_barrier_t ready;
static pthread_key_t key;
static _Thread_local void *volatile scratch;

static bool has(const char *option)
{
	for (char **word = options; *word; word++) {
		if (strcmp(*word, option) == 0)
			return true;
	}
	return false;
}

static void *noted(const char *name, size_t size)
{
	void *block = calloc(1, size);
	say(name, (uintptr_t)block);
	return block;
}

__attribute__((noinline)) static void fill_cache(void)
{
	void *blocks[CACHED];
	for (int i = 0; i < CACHED; i++)
		blocks[i] = noted("freed", 440);
	for (int i = 0; i < CACHED; i++)
		free(blocks[i]);
}

// Leaves the head of a list without its link, as tcmalloc's free does for one instruction.
__attribute__((noinline)) static void tear_list(void)
{
	void *volatile blocks[2 * CACHED];
	for (int i = 0; i < 2 * CACHED; i++)
		blocks[i] = malloc(200);
	for (int i = 0; i < CACHED; i++)
		free(blocks[i]);
	void *volatile head = malloc(200);
	free(head);
	*(volatile uintptr_t *)head =
	    1; // NOLINT(clang-analyzer-unix.Malloc): the allocator's own store
}

static _Noreturn void churn(void)
{
	void *volatile blocks[BURST];
	for (int round = 1;; round += round <= WARM_ROUNDS) {
		for (int i = 0; i < BURST; i++)
			blocks[i] = malloc(48);
		for (int i = 0; i < BURST; i++) {
			void *block = blocks[i];
			blocks[i] = NULL;
			free(block);
		}
		if (round == WARM_ROUNDS)
			pthread_barrier_wait(&ready);
	}
}

// The block's only pointer is in a register that the system call leaves alone.
static _Noreturn void wait_holding(uintptr_t inverted)
{
	__asm__ volatile("not %0; 1: mov %1, %%eax; syscall; jmp 1b"
	                 : "+d"(inverted)
	                 : "i"(SYS_pause)
	                 : "rax", "rcx", "r11");
	__builtin_unreachable();
}

static void *work(void *argument)
{
	(void)argument;
	void **volatile local = noted("held", 3000);
	*local = noted("held", 100);
	scratch = noted("held", 5000);
	volatile uintptr_t inverted = 0;
	if (has("unseen")) {
		pthread_setspecific(key, noted("held", 700));
		inverted = ~(uintptr_t)noted("held", 900);
	}
	fill_cache();
	if (has("torn"))
		tear_list();
	wipe_stack();
	if (has("busy"))
		churn();
	pthread_barrier_wait(&ready);
	wait_holding(inverted);
}

static void *end_holding(void *argument)
{
	void *volatile local[64];
	local[0] = noted("lost", 1300);
	scratch = noted("lost", 1300);
	(void)local[0];
	return argument; // NOLINT(clang-analyzer-unix.Malloc): it is the leak
}

static void start_worker(void)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (has("malloc-stacks"))
		pthread_attr_setstack(&attributes, noted("held", STACK_SIZE), STACK_SIZE);
	pthread_t thread;
	if (pthread_create(&thread, &attributes, work, NULL))
		_exit(1);
}

static void *fork_and_end(void *argument)
{
	(void)argument;
	if (!has("exit"))
		lose("lost", 3, 200);
	for (int i = 0; i < WORKERS; i++)
		start_worker();
	pthread_barrier_wait(&ready);
	pthread_t ended;
	if (!has("exit") &&
	    (pthread_create(&ended, NULL, end_holding, NULL) || pthread_join(ended, NULL)))
		_exit(1);
	explicit_bzero(&ended, sizeof(ended)); // musl unmaps the stack, and may put blocks there
	wipe_stack();
	usleep(2000);
	if (fork() == 0) {
		if (has("exit"))
			_exit(0);
		lose("lost", 4, 2200);
		abort();
	}
	wait(NULL);
	_exit(0);
}

int main(int argc, char **argv)
{
	(void)argc;
	options = argv;
	pthread_barrier_init(&ready, NULL, WORKERS + 1);
	pthread_key_create(&key, NULL);
	void *volatile local = noted("held", 64);
	pthread_t thread;
	if (!has("from-thread"))
		fork_and_end(NULL);
	else if (pthread_create(&thread, NULL, fork_and_end, NULL) == 0)
		pthread_join(thread, NULL);
	free(local);
	return 1;
}
