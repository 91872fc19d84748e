// An attempt is work that runs beside others on data that they share, and so may only read it. Much
// of that data is filled in when it is first needed. Code that is about to do so gives the attempt
// up, which undoes it, and the work is done again later by a thread that has the data to itself.
//
// Outside an attempt, these functions let the caller go ahead.
#pragma once

#include "base/array.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// A change to shared data that nothing reads until the attempts are over, such as a sum.
struct ch_effect {
	void (*apply)(void *context, uint64_t first, uint64_t second);
	void *context;
	uint64_t first, second;
};

typedef CH_ARRAY(struct ch_effect) ch_effects;

// Zero-initialised, it is ready. One serves many attempts in turn.
struct ch_attempts {
	jmp_buf exit;
	CH_ARRAY(struct ch_saved_word {
		void *place;
		uint64_t value;
	}) saved;
	ch_effects effects; // of those that have succeeded
};

// What this thread is attempting, or NULL.
extern _Thread_local struct ch_attempts *ch_attempting;

// False if the work was given up. Its saved words are then put back, and its effects dropped.
bool ch_attempt(struct ch_attempts *attempts, void (*work)(void *context), void *context);
// Applies the effects in order, and forgets them.
void ch_attempts_apply(struct ch_attempts *attempts);
void ch_attempts_release(struct ch_attempts *attempts);

_Noreturn void ch_give_up(void);

// Comes before a change to shared data. No caller may hold memory that it has yet to free.
static inline void ch_will_change_shared(void)
{
	if (__builtin_expect(ch_attempting != NULL, 0))
		ch_give_up();
}

// For a shared cache that has missed. An attempt is given up so that an empty one gets filled, and
// leaves any other as it is.
static inline bool ch_may_fill_cache(bool is_empty)
{
	if (is_empty)
		ch_will_change_shared();
	return !ch_attempting;
}

// Comes before a change to eight bytes that no other attempt reads.
static inline void ch_will_change_own(void *place)
{
	if (!ch_attempting)
		return;
	struct ch_saved_word saved = {place, 0};
	memcpy(&saved.value, place, sizeof(saved.value));
	CH_PUSH(&ch_attempting->saved, saved);
}

static inline void ch_have_effect(struct ch_effect effect)
{
	if (ch_attempting)
		CH_PUSH(&ch_attempting->effects, effect);
	else
		effect.apply(effect.context, effect.first, effect.second);
}
