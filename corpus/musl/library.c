// A library with a thread-local. It is built twice, with NAME as `linked` and as `opened`.
#include <stdlib.h>

#define JOIN(a, b) a##b
#define NAMED(prefix, name) JOIN(prefix, name)

struct note {
	long words[5];
};

static _Thread_local struct note *volatile NAMED(t_, NAME);

void *NAMED(hold_in_, NAME)(void);

void *NAMED(hold_in_, NAME)(void)
{
	return NAMED(t_, NAME) = calloc(1, sizeof(struct note));
}
