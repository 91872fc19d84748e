// Commits heap faults, says which blocks they involve, and aborts unless the allocator does first.
//
//     faults [thread] FAULT...
//
// Each fault prints "VICTIM CULPRIT": the damaged block, and the one before it or 0.
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum {
	MOST = 4,
	TCACHE_COUNT = 7,
	MAPPED = 1 << 20
};

struct Label {
	long id;
	char text[96];
};

struct Account {
	long balance, limit;
	struct Label *label;
	char name[80];
};

struct Ledger {
	long entries[255];
};

struct Label *volatile g_labels[MOST];
struct Account *volatile g_accounts[MOST];
struct Ledger *volatile g_ledger;
void *volatile g_rest[4096];
static int faults, kept;

// Hides a pointer's origin, or the compiler would drop the faults.
static void *opaque(void *pointer)
{
	__asm__ volatile("" : "+r"(pointer) : : "memory");
	return pointer;
}

static void *fresh(size_t size)
{
	// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses sight of the block here, as intended
	return opaque(calloc(1, size));
}

static void *keep(size_t size)
{
	return g_rest[kept++] = fresh(size);
}

static void release(void *block)
{
	free(opaque(block));
	opaque(NULL);
}

static void scribble(void *block, long offset, int byte, size_t count)
{
	memset((char *)opaque(block) + offset, byte, count);
	opaque(NULL);
}

static void say(void *victim, void *culprit)
{
	printf("%#jx %#jx\n", (uintmax_t)(uintptr_t)victim, (uintmax_t)(uintptr_t)culprit);
}

// A label, and an account right after it.
static struct Account *pair(void)
{
	char *label = fresh(sizeof(struct Label)), *account = fresh(sizeof(struct Account));
	while ((uintptr_t)account - (uintptr_t)label > sizeof(struct Label) + 16) {
		g_rest[kept++] = label;
		label = account;
		account = fresh(sizeof(struct Account));
	}
	g_labels[faults] = (struct Label *)label;
	g_accounts[faults] = (struct Account *)account;
	for (int i = 0; i < 5; i++)
		keep(sizeof(struct Account));
	say(account, label);
	return (struct Account *)account;
}

static void overrun(void *block, int byte, size_t excess)
{
	scribble(block, 0, byte, malloc_usable_size(block) + excess);
}

// Frees blocks of the size, so that the victim is not alone on its list.
static void free_others(size_t size, int count)
{
	void *blocks[256];
	for (int i = 0; i < count; i++)
		blocks[i] = fresh(size);
	keep(size);
	for (int i = 0; i < count; i++)
		release(blocks[i]);
}

static void overflow(void)
{
	pair();
	overrun(g_labels[faults], 'x', 8);
}

static void overflow_then_free(void)
{
	overflow();
	release(g_accounts[faults]);
}

static void shrink(void)
{
	pair();
	overrun(g_labels[faults], 'A', 1);
}

static void overflow_into_free(void)
{
	release(pair());
	overrun(g_labels[faults], 'x', 24);
}

static void clear_low_byte(size_t victim_size)
{
	void *culprit = keep(1288), *victim = keep(victim_size);
	keep(1288);
	say(victim, culprit);
	overrun(culprit, 0, 1);
}

static void clear_flag(void)
{
	clear_low_byte(0x500 - 8);
}

static void clear_flag_and_size(void)
{
	clear_low_byte(0x560 - 8);
}

static void top(void)
{
	char *last = keep(20000);
	say(last + malloc_usable_size(last) + 8, last);
	overrun(last, 0xff, 8);
}

static void top_then_malloc(void)
{
	top();
	keep(20000);
}

static void mapped(void)
{
	keep(MAPPED);
	char *victim = keep(MAPPED), *culprit = keep(MAPPED);
	say(victim, culprit + malloc_usable_size(culprit) + 16 == victim ? culprit : NULL);
	scribble(victim, -16, 'x', 16);
}

// The program's own mapping has a pointer where a third chunk's block would start.
static void mapped_twice(void)
{
	keep(MAPPED);
	char *far = keep(MAPPED), *near = keep(MAPPED), *culprit = keep(MAPPED);
	g_rest[kept++] = (char *)mmap(NULL, 4096, PROT_READ | PROT_WRITE,
	                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) +
	                 16;
	say(near, culprit);
	say(far, NULL);
	scribble(near, -16, 'x', 16);
	scribble(far, -16, 'x', 16);
}

static void write_cached(long offset, int byte, size_t count)
{
	struct Account *victim = pair();
	free_others(sizeof(*victim), 2);
	release(victim);
	scribble(victim, offset, byte, count);
}

static void write_link(void)
{
	write_cached(0, 'x', 8);
}

static void write_zeros(void)
{
	write_cached(0, 0, sizeof(struct Account));
}

static void write_key(void)
{
	write_cached(8, 1, 4);
}

// With glibc it goes to a fastbin.
static void write_pushed_out(void)
{
	struct Account *victim = pair();
	free_others(sizeof(*victim), TCACHE_COUNT);
	release(victim);
	scribble(victim, 0, 'x', 8);
}

static struct Ledger *free_ledger(void)
{
	void *blocks[3], *before = NULL;
	for (int i = 0; i < 3; i++) {
		void *guard = keep(sizeof(struct Ledger));
		blocks[i] = fresh(sizeof(struct Ledger));
		before = i == 1 ? guard : before;
	}
	keep(sizeof(struct Ledger));
	say(g_ledger = blocks[1], before);
	for (int i = 0; i < 3; i++)
		release(blocks[i]);
	return g_ledger;
}

static void write_binned(void)
{
	scribble(free_ledger(), 0, 'x', 16);
}

static void wipe_binned(void)
{
	scribble(free_ledger(), 0, 0, sizeof(struct Ledger));
}

static void fill_binned(void)
{
	scribble(free_ledger(), 0, 'x', sizeof(struct Ledger));
}

static void write_size_link(void)
{
	scribble(free_ledger(), 16, 'x', 8);
}

static void write_footer(void)
{
	scribble(free_ledger(), sizeof(struct Ledger) - 8, 'x', 8);
}

static void twice(void)
{
	struct Account *victim = pair();
	release(victim);
	release(victim);
}

static void twice_without_key(void)
{
	write_cached(8, 0, 8);
	release(g_accounts[faults]);
}

static void twice_fast(bool has_other_between)
{
	struct Account *victim = pair();
	void *other = fresh(sizeof(*victim));
	free_others(sizeof(*victim), TCACHE_COUNT);
	release(victim);
	if (has_other_between)
		release(other);
	release(victim);
}

static void twice_in_a_row(void)
{
	twice_fast(false);
}

static void twice_apart(void)
{
	twice_fast(true);
}

static void twice_binned(void)
{
	release(free_ledger());
}

static void free_stack(void)
{
	_Alignas(16) long local[8] = {0};
	say(NULL, NULL);
	release(&local[4]);
}

// No fault: a timer kills it, most often inside malloc or free.
static void interrupted(void)
{
	timer_t timer;
	timer_create(CLOCK_MONOTONIC,
	             &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGABRT}, &timer);
	timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 2000000}, NULL);
	for (uint32_t random = 1;; random = random * 1103515245 + 12345) {
		void *volatile *slot = &g_rest[(random >> 8) % 500];
		free(*slot);
		*slot = malloc(1 + (random >> 20) % 2500);
	}
}

static void none(void)
{
	release(fresh(100));
}

static const struct {
	const char *name;
	void (*commit)(void);
} table[] = {
    {"overflow", overflow},
    {"overflow-then-free", overflow_then_free},
    {"shrink", shrink},
    {"overflow-into-free", overflow_into_free},
    {"clear-flag", clear_flag},
    {"clear-flag-and-size", clear_flag_and_size},
    {"top", top},
    {"top-then-malloc", top_then_malloc},
    {"mapped", mapped},
    {"mapped-twice", mapped_twice},
    {"write-link", write_link},
    {"write-zeros", write_zeros},
    {"write-key", write_key},
    {"write-pushed-out", write_pushed_out},
    {"write-binned", write_binned},
    {"wipe-binned", wipe_binned},
    {"fill-binned", fill_binned},
    {"write-size-link", write_size_link},
    {"write-footer", write_footer},
    {"twice", twice},
    {"twice-without-key", twice_without_key},
    {"twice-in-a-row", twice_in_a_row},
    {"twice-apart", twice_apart},
    {"twice-binned", twice_binned},
    {"free-stack", free_stack},
    {"interrupted", interrupted},
    {"none", none},
};

static void *commit(void *context)
{
	release(opaque(malloc(500)));
	for (char **names = context; names[faults] && faults < MOST; faults++) {
		for (size_t i = 0; i < sizeof(table) / sizeof(*table); i++) {
			if (strcmp(table[i].name, names[faults]) == 0)
				table[i].commit();
		}
	}
	abort();
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	pthread_t thread;
	if (argc < 2 || strcmp(argv[1], "thread") != 0)
		commit(argv + 1);
	pthread_create(&thread, NULL, commit, argv + 2);
	return pthread_join(thread, NULL);
}
