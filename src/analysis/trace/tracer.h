// The traversal that gives every block a type and an owner.
//
// It works on one place in the owner tree at a time, not on one block at a time. Applying a type's
// plan at a node gives a scope, with a site for each slot. All the pointers found at one site wait
// in one queue, and the agenda drains the strongest, shallowest queue next. So ties are broken by
// names and never by addresses, and a queue's items are alike, which lets them be prefetched.
//
// The edge that first reaches a block claims it. When a stronger edge or a better type turns up
// afterwards, that is an upset: it is remembered, and the traversal is run again with the weaker
// edges held back.
#pragma once

#include "base/progress.h"
#include "src/analysis/hints.h"
#include "src/analysis/trace/backlog.h"
#include "src/analysis/trace/plan.h"

struct ch_chain;
struct ch_queue;

// How one kind of edge is followed.
struct ch_way {
	// The hit is where the item's address lies, which may be in no block.
	void (*reach)(struct ch_tracer *tracer, struct ch_queue *queue, const struct ch_item *item,
	              const struct ch_hit *hit);
	enum ch_rank rank;  // CH_RANK_NONE to take the site's
	bool skips_content; // it does not read the block, so there is nothing to prefetch
	bool comes_last;    // its words are nearly always stale, so even those of a stack go before
};

typedef CH_ARRAY(ch_block) ch_block_list;

struct ch_queue {
	struct ch_site *site;
	const struct ch_way *way;
	enum ch_rank rank;
	unsigned tier, distance;
	bool is_scheduled;
	bool is_held_back; // its items were moved here from the site's first queue for the way
	struct ch_backlog items;
	struct ch_class *last_class;
	struct ch_queue *next; // of the same site
};

// Where a site's typed pointers led in this pass.
struct ch_site_record {
	uint64_t taken;    // to a block that they claimed
	uint64_t borrowed; // to one that a stronger edge holds, or that this site claimed already
	uint64_t chained;  // of those, to one in a chain
	uint64_t shared;   // to any other
};

struct ch_site {
	const struct ch_slot *slot;
	struct ch_scope *scope;
	struct ch_queue *queues;
	struct ch_scope *inner[2]; // the last ones used for what lies inside the slot

	// Set by ch_site_open.
	struct ch_place place;
	enum ch_rank rank;
	const struct ch_type *target; // the slot's, or what a hint says

	struct ch_chain *chain; // see ch_scan_chained
	struct ch_site_record record;
	bool is_inferred; // its pointers were read through an inferred type, or typed by a hint
};

struct ch_scope {
	const struct ch_plan *plan;
	struct ch_place place;
	struct ch_site sites[];
};

// Blocks that were given the same owner and identity.
struct ch_class {
	uint32_t id;
	struct ch_node *node;
	struct ch_identity identity; // its count is 1 for any array
	enum ch_state state;
	bool has_bytes, is_inferred;
	uint64_t count, waste;
	struct ch_scope *scope;
	struct ch_class *next; // with the same hash
};

struct ch_edge {
	ch_block source, target; // CH_NO_BLOCK for a root, and for an address in no block
	uint32_t offset, node;
};

// What is being scanned.
struct ch_source {
	ch_block block;
	struct ch_range extent;
	const struct ch_type *type;
	const struct ch_type *entered_as; // the target of the pointer that led here
	uint64_t entered_at;              // and its value
	bool is_inferred;                 // its type is not simply what a declaration says
	bool is_spare;                    // the pointers that are being read are probably stale
};

struct ch_typed_value {
	const struct ch_type *type;
	uint64_t address;
	uint64_t count; // of an array's elements; 0 when it is no array
};

struct ch_tracer {
	struct ch_typer typer;
	struct ch_owners owners;
	const struct ch_index *index;
	struct ch_sieve sieve;
	struct ch_progress *progress;
	unsigned word;
	uint64_t address_mask;
	const ch_ranges *root_memory;
	const ch_hints *hints;
	bool *hint_used;

	// Per block: its class in the low bits, 0 until it is claimed. The high bits outlast a pass
	// and hold the strongest rank that was seen to reach it.
	uint32_t *marks;
	CH_ARRAY(struct ch_class *) classes; // from 1
	struct ch_map classes_by_hash;
	struct ch_map verdicts;     // by block, where pointers disagree on its type
	struct ch_map visited;      // objects that are not blocks of their own
	struct ch_map doubted;      // blocks that an untyped pointer may know as something else
	struct ch_map learnt_ranks; // see habits.h
	struct ch_map chains_by_place;
	CH_ARRAY(struct ch_chain *) chains;
	unsigned pass; // from 1
	size_t claimed, upsets;
	ch_block_list *newly_claimed; // collects them when it is set
	enum ch_state state;          // for the blocks claimed from now on

	CH_ARRAY(struct ch_queue *) queues, agenda;
	struct ch_stationery stationery;
	unsigned distance; // of the queue that is being drained
	struct ch_map scopes;
	struct ch_map offset_nodes;                 // by class and offset, for a class with no DWARF
	struct ch_map managers;                     // the class of each manager function
	CH_ARRAY(const struct ch_type *) undecoded; // see ch_containers_report
	struct ch_map undecoded_ids;
	struct ch_source source;
	uint64_t list_steps; // taken in this pass to tell a std::list by its shape
	unsigned nesting;
	uint32_t plan_count;

	bool records_edges;
	CH_ARRAY(struct ch_edge) edges;
	uint32_t *owning_edge;

	// The outermost values that are scanned in this range are kept, to be shown.
	struct ch_range watched;
	CH_ARRAY(struct ch_typed_value) watched_values;
	struct ch_range last_watched;

	struct ch_arena arena;
};

enum {
	CH_CLASS_BITS = 28,
	CH_NO_EDGE = -1
};

// The caller sets `sieve` and `root_memory` before tracing. `hints` may be NULL.
struct ch_tracer *ch_tracer_create(const struct ch_process *process, const struct ch_index *index,
                                   struct ch_symbols *symbols, struct ch_names *names,
                                   const ch_hints *hints, bool records_edges);
void ch_tracer_destroy(struct ch_tracer *tracer);
CH_DEFINE_AUTO(ch_tracer)

// Gives up every claim, for another pass. What the upsets taught is kept.
void ch_tracer_restart(struct ch_tracer *tracer);

// NULL while the block is not claimed.
static inline struct ch_class *ch_class_of(const struct ch_tracer *tracer, ch_block block)
{
	return tracer->classes.items[tracer->marks[block] % (1U << CH_CLASS_BITS)];
}

static inline const struct ch_plan *ch_plan_of(struct ch_tracer *tracer, const struct ch_type *type)
{
	struct ch_type_facts *facts = ch_facts(&tracer->typer, type);
	if (!facts->plan)
		facts->plan = ch_plan_compile(tracer, type);
	return facts->plan;
}

static inline uint64_t ch_word_at(const struct ch_tracer *tracer, struct ch_view view,
                                  uint64_t offset)
{
	return ch_load(view.bytes + offset, tracer->word);
}
