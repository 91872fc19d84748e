#include "base/alloc.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	HUGE_PAGE = 2 << 20
};

void ch_out_of_memory(void)
{
	fputs("coreheap: out of memory\n", stderr);
	_exit(3);
}

void ch_alloc_prepare(void)
{
#if defined(M_TOP_PAD) && !defined(COREHEAP_SANITIZED)
	mallopt(M_MMAP_THRESHOLD, HUGE_PAGE);
	mallopt(M_TRIM_THRESHOLD, 8 * HUGE_PAGE);
	mallopt(M_TOP_PAD, 4 * HUGE_PAGE);
	// What lies before the first huge page is left unused.
	static void *volatile skipped;
	char *start = sbrk(0);
	size_t gap = -(uintptr_t)start % HUGE_PAGE;
	skipped = malloc(gap > PAGE ? gap - PAGE : 1);
	if (skipped)
		madvise(start + gap, 3 * HUGE_PAGE, MADV_HUGEPAGE);
	// With room to spare, a thread's arena would serve large requests too, and never give them
	// back.
	mallopt(M_TOP_PAD, HUGE_PAGE / 4);
#endif
}

static void *checked(void *memory)
{
	if (!memory)
		ch_out_of_memory();
	return memory;
}

void *ch_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *ch_realloc(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *ch_strdup(const char *text)
{
	return checked(strdup(text));
}

char *ch_strndup(const char *text, size_t most)
{
	return checked(strndup(text, most));
}

char *ch_format(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text;
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}

void *ch_alloc_column(size_t count, size_t size)
{
	char *column = ch_alloc(count, size);
	if (count * size >= 2 * HUGE_PAGE) {
		size_t skip = -(uintptr_t)column % PAGE;
		madvise(column + skip, (count * size - skip) / PAGE * PAGE, MADV_HUGEPAGE);
	}
	return column;
}

void ch_free_cleanup(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}
