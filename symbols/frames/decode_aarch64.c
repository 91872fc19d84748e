#include "base/cursor.h"
#include "symbols/frames/instruction.h"

enum {
	FRAME_POINTER = 29,
	SP = 31, // as the register that is transferred, it is the zero register
};

static struct ch_instruction jump(enum ch_flow flow, uint32_t field, unsigned bits)
{
	struct ch_instruction found = ch_plain_instruction(flow, 4);
	found.distance = ch_sign_extend(field, bits) * 4;
	return found;
}

static uint8_t transferred(uint32_t word, unsigned shift)
{
	bool is_vector = word >> 26 & 1;
	return is_vector || (word >> shift & 31) == SP ? CH_NO_REGISTER : word >> shift & 31;
}

static void decode_transfer(uint32_t word, struct ch_instruction *found)
{
	bool is_before, writes_back;
	int64_t offset;
	if ((word & 0xfe000000) == 0xa8000000 || (word & 0x3e000000) == 0x2c000000) { // stp, ldp
		offset = ch_sign_extend(word >> 15, 7) * (word >> 26 & 1 ? 4 << (word >> 30) : 8);
		is_before = word >> 24 & 1 || !(word >> 23 & 1);
		writes_back = word >> 23 & 1;
		found->transferred[1] = transferred(word, 10);
	} else if ((word & 0xfba00400) == 0xf8000400) { // str, ldr, which move the base
		offset = ch_sign_extend(word >> 12, 9);
		is_before = word >> 11 & 1;
		writes_back = true;
	} else if ((word & 0xff800000) == 0xf9000000) { // str, ldr
		offset = (int64_t)(word >> 10 & 0xfff) * 8;
		is_before = true;
		writes_back = false;
	} else {
		return;
	}
	found->base = SP;
	found->transferred[0] = transferred(word, 0);
	found->is_load = word >> 22 & 1;
	found->offset = is_before ? offset : 0;
	found->result = writes_back ? SP : CH_NO_REGISTER;
	found->addend = offset;
}

struct ch_instruction ch_decode_aarch64(const uint8_t *code)
{
	uint32_t word = ch_load(code, 4), to = word & 31, from = word >> 5 & 31;
	if ((word & 0x7c000000) == 0x14000000) // b, bl
		return jump(word >> 31 ? CH_FLOW_CALL : CH_FLOW_JUMP, word, 26);
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) // b.cond, cbz
		return jump(CH_FLOW_BRANCH, word >> 5, 19);
	if ((word & 0x7e000000) == 0x36000000) // tbz
		return jump(CH_FLOW_BRANCH, word >> 5, 14);
	if ((word & 0xfffff000) == 0xd65f0000)
		return ch_plain_instruction(CH_FLOW_RETURN, 4);
	if ((word & 0xfffff000) == 0xd63f0000) // blr
		return ch_plain_instruction(CH_FLOW_CALL, 4);
	if (word >> 25 == 0x6b || word >> 21 == 0x6a1 || !(word >> 16)) // br, brk, udf
		return ch_plain_instruction(CH_FLOW_STOP, 4);

	struct ch_instruction found = ch_plain_instruction(CH_FLOW_NEXT, 4);
	if ((word & 0xbf800000) == 0x91000000 && (to == SP || (to == FRAME_POINTER && from == SP))) {
		int64_t amount = (int64_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0); // add, sub
		found.base = from;
		found.result = to;
		found.addend = word >> 30 & 1 ? -amount : amount;
	} else if ((word & 0xbfe0001f) == 0x8b20001f || (word & 0xff80001f) == 0x9200001f) {
		found.result = SP; // by a register, or rounded
	} else if (from == SP) {
		decode_transfer(word, &found);
	}
	return found;
}
