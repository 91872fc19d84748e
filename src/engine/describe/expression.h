// The arithmetic of descriptions, such as `_M_finish - _M_start`. An expression is bound to one
// type, which turns its members into offsets, and is then evaluated on each value of that type.
#pragma once

#include "base/cursor.h"
#include "base/model/process.h"
#include "base/ranges.h"
#include "symbols/type.h"

// Bytes of the process. The address is 0 for a value gathered from registers.
struct ch_view {
	uint64_t address;
	const uint8_t *bytes;
};

static inline struct ch_view ch_view_at(struct ch_view view, uint64_t offset)
{
	return (struct ch_view){view.address ? view.address + offset : 0, view.bytes + offset};
}

// For an offset that is zero or negative.
static inline struct ch_view ch_view_back(struct ch_view view, int64_t offset)
{
	return (struct ch_view){view.address ? view.address + offset : 0, view.bytes + offset};
}

// The most expressions in one list, such as the links of a node.
enum {
	CH_MOST_LINKS = 4
};

enum ch_operation {
	CH_OP_SUM, // constant + address_factor * the value's address + its words, each by a factor
	CH_OP_MEMBER,
	CH_OP_DISTANT_MEMBER, // read from memory, since the bytes at hand are not the value's
	CH_OP_LOAD,
	CH_OP_MEMO, // `left`, which needs only the word at the offset `constant`; see memo.h
	CH_OP_CHOOSE,
	CH_OP_IS_STATIC,
	CH_OP_SPELLS, // the text is its member's name
	CH_OP_OR,
	CH_OP_AND,
	CH_OP_EQUAL,
	CH_OP_UNEQUAL,
	CH_OP_AT_MOST,
	CH_OP_AT_LEAST,
	CH_OP_LESS,
	CH_OP_GREATER,
	CH_OP_BITS,
	CH_OP_ANY_BITS,
	CH_OP_OTHER_BITS,
	CH_OP_SHIFT_LEFT,
	CH_OP_SHIFT_RIGHT,
	CH_OP_ADD,
	CH_OP_SUBTRACT,
	CH_OP_MULTIPLY,
	CH_OP_DIVIDE,
	CH_OP_REMAINDER,
	CH_OP_MAX,
	CH_OP_MIN,
	CH_OP_ALIGN,
};

struct ch_formula {
	enum ch_operation operation;
	unsigned word, word_count;
	uint64_t constant, address_factor;
	struct {
		uint64_t offset, factor;
	} words[2];
	const struct ch_formula *left, *right, *condition;
	struct ch_member member;          // for a load, only its `bit_size` is set
	const struct ch_process *process; // for a load, and for what is static
	uint64_t *memo;
	struct ch_symbols *symbols; // for text, which may be only in a binary
};

// In a [part], the bytes of a view are these, with eight for each. Its address is the container's.
enum ch_part_variable {
	CH_PART_BLOCK,
	CH_PART_INDEX,
	CH_PART_GIVEN,
	CH_PART_VARIABLES
};

struct ch_type_catalog;

// What the names in an expression stand for.
struct ch_binding {
	struct ch_type_catalog *catalog;
	const struct ch_type *type;  // `$this`, or NULL for plain bytes
	uint64_t size;               // of the bytes that an evaluation is given
	const struct ch_type *outer; // `$outer`, or NULL
	const char *class_name;      // of a class that is known only by its name
	uint64_t element_size, element_alignment;
	bool is_in_part;
	ch_ranges *mentioned; // collects the extents of the members that are named; or NULL
	char *problem;        // why the first binding failed; the caller frees it
};

// These give NULL, and set the problem, when the type lacks something that the text names.
const struct ch_formula *ch_expression_bind(struct ch_binding *binding, const char *text);
const struct ch_type *ch_type_expression_bind(struct ch_binding *binding, const char *text);
// For a list with commas. Returns how many there are; 0 for a failure.
unsigned ch_expressions_bind(struct ch_binding *binding, const char *text, unsigned most,
                             const struct ch_formula **list);
// For one that must not depend on the value.
bool ch_constant_bind(struct ch_binding *binding, const char *text, uint64_t *value);
// Sets the problem unless there is one, and returns false.
bool ch_binding_fail(struct ch_binding *binding, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// What is wrong with the text, for the caller to free; or NULL.
char *ch_expression_check(const char *text, bool may_be_list);
char *ch_type_expression_check(const char *text);

static inline bool ch_expression_is_constant(const struct ch_formula *expression)
{
	return expression->operation == CH_OP_SUM && !expression->word_count &&
	       !expression->address_factor;
}

// Where in the value a pointer lies that the expression reads.
static inline uint64_t ch_first_offset(const struct ch_formula *expression)
{
	return expression->word_count ? expression->words[0].offset : 0;
}

uint64_t ch_operate(enum ch_operation operation, uint64_t left, uint64_t right);

typedef uint64_t ch_evaluator(const struct ch_formula *expression, struct ch_view view);
extern ch_evaluator *const ch_evaluators[]; // by operation, but for a sum

__attribute__((always_inline)) static inline uint64_t ch_evaluate_sum(const struct ch_formula *sum,
                                                                      struct ch_view view)
{
	uint64_t value = sum->constant + sum->address_factor * view.address;
	if (sum->word_count)
		value += sum->words[0].factor * ch_load_word(view.bytes + sum->words[0].offset, sum->word);
	if (sum->word_count > 1)
		value += sum->words[1].factor * ch_load_word(view.bytes + sum->words[1].offset, sum->word);
	return value;
}

// Memory that cannot be read, and a division by zero, give 0.
__attribute__((always_inline)) static inline uint64_t
ch_evaluate(const struct ch_formula *expression, struct ch_view view)
{
	return expression->operation == CH_OP_SUM
	           ? ch_evaluate_sum(expression, view)
	           : ch_evaluators[expression->operation](expression, view);
}
