// Structs that declare no pointer, of which a few keep an address as a number. It prints how many
// blocks are held that way, and aborts.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	COUNT = 1000,
	HOLDS_ONE_IN = 10,
	PAYLOAD = 200
};

struct handle {
	uint32_t generation;
	uintptr_t cookie;
};

struct samples {
	double mean;
	long values[4];
	int count;
};

struct handle *g_handles[COUNT];
struct samples *g_samples[COUNT];

int main(void)
{
	int held = 0;
	for (int i = 0; i < COUNT; i++) {
		g_handles[i] = calloc(1, sizeof(struct handle));
		g_samples[i] = calloc(1, sizeof(struct samples));
		if (i % HOLDS_ONE_IN == HOLDS_ONE_IN / 2) {
			g_handles[i]->cookie = (uintptr_t)calloc(1, PAYLOAD);
			g_samples[i]->values[3] = (long)calloc(1, PAYLOAD);
			held++;
		}
	}
	dprintf(STDOUT_FILENO, "%d\n", held);
	abort();
}
