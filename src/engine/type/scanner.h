// The state of the type stage, which its files share.
#pragma once

#include "base/attempt.h"
#include "src/engine/describe/plan.h"
#include "src/engine/describe/stripped.h"
#include "src/engine/type/identify/identify.h"
#include "src/engine/type/typing.h"

// What a place inherits from the way that leads to it. It has no padding, and is hashed whole.
struct ch_context {
	ch_name path;    // as much of the owner path as a hint could match; see hints.c
	ch_name member;  // the last member or variable on the way,
	uint32_t levels; // and how many "[]" come after it
	uint32_t borrows;
};

// A slot, as it is reached by one path from the start of a vertex.
struct ch_slot_place {
	const struct ch_slot *slot;
	struct ch_scope *scope;
	uint32_t id; // 0 until ch_place_open has set what follows
	enum ch_rank rank;
	const struct ch_path_step *path;
	struct ch_context context;
	bool is_named;                // the path has a member, or starts at a variable
	bool leads_to_vtables;        // it has been seen to
	bool has_described_target;    // with subtypes, or pointed to inside
	const struct ch_type *target; // the slot's, or what a hint says
	struct ch_hint_outcome *hint;

	struct ch_scope *inner;       // the last one used for what lies inside the slot
	struct ch_scope *in_place[2]; // for the values and keys of a buffer that lies there
	struct ch_scope *contents[2]; // for a container's values and keys
	struct ch_slot_place *cases;
	struct ch_slot_place *beneath; // for the later parts of a shared container; see parts.c
	uint32_t plain_kinds[6], last_kind, last_type;
	struct ch_recent_edges *recent_edges; // see typed.c; NULL until there is one
	struct {
		ch_name name;
		uint32_t kind, arrival;
	} usual;             // the last storage that was the plain case; see storage.c
	int64_t page_starts; // its pointers to the start of a page of a mapping, less its others to one
	uint32_t block_size, block_offset; // for a bare offset, of the blocks that it lies in
	uint32_t nodes;                    // of a container, counted up to a few thousand
	uint32_t chain;                    // that a head or an entry belongs to
};

// A plan, at some path from the start of a vertex.
struct ch_scope {
	const struct ch_plan *plan;
	const struct ch_path_step *path;
	struct ch_context context;
	bool is_named;
	struct ch_slot_place *words; // for what is scanned as untyped
	struct ch_slot_place places[];
};

// An identity, with all else that decides how its blocks are scanned. It never moves, since a scan
// by one reading can add others.
struct ch_reading {
	struct ch_identity identity;
	uint64_t used; // of an array's elements, as a count beside its pointer says
	struct ch_context context;
	bool is_storage;       // a container's, which scans it
	bool is_raw;           // such storage, of single bytes
	bool is_guessed_text;  // such storage, which its shape shows to be a string's
	bool holds_bytes;      // and no references, by a description
	bool has_bytes;        // where a pointer could lie unaligned
	bool is_plain_object;  // one value that starts its block; known once it has a scope
	bool has_only_numbers; // known then too
	struct ch_scope *scope;
	uint32_t next; // with the same hash
};

// For `count` and `used`: as many as there is room for.
#define CH_ALL_ELEMENTS UINT64_MAX

// How a pointer is followed.
enum ch_way {
	CH_WAY_TEXT,
	CH_WAY_BUFFER,
	CH_WAY_NODE,
	CH_WAY_BUCKETS,
	CH_WAY_SEGMENT,
	CH_WAY_MAP,
	CH_WAY_POLYMORPHIC,
	CH_WAY_STORED,
	CH_WAY_PART,
	CH_WAY_TARGET,
	CH_WAY_UNION,  // no pointer, but a Rust union that waits; see variants.c
	CH_WAY_POLLED, // nor is this, but a union that waits; see polls.h
	CH_WAY_TYPED,
	CH_WAY_TYPED_LATE, // one that has waited; see typed.c
	CH_WAY_OPAQUE,
	CH_WAY_STRIPPED,
	CH_WAY_WORD,
	// The rest lead to the block that they come from.
	CH_WAY_KNOWN_LEAK, // no pointers, but blocks to start at; see unreached.c
	CH_WAY_ANY_LEAK,
	CH_WAY_DEFERRED,      // the element of a node
	CH_WAY_MORE_ELEMENTS, // the rest of a long buffer
	CH_WAY_MORE_BUCKETS,
	CH_WAY_MORE_ARRAY, // the rest of a long array in a block of its own
	CH_WAY_MORE_WORDS, // the rest of a long untyped range
};

// What is known of the bytes that a pointer was read from.
enum {
	CH_FROM_FIRM = 1,     // see edges.c
	CH_FROM_INFERRED = 2, // their type is not simply what a declaration says
	CH_FROM_DOUBTED = 4,  // that, or the same of something on the way to them
	CH_FROM_SPARE = 8,    // past an array's count, or in an unlinked element
	CH_FROM_TEXT = 16,
	CH_FROM_OUTSIDE = 32,       // of the heap
	CH_FROM_UNIFORM_TABLE = 64, // whose pointers lead to one offset in their blocks
	CH_FROM_BEHIND_WORD = 128,  // their first path has an untyped word
};

// A pointer that waits to be followed. `used` and `spare` are for the way that it takes.
struct ch_pointer {
	uint64_t address, used;
	struct ch_slot_place *place;
	ch_vertex source;
	uint32_t spare, reference;
	uint8_t way, flags;
};

// What is being scanned.
struct ch_source {
	ch_vertex vertex;
	ch_block block; // that it lies in, or CH_NO_BLOCK
	struct ch_range extent;
	const struct ch_type *type;
	uint64_t start; // from which the offsets of links count
	uint8_t flags;
	bool is_past_count; // of an array, which is the likeliest of spare places to be stale
};

// Pointers that say more of a block's type are followed first.
enum ch_turn {
	CH_TURN_OWNING,
	CH_TURN_TYPED,
	CH_TURN_PUT_OFF, // pointers to characters, and unions that wait for their polls
	CH_TURN_OPAQUE,
	CH_TURN_SPARE,
	CH_TURN_WORDS,
	CH_TURN_LAST, // typed pointers past a count, since any word may lead on to a better one
	CH_TURNS
};

struct ch_packed {
	uint64_t first, second;
};

typedef CH_ARRAY(struct ch_packed) ch_pointer_stack;

// See mappings.h.
struct ch_mapping_pointers {
	CH_ARRAY(struct ch_mapping_pointer {
		struct ch_pointer pointer;
		uint32_t mapping;
		enum ch_rank rank;
	}) list;
	uint64_t *inner_counts; // by mapping: the pointers that lead to no start of a page
	struct ch_map vertices; // by address
	uint32_t *guesses;      // by some bits of an address: the mapping that was last found there
};

// See pool_clues.h.
struct ch_pool_clues {
	struct ch_map blocks;
	struct ch_map objects;   // by address: those that have been counted
	struct ch_map variables; // by address: how many objects lie in each
	struct ch_mapping_clues {
		uint64_t count;
		struct ch_range span;        // of the objects
		uint64_t words, outer_words; // untyped ones that lead into it; those from named places
		uint64_t tagged_words;       // apart from these
		struct ch_range word_span;
	} * mappings;
	CH_ARRAY(struct ch_described_slab {
		struct ch_range extent;
		struct ch_range used;
		const struct ch_container *layout;
	}) described;
	struct ch_map freed_types; // of the slots that have a described free list
};

enum {
	CH_RECENT_DEAD_ENDS = 4096
};

// See dead_ends.h.
struct ch_dead_ends {
	struct ch_map all;
	uint64_t *recent; // by some bits of a key, the last that was found; NULL while there are none
};

// See deferred.h.
struct ch_deferred {
	uint64_t *bits; // by block
	size_t count, next;
	bool is_running, is_off;
	uint8_t way;       // of the blocks, where they are no nodes; or 0
	enum ch_turn turn; // that they have
};

// In words, the least that a struct must have to be told by its bytes alone.
enum {
	CH_SMALLEST_FIT = 4
};

struct ch_scanner {
	struct ch_typing *typing;
	struct ch_graph *graph;
	struct ch_type_catalog *catalog;
	const struct ch_index *index;
	const struct ch_roots *roots;
	const struct ch_typing_options *options;
	struct ch_typer typer;
	struct ch_recognizer recognizer;
	struct ch_sieve sieve;
	unsigned word;
	uint64_t address_mask;
	struct ch_arena *arena;

	// These only ever grow, and what is in them does not depend on the pass.
	CH_ARRAY(struct ch_slot_place *) places; // from 1
	CH_ARRAY(struct ch_reading *) readings;  // as the graph's types
	CH_ARRAY(uint64_t) last_arrivals;        // by kind: a type, and the arrival for it
	struct ch_map scopes, readings_by_hash, kinds_by_hash, arrivals, chains, bases;
	struct ch_map offset_places, bare_places, managers, undecoded, noted_sections;
	struct ch_map stated_types; // see stated.c
	struct ch_map tag_choices;  // see unions.c
	uint32_t like_kind;
	struct ch_hint_outcome *hints;
	bool has_long_hints;
	struct ch_precedents {
		struct ch_precedent *items;
		size_t count, capacity;
	} precedents;
	CH_ARRAY(struct ch_slot_place *) containers_by_kind; // of edge; see deferred.h

	// What earlier passes have settled.
	uint32_t *verdicts; // by block, the reading where pointers differ; NULL while there is none
	struct ch_map polls;
	struct ch_map typed_variables; // by address: one more than whether it lies in one
	struct ch_map moved;           // by root and block; see moved.h
	unsigned fittings;
	bool has_rust_locals;
	bool has_looked_for_parent;
	ch_ranges parent_stacks;

	// The pass in progress.
	bool is_among_unreached;
	bool is_plain_pass; // it is from the roots, and neither references nor new blocks are listed
	bool has_rescanned;
	CH_ARRAY(ch_block) typed_late;      // see retraction.h
	CH_ARRAY(ch_block) fitted;          // see fitted.h
	struct ch_leak_guides *leak_guides; // see unreached.c
	struct ch_lanes *lanes;             // that this scanner leads, or NULL
	struct ch_lane *lane;               // that it is a copy for, or NULL
	struct ch_scanner *leader;          // itself, unless it is such a copy
	size_t followed;                    // pointers
	ch_pointer_stack waiting[CH_TURNS];
	size_t next_sweep;
	struct ch_deferred deferred;
	struct ch_mapping_pointers mapping_pointers;
	struct ch_pool_clues pool_clues;
	// The blocks that a `void *` leads to the start of.
	CH_ARRAY(struct ch_opaque_target {
		ch_block block;
		ch_name member;
		ch_vertex source;
	}) opaque_targets;
	CH_ARRAY(struct ch_side_edge {
		ch_block owner;
		ch_block part;
		struct ch_slot_place *place;
	}) side_edges;            // see runtime.h
	struct ch_map side_parts; // the blocks that they lead to
	struct ch_source source;
	unsigned nesting;
	unsigned in_place_depth; // see in_place.h
	uint64_t in_place_bytes, most_in_place_bytes;
	struct ch_map dissent;     // blocks, each with a reading that it is not scanned by
	struct ch_map in_dispute;  // those blocks alone
	struct ch_map stale_words; // by source and target
	struct ch_map objects[2];
	CH_ARRAY(struct ch_object_in_block {
		ch_vertex vertex;
		ch_block block;
	}) objects_in_blocks;
	struct ch_dead_ends dead_ends;
	CH_ARRAY(ch_block) awaited;          // storage that a pointer has reached before its container
	CH_ARRAY(ch_block) doubtful_storage; // see moved.h
	CH_ARRAY(ch_block) *newly_reached;
	ch_typed_values *watched; // the result's, or a lane's own
	struct ch_range last_watched;
	struct ch_arena pass_arena;
};

static inline uint64_t ch_word_at(const struct ch_scanner *scanner, struct ch_view view,
                                  uint64_t offset)
{
	return ch_load_word(view.bytes + offset, scanner->word);
}

static inline const struct ch_type_facts *ch_facts_of(struct ch_scanner *scanner,
                                                      const struct ch_type *type)
{
	return ch_catalog_facts(scanner->catalog, type);
}

static inline struct ch_reading *ch_reading_at(const struct ch_scanner *scanner, ch_vertex vertex)
{
	return scanner->readings.items[ch_arrival_of(scanner->graph, vertex).type];
}
