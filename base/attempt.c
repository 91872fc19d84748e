// ThreadSanitizer does not see the fortified longjmp, and loses count of the stack.
#undef _FORTIFY_SOURCE

#include "base/attempt.h"

_Thread_local struct ch_attempts *ch_attempting;

bool ch_attempt(struct ch_attempts *attempts, void (*work)(void *context), void *context)
{
	const size_t effects = attempts->effects.count;
	attempts->saved.count = 0;
	ch_attempting = attempts;
	if (!setjmp(attempts->exit)) {
		work(context);
		ch_attempting = NULL;
		return true;
	}
	ch_attempting = NULL;
	while (attempts->saved.count) {
		const struct ch_saved_word *saved = &attempts->saved.items[--attempts->saved.count];
		memcpy(saved->place, &saved->value, sizeof(saved->value));
	}
	attempts->effects.count = effects;
	return false;
}

void ch_give_up(void)
{
	longjmp(ch_attempting->exit, 1);
}

void ch_attempts_apply(struct ch_attempts *attempts)
{
	CH_FOR_EACH (effect, &attempts->effects)
		effect->apply(effect->context, effect->first, effect->second);
	attempts->effects.count = 0;
}

void ch_attempts_release(struct ch_attempts *attempts)
{
	CH_ARRAY_RELEASE(&attempts->saved);
	CH_ARRAY_RELEASE(&attempts->effects);
}
