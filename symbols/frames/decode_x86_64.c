// The instructions that a compiler emits for baseline x86-64. Those of AVX are not known.
#include "base/cursor.h"
#include "symbols/frames/instruction.h"

// By the numbers that instructions give them.
enum {
	RSP = 4,
	RBP = 5,
};

enum {
	ESCAPED = 0x100, // added to an opcode that follows 0x0f
	REX_B = 1,
	REX_R = 4,
	REX_W = 8,
};

// What follows each opcode, sixteen to a row:
//   . nothing   b a byte   z four bytes, or two   v as z, or eight   q eight   ! not known
//   m an operand (ModRM)   B an operand and a byte   Z an operand and as z
static const char forms[] = "mmmmbz!!mmmmbz!!mmmmbz!!mmmmbz!!mmmmbz!!mmmmbz!!mmmmbz!!mmmmbz!!"
                            "!!!!!!!!!!!!!!!!................!!!m!!!!zZbB....bbbbbbbbbbbbbbbb"
                            "BZ!Bmmmmmmmmmmm!..........!.!!..qqqq....bz......bbbbbbbbvvvvvvvv"
                            "BB!.!!BZ!.!!!!!!mmmm!!!.mmmmmmmmbbbb!!!!zz!b!!!!!!!!!.mm......mm"
                            // After 0x0f.
                            "mm!!!.!!!!!!!m!!mmmmmmmmmmmmmmmm!!!!!!!!mmmmmmmm!.!!!!!!m!B!!!!!"
                            "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.!!!!mmmm"
                            "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm!!.mBm!!!!!mBmmmmmmmmmmmm!Bmmmmm"
                            "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm!";
_Static_assert(sizeof(forms) == 2 * ESCAPED + 1, "one letter for each opcode");

struct parts {
	unsigned opcode, rex, length;
	unsigned field;   // of the ModRM byte: a register, or more of the opcode
	int direct;       // the operand, if it is a register; or -1
	int base;         // its register, if it is that plus a displacement; or -1
	bool is_relative; // to the program counter
	int64_t displacement, immediate;
};

static uint8_t dwarf_number(unsigned number)
{
	static const uint8_t first[] = {0, 2, 1, 3, 7, 6, 4, 5};
	return number < 8 ? first[number] : number;
}

static int64_t take(const uint8_t *code, struct parts *parts, unsigned size)
{
	parts->length += size;
	return ch_sign_extend(ch_load(code + parts->length - size, size), 8 * size);
}

static void read_operand(const uint8_t *code, struct parts *parts)
{
	unsigned byte = code[parts->length++], mode = byte >> 6, low = byte & 7;
	unsigned high = parts->rex & REX_B ? 8 : 0;
	parts->field = byte >> 3 & 7;
	if (mode == 3) {
		parts->direct = (int)(low + high);
		return;
	}
	bool is_indexed = false;
	parts->is_relative = !mode && low == RBP;
	if (low == RSP) {
		is_indexed = (code[parts->length] >> 3 & 7) != RSP || parts->rex & 2;
		low = code[parts->length++] & 7;
	}
	bool has_base = mode || low != RBP;
	parts->displacement = take(code, parts, mode == 1 ? 1 : mode || !has_base ? 4 : 0);
	parts->base = has_base && !is_indexed ? (int)(low + high) : -1;
}

static bool split(const uint8_t *code, struct parts *parts)
{
	static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
	                                   0x66, 0x67, 0xf0, 0xf2, 0xf3};
	bool is_short = false;
	while (parts->length < CH_LONGEST_INSTRUCTION &&
	       memchr(prefixes, code[parts->length], sizeof(prefixes)))
		is_short |= code[parts->length++] == 0x66;
	if (code[parts->length] >> 4 == 4)
		parts->rex = code[parts->length++];
	parts->opcode = code[parts->length++];
	if (parts->opcode == 0x0f)
		parts->opcode = ESCAPED + code[parts->length++];
	parts->length += parts->opcode == ESCAPED + 0x38 || parts->opcode == ESCAPED + 0x3a;

	char form = forms[parts->opcode];
	if (form == 'm' || form == 'B' || form == 'Z')
		read_operand(code, parts);
	if ((parts->opcode == 0xf6 || parts->opcode == 0xf7) && parts->field < 2) // test
		form = parts->opcode == 0xf6 ? 'b' : 'z';
	if (form == 'q' || (form == 'v' && parts->rex & REX_W))
		parts->immediate = take(code, parts, 8);
	else if (form == 'z' || form == 'Z' || form == 'v')
		parts->immediate = take(code, parts, is_short && !(parts->rex & REX_W) ? 2 : 4);
	else if (form == 'b' || form == 'B')
		parts->immediate = take(code, parts, 1);
	return form != '!' && parts->length <= CH_LONGEST_INSTRUCTION;
}

static enum ch_flow flow_of(const struct parts *parts)
{
	unsigned opcode = parts->opcode;
	if (opcode >> 4 == 7 || opcode >> 4 == (ESCAPED + 0x80) >> 4 || opcode >> 2 == 0xe0 >> 2)
		return CH_FLOW_BRANCH;
	if (opcode == 0xe9 || opcode == 0xeb)
		return CH_FLOW_JUMP;
	if (opcode == 0xe8 || (opcode == 0xff && parts->field == 2))
		return CH_FLOW_CALL;
	if (opcode == 0xff && parts->field == 4)
		return parts->is_relative ? CH_FLOW_RETURN : CH_FLOW_STOP;
	return opcode == 0xc3 ? CH_FLOW_RETURN : CH_FLOW_NEXT;
}

// With a `base` of -1, the result is unknown.
static void set_sum(struct ch_instruction *found, int result, int base, int64_t addend)
{
	if (result != RSP && (result != RBP || base != RSP))
		return;
	found->result = dwarf_number(result);
	found->base = base < 0 ? CH_NO_REGISTER : dwarf_number(base);
	found->addend = addend;
}

static void decode_arithmetic(const struct parts *parts, struct ch_instruction *found)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7
	};
	unsigned opcode = parts->opcode;
	int named = (int)parts->field + (parts->rex & REX_R ? 8 : 0);
	if ((opcode == 0x81 || opcode == 0x83) && parts->direct == RSP && parts->field != CMP)
		set_sum(found, RSP, parts->field == ADD || parts->field == SUB ? RSP : -1,
		        parts->field == SUB ? -parts->immediate : parts->immediate);
	else if (opcode == 0x89) // mov
		set_sum(found, parts->direct, named, 0);
	else if (opcode == 0x8b)
		set_sum(found, named, parts->direct, 0);
	else if (opcode == 0x8d) // lea
		set_sum(found, named, parts->base, parts->displacement);
	else if (opcode < 0x38 && opcode % 2 && opcode % 8 < 4)
		set_sum(found, opcode & 2 ? named : parts->direct, -1, 0);
}

struct ch_instruction ch_decode_x86_64(const uint8_t *code)
{
	struct parts parts = {.direct = -1, .base = -1};
	if (!split(code, &parts))
		return ch_plain_instruction(CH_FLOW_STOP, parts.length);
	struct ch_instruction found = ch_plain_instruction(flow_of(&parts), parts.length);
	found.distance = parts.length + parts.immediate;
	unsigned opcode = parts.opcode;
	if (opcode >> 4 == 5) { // push, pop
		found.transferred[0] = dwarf_number((opcode & 7) + (parts.rex & REX_B ? 8 : 0));
		found.is_load = opcode & 8;
		found.offset = found.is_load ? 0 : -8;
		set_sum(&found, RSP, RSP, found.is_load ? 8 : -8);
	} else if (opcode == 0x68 || opcode == 0x6a || (opcode == 0xff && parts.field == 6)) {
		set_sum(&found, RSP, RSP, -8);
	} else if (opcode == 0xc9) { // leave
		found.transferred[0] = dwarf_number(RBP);
		found.is_load = true;
		set_sum(&found, RSP, RBP, 8);
	} else if (parts.rex & REX_W) {
		decode_arithmetic(&parts, &found);
	}
	return found;
}
