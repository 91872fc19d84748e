// The functions that the recorder stands in front of.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All of them take up to six integers or pointers, which travel in registers, so one type serves.
#define CH_PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define CH_ARGUMENTS a, b, c, d, e, f
typedef uintptr_t ch_entry(CH_PARAMETERS);

// NULL before ch_start, and for what no module defines.
struct ch_next {
#define MAKES(name, ...) ch_entry *to_##name;
#define NEWS MAKES
#define STORES MAKES
#define RESIZES MAKES
#define FREES MAKES
#include "src/recorder/entries.def"
	ch_entry *to_dlopen;
	ch_entry *instead_of_new; // malloc, where operator new would only call that
	// The code of an allocator other than libc, which calls its own entry points.
	uintptr_t allocator_start, allocator_size;
};

extern struct ch_next ch_next;

// Runs at the first allocation or as a constructor, and so before there is a second thread.
void ch_start(void);
