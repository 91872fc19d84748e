// A crit-bit tree from words to their postings.
#pragma once

#include <stdint.h>

typedef struct {
	uint32_t document;
	uint32_t count;
	uint16_t *positions;
} posting_t;
struct term {
	posting_t *postings;
	uint32_t count, room;
	char text[];
};
struct lexicon;

struct lexicon *lexicon_create(void);
struct term *lexicon_intern(struct lexicon *lexicon, const char *word);
