#include "base/attempt.h"
#include "src/engine/describe/expression.h"
#include "src/engine/describe/layout.h"
#include "src/engine/describe/memo.h"
#include "symbols/symbols.h"

__attribute__((always_inline)) static inline uint64_t operate(enum ch_operation operation,
                                                              uint64_t left, uint64_t right)
{
	switch (operation) {
	case CH_OP_OR:
		return left || right;
	case CH_OP_AND:
		return left && right;
	case CH_OP_EQUAL:
		return left == right;
	case CH_OP_UNEQUAL:
		return left != right;
	case CH_OP_AT_MOST:
		return left <= right;
	case CH_OP_AT_LEAST:
		return left >= right;
	case CH_OP_LESS:
		return left < right;
	case CH_OP_GREATER:
		return left > right;
	case CH_OP_BITS:
		return left & right;
	case CH_OP_ANY_BITS:
		return left | right;
	case CH_OP_OTHER_BITS:
		return left ^ right;
	case CH_OP_SHIFT_LEFT:
		return right < 64 ? left << right : 0;
	case CH_OP_SHIFT_RIGHT:
		return right < 64 ? left >> right : 0;
	case CH_OP_ADD:
		return left + right;
	case CH_OP_SUBTRACT:
		return left - right;
	case CH_OP_MULTIPLY:
		return left * right;
	case CH_OP_DIVIDE:
		return right ? left / right : 0;
	case CH_OP_REMAINDER:
		return right ? left % right : 0;
	case CH_OP_MAX:
		return CH_MAX(left, right);
	case CH_OP_MIN:
		return CH_MIN(left, right);
	case CH_OP_ALIGN:
		return right ? ch_align_up(left, right) : 0;
	default:
		return 0;
	}
}

uint64_t ch_operate(enum ch_operation operation, uint64_t left, uint64_t right)
{
	return operate(operation, left, right);
}

static uint64_t member_value(const struct ch_member *member, const uint8_t *object)
{
	uint64_t value = member->type ? ch_member_value(member, object)
	                              : ch_load(object + member->offset, member->bit_size / 8);
	if (!member->type || !member->type->is_signed || member->type->kind != CH_TYPE_INTEGER)
		return value;
	unsigned bits = member->bit_size ? member->bit_size : 8 * member->type->size;
	return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static uint64_t own_member(const struct ch_formula *expression, struct ch_view view)
{
	return member_value(&expression->member, view.bytes);
}

static uint64_t distant_member(const struct ch_formula *expression, struct ch_view view)
{
	struct ch_member member = expression->member;
	uint64_t size =
	    member.bit_size ? (member.bit_offset + member.bit_size + 7U) / 8 : member.type->size;
	const uint8_t *bytes =
	    ch_memory_bytes(&expression->process->memory, view.address + member.offset, size);
	member.offset = 0;
	return bytes ? member_value(&member, bytes) : 0;
}

static uint64_t spells(const struct ch_formula *expression, struct ch_view view)
{
	uint64_t address = ch_evaluate(expression->left, view);
	const char *text = expression->member.name;
	// The text may be in a file that is not open yet.
	ch_will_change_shared();
	for (char byte; ch_symbols_read(expression->symbols, address++, 1, &byte) && byte == *text;
	     text++) {
		if (!byte)
			return true;
	}
	return false;
}

static uint64_t load(const struct ch_formula *expression, struct ch_view view)
{
	unsigned size = expression->member.bit_size / 8;
	const uint8_t *bytes =
	    ch_memory_bytes(&expression->process->memory, ch_evaluate(expression->left, view), size);
	return bytes ? ch_load(bytes, size) : 0;
}

#define ODD UINT64_C(0x9e3779b97f4a7c15)

// Threads share the slots. Only some misses are written, or words that never repeat would keep
// their lines of the cache moving between cores.
__attribute__((noinline)) static uint64_t learn(const struct ch_formula *expression,
                                                struct ch_view view, uint64_t word, uint64_t *slot)
{
	const uint64_t answer = ch_evaluate(expression->left, view);
	if (answer < UINT16_MAX && !(word >> (64 - CH_ANSWER_BITS)) && !(view.address * ODD >> 60))
		__atomic_store_n(slot, word << CH_ANSWER_BITS | (answer + 1), __ATOMIC_RELAXED);
	return answer;
}

static uint64_t recall(const struct ch_formula *expression, struct ch_view view)
{
	const uint64_t word = ch_load_word(view.bytes + expression->constant, expression->word);
	uint64_t *slot = &expression->memo[word * ODD >> (64 - CH_MEMO_BITS)];
	const uint64_t known = __atomic_load_n(slot, __ATOMIC_RELAXED);
	return known && known >> CH_ANSWER_BITS == word ? (uint16_t)known - 1U
	                                                : learn(expression, view, word, slot);
}

static uint64_t choose(const struct ch_formula *expression, struct ch_view view)
{
	return ch_evaluate(
	    ch_evaluate(expression->condition, view) ? expression->left : expression->right, view);
}

static uint64_t both(const struct ch_formula *expression, struct ch_view view)
{
	for (; expression->operation == CH_OP_AND; expression = expression->right) {
		if (!ch_evaluate(expression->left, view))
			return false;
	}
	return ch_evaluate(expression, view) != 0;
}

static uint64_t either(const struct ch_formula *expression, struct ch_view view)
{
	return ch_evaluate(expression->left, view) || ch_evaluate(expression->right, view);
}

static uint64_t is_static(const struct ch_formula *expression, struct ch_view view)
{
	return ch_process_module(expression->process, ch_evaluate(expression->left, view)) != NULL;
}

// A function for each operator lets the CPU predict which comes next.
// clang-format off
#define OPERATORS(X) \
	X(EQUAL) X(UNEQUAL) X(AT_MOST) X(AT_LEAST) X(LESS) X(GREATER) \
	X(BITS) X(ANY_BITS) X(OTHER_BITS) X(SHIFT_LEFT) X(SHIFT_RIGHT) \
	X(ADD) X(SUBTRACT) X(MULTIPLY) X(DIVIDE) X(REMAINDER) X(MAX) X(MIN) X(ALIGN)
// clang-format on
#define DEFINE(name)                                                                               \
	static uint64_t apply_##name(const struct ch_formula *expression, struct ch_view view)         \
	{                                                                                              \
		return operate(CH_OP_##name, ch_evaluate(expression->left, view),                          \
		               ch_evaluate(expression->right, view));                                      \
	}
#define LIST(name) [CH_OP_##name] = apply_##name,

OPERATORS(DEFINE)

// Binding bounds the size of an expression, and so the depth of their recursion.
ch_evaluator *const ch_evaluators[] = {
    [CH_OP_MEMBER] = own_member, [CH_OP_DISTANT_MEMBER] = distant_member,
    [CH_OP_LOAD] = load,         [CH_OP_MEMO] = recall,
    [CH_OP_CHOOSE] = choose,     [CH_OP_IS_STATIC] = is_static,
    [CH_OP_SPELLS] = spells,     [CH_OP_OR] = either,
    [CH_OP_AND] = both,          OPERATORS(LIST)};
