// The programs here print what their compiler knows about them, a fact to a line, and then abort.
// tests/unit/symbols_facts.c holds each fact against the core.
//
// A type is given as a start and a path. The start is the variable at an address, the class of an
// object's vtable, the class of a function, or a name. The path has steps split by `|`: `*` for the
// target, `.name` for a member, `<N` for a template argument.
#pragma once

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

static inline const char *type_path(char start, const void *address, const char *path)
{
	static char texts[256][128];
	static size_t count;
	char *text = texts[count++];
	snprintf(text, sizeof(texts[0]), "%c%p|%s", start, address, path);
	return text;
}

#define OF(variable, path) type_path('@', (const void *)&(variable), path)
#define DYNAMIC(object, path) type_path('v', *(void *const *)(object), path)
#define CLASS_OF(function, path) type_path('f', function, path)
#define NAMED(name) "n" name

#define FACT(format, ...) printf(format "\n", __VA_ARGS__)
#define TYPE(type, name, size) FACT("type\t%s\t%s\t%zu", type, name, (size_t)(size))
#define NO_TYPE(type) FACT("none\t%s", type)
#define SAME(a, b) FACT("same\t%s\t%s", a, b)
#define DIFFERENT(a, b) FACT("different\t%s\t%s", a, b)
// What describe() in symbols_facts.c gives for an aspect of the type.
#define ASPECT(type, aspect, format, ...) FACT("aspect\t%s\t" aspect "\t" format, type, __VA_ARGS__)
#define VARIABLE(variable, name, type)                                                             \
	FACT("variable\t%p\t%zu\t%s\t%s", (const void *)&(variable), sizeof(__typeof__(variable)),     \
	     name, type)
#define DECLARED(variable, line) FACT("declared\t%p\t%s\t%d", (void *)&(variable), __FILE__, line)
#define VTABLE(part, name, whole)                                                                  \
	FACT("vtable\t%p\t%s\t%td", *(void *const *)(part), name,                                      \
	     (const char *)(part) - (const char *)(whole))
#define NO_VTABLE(value) FACT("no-vtable\t%p", (const void *)(value))

static inline void finish(void)
{
	fflush(stdout);
	abort();
}
