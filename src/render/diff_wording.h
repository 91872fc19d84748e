// The names and sentences that all forms of a diff share. The caller frees each `char *`.
#pragma once

#include "src/query/diff.h"

extern const char *const ch_part_labels[CH_PART_COUNT];
extern const char *const ch_suspect_kind_names[CH_SUSPECT_KIND_COUNT];

// "declared", "inferred" or "guess".
const char *ch_suspect_confidence(const struct ch_suspect *suspect);

// What is said of a guess: a code for scripts, why it is one, and what would settle it.
struct ch_reason_words {
	const char *code, *why, *remedy;
};

// Those of CH_REASON_NONE are NULL.
extern const struct ch_reason_words ch_reason_words[CH_REASON_COUNT];

// "+5.6 MiB, +42,520 blocks", or "+40.0 MiB used, +200.0 MiB mapped, +200 stacks".
char *ch_suspect_figures(const struct ch_suspect *suspect);

// The command that says more of the prime suspect, or NULL if there is none. `inputs` are the
// diff's, each as words for a shell.
char *ch_next_command(const struct ch_diff *diff, const char *const *inputs);

// Adds the word so that a shell reads it back, and a terminal only shows it.
void ch_text_add_quoted(struct ch_text *text, const char *word);
