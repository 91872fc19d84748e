// The result of an analysis. Every report is drawn from this alone, so a dump and its snapshot
// give the same output. It holds no memory contents, command line or environment, and all its
// names are safe to print.
#pragma once

#include "base/model/blocks.h"
#include "base/model/heap.h"
#include "base/names.h"
#include "base/text.h"
#include "base/warnings.h"

// The values of these enums are stored in snapshot files: append only.

enum ch_state {
	CH_STATE_REACHABLE,
	CH_STATE_LEAKED,          // no root reaches it; it stands for its group of leaked blocks
	CH_STATE_LEAKED_INDIRECT, // held by a leaked block
	CH_STATE_UNKNOWN,         // no root reaches it, but roots are missing or a call may hold it
	CH_STATE_COUNT,
};

enum ch_owner_kind {
	CH_OWNER_PROCESS,      // owner 0 alone: the top of the tree, with no label
	CH_OWNER_GROUP,        // "stack", "(leaked)" and the like: it gathers roots and is no variable
	CH_OWNER_GLOBAL,       // also a class or function static
	CH_OWNER_THREAD_LOCAL, //
	CH_OWNER_LOCAL,        // a local or an argument
	CH_OWNER_MEMORY,       // unnamed words: "module+0xoffset", a frame, a mapping
	CH_OWNER_MEMBER,       // "Client.headers", ".cache", "[].clients"
	CH_OWNER_ELEMENTS,     // "[]", "[key]", "*": what the parent's elements or words hold
	CH_OWNER_LEAK,         // a group of leaks; a child of "(leaked)" or "(unreached)"
	CH_OWNER_KIND_COUNT,
};

// What the weakest step of an owner's path rests on.
enum ch_confidence {
	CH_CONFIDENCE_UNKNOWN,  // in a snapshot that does not say
	CH_CONFIDENCE_GUESS,    // a word that may be stale, or a tie between owners
	CH_CONFIDENCE_INFERRED, // shapes, sizes, tags or untyped pointers
	CH_CONFIDENCE_DECLARED, // DWARF, a vtable, a description or a hint
	CH_CONFIDENCE_COUNT,
};

// Why an owner is only a guess.
enum ch_doubt {
	CH_DOUBT_NONE,
	CH_DOUBT_STALE_WORD, // it rests on a word that may be left over, or that points into a block
	CH_DOUBT_TIE,        // another owner has just as good a claim
	CH_DOUBT_COUNT,
};

enum ch_debug_status {
	CH_DEBUG_NOT_LOADED, // its files were not looked for
	CH_DEBUG_MISSING,
	CH_DEBUG_MISMATCH,
	CH_DEBUG_SYMBOLS,
	CH_DEBUG_DWARF,
	CH_DEBUG_STATUS_COUNT,
};

// What a mapped byte serves for.
enum ch_use {
	CH_USE_LIVE,
	CH_USE_CACHED,
	CH_USE_FREE,
	CH_USE_OVERHEAD,
	CH_USE_UNWALKED, // an allocator's, but damaged or not in the dump
	CH_USE_STACKS,
	CH_USE_FILES,
	CH_USE_OTHER,
	CH_USE_RESERVED, // address space that cannot be accessed
	CH_USE_COUNT,
};

enum {
	CH_SAMPLES = 3
};

// The group of owners for what a thread inside malloc or free may have had in hand.
#define CH_GROUP_IN_FLIGHT "(call in flight)"

// No sum in a snapshot is larger, so the difference of two fits a signed integer.
#define CH_MAX_SUM (UINT64_C(1) << 62)

// A node of the owner tree. A parent comes before its children, and siblings differ in label.
struct ch_owner {
	uint32_t parent;
	enum ch_owner_kind kind;
	ch_name label;
	ch_name declared_type; // of the variable or member
	ch_name file;          // of its declaration
	uint32_t line;
	enum ch_confidence confidence;
	enum ch_doubt doubt;
	ch_name library; // with no DWARF, that its untyped blocks or those on the way point into; or 0
};

// Live blocks that are alike. Every live block is in exactly one row, and every table by type,
// owner, module or thread is a sum of rows. A pool's slab is counted in one row, with the bytes
// that are in none of its objects. Those objects have rows of their own, with bytes and no blocks.
struct ch_row {
	uint32_t owner;
	ch_name type;    // 0 when unknown
	ch_name class;   // then what such blocks have in common, as in "392-byte block"; or 0
	ch_name module;  // the base name of the module whose variable or code holds them, or 0
	uint32_t thread; // 1 + the index of the thread whose stack or thread-local holds them, or 0
	enum ch_state state;
	struct ch_tally tally;
	ch_name pool;                 // of such slabs or objects, or 0
	enum ch_state slab_state;     // in a row of objects, that of the slabs that they lie in
	uint64_t objects;             // 0 in a row of blocks or slabs
	uint64_t waste;               // unused capacity of containers, and a pool's slack
	uint64_t samples[CH_SAMPLES]; // of unreached blocks: the lowest addresses, then zeros
};

typedef CH_ARRAY(struct ch_row) ch_rows;

// A pool's slab. What lies in it are objects, and parts that have the slab's own row.
struct ch_snapshot_slab {
	struct ch_range extent;
	uint32_t row;
};

struct ch_size_row {
	uint64_t size, count;
};

// A `void *` member, and the untyped blocks beneath it that a hint might explain.
struct ch_hint_wish {
	ch_name member; // as a hints file spells it
	struct ch_tally untyped;
};

struct ch_snapshot_frame {
	uint64_t pc;
	ch_name function, file, module;
	uint32_t line;
	bool inlined;   // into the next frame
	bool is_signal; // a handler returns to it, and the next frame is what was interrupted
};

struct ch_snapshot_thread {
	uint32_t id;
	CH_ARRAY(struct ch_snapshot_frame) frames; // innermost first
};

struct ch_snapshot_module {
	ch_name path, build_id;
	uint64_t start, end;
	enum ch_debug_status debug;
};

struct ch_snapshot_allocator {
	ch_name name;
	struct ch_tally live, cached, free;
	uint64_t overhead;
};

struct ch_extent {
	uint64_t bytes;
	uint64_t held; // how many of them the dump holds
	uint64_t used; // see enum ch_used_basis
};

// Which bytes count as used.
enum ch_used_basis {
	CH_USED_UNKNOWN,  // the snapshot does not say
	CH_USED_NOT_ZERO, // those of pages that the dump holds, and that are not all zeros
	CH_USED_RESIDENT,
	CH_USED_BASIS_COUNT,
};

enum ch_region_kind {
	CH_REGION_ANONYMOUS, // of CH_USE_OTHER
	CH_REGION_SHARED,    // of CH_USE_FILES, and so is the next
	CH_REGION_FILES,
	CH_REGION_STACKS,
	CH_REGION_KIND_COUNT,
};

// Mappings outside the allocators that are alike. Snapshots are matched by kind, owner and label.
struct ch_region {
	enum ch_region_kind kind;
	uint32_t owner; // 0 when nothing is known to hold them
	ch_name label;  // what they are, with no address, size or count in it
	enum ch_confidence confidence;
	uint64_t count;
	struct ch_extent extent;
	bool is_pool; // slabs, which the outside rows account for; the label is the pool's name
};

// All the mappings of one file, the zero-filled data of one module, or one anonymous mapping.
struct ch_mapping {
	enum ch_use use; // CH_USE_FILES or CH_USE_OTHER
	ch_name path;    // of the file or the module, or 0
	uint64_t start;
	struct ch_extent extent;
};

// The uses add up to all the mappings that the dump describes.
struct ch_account {
	bool is_known;
	struct ch_extent uses[CH_USE_COUNT];
	uint64_t stack_in_use;                // above the stack pointers; 0 when not known
	CH_ARRAY(struct ch_mapping) mappings; // only the largest, and those first
	enum ch_used_basis used_basis;        // if it is unknown, so is what follows
	struct ch_extent shared;              // a part of the files
	CH_ARRAY(struct ch_region) regions; // they add up to the stacks, the files and the other memory
};

// A slab or page is pinned when live blocks take some of it, but at most one part in this many.
enum {
	CH_PINNED_SHARE = 4
};

// One size class of an allocator, or one arena.
struct ch_usage {
	uint32_t allocator;
	enum ch_run_kind kind; // for an arena, CH_RUN_MIXED or CH_RUN_OTHER
	uint64_t key;          // the class's largest size, or the arena's number
	struct ch_tally live, cached, free;
	// Of the free bytes, those in no used page. Where pages cannot tell, it is `released`.
	bool is_returned_known;
	uint64_t returned;
	// Of the free bytes, those that the allocator itself counts as given back or never touched.
	bool is_released_known;
	uint64_t released;
	struct ch_tally pinned; // slabs or pages
};

typedef CH_ARRAY(struct ch_usage) ch_usages;

// Live blocks of one owner and type that lie in pinned slabs or pages.
struct ch_pinner {
	ch_name owner; // its whole path; 0 for the sum of those that there was no room for
	ch_name type;
	struct ch_tally blocks;
	uint64_t pinned; // their share of those pages' bytes
};

// Each table has its largest rows first. Both classes and arenas add up to each allocator.
struct ch_fragmentation {
	bool is_known;
	ch_usages classes, arenas;
	CH_ARRAY(struct ch_pinner) pinners;
};

// No allocation stack is deeper than this. A longer one loses its outermost frames.
enum {
	CH_MAX_CALL_DEPTH = 256
};

// One frame of an allocation stack. Stacks share their callers, so the number of the innermost call
// names a whole stack: follow `caller` until it is 0. A caller comes before its calls.
struct ch_call {
	uint32_t caller;
	struct ch_snapshot_frame frame; // its pc is the return address
	uint64_t offset;                // of the pc in its module
};

// Blocks that one stack allocated.
struct ch_site_row {
	uint32_t call; // 0 for the blocks that have no recorded site
	// 1 + the row that gives their state, type and owner; or 0, in a profile and for `allocated`.
	uint32_t row;
	struct ch_tally in_use, allocated;
};

// Unless they come from a profile, the site rows add up to each row of the snapshot.
struct ch_sites {
	bool is_known;
	bool is_profile;                // nothing else is known of the heap
	bool has_allocated;             //
	uint64_t sampling_period;       // if not 0, the figures are estimates
	CH_ARRAY(struct ch_call) calls; // call 0 is empty
	CH_ARRAY(struct ch_site_row) rows;
	uint32_t *call_of_block; // of each live block, or 0; NULL when not known
};

// References between live blocks, in compressed sparse rows. The sources are the blocks and, after
// them, one more that stands for all roots: source S has the edges from first[S] to first[S + 1].
// Stale pointers in spare capacity or in string bytes are not edges.
struct ch_edges {
	uint32_t *first; // block count + 2 entries; NULL when edges were not asked for
	ch_block *target;
	uint32_t *offset; // of the pointer in its block, saturating; 0 for a root
	uint32_t *via;    // the owner node that names the pointer; for a root, the variable itself
	size_t count;
	// Per block, the edge that gave it its owner, or UINT32_MAX. These edges form a forest.
	uint32_t *owning_edge;
	// Per edge: it is a word that may only look like a pointer, and its target's owning edge is
	// better than that. NULL when none is known to be.
	bool *is_weak;
};

static inline bool ch_edge_is_weak(const struct ch_edges *edges, size_t edge)
{
	return edges->is_weak && edges->is_weak[edge];
}

struct ch_snapshot {
	struct ch_names names;

	ch_name format, cpu, program; // `program` is the executable's path
	uint32_t pid;                 // 0 when not known
	uint32_t signal;              // 0 for none
	uint32_t exception_code;      // of Windows or macOS; 0 for none
	ch_name exception_name;
	bool has_fault_address;
	uint64_t fault_address;
	bool complete;       // false when blocks or roots may be missing; there is then no leak verdict
	bool predates_pools; // it was saved by a release that did not look for any
	ch_warnings warnings;

	CH_ARRAY(struct ch_snapshot_allocator) allocators; // empty when no heap was found
	CH_ARRAY(struct ch_snapshot_module) modules;
	CH_ARRAY(struct ch_snapshot_thread) threads;
	CH_ARRAY(struct ch_owner) owners; // never empty
	ch_rows rows;
	ch_rows outside_rows; // of pools whose slabs are not malloc's; they are numbered after `rows`
	CH_ARRAY(struct ch_size_row) sizes;        // live blocks by usable size, ascending
	CH_ARRAY(struct ch_hint_wish) hint_wishes; // the largest first
	struct ch_account account;
	struct ch_fragmentation fragmentation;
	struct ch_sites sites;
	bool has_stack_only;
	struct ch_tally stack_only; // live blocks that only untyped stack words and registers hold

	// Per block, and only when asked for. In `live`, the objects and parts of each slab stand in
	// its place.
	bool has_blocks;
	struct ch_blocks live, free;
	CH_ARRAY(struct ch_snapshot_slab) slabs; // by address
	uint32_t *row;                           // of each live block
	struct ch_edges edges;
};

// Empty but for owner 0.
struct ch_snapshot *ch_snapshot_create(void);
void ch_snapshot_destroy(struct ch_snapshot *snapshot);
CH_DEFINE_AUTO(ch_snapshot)

void ch_edges_release(struct ch_edges *edges);

// These add the figures, and leave the rest alone.
void ch_extent_add(struct ch_extent *sum, struct ch_extent more);
void ch_usage_add(struct ch_usage *sum, const struct ch_usage *more);
void ch_pinner_add(struct ch_pinner *sum, const struct ch_pinner *more);

// The bytes that are cached or free, and not known to be returned.
static inline uint64_t ch_usage_unused(const struct ch_usage *usage)
{
	return usage->cached.bytes + usage->free.bytes - usage->returned;
}

static inline const char *ch_snapshot_text(const struct ch_snapshot *snapshot, ch_name name)
{
	return ch_names_text(&snapshot->names, name);
}

// By the numbers that `row` and the slabs use.
static inline const struct ch_row *ch_snapshot_row(const struct ch_snapshot *snapshot, size_t row)
{
	size_t inside = snapshot->rows.count;
	return row < inside ? &snapshot->rows.items[row] : &snapshot->outside_rows.items[row - inside];
}

static inline size_t ch_snapshot_row_count(const struct ch_snapshot *snapshot)
{
	return snapshot->rows.count + snapshot->outside_rows.count;
}

static inline bool ch_row_is_of_slabs(const struct ch_row *row)
{
	return row->pool && !row->objects;
}

// The state of the blocks or slabs whose bytes the row has.
static inline enum ch_state ch_row_block_state(const struct ch_row *row)
{
	return row->objects ? row->slab_state : row->state;
}

// Adds a step to a path such as "g_shards[].clients → Client.headers".
void ch_owner_path_extend(struct ch_text *path, const char *label);
// Replaces `path` with the owner's whole path.
void ch_owner_path(const struct ch_snapshot *snapshot, uint32_t owner, struct ch_text *path);

// No owner lies deeper than this.
enum {
	CH_MAX_OWNER_DEPTH = 128
};
