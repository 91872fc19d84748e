// An array of 320 MiB that lies in three mappings, with a block held from each end.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

struct note {
	long serial;
	char text[40];
};

struct page {
	struct note *note;
	char bytes[4088];
};

enum {
	PAGES = 80 << 10
};

struct page (*g_pages)[PAGES];

int main(void)
{
	g_pages = calloc(1, sizeof(*g_pages));
	struct page *pages = *g_pages;
	pages[0].note = calloc(1, sizeof(struct note));
	pages[PAGES - 1].note = calloc(1, sizeof(struct note));
	char *middle = (char *)&pages[PAGES / 2];
	if (madvise(middle - (size_t)middle % 4096, 1 << 20, MADV_DONTFORK) != 0)
		return 1;
	printf("pages %zu\nnote %zu\nnote %zu\n", (size_t)pages, (size_t)pages[0].note,
	       (size_t)pages[PAGES - 1].note);
	fflush(stdout);
	abort();
}
