#include "heapwalk/tcmalloc/chain.h"

struct ch_tc_chain ch_tc_chain_start(struct ch_tc *tc)
{
	return (struct ch_tc_chain){.tc = tc, .steps_left = 2 * tc->unused_bits + (1 << 22)};
}

bool ch_tc_chain_take(struct ch_tc_chain *chain, uint64_t object)
{
	const struct ch_tc *tc = chain->tc;
	if (!chain->steps_left)
		return false;
	chain->steps_left--;
	const struct ch_tc_span *span = ch_tc_small_span(tc, object);
	uint64_t bit;
	if (!span || span->class != chain->class || !ch_tc_object_bit(tc, span, object, &bit) ||
	    !ch_tc_mark(tc, bit))
		return false;
	CH_PUSH(&chain->bits, bit);
	chain->last = object;
	return true;
}

void ch_tc_chain_follow(struct ch_tc_chain *chain, uint64_t object, uint64_t most)
{
	while (object && chain->bits.count < most && ch_tc_chain_take(chain, object))
		object = ch_tc_word(chain->tc, object, 0);
	chain->whole = !object;
	chain->stray = object;
}

struct ch_tc_break ch_tc_chain_break(const struct ch_tc_chain *chain)
{
	const struct ch_tc *tc = chain->tc;
	const struct ch_tc_span *span = ch_tc_small_span(tc, chain->stray);
	uint64_t bit;
	bool is_repeat = span && span->class == chain->class &&
	                 ch_tc_object_bit(tc, span, chain->stray, &bit) &&
	                 tc->unused[bit / 64] >> bit % 64 & 1;
	return (struct ch_tc_break){chain->class, chain->last, chain->stray, is_repeat};
}

void ch_tc_chain_keep(struct ch_tc_chain *chain)
{
	chain->bits.count = 0;
}

void ch_tc_chain_undo(struct ch_tc_chain *chain)
{
	CH_FOR_EACH (bit, &chain->bits)
		chain->tc->unused[*bit / 64] &= ~((uint64_t)1 << *bit % 64);
	chain->bits.count = 0;
}
