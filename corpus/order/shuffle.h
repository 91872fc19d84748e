// Hands out blocks in an order that a seed shuffles, so that one program builds the same structures
// at other addresses. It prints lines of "CASE ADDRESS TYPE|OWNER" for what it knows of them.
#pragma once

#include "truth.h"

#include <pthread.h>

enum {
	SIZES = 32, // multiples of 8
	SPARES = 16
};

static void *volatile spares[SIZES][SPARES];
static uint64_t order_seed;
static int is_shuffling;

static void *shuffled_calloc(size_t size)
{
	size_t words = (size + 7) / 8;
	if (!is_shuffling || !words || words > SIZES)
		return calloc(1, size);
	void *volatile *spare = &spares[words - 1][truth_random(&order_seed, SPARES)];
	void *block = *spare;
	*spare = calloc(words, 8);
	return block;
}

static void expect(const char *name, const void *block, const char *type, const char *owner)
{
	truth_print("%s %p %s|%s\n", name, block, type, owner);
}

static void *run_builders(void *list)
{
	for (unsigned filled = 0; filled < SIZES * SPARES;) {
		unsigned words = 1 + truth_random(&order_seed, SIZES);
		void *volatile *spare = &spares[words - 1][truth_random(&order_seed, SPARES)];
		if (!*spare) {
			*spare = calloc(words, 8);
			filled++;
		}
	}
	is_shuffling = 1;
	void (**builders)(void) = (void (**)(void))list;
	unsigned left = 0;
	while (builders[left])
		left++;
	for (; left; left--) {
		unsigned chosen = truth_random(&order_seed, left);
		builders[chosen]();
		builders[chosen] = builders[left - 1];
	}
	is_shuffling = 0;
	for (unsigned i = 0; i < SIZES * SPARES; i++) {
		free(spares[i / SPARES][i % SPARES]);
		spares[i / SPARES][i % SPARES] = NULL;
	}
	return NULL;
}

// The list ends with NULL. It runs in a thread that ends, so no stack or register keeps a pointer.
static void build_shuffled(const char *seed, void (**builders)(void))
{
	order_seed = strtoull(seed, NULL, 10);
	pthread_t thread;
	if (pthread_create(&thread, NULL, run_builders, (void *)builders) || pthread_join(thread, NULL))
		_exit(1);
}
