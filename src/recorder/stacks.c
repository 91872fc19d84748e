#include "src/recorder/stacks.h"

#include "src/recorder/places.h"
#include "src/recorder/store.h"

#include <string.h>

enum {
	BUCKET_BITS = 17,
	LARGEST_FRAME = 1 << 30,
	LOWEST_CODE = 4096,
};

// A ch_recorded_stack follows it.
struct entry {
	struct entry *next;
	uint32_t hash, id;
};

static struct entry *buckets[1 << BUCKET_BITS];

static uintptr_t word_at(uintptr_t address)
{
	return *(const uintptr_t *)address; // NOLINT(performance-no-int-to-ptr)
}

static inline struct ch_registers caller_of(struct ch_registers frame, const struct ch_rule *rule)
{
	uintptr_t sp = frame.sp + rule->distance, fp = frame.fp;
	if (rule->kind != CH_RULE_FROM_SP) {
		if (rule->kind == CH_RULE_OTHER)
			return ch_place_step(frame);
		if (rule->kind == CH_RULE_LAST || fp - frame.sp > LARGEST_FRAME)
			return (struct ch_registers){0};
		sp = fp + rule->distance;
		if (rule->kind == CH_RULE_REALIGNED) {
			sp = word_at(sp);
			fp = word_at(fp);
		}
	}
	return (struct ch_registers){word_at(sp - sizeof(sp)), sp,
	                             rule->fp_offset ? word_at(sp + rule->fp_offset) : fp};
}

// Two threads may add the same stack at once, which only wastes a record.
static uint32_t intern(const uint32_t *places, uint32_t depth, uint64_t charge, uint64_t hash)
{
	struct entry **bucket = &buckets[hash >> (64 - BUCKET_BITS)];
	size_t size = depth * sizeof(*places);
	struct entry *first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE), *entry;
	for (entry = first; entry; entry = entry->next) {
		const struct ch_recorded_stack *stack = (const void *)(entry + 1);
		if (entry->hash == (uint32_t)(hash >> 16) && stack->depth == depth &&
		    stack->charge == charge && memcmp(stack->places, places, size) == 0)
			return entry->id;
	}
	uint32_t id;
	if (!(entry = ch_store_add(sizeof(*entry) + sizeof(struct ch_recorded_stack) + size, &id)))
		return 0;
	*entry = (struct entry){first, hash >> 16, id + sizeof(*entry)};
	struct ch_recorded_stack *stack = (void *)(entry + 1);
	stack->charge = charge;
	stack->depth = depth;
	memcpy(stack->places, places, size);
	while (!__atomic_compare_exchange_n(bucket, &entry->next, entry, true, __ATOMIC_RELEASE,
	                                    __ATOMIC_RELAXED))
		;
	return entry->id;
}

uint32_t ch_stack_capture(struct ch_registers frame, uint64_t charge)
{
	uint32_t places[CH_RECORDER_DEPTH], depth = 0;
	uint64_t hash = charge;
	for (unsigned steps = 0; steps < CH_RECORDER_DEPTH && frame.pc >= LOWEST_CODE; steps++) {
		const struct ch_place *place = ch_place_find(frame.pc);
		if (!place && !(place = ch_place_add(frame)))
			break;
		if (!place->is_own) {
			places[depth++] = place->id;
			hash = (hash + place->id) * UINT64_C(0x9e3779b97f4a7c15);
		}
		frame = caller_of(frame, &place->rule);
	}
	return depth ? intern(places, depth, charge, hash) : 0;
}
