// Every kind of name that a report can show has QQQQ in it. A test overwrites those letters in the
// binary, which is how names that no compiler would accept get into DWARF and symbol tables.
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum mode {
	MODE_QQQQ
};

struct type_QQQQ {
	struct type_QQQQ *member_QQQQ;
	void *opaque_QQQQ;
	void (*callback)(void);
	const char *text;
	enum mode mode;
	char letters[32];
};

struct type_QQQQ *global_QQQQ;
__thread struct type_QQQQ *thread_local_QQQQ;

static void callback_QQQQ(void)
{
}

static struct type_QQQQ *create(void)
{
	struct type_QQQQ *object = calloc(1, sizeof(*object));
	object->opaque_QQQQ = calloc(1, 100);
	object->callback = callback_QQQQ;
	object->text = strdup("text_QQQQ");
	strcpy(object->letters, "own_QQQQ");
	return object;
}

#line 1 "source_QQQQ.c"
struct type_QQQQ *declared_elsewhere;

static __attribute__((noinline)) void function_QQQQ(void)
{
	struct type_QQQQ *volatile local_QQQQ = create();
	printf("%p %p\n", (void *)global_QQQQ, (void *)&global_QQQQ);
	fflush(stdout);
	if (local_QQQQ)
		abort();
}

// With an argument, it overruns a block as well.
int main(int count, char **arguments)
{
	global_QQQQ = create();
	global_QQQQ->member_QQQQ = create();
	thread_local_QQQQ = create();
	declared_elsewhere = create();
	if (count > 1)
		memset(global_QQQQ->letters, *arguments[1], malloc_usable_size(global_QQQQ));
	function_QQQQ();
}
