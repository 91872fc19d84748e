// Runs a thread one instruction at a time, with the CPU's trap flag, and stops the process at some.
//
//     stepped exit|calls|lone PERIOD SEED
//
// `exit` steps through the end of a thread whose cache is full. `calls` steps through calls that
// fill and flush the caches, and `lone` does so in a process with one thread. The places to stop at
// are each instruction's 1st, 4th, 16th... run, of which it takes one in PERIOD. SIGCONT resumes
// it. It leaks only the blocks that it prints as "lost".
#include "threads/lose.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
	TRAP_FLAG = 1 << 8,
	BLOCKS = 240,
	CODE_SLOTS = 1 << 16,
	LOST_SIZE = 3000,
};

static void *volatile blocks[BLOCKS], *volatile spacer;
static uint32_t runs[CODE_SLOTS];
static unsigned period, seed;
static volatile bool is_over;

// A thread blocks all signals just before it ends, and the next trap would then kill the process.
static bool is_about_to_block_signals(const greg_t *registers)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): it is the program counter
	return memcmp((const void *)registers[REG_RIP], "\x0f\x05", 2) == 0 &&
	       (registers[REG_RAX] == SYS_rt_sigprocmask || registers[REG_RAX] == SYS_exit);
}

static bool is_chosen(uint64_t pc)
{
	uint32_t run = ++runs[pc % CODE_SLOTS];
	// Where a library is loaded changes all but the low bits.
	uint64_t mixed = ((pc % 4096 + 4096ULL * run) * 31 + seed) * 0x9e3779b97f4a7c15;
	return !(run & (run - 1)) && __builtin_ctz(run) % 2 == 0 && (mixed >> 32) % period == 0;
}

// SIGTSTP is blocked here, so it arrives once the registers are those of the chosen instruction.
static void on_step(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	registers[REG_EFL] |= TRAP_FLAG;
	if (is_over || is_about_to_block_signals(registers))
		registers[REG_EFL] &= ~TRAP_FLAG;
	else if (is_chosen(registers[REG_RIP]))
		(void)raise(SIGTSTP);
}

static void start_stepping(void)
{
	struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
	sigaddset(&action.sa_mask, SIGTSTP);
	sigaction(SIGTRAP, &action, NULL);
	__asm__ volatile("int3");
}

static void release(int first, int end)
{
	for (int i = first; i < end; i++) {
		void *block = blocks[i];
		blocks[i] = NULL;
		free(block);
	}
}

static void *end_with_full_cache(void *argument)
{
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(24 + i % 30 * 16);
	release(0, BLOCKS);
	wipe_stack();
	start_stepping();
	return argument;
}

static void resize(int index, size_t size)
{
	void *block = blocks[index];
	blocks[index] = NULL;
	blocks[index] = realloc(block, size);
}

static void *make_calls(void *argument)
{
	// The first calls resolve symbols and set the thread up, which takes most of the steps.
	blocks[0] = memalign(64, 8);
	resize(0, 16);
	release(0, 1);
	wipe_stack();
	start_stepping();
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(i < 220 ? 80 : 1500);
	release(0, 230);
	for (int i = 0; i < 12; i++)
		blocks[i] = malloc(80);
	blocks[12] = memalign(256, 700);
	blocks[13] = malloc(300000);
	blocks[14] = malloc(20000);
	resize(230, 2500);
	resize(13, 280000);
	resize(14, 2000);
	release(0, BLOCKS);
	is_over = true;
	return argument;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	period = strtoul(argv[2], NULL, 10);
	seed = strtoul(argv[3], NULL, 10);
	lose("lost", 5, LOST_SIZE);
	// In glibc, a pointer to the header of the next chunk would lead into the last of them.
	spacer = malloc(LOST_SIZE);
	wipe_stack();
	pthread_t thread;
	if (strcmp(argv[1], "lone") == 0)
		make_calls(NULL);
	else if (pthread_create(&thread, NULL,
	                        strcmp(argv[1], "exit") == 0 ? end_with_full_cache : make_calls,
	                        NULL) ||
	         pthread_join(thread, NULL))
		return 1;
	return 0;
}
