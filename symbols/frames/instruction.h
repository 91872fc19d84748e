// What one machine instruction does to the flow of control and to the stack. All else is ignored.
#pragma once

#include "base/cpu.h"

#include <stddef.h>

enum {
	CH_LONGEST_INSTRUCTION = 15
};

enum ch_flow {
	CH_FLOW_STOP, // a trap, a computed jump, or an instruction that is not known
	CH_FLOW_NEXT,
	CH_FLOW_CALL,
	CH_FLOW_JUMP,
	CH_FLOW_BRANCH,
	CH_FLOW_RETURN, // or a tail call through the table of imports
};

// Registers go by their DWARF numbers, or are CH_NO_REGISTER. Both the transfer and the sum use the
// value that `base` had before the instruction.
struct ch_instruction {
	enum ch_flow flow;
	unsigned length;
	int64_t distance; // of a jump or a branch, from the instruction's start
	uint8_t base;
	// These are stored in, or loaded from, adjacent words at `base` + `offset`.
	uint8_t transferred[2];
	bool is_load;
	int64_t offset;
	// This becomes `base` + `addend`; or something unknown, if there is no `base`.
	uint8_t result;
	int64_t addend;
};

// `code` has CH_LONGEST_INSTRUCTION bytes, and as many more that may be anything.
struct ch_instruction ch_decode_x86_64(const uint8_t *code);
struct ch_instruction ch_decode_aarch64(const uint8_t *code);

static inline struct ch_instruction ch_plain_instruction(enum ch_flow flow, unsigned length)
{
	return (struct ch_instruction){.flow = flow,
	                               .length = length,
	                               .base = CH_NO_REGISTER,
	                               .transferred = {CH_NO_REGISTER, CH_NO_REGISTER},
	                               .result = CH_NO_REGISTER};
}

// The lowest bits of a value, as a signed number.
static inline int64_t ch_sign_extend(uint64_t value, unsigned bits)
{
	return bits ? (int64_t)(value << (64 - bits)) >> (64 - bits) : 0;
}
