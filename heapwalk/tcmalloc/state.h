// What is known about one copy of tcmalloc, and the steps that find it out, in their order.
#pragma once

#include "heapwalk/common/calls_in_flight.h"
#include "heapwalk/common/report.h"
#include "heapwalk/common/search.h"

#include <inttypes.h>

#define CH_TC_LIBRARY "libtcmalloc"

enum {
	CH_TC_MAX_CLASSES = 256,
	CH_TC_MAX_SMALL = 256 * 1024, // anything larger has a span of its own
	CH_TC_MAX_SPAN = 8 << 20,     // of small objects
	CH_TC_AREA = 128 * 1024, // records of one type are cut from an area, and areas from a chunk
};

// The words of a Span, which also serves as the head of a ring of spans.
enum {
	CH_TC_SPAN_START,
	CH_TC_SPAN_LENGTH,
	CH_TC_SPAN_NEXT,
	CH_TC_SPAN_PREVIOUS,
	CH_TC_SPAN_OBJECTS,
	CH_TC_SPAN_FLAGS,
	CH_TC_SPAN_WORDS,
};

// The words of a CentralFreeList.
enum {
	CH_TC_CENTRAL_LOCK,
	CH_TC_CENTRAL_CLASS,
	CH_TC_CENTRAL_FULL_SPANS,
	CH_TC_CENTRAL_OPEN_SPANS = CH_TC_CENTRAL_FULL_SPANS + CH_TC_SPAN_WORDS,
	CH_TC_CENTRAL_SPAN_COUNT = CH_TC_CENTRAL_OPEN_SPANS + CH_TC_SPAN_WORDS,
	CH_TC_CENTRAL_FREE_COUNT,
	CH_TC_CENTRAL_TRANSFERS,
};

struct ch_tc_class {
	uint32_t size;
	uint32_t batch;   // objects that move between caches at once
	uint32_t pages;   // in each span
	uint32_t objects; // in each span
	bool locked;      // a thread is changing its central list
	bool lost;        // some of its free objects cannot be found, so none can be called live
};

enum ch_tc_span_kind {
	CH_TC_FREE,  // kept, or returned to the system
	CH_TC_SMALL, // cut into objects of one class
	CH_TC_LARGE, // one block
	CH_TC_UNREADABLE,
};

struct ch_tc_span {
	uint64_t start, end;
	uint64_t record;     // the address of its Span
	uint64_t free_list;  // small
	uint64_t first_bit;  // small: its place in `unused`, a multiple of 64
	uint64_t block_size; // large
	uint32_t handed_out; // small: objects that are not on its free list
	uint8_t class;
	bool returned; // free: given back to the system
	bool idle;     // small: between the page heap and a central list, with nothing handed out
	enum ch_tc_span_kind kind;
};

struct ch_tc_page_map {
	uint64_t root;
	unsigned levels, bits[3]; // from the root down
	uint64_t statistics;      // the address of PageHeap::Stats
	struct ch_map leaves;     // by index; stands in for a root that the dump lacks
};

struct ch_tc {
	struct ch_walk *walk;
	const struct ch_memory *memory;
	unsigned word;
	const struct ch_module *module;
	ch_ranges data;  // the module's variables
	ch_ranges taken; // by other allocators, and by other copies of this one
	struct ch_calls calls;
	bool busy; // a thread may be inside the allocator, or holds one of its locks

	struct ch_tc_class classes[CH_TC_MAX_CLASSES]; // class 0 is not used
	unsigned class_count;
	unsigned class_capacity; // the length of arrays that go by class
	unsigned page_shift;
	uint64_t central, central_stride;
	struct ch_tc_page_map map;

	CH_ARRAY(struct ch_tc_span) spans; // by address, and disjoint
	ch_ranges records;                 // the allocator's own, as far as pointers lead to them
	ch_ranges metadata;                // the chunks that hold those; normalized
	ch_ranges near_metadata;           // wider, to wherever such a chunk could reach; normalized
	CH_ARRAY(uint64_t) thread_caches;
	uint64_t *unused; // a bit for each small object, set when it is free
	uint64_t unused_bits;
};

// statics.c
bool ch_tc_find_classes(struct ch_tc *tc);
bool ch_tc_find_central_lists(struct ch_tc *tc);
void ch_tc_claim_mmap_hint(struct ch_tc *tc);
// salvage.c, in place of the steps up to ch_tc_read_page_map. Every class is then `lost`.
bool ch_tc_salvage_spans(struct ch_tc *tc);
bool ch_tc_cannot_be_free(const struct ch_tc *tc, const struct ch_tc_span *span, uint64_t object);
// page_map.c
bool ch_tc_find_page_map(struct ch_tc *tc);
// One with no root, whose leaves are as large as those of a map with this many levels.
struct ch_tc_page_map ch_tc_rootless_page_map(const struct ch_tc *tc, unsigned levels);
void ch_tc_read_page_map(struct ch_tc *tc);
// spans.c. Adds the span if the record is one that starts at this page; returns its pages, or 0.
uint64_t ch_tc_add_span(struct ch_tc *tc, uint64_t record, uint64_t page);
void ch_tc_check_spans(struct ch_tc *tc);
// thread_caches.c
void ch_tc_follow_thread_caches(struct ch_tc *tc);
// metadata.c
void ch_tc_find_metadata(struct ch_tc *tc);
// thread_caches.c
void ch_tc_complete_thread_caches(struct ch_tc *tc);
void ch_tc_describe_class_uses(const struct ch_tc *tc);
// cached.c
void ch_tc_mark_cached(struct ch_tc *tc);
// blocks.c
void ch_tc_list_blocks(struct ch_tc *tc);

// The page map's entry, or 0.
uint64_t ch_tc_page_record(const struct ch_tc *tc, uint64_t page);
// The first span that ends after the address, as an index.
size_t ch_tc_span_after(const struct ch_tc *tc, uint64_t address);
// The small span that contains the address, or NULL.
const struct ch_tc_span *ch_tc_small_span(const struct ch_tc *tc, uint64_t address);

// One class's free list in a thread cache.
struct ch_tc_list {
	uint64_t head;
	uint32_t length, object_size;
};

static inline uint64_t ch_tc_thread_list_size(const struct ch_tc *tc)
{
	return 4 * tc->word;
}

static inline bool ch_tc_is_salvaged(const struct ch_tc *tc)
{
	return !tc->map.root;
}

struct ch_tc_list ch_tc_thread_list(const struct ch_tc *tc, uint64_t cache, unsigned class);
// The bytes that a thread cache believes it holds.
uint32_t ch_tc_thread_cache_bytes(const struct ch_tc *tc, uint64_t cache);

// Where a list of free objects stopped making sense.
struct ch_tc_break {
	unsigned class;
	uint64_t last;  // the last sound object, or else what holds the list
	uint64_t stray; // where its link leads
	bool is_repeat; // to an object that a list has led to already
};

// `where` names the list's keeper, and `loss` says which blocks are left out.
void ch_tc_report_break(struct ch_tc *tc, struct ch_tc_break at, const char *where,
                        const char *loss);

// These two give all ones for bytes that the dump lacks: no address, count or size has that value,
// so the check that follows fails.
static inline uint64_t ch_tc_word(const struct ch_tc *tc, uint64_t base, uint64_t index)
{
	uint64_t value;
	return ch_memory_word(tc->memory, base + index * tc->word, &value) ? value : UINT64_MAX;
}

static inline uint32_t ch_tc_int(const struct ch_tc *tc, uint64_t base, uint64_t index)
{
	uint32_t value;
	return ch_memory_read(tc->memory, base + index * 4, 4, &value) ? value : UINT32_MAX;
}

static inline uint64_t ch_tc_central(const struct ch_tc *tc, unsigned class)
{
	return tc->central + class * tc->central_stride;
}

// Sets a bit of `unused`. False if it was set already.
static inline bool ch_tc_mark(const struct ch_tc *tc, uint64_t bit)
{
	uint64_t before = tc->unused[bit / 64];
	tc->unused[bit / 64] |= (uint64_t)1 << bit % 64;
	return tc->unused[bit / 64] != before;
}

// The bit of the object that starts at this address of a small span. False if none starts there.
static inline bool ch_tc_object_bit(const struct ch_tc *tc, const struct ch_tc_span *span,
                                    uint64_t address, uint64_t *bit)
{
	const struct ch_tc_class *class = &tc->classes[span->class];
	uint64_t offset = address - span->start;
	if (offset >= (uint64_t) class->objects * class->size || (uint32_t)offset % class->size)
		return false;
	*bit = span->first_bit + (uint32_t)offset / class->size;
	return true;
}
