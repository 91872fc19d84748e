#include "src/engine/describe/memo.h"

typedef const struct ch_formula *node;

// These stand beside the offset of a word.
#define NO_WORD UINT64_MAX
#define MUCH_ELSE (UINT64_MAX - 1)

struct needs {
	uint64_t word;
	bool loads;
};

static struct needs both(struct needs a, struct needs b)
{
	uint64_t word = a.word == NO_WORD                       ? b.word
	                : b.word == NO_WORD || b.word == a.word ? a.word
	                                                        : MUCH_ELSE;
	return (struct needs){word, a.loads || b.loads};
}

static struct needs needs_of(node formula)
{
	struct needs needs = {NO_WORD, formula && formula->operation == CH_OP_LOAD};
	if (!formula)
		return needs;
	// Spelling gives an attempt up, which must not depend on what other threads have remembered.
	if (formula->address_factor || formula->operation == CH_OP_MEMBER ||
	    formula->operation == CH_OP_DISTANT_MEMBER || formula->operation == CH_OP_SPELLS)
		needs.word = MUCH_ELSE;
	for (unsigned i = 0; i < formula->word_count; i++)
		needs = both(needs, (struct needs){formula->words[i].offset, false});
	return both(both(needs, needs_of(formula->condition)),
	            both(needs_of(formula->left), needs_of(formula->right)));
}

static node keep(struct ch_arena *arena, struct ch_formula formula)
{
	return ch_arena_copy(arena, &formula, 1, sizeof(formula));
}

const struct ch_formula *ch_add_memos(struct ch_arena *arena, const struct ch_formula *formula)
{
	const struct needs needs = needs_of(formula);
	if (!needs.loads || formula->operation == CH_OP_LOAD)
		return formula;
	if (needs.word < MUCH_ELSE)
		return keep(arena, (struct ch_formula){
		                       .operation = CH_OP_MEMO,
		                       .word = formula->word,
		                       .constant = needs.word,
		                       .left = formula,
		                       .memo = ch_arena_alloc(arena, 1 << CH_MEMO_BITS, sizeof(uint64_t))});
	struct ch_formula copy = *formula;
	// In `(a && b) && c`, the last two may share a memo.
	if (copy.operation == CH_OP_AND && copy.left->operation == CH_OP_AND) {
		struct ch_formula rest = copy;
		rest.left = copy.left->right;
		if (needs_of(&rest).word < MUCH_ELSE) {
			copy.left = copy.left->left;
			copy.right = keep(arena, rest);
			return ch_add_memos(arena, keep(arena, copy));
		}
	}
	copy.condition = ch_add_memos(arena, copy.condition);
	copy.left = ch_add_memos(arena, copy.left);
	copy.right = ch_add_memos(arena, copy.right);
	return keep(arena, copy);
}
