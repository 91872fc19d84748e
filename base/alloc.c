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

// The advice covers whole mappings, since the kernel cannot move one that it has had to split.
static void *on_huge_pages(void *memory, size_t size)
{
	size_t before = (uintptr_t)memory % PAGE;
	if (size >= 2 * HUGE_PAGE)
		madvise((char *)memory - before, before + malloc_usable_size(memory), MADV_HUGEPAGE);
	return memory;
}

void *ch_realloc(void *old, size_t count, size_t size)
{
	return on_huge_pages(checked(reallocarray(old, count ? count : 1, size ? size : 1)),
	                     count * size);
}

void *ch_alloc_aligned(size_t count, size_t size)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes))
		ch_out_of_memory();
	return memset(checked(aligned_alloc(CH_CACHE_LINE, bytes)), 0, bytes);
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
	return on_huge_pages(ch_alloc(count, size), count * size);
}

void ch_free_cleanup(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}
