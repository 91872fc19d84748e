// What the stages of the walk share. They are declared in the order in which they run.
#pragma once

#include "heapwalk/common/calls_in_flight.h"
#include "heapwalk/common/report.h"
#include "heapwalk/common/search.h"

enum {
	CH_GTC_WORD = 8,
	CH_GTC_ADDRESS_BITS = 48,
	CH_GTC_MOST_CLASSES = 1024, // with every NUMA, cold and security partition
	CH_GTC_MOST_BATCH = 128,
	CH_GTC_LEAST_SPAN_BYTES = 48,
	CH_GTC_MOST_OBJECTS = 1 << 15, // in a span: the smallest class on the largest page
};

// Three bits of an address say what the allocator mapped it for.
enum ch_gtc_tag {
	CH_GTC_SAMPLED = 0,
	CH_GTC_METADATA = 3,
};

struct ch_gtc_class {
	uint32_t size;           // 0 for a number that is not in use
	uint32_t objects, pages; // of each span
	bool is_locked;          // a thread is changing its spans
	bool is_lost;            // some of its cached objects are unknown, so none is known to be live
};

enum ch_gtc_kind {
	CH_GTC_SMALL,
	CH_GTC_LARGE, // one block, which may be a small one that was sampled
	CH_GTC_DOUBTFUL,
};

struct ch_gtc_span {
	uint64_t start, end;
	uint64_t record;
	const uint8_t *bytes; // of the record
	enum ch_gtc_kind kind;
	uint32_t class;
	union {
		uint64_t first_bit;    // of a small span, in `cached`; a multiple of 64
		struct ch_range block; // of a large one
	};
	bool has_proxy;
};

// Offsets in a span's record.
struct ch_gtc_span_layout {
	unsigned first_page;
	unsigned pages, pages_shift; // a shifted count has six bits
	unsigned allocated, embedded, chain;
	unsigned state; // the union of cached indexes, the bitmap and a large span's fields
	unsigned bitmap_bits;
};

struct ch_gtc_leaf {
	uint64_t first_page, address;
};

struct ch_gtc_variable {
	uint64_t address, value;
};

struct ch_gtc {
	struct ch_walk *walk;
	const struct ch_memory *memory;
	const struct ch_module *module;
	ch_ranges data;
	CH_ARRAY(struct ch_gtc_variable) pointers; // the variables that point at metadata

	uint64_t size_table;
	unsigned page_shift, class_count;
	struct ch_gtc_class *classes;
	// The array of transfer caches, each of which holds its class's central list.
	struct ch_range central;
	unsigned central_stride, slots_offset;

	struct ch_range root;
	unsigned leaf_bits, middle_bits, class_bytes; // a map of two levels has no middle bits
	CH_ARRAY(struct ch_gtc_leaf) leaves;
	ch_ranges heap, metadata;

	struct ch_gtc_span_layout layout;
	CH_ARRAY(struct ch_gtc_span) spans; // by address, and disjoint
	bool lacks_spans;                   // so the pages between them may not be free
	uint64_t *cached;                   // a bit for each small object
	uint64_t object_bits;
	double sampled_bytes;  // what the samples stand for
	struct ch_map proxies; // the small objects that the sampler keeps for itself

	struct ch_calls calls;
	bool is_busy; // some thread may be changing the allocator's tables
};

static inline enum ch_gtc_tag ch_gtc_tag(uint64_t address)
{
	return address >> 42 & 7;
}

static inline uint64_t ch_gtc_page_size(const struct ch_gtc *gtc)
{
	return (uint64_t)1 << gtc->page_shift;
}

static inline uint64_t ch_gtc_low_bits(uint64_t word, unsigned bits)
{
	return word & (((uint64_t)1 << bits) - 1);
}

// These read 0 for what the dump lacks.
uint64_t ch_gtc_word(const struct ch_gtc *gtc, uint64_t address);
uint32_t ch_gtc_int(const struct ch_gtc *gtc, uint64_t address);
bool ch_gtc_is_metadata(const struct ch_gtc *gtc, uint64_t address);
bool ch_gtc_is_locked(const struct ch_gtc *gtc, uint64_t lock);
// Whether a thread may be changing the tables. If so, the walk warns of it.
bool ch_gtc_excuse(struct ch_gtc *gtc);
// The small span in which an object starts at the address, or NULL.
struct ch_gtc_span *ch_gtc_span_of_object(const struct ch_gtc *gtc, uint64_t address);

// A stage that returns false has met a layout that it cannot prove, and the walk ends.

// classes.c. The first is false when the module has no such allocator.
bool ch_gtc_find_size_table(struct ch_gtc *gtc);
bool ch_gtc_find_central_lists(struct ch_gtc *gtc);
// calls_in_flight.c
void ch_gtc_find_calls(struct ch_gtc *gtc);
void ch_gtc_warn_of_calls(struct ch_gtc *gtc);
// page_map.c
bool ch_gtc_find_page_map(struct ch_gtc *gtc);
void ch_gtc_read_page_map(struct ch_gtc *gtc);
// regions.c
void ch_gtc_find_regions(struct ch_gtc *gtc);
// spans.c
bool ch_gtc_find_span_layout(struct ch_gtc *gtc);
void ch_gtc_measure_spans(struct ch_gtc *gtc);
// counts.c. Of the allocator's counts of records in use, the one nearest to `count`. False if it
// has none. An older build has `leaked` more in use than it can reach.
bool ch_gtc_nearest_count(const struct ch_gtc *gtc, uint64_t count, uint64_t leaked,
                          uint64_t *nearest);
// samples.c
bool ch_gtc_read_samples(struct ch_gtc *gtc);
// False if the samples stand for too little of the heap. It needs the blocks.
bool ch_gtc_was_sampling(const struct ch_gtc *gtc);
// guarded.c. The address of the block of this size in a guarded page, or 0.
uint64_t ch_gtc_find_guarded_block(const struct ch_gtc *gtc, uint64_t page, uint64_t size);
// transfer_caches.c, cpu_caches.c and thread_caches.c. `is_used` is only ever set.
bool ch_gtc_mark_transfer_caches(struct ch_gtc *gtc);
bool ch_gtc_mark_cpu_caches(struct ch_gtc *gtc, bool *is_used);
void ch_gtc_mark_thread_caches(struct ch_gtc *gtc, bool *is_used);
// blocks.c
void ch_gtc_list_blocks(struct ch_gtc *gtc);
