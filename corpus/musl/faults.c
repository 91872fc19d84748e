// Commits one fault among sound blocks, prints the block that it concerns as "victim", and dies.
//
//     faults none|undumped|one-past|overflow|underflow|double-free|group-header|record|wiped-record
#include "say.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	BLOCKS = 200,
	SIZE = 41, // in a slot of 48 bytes, so that it starts where its slot does
	RECORD_SIZE = 40,
	PAGE = 4096,
};

static char *volatile blocks[BLOCKS], *volatile spare;

static void scribble(volatile char *at, char byte, size_t size)
{
	while (size--)
		*at++ = byte;
}

int main(int argc, char **argv)
{
	const char *fault = argc > 1 ? argv[1] : "none";
	for (int i = 0; i < BLOCKS; i++) {
		blocks[i] = calloc(1, SIZE);
		say("live", (uintptr_t)blocks[i]);
	}
	char *victim = blocks[BLOCKS / 2];
	say("victim", (uintptr_t)victim);
	uint16_t units;
	memcpy(&units, victim - 2, sizeof(units));
	char *group = victim - 16 * ((size_t)units + 1), *record;
	memcpy(&record, group, sizeof(record));

	if (strcmp(fault, "undumped") == 0) {
		char *large = spare = aligned_alloc(PAGE, 100 * (size_t)PAGE);
		madvise(large + PAGE, PAGE, MADV_DONTDUMP);
		say("large", (uintptr_t)large);
	} else if (strcmp(fault, "one-past") == 0) {
		scribble(victim, 'x', SIZE + 1);
	} else if (strcmp(fault, "overflow") == 0) {
		scribble(victim, 'x', SIZE + 12);
	} else if (strcmp(fault, "underflow") == 0) {
		scribble(victim - 3, 'x', 3);
	} else if (strcmp(fault, "double-free") == 0) {
		free(blocks[BLOCKS / 2]);
		free(blocks[BLOCKS / 2]); // NOLINT(clang-analyzer-unix.Malloc): it is the fault
	} else if (strcmp(fault, "group-header") == 0) {
		scribble(group, 'x', 8);
	} else if (strcmp(fault, "record") == 0) {
		scribble(record, 'x', RECORD_SIZE);
	} else if (strcmp(fault, "wiped-record") == 0) {
		scribble(record, 0, RECORD_SIZE);
	}
	abort();
}
