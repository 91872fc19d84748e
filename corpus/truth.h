// Lets a program print the true type and owner of its blocks, for tests/e2e/truth.py to score.
//
// Records go straight to standard output, one a line with tabs between the fields, so they neither
// allocate nor keep a block reachable:
//   + ADDRESS SIZE          a block was allocated
//   = ADDRESS TYPE OWNER    the block that contains ADDRESS has this type and owner
//   - ADDRESS               the block was freed
// An owner is `ROOT` or `ROOT.MEMBER` for a block that the variable holds itself, and
// `ROOT > MEMBER` for one that another block holds. MEMBER has the names of all the members that
// lead to the pointer, such as `input.data`. For a chain or an intrusive tree, it is the one that
// heads it. ` | ` separates owners of equal standing.
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Weak, so that every unit of a program shares one copy.
__attribute__((weak)) int truth_parked;
__attribute__((weak)) volatile int truth_released;

__attribute__((format(printf, 1, 2), noinline, unused)) static void truth_print(const char *format,
                                                                                ...)
{
	char line[512];
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (length >= (int)sizeof(line) || write(STDOUT_FILENO, line, length) != length)
		_exit(1);
}

// Names the block that contains `address`. A later call overrides an earlier one.
static inline void truth_label(const void *address, const char *type, const char *owner)
{
	truth_print("=\t%p\t%s\t%s\n", address, type, owner);
}

static inline void *truth_keep(void *block, size_t size, const char *type, const char *owner)
{
	if (!block)
		_exit(1);
	truth_print("+\t%p\t%zu\n", block, size);
	if (type)
		truth_label(block, type, owner);
	return block;
}

// Leaves the block as malloc gave it, with the stale pointers of its last life.
static inline void *truth_malloc(size_t size, const char *type, const char *owner)
{
	return truth_keep(malloc(size), size, type, owner);
}

static inline void *truth_calloc(size_t count, size_t size, const char *type, const char *owner)
{
	return truth_keep(calloc(count, size), count * size, type, owner);
}

static inline void *truth_realloc(void *block, size_t size, const char *type, const char *owner)
{
	if (block)
		truth_print("-\t%p\n", block);
	return truth_keep(realloc(block, size), size, type, owner);
}

static inline char *truth_strdup(const char *text, const char *owner)
{
	return (char *)truth_keep(strdup(text), strlen(text) + 1, "char[]", owner);
}

static inline void truth_free(void *block)
{
	if (block)
		truth_print("-\t%p\n", block);
	free(block);
}

// A number below `limit`, from a sequence that is the same in every run.
static inline unsigned truth_random(uint64_t *state, unsigned limit)
{
	*state = *state * 6364136223846793005u + 1442695040888963407u;
	return (unsigned)(*state >> 33) % limit;
}

// Blocks a worker until the dump. The compiler must assume that this returns, as it must of
// truth_dump, so the variables that a caller uses afterwards stay alive.
__attribute__((noinline, unused)) static void truth_park(void)
{
	__atomic_add_fetch(&truth_parked, 1, __ATOMIC_SEQ_CST);
	while (!truth_released)
		pause();
}

static inline void truth_await(int workers)
{
	while (__atomic_load_n(&truth_parked, __ATOMIC_SEQ_CST) < workers)
		usleep(1000);
}

__attribute__((noinline, unused)) static void truth_dump(void)
{
	if (!truth_released)
		abort();
}
