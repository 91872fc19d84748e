// What the units of the C program share.
#pragma once

#include "facts.h"

#include <stdint.h>

struct link {
	struct link *next, *previous;
};

typedef struct {
	double x, y;
} point;

typedef struct order {
	uint32_t id;
	unsigned urgent : 1, level : 11;
	struct link link;
	union {
		char code[16];
		void *extra;
	};
	point corners[2][3];
	int (*compare)(const struct order *, long);
	short tail[];
} order_t;

typedef struct order an_order;

extern struct order *other_order;
void other_facts(const char **node, const char **holder);

// In the library.
struct engine;
extern struct link library_list;
struct engine *engine_start(void);
size_t engine_size(void);
