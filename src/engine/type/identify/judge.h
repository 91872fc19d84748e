// Whether bytes look like a value of a type.
#pragma once

#include "src/engine/type/identify/evidence.h"

struct ch_score {
	unsigned good; // fields that would hardly look so by chance
	unsigned odd;  // fields that are possible but unusual
	unsigned bad;  // fields that no initialised value would have
};

// `bytes` holds a whole value of the type. With `deep`, what its pointers lead to is judged too.
struct ch_score ch_judge(struct ch_typer *typer, const struct ch_type *type, const uint8_t *bytes,
                         bool deep);

// Equal for types that get the same score, unless `deep`, on any bytes.
uint64_t ch_checks_hash(struct ch_typer *typer, const struct ch_type *type);

// Real objects have fields that were never initialised, so some bad ones are put up with.
static inline bool ch_score_is_plausible(struct ch_score score)
{
	return score.good >= 2 * score.bad;
}

// The same for a value's own score, and far quicker: it seldom has to look a pointer up.
bool ch_is_plausible(struct ch_typer *typer, const struct ch_type *type, const uint8_t *bytes);
// False if that is true of any bytes.
bool ch_may_be_implausible(struct ch_typer *typer, const struct ch_type *type);

// Positive if `a` is clearly the better, negative if `b` is, and 0 if nothing tells them apart.
int ch_score_compare(struct ch_score a, struct ch_score b);

// Text lies where the struct starts with numbers.
bool ch_is_overlaid_by_text(const struct ch_type *type, const uint8_t *bytes, uint64_t size);

// The limit is at most 128.
static inline bool ch_has_byte_below(uint64_t word, uint8_t limit)
{
	const uint64_t ones = UINT64_MAX / 255;
	return (word - ones * limit) & ~word & ones << 7;
}

// The length of the printable, terminated string at the start of the bytes; 0 if there is none.
uint64_t ch_text_length(const uint8_t *bytes, uint64_t size);
