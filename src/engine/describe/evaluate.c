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

static uint64_t distant_member_value(const struct ch_formula *expression, uint64_t object)
{
	struct ch_member member = expression->member;
	uint64_t size =
	    member.bit_size ? (member.bit_offset + member.bit_size + 7U) / 8 : member.type->size;
	const uint8_t *bytes =
	    ch_memory_bytes(&expression->process->memory, object + member.offset, size);
	member.offset = 0;
	return bytes ? member_value(&member, bytes) : 0;
}

static bool spells(struct ch_symbols *symbols, uint64_t address, const char *text)
{
	// The text may be in a file that is not open yet.
	ch_will_change_shared();
	for (char byte; ch_symbols_read(symbols, address++, 1, &byte) && byte == *text; text++) {
		if (!byte)
			return true;
	}
	return false;
}

__attribute__((always_inline)) static inline uint64_t load(const struct ch_formula *expression,
                                                           struct ch_view view)
{
	unsigned size = expression->member.bit_size / 8;
	const uint8_t *bytes =
	    ch_memory_bytes(&expression->process->memory, ch_evaluate(expression->left, view), size);
	return bytes ? ch_load(bytes, size) : 0;
}

// Threads share the slots. Only some misses are written, or words that never repeat would keep
// their lines of the cache moving between cores.
static inline uint64_t recall(const struct ch_formula *expression, struct ch_view view)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	const uint64_t word = ch_load_word(view.bytes + expression->constant, expression->word);
	uint64_t *slot = &expression->memo[word * odd >> (64 - CH_MEMO_BITS)];
	const uint64_t known = __atomic_load_n(slot, __ATOMIC_RELAXED);
	if (known && known >> CH_ANSWER_BITS == word)
		return (uint16_t)known - 1;
	const uint64_t answer = ch_evaluate(expression->left, view);
	if (answer < UINT16_MAX && !(word >> (64 - CH_ANSWER_BITS)) && !(view.address * odd >> 60))
		__atomic_store_n(slot, word << CH_ANSWER_BITS | (answer + 1), __ATOMIC_RELAXED);
	return answer;
}

// Most operands are sums or loads, which take no call.
__attribute__((always_inline)) static inline uint64_t operand(const struct ch_formula *expression,
                                                              struct ch_view view)
{
	return expression->operation == CH_OP_LOAD ? load(expression, view)
	                                           : ch_evaluate(expression, view);
}

// Binding bounds the size of an expression, and so the depth of this recursion.
uint64_t ch_evaluate_operation(const struct ch_formula *expression, struct ch_view view)
{
	switch (expression->operation) {
	case CH_OP_MEMBER:
		return member_value(&expression->member, view.bytes);
	case CH_OP_DISTANT_MEMBER:
		return distant_member_value(expression, view.address);
	case CH_OP_CHOOSE:
		return ch_evaluate(
		    ch_evaluate(expression->condition, view) ? expression->left : expression->right, view);
	case CH_OP_AND:
		return ch_evaluate(expression->left, view) && ch_evaluate(expression->right, view);
	case CH_OP_OR:
		return ch_evaluate(expression->left, view) || ch_evaluate(expression->right, view);
	case CH_OP_SPELLS:
		return spells(expression->symbols, ch_evaluate(expression->left, view),
		              expression->member.name);
	case CH_OP_IS_STATIC:
		return ch_process_module(expression->process, ch_evaluate(expression->left, view)) != NULL;
	case CH_OP_LOAD:
		return load(expression, view);
	case CH_OP_MEMO:
		return recall(expression, view);
	default:
		return operate(expression->operation, operand(expression->left, view),
		               operand(expression->right, view));
	}
}
