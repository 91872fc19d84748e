#include "src/engine/type/identify/judge.h"

#include "src/engine/describe/layout.h"
#include "src/engine/describe/words.h"

enum {
	MOST_CHECKS = 48,
	FIRST_PAGE = 4096
};

// The scalars of a type, flattened. Each member's offset counts from the start of the whole.
struct ch_checks {
	size_t count;
	uint64_t hash;
	size_t pointer_count;
	const struct ch_member *pointers[MOST_CHECKS]; // among the items
	struct ch_member items[];
};

struct collector {
	struct ch_typer *typer;
	uint64_t size;
	unsigned steps;
	size_t count;
	struct ch_member items[MOST_CHECKS];
};

static bool has_pointer_member(const struct ch_type *type)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->type->kind == CH_TYPE_POINTER)
			return true;
	}
	return false;
}

static bool is_worth_checking(const struct ch_typer *typer, const struct ch_member *member,
                              uint64_t whole)
{
	unsigned word = typer->word;
	const struct ch_type *type = member->type;
	switch (type->kind) {
	case CH_TYPE_POINTER:
	case CH_TYPE_FLOAT:
		return type->size == word && !member->bit_size;
	case CH_TYPE_INTEGER:
		// Half a word is read with what follows it: a whole address there is out of place.
		return (type->size == word || (type->size == 4 && member->offset % word == 0)) &&
		       !member->bit_size && member->offset + word <= whole &&
		       !ch_name_says(typer->catalog, ch_type_name(type), CH_NAMES_ADDRESS);
	case CH_TYPE_UNION:
		return type->size == word && has_pointer_member(type);
	case CH_TYPE_BOOL:
	case CH_TYPE_ENUM:
		return type->size && type->size <= 8;
	default:
		return false;
	}
}

static void collect(struct collector *out, struct ch_member member, unsigned depth)
{
	const struct ch_type *type = member.type;
	if (out->count == MOST_CHECKS || depth > CH_MAX_NESTING || ++out->steps > 1024 ||
	    !ch_member_fits(&member, out->size))
		return;
	bool is_text = type->kind == CH_TYPE_ARRAY && ch_type_target(type)->kind == CH_TYPE_CHAR;
	if (is_text ? type->size >= out->typer->word
	            : is_worth_checking(out->typer, &member, out->size)) {
		out->items[out->count++] = member;
	} else if (type->kind == CH_TYPE_ARRAY && !is_text) {
		// Later elements are often spare room that was never written.
		collect(out, (struct ch_member){.type = ch_type_target(type), .offset = member.offset},
		        depth + 1);
	} else if (type->kind == CH_TYPE_STRUCT) {
		if (ch_facts(out->typer, type)->is_uninitialized)
			return;
		struct ch_members members = ch_type_members(type);
		CH_FOR_EACH_MEMBER (inner, members) {
			struct ch_member placed = *inner;
			placed.offset += member.offset;
			collect(out, placed, depth + 1);
		}
	}
}

static const struct ch_checks *make_checks(struct ch_typer *typer, const struct ch_type *type)
{
	ch_will_change_shared();
	struct collector out = {.typer = typer, .size = type->size};
	collect(&out, (struct ch_member){.type = type}, 0);
	size_t bytes = out.count * sizeof(out.items[0]);
	struct ch_checks *checks = ch_arena_alloc(&typer->arena, 1, sizeof(*checks) + bytes);
	checks->count = out.count;
	memcpy(checks->items, out.items, bytes);
	for (size_t i = 0; i < out.count; i++) {
		const struct ch_member *item = &out.items[i];
		const uint64_t key[] = {checks->hash,     item->type->id, item->offset,
		                        item->bit_offset, item->bit_size, item->is_vtable_pointer};
		checks->hash = ch_hash_bytes(key, sizeof(key));
		if (item->type->kind == CH_TYPE_POINTER)
			checks->pointers[checks->pointer_count++] = &checks->items[i];
	}
	return checks;
}

static inline const struct ch_checks *checks_of(struct ch_typer *typer, const struct ch_type *type)
{
	struct ch_type_notes *notes = ch_notes(typer, type);
	if (!notes->checks)
		notes->checks = make_checks(typer, type);
	return notes->checks;
}

uint64_t ch_checks_hash(struct ch_typer *typer, const struct ch_type *type)
{
	return checks_of(typer, type)->hash;
}

uint64_t ch_text_length(const uint8_t *bytes, uint64_t size)
{
	uint64_t i = 0;
	while (bytes && i + 8 <= size && !ch_has_byte_below(ch_load(bytes + i, 8), ' '))
		i += 8;
	for (; bytes && i < size; i++) {
		if (bytes[i] < ' ' && (bytes[i] < '\t' || bytes[i] > '\r'))
			return bytes[i] ? 0 : i;
	}
	return 0;
}

static bool starts_like_text(const uint8_t *bytes, uint64_t size)
{
	uint64_t length = 0;
	while (bytes && length < size && length < 8 && bytes[length] >= ' ' && bytes[length] < 0x7f)
		length++;
	return length == 8 || (length && length < size && !bytes[length]);
}

static bool has_text_tail(struct ch_typer *typer, const struct ch_type *type, const uint8_t *bytes,
                          uint64_t size)
{
	struct ch_field tail = ch_last_array(typer->catalog, type);
	return ch_type_is_plain_char(ch_type_target(tail.type)) && tail.offset < size &&
	       starts_like_text(bytes + tail.offset, size - tail.offset);
}

// Six printable bytes may well be an address.
bool ch_is_overlaid_by_text(const struct ch_type *type, const uint8_t *bytes, uint64_t size)
{
	if (!starts_like_text(bytes, size) || ch_text_length(bytes, CH_MIN(size, 256)) < 8)
		return false;
	for (int depth = 0; depth < CH_MAX_NESTING; depth++) {
		if (type->kind == CH_TYPE_ARRAY)
			type = ch_type_target(type);
		else if (type->kind == CH_TYPE_STRUCT && ch_type_members(type).count)
			type = ch_type_members(type).items[0].type;
		else
			break;
	}
	return !ch_type_is_record(type) && type->kind != CH_TYPE_CHAR && type->kind != CH_TYPE_POINTER;
}

static void judge_target(struct ch_typer *typer, const struct ch_type *target,
                         const struct ch_hit *hit, bool deep, struct ch_score *score)
{
	const struct ch_type_facts *facts = ch_facts(typer, target);
	uint64_t room = hit->size - hit->offset;
	const uint8_t *bytes = ch_index_bytes(typer->index, hit->start + hit->offset, room);
	score->good++;
	if (target->kind == CH_TYPE_CHAR) {
		bool is_text = starts_like_text(bytes, room);
		score->good += is_text;
		// Set against other readings, a string that is no text counts against this one.
		score->odd +=
		    deep && !is_text && bytes && *bytes && strcmp(ch_type_name(target), "char") == 0;
	} else if (target->kind == CH_TYPE_FUNCTION || (!hit->offset && facts->size > room)) {
		// Only odd, because a dangling pointer is no sign that its holder is of another type.
		score->good--;
		score->odd += 2;
	} else if (deep && !hit->offset && target->kind == CH_TYPE_STRUCT &&
	           ch_is_overlaid_by_text(target, bytes, room)) {
		score->odd++;
	} else if (!hit->offset && facts->size &&
	           (ch_type_is_record(target) || target->kind == CH_TYPE_POINTER)) {
		score->good += ch_type_is_record(target) &&
		               (facts->is_flexible || ch_index_is_block_of(typer->index, hit, facts->size));
		if (deep && bytes && facts->is_flexible)
			score->good += has_text_tail(typer, target, bytes, room);
		if (deep && bytes) {
			struct ch_score inner = ch_judge(typer, target, bytes, false);
			score->good += inner.good;
			score->odd += inner.odd + 2 * inner.bad;
		}
	}
}

static void judge_pointer(struct ch_typer *typer, const struct ch_member *member,
                          const uint8_t *bytes, bool deep, struct ch_score *score)
{
	uint64_t value = ch_load(bytes, typer->word);
	if (member->is_vtable_pointer) {
		*(ch_typer_vtable(typer, bytes) ? &score->good : &score->bad) += 2;
		return;
	}
	if (!value)
		return;
	const struct ch_type *target = ch_type_target(member->type);
	uint64_t address = value & typer->process->cpu->address_mask;
	struct ch_hit hit = ch_index_find(typer->index, address);
	if (hit.block != CH_NO_BLOCK) {
		judge_target(typer, target, &hit, deep, score);
		return;
	}
	const struct ch_segment *segment = ch_memory_segment(&typer->process->memory, address);
	bool is_code = segment && segment->access & CH_EXECUTE;
	bool is_sentinel = value < FIRST_PAGE || -value < FIRST_PAGE;
	if (!segment)
		*(is_sentinel || target->kind == CH_TYPE_VOID ? &score->odd : &score->bad) += 1;
	else if (target->kind == CH_TYPE_FUNCTION)
		*(is_code ? &score->good : &score->odd) += 2;
	else if (is_code && ch_type_is_record(target))
		score->odd++;
	else
		score->good += ch_process_module(typer->process, address) != NULL;
}

static bool is_block_start(const struct ch_typer *typer, const uint8_t *bytes)
{
	// Less any flags in the low bits, unless it is so small that it may be a number.
	uint64_t value = ch_load_word(bytes, typer->word);
	value = value > UINT32_MAX ? value & ~7ULL : value;
	return ch_index_covers(typer->index, value) &&
	       ch_index_starting_at(typer->index, value) != CH_NO_BLOCK;
}

// Small numbers can be addresses by chance; large ones hardly.
static bool is_address(const struct ch_typer *typer, const uint8_t *bytes)
{
	uint64_t value = ch_load(bytes, typer->word);
	if (value <= UINT32_MAX)
		return is_block_start(typer, bytes);
	return value <= typer->process->cpu->address_mask &&
	       ch_memory_segment(&typer->process->memory, value);
}

static bool is_impossible_length(const struct ch_typer *typer, const struct ch_member *member,
                                 const uint8_t *bytes)
{
	// Just below zero, and the largest signed number, stand for "none" or "no limit".
	uint64_t value = ch_load(bytes, typer->word);
	return member->type->size == 8 && value >> 48 && -(value << 1) > FIRST_PAGE && member->name &&
	       ch_name_says(typer->catalog, member->name, CH_NAMES_SIZE);
}

static void judge_member(struct ch_typer *typer, const struct ch_member *member,
                         const uint8_t *object, bool deep, struct ch_score *score)
{
	const uint8_t *bytes = object + member->offset;
	switch (member->type->kind) {
	case CH_TYPE_POINTER:
		judge_pointer(typer, member, bytes, deep, score);
		break;
	case CH_TYPE_BOOL:
		score->odd += ch_member_value(member, object) > 1;
		break;
	case CH_TYPE_ENUM: {
		uint64_t value = ch_member_value(member, object);
		score->odd += value && !ch_enumerator_name(member->type, value);
		break;
	}
	case CH_TYPE_ARRAY:
		if (is_block_start(typer, bytes))
			score->odd++;
		else
			score->good += ch_text_length(bytes, CH_MIN(member->type->size, 256)) >= 3;
		break;
	case CH_TYPE_FLOAT: {
		// Integers and pointers read as denormals.
		uint64_t bits = ch_load(bytes, typer->word) << (typer->word == 8 ? 1 : 33);
		score->odd += bits && !(bits >> 56);
		break;
	}
	case CH_TYPE_UNION:
		score->good += is_block_start(typer, bytes);
		break;
	default:
		score->odd += deep && is_impossible_length(typer, member, bytes);
		score->odd +=
		    member->type->size == typer->word
		        ? is_address(typer, bytes)
		        : ch_load(bytes, typer->word) > UINT32_MAX && is_block_start(typer, bytes);
	}
}

struct ch_score ch_judge(struct ch_typer *typer, const struct ch_type *type, const uint8_t *bytes,
                         bool deep)
{
	struct ch_score score = {0};
	const struct ch_checks *checks = checks_of(typer, type);
	for (size_t i = 0; i < checks->count; i++)
		judge_member(typer, &checks->items[i], bytes, deep, &score);
	return score;
}

bool ch_is_plausible(struct ch_typer *typer, const struct ch_type *type, const uint8_t *bytes)
{
	// Only a pointer can be bad, and none that leads into a mapping is.
	const struct ch_checks *checks = checks_of(typer, type);
	for (size_t i = 0; i < checks->pointer_count; i++) {
		const struct ch_member *member = checks->pointers[i];
		uint64_t value = ch_load_word(bytes + member->offset, typer->word);
		if (member->is_vtable_pointer ? !ch_typer_vtable(typer, bytes + member->offset)
		                              : value && !ch_memory_guess(&typer->process->memory, value) &&
		                                    !ch_index_bytes(typer->index, value, 1))
			return ch_score_is_plausible(ch_judge(typer, type, bytes, false));
	}
	return true;
}

bool ch_may_be_implausible(struct ch_typer *typer, const struct ch_type *type)
{
	return checks_of(typer, type)->pointer_count;
}

int ch_score_compare(struct ch_score a, struct ch_score b)
{
	int faults = CH_COMPARE(b.odd + 2 * b.bad, a.odd + 2 * a.bad);
	int merits = CH_COMPARE(a.good, b.good);
	return faults + merits;
}
