#include "base/suggest.h"

#include "base/alloc.h"

#include <ctype.h>
#include <string.h>

enum {
	LONGEST = 63
};

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, changes, and swaps of neighbours.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned char cost[LONGEST + 1][LONGEST + 1];
	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;
			if (i && j) {
				best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
				best = CH_MIN(best, CH_MIN(cost[i - 1][j], cost[i][j - 1]) + 1U);
			}
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = CH_MIN(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void ch_suggestion_consider(struct ch_suggestion *suggestion, const char *candidate)
{
	size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
	if (typed_length > LONGEST || length > LONGEST)
		return;
	size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);
	size_t shared = CH_MIN(typed_length, length);
	bool is_near = distance <= CH_MAX(1, length / 3) ||
	               (shared >= 3 && strncasecmp(suggestion->typed, candidate, shared) == 0);
	if (is_near && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

void ch_suggestion_add(const struct ch_suggestion *suggestion, const char *prefix,
                       struct ch_text *message)
{
	if (suggestion->best)
		ch_text_format(message, "; did you mean `%s%s`?", prefix, suggestion->best);
}
