#include "src/query/folded_stack.h"

#include "base/model/stack_depth.h"

#include <criterion/criterion.h>

// Each letter is a frame. A run that repeats is written as "(ab)5".
static void assert_folded(const char *frames, const char *expected)
{
	struct ch_snapshot_thread thread = {0};
	for (const char *letter = frames; *letter; letter++)
		CH_PUSH(&thread.frames, (struct ch_snapshot_frame){.pc = *letter});
	CH_AUTO(ch_folded_stack) *stack = ch_folded_stack_create(&thread);
	CH_AUTO_TEXT text = {0};
	CH_FOR_EACH (run, &stack->runs) {
		if (run->times > 1)
			ch_text_format(&text, "(%.*s)%zu", (int)run->length, frames + run->first, run->times);
		else
			ch_text_add_bytes(&text, frames + run->first, run->length);
	}
	cr_assert_str_eq(ch_text_string(&text), expected);
	CH_ARRAY_RELEASE(&thread.frames);
}

Test(folded_stack, only_long_recursions_fold)
{
	assert_folded("", "");
	assert_folded("xaaaam", "xaaaam");
	assert_folded("xaaaaaaaaaam", "x(a)10m");
	assert_folded("xabababababam", "x(ab)5am");
	assert_folded("aabaabaabaabcccccccccm", "(aab)4(c)9m");
}

Test(folded_stack, a_stack_at_the_limit_is_cut)
{
	struct ch_snapshot_thread thread = {0};
	for (size_t i = 0; i < CH_MAX_STACK_DEPTH; i++)
		CH_PUSH(&thread.frames, (struct ch_snapshot_frame){.pc = 1});
	CH_AUTO(ch_folded_stack) *cut = ch_folded_stack_create(&thread);
	cr_assert(cut->is_cut);
	thread.frames.items[0].inlined = true;
	CH_AUTO(ch_folded_stack) *whole = ch_folded_stack_create(&thread);
	cr_assert(!whole->is_cut);
	CH_ARRAY_RELEASE(&thread.frames);
}
