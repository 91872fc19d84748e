// Finding the word that a mistyped one was meant to be.
#pragma once

#include "base/text.h"

// Set `typed`, and leave the rest zero.
struct ch_suggestion {
	const char *typed;
	const char *best; // NULL while no candidate is near enough
	size_t distance;
};

void ch_suggestion_consider(struct ch_suggestion *suggestion, const char *candidate);
// Adds "; did you mean `<prefix><best>`?", if there is a best.
void ch_suggestion_add(const struct ch_suggestion *suggestion, const char *prefix,
                       struct ch_text *message);
