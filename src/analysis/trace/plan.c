#include "src/analysis/trace/plan.h"

#include "src/analysis/containers/containers.h"
#include "src/analysis/trace/chains.h"
#include "src/analysis/trace/pointer.h"
#include "src/analysis/trace/scan.h"
#include "src/analysis/trace/shapes.h"
#include "src/analysis/trace/unions.h"
#include "src/analysis/types/layout.h"
#include "src/analysis/types/words.h"

// What a type has beyond this many members is scanned as untyped words.
enum {
	MOST_PARTS = 1 << 16
};

#define CHAIN_WORDS "next hnext nxt link succ forward sibling chain"
#define BRANCH_WORDS "left right child lchild rchild"
#define BACK_WORDS                                                                                 \
	"prev pprev prv parent owner back backward tail last cursor current cur peer self up pred"
// A pointer just past a block is the start of the next one in most allocators.
#define END_WORDS "end limit endp"

struct planner {
	struct ch_tracer *tracer;
	struct ch_plan *plan;
	CH_ARRAY(struct ch_slot) slots;
	ch_ranges small; // the members that have no slot, being too small for a pointer or no integer
	unsigned parts, chains;
	bool has_branches;
};

// A value inside the type that is being compiled.
struct part {
	const struct ch_type *type;
	uint64_t offset;
	const struct ch_access *step;
	const char *name;             // of the member, or NULL
	const struct part *outer;     // the struct that it is a member of, or NULL
	const struct ch_type *holder; // the innermost type around it that has a name
	bool is_base;
	unsigned depth;
};

static void add_part(struct planner *planner, const struct part *part);

static uint64_t size_of(const struct planner *planner, const struct ch_type *type)
{
	return ch_facts(&planner->tracer->typer, type)->size;
}

static struct ch_slot slot_for(const struct planner *planner, const struct part *part,
                               ch_slot_scanner *scan, enum ch_rank rank)
{
	return (struct ch_slot){.scan = scan,
	                        .offset = part->offset,
	                        .size = size_of(planner, part->type),
	                        .step = part->step,
	                        .type = part->type,
	                        .rank = rank};
}

static const struct ch_access *keep_step(struct planner *planner, struct ch_access step)
{
	return ch_arena_copy(&planner->tracer->arena, &step, 1, sizeof(step));
}

// `prev` beside `next`, or `tqe_prev` beside `tqe_next`.
static int8_t find_back_link(const struct planner *planner, const struct part *part)
{
	if (!part->name || !ch_ends_with(part->name, "next"))
		return 0;
	size_t stem = strlen(part->name) - strlen("next");
	int64_t word = planner->tracer->word;
	struct ch_members siblings = ch_type_members(part->outer->type);
	CH_FOR_EACH_MEMBER (sibling, siblings) {
		int64_t distance = part->outer->offset + sibling->offset - part->offset;
		if ((distance == word || distance == -word) && sibling->type->kind == CH_TYPE_POINTER &&
		    sibling->name && strncmp(sibling->name, part->name, stem) == 0 &&
		    (strcmp(sibling->name + stem, "prev") == 0 ||
		     strcmp(sibling->name + stem, "pprev") == 0))
			return distance;
	}
	return 0;
}

// The levels of a skip list's node. Several lead to one node, which would make them seem to borrow.
static bool is_skip_level(const struct part *part, const struct ch_type *target)
{
	if (!ch_name_has_word(part->name, CHAIN_WORDS))
		return false;
	const struct ch_type *levels = ch_type_last_array(target).type;
	return levels && part->outer && ch_type_target(levels) == part->outer->type;
}

static void mark_link(struct planner *planner, const struct part *part, struct ch_slot *slot)
{
	const struct part *linked = part->outer;
	while (linked && linked->type != slot->type)
		linked = linked->outer;
	if (!linked) {
		if (is_skip_level(part, slot->type) && slot->rank == CH_RANK_POINTER)
			slot->rank = CH_RANK_COLLECTION;
		return;
	}
	bool is_pure = ch_facts(&planner->tracer->typer, slot->type)->is_link;
	bool is_branch = ch_name_has_word(part->name, BRANCH_WORDS);
	bool is_forward = slot->rank == CH_RANK_POINTER;
	if (!is_pure && !is_branch && !ch_name_has_word(part->name, CHAIN_WORDS " prev parent"))
		return;
	slot->link = linked->outer ? CH_LINK_EMBEDDED : CH_LINK_WHOLE;
	slot->link_offset = part->offset - linked->offset;
	if (is_pure || !linked->outer)
		slot->step = linked->step;
	if (is_forward) {
		slot->rank = CH_RANK_LINK;
		slot->back_offset = find_back_link(planner, part);
		planner->has_branches |= is_branch;
		planner->chains += !is_branch;
	}
	if (is_forward && !is_pure && part->outer->outer == linked && !part->outer->is_base &&
	    !ch_type_is_library(part->outer->type)) {
		slot->scan = ch_scan_chained;
		slot->entry_offset = part->outer->offset - linked->offset;
	}
}

// `tqh_first` in <sys/queue.h>, or `rbh_root` in <sys/tree.h>.
static bool is_queue_head(const char *name)
{
	return name && (ch_ends_with(name, "h_first") || ch_ends_with(name, "h_root")) &&
	       strcspn(name, "_") > 1;
}

static bool is_member_of(const struct part *part, const char *type)
{
	return part->name && strcmp(part->outer->type->bare_name, type) == 0;
}

// uthash's `void *next` runs through all the items of a table, and its buckets only refer to them.
static void adapt_to_uthash(const struct part *part, struct ch_slot *slot)
{
	if (is_member_of(part, "UT_hash_handle") && part->outer->outer &&
	    strcmp(part->name, "next") == 0)
		slot->type = part->outer->outer->type;
	else if (strcmp(slot->type->bare_name, "UT_hash_handle") == 0)
		slot->rank = CH_RANK_REFERENCE;
}

static void find_count(struct planner *planner, const struct part *part, struct ch_slot *slot)
{
	if (!part->outer || !part->name)
		return;
	uint64_t own = part->offset - part->outer->offset;
	struct ch_members siblings = ch_type_members(part->outer->type);
	CH_FOR_EACH_MEMBER (sibling, siblings) {
		uint64_t distance = CH_MAX(sibling->offset, own) - CH_MIN(sibling->offset, own);
		if (distance < 4 * planner->tracer->word && slot->count_count < CH_LENGTH(slot->counts) &&
		    sibling->name && sibling->type->kind == CH_TYPE_INTEGER && sibling->type->size <= 8 &&
		    !sibling->bit_size && ch_member_fits(sibling, part->outer->type->size) &&
		    (ch_name_counts(sibling->name, part->name) ||
		     ch_name_counts(sibling->name, slot->type->bare_name))) {
			slot->counts[slot->count_count].offset = (int64_t)(sibling->offset - own);
			slot->counts[slot->count_count++].size = sibling->type->size;
		}
	}
}

static void add_pointer(struct planner *planner, const struct part *part)
{
	struct ch_slot slot = slot_for(planner, part, ch_scan_pointer, CH_RANK_POINTER);
	slot.type = ch_type_target(part->type);
	if (slot.type->kind == CH_TYPE_FUNCTION)
		return;
	adapt_to_uthash(part, &slot);
	// `T **pprev` and `T **last` point at a link, which need not be in an array of them.
	bool looks_back = ch_name_has_word(part->name, BACK_WORDS);
	bool is_end = ch_name_has_word(part->name, END_WORDS) && !ch_type_links_itself(slot.type) &&
	              !ch_name_has_word(part->name, "point front back");
	if (slot.type->kind == CH_TYPE_VOID || slot.type->kind == CH_TYPE_OTHER) {
		slot = slot_for(planner, part, ch_scan_opaque, CH_RANK_OPAQUE);
	} else if (is_end || (looks_back && slot.type->kind == CH_TYPE_POINTER)) {
		slot = slot_for(planner, part, ch_scan_opaque, CH_RANK_WORD);
	} else {
		if (part->type->is_reference || (ch_type_is_record(slot.type) && looks_back))
			slot.rank = CH_RANK_REFERENCE;
		mark_link(planner, part, &slot);
		if (!slot.link && is_queue_head(part->name) && slot.rank == CH_RANK_POINTER) {
			slot.scan = ch_scan_chained;
			slot.layout = part->name;
			slot.rank = CH_RANK_COLLECTION;
		} else if (!slot.link && !ch_type_is_bytes(slot.type)) {
			find_count(planner, part, &slot);
		}
	}
	CH_PUSH(&planner->slots, slot);
}

static void add_array(struct planner *planner, const struct part *part)
{
	struct ch_slot slot = slot_for(planner, part, ch_scan_array, CH_RANK_WORD);
	slot.type = ch_type_target(part->type);
	if (ch_type_is_bytes(slot.type)) {
		planner->plan->has_bytes |= slot.size >= 8 || part->type->count <= 1;
		// A class template's bytes are often the room for objects of its argument.
		bool is_room = part->outer && part->outer->type->is_cxx &&
		               slot.size >= 3 * planner->tracer->word &&
		               ch_ends_with(ch_type_name(part->outer->type), ">");
		slot.scan = is_room ? ch_scan_undescribed : ch_scan_untyped;
	} else {
		slot.step = keep_step(planner, (struct ch_access){.before = part->step, .elements = "[]"});
	}
	CH_PUSH(&planner->slots, slot);
}

// The member that a list's or a tree's head has for its first element adds nothing to a path:
// `tqh_first` in <sys/queue.h>, or the one member of the kernel's hlist_head and rb_root.
static bool is_chain_head(const struct part *outer, const struct ch_member *member)
{
	if (member->type->kind != CH_TYPE_POINTER)
		return false;
	return is_queue_head(member->name) || (ch_type_members(outer->type).count == 1 &&
	                                       ch_type_is_link(ch_type_target(member->type)));
}

// A path names the user's member, and not the insides of the library's class that it is.
static bool hides_members(const struct ch_type *type)
{
	return ch_type_is_library(type) || ch_starts_with(type->bare_name, "boost::") ||
	       ch_starts_with(type->bare_name, "absl::") ||
	       ch_starts_with(type->bare_name, "nlohmann::");
}

static struct part member_part(struct planner *planner, const struct part *outer,
                               const struct ch_member *member)
{
	bool has_name = outer->type->bare_name[0] || outer->type->is_lambda || !outer->holder;
	struct part part = {
	    .type = member->type,
	    .offset = outer->offset + member->offset,
	    .step = outer->step,
	    .name = member->name,
	    .outer = outer,
	    .holder = has_name ? outer->type : outer->holder,
	    .is_base = member->is_base,
	    .depth = outer->depth + 1,
	};
	// An atomic pointer is what the user's member says that it is.
	if (ch_starts_with(outer->type->bare_name, "std::") && strstr(outer->type->bare_name, "atomic"))
		part.name = outer->name;
	struct ch_access step = {.before = outer->step, .member = member, .holder = part.holder};
	if (!member->name || is_chain_head(outer, member))
		return part;
	if (!hides_members(part.holder)) {
		part.step = keep_step(planner, step);
	} else if (strcmp(part.holder->bare_name, "std::pair") == 0) {
		step.elements = strcmp(member->name, "first") == 0 ? ".first" : ".second";
		part.step = keep_step(planner, step);
	}
	return part;
}

static void add_list(struct planner *planner, const struct part *outer, struct ch_members members)
{
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->is_vtable_pointer || member->offset > planner->plan->size)
			continue;
		struct part part = member_part(planner, outer, member);
		if (member->bit_size)
			ch_ranges_add(&planner->small, part.offset,
			              part.offset + (member->bit_offset + member->bit_size + 7) / 8);
		else
			add_part(planner, &part);
	}
}

static void add_members(struct planner *planner, const struct part *part)
{
	add_list(planner, part, ch_type_members(part->type));
	if (!part->is_base)
		add_list(planner, part, ch_type_virtual_bases(part->type));
}

// Room for an object that may or may not be there. The shape of a container is proof enough.
static bool is_raw_storage(const struct ch_type *type)
{
	return type->is_cxx && strstr(type->bare_name, "aligned_storage");
}

static void add_record(struct planner *planner, const struct part *part)
{
	struct ch_slot slot = slot_for(planner, part, NULL, CH_RANK_UNIQUE);
	if (ch_container_compile(planner->tracer, &slot)) {
		CH_PUSH(&planner->slots, slot);
		if (ch_container_has_state(part->type))
			CH_PUSH(&planner->slots, slot_for(planner, part, ch_scan_untyped, CH_RANK_WORD));
	} else if (is_raw_storage(part->type)) {
		planner->plan->has_bytes = true;
		CH_PUSH(&planner->slots, slot_for(planner, part, ch_scan_undescribed, CH_RANK_WORD));
	} else if (part->type->kind == CH_TYPE_UNION) {
		const struct part *outer = part->outer;
		ch_union_compile(planner->tracer, part->holder, outer ? outer->type : NULL,
		                 outer ? part->offset - outer->offset : 0, &slot);
		planner->plan->has_bytes = true;
		CH_PUSH(&planner->slots, slot);
	} else {
		add_members(planner, part);
	}
}

static void add_part(struct planner *planner, const struct part *part)
{
	const struct ch_type *type = part->type;
	uint64_t size = size_of(planner, type), whole = planner->plan->size;
	if (++planner->parts > MOST_PARTS || part->depth > CH_MAX_NESTING || part->offset > whole ||
	    size > whole - part->offset)
		return;
	bool is_word = size == planner->tracer->word;
	if (type->kind == CH_TYPE_POINTER && is_word) {
		add_pointer(planner, part);
	} else if (type->kind == CH_TYPE_INTEGER && is_word) {
		bool is_address = ch_name_has_word(ch_type_name(type), "uintptr intptr");
		CH_PUSH(&planner->slots, slot_for(planner, part, ch_scan_opaque,
		                                  is_address ? CH_RANK_OPAQUE : CH_RANK_WORD));
	} else if (type->kind == CH_TYPE_ARRAY) {
		add_array(planner, part);
	} else if (ch_type_is_record(type) && size) {
		add_record(planner, part);
	} else if (ch_type_is_record(type) && !type->complete) {
		// Such as a stream, which the library's own DWARF describes. fill_gaps gives it its size.
		CH_PUSH(&planner->slots, slot_for(planner, part, ch_scan_undescribed, CH_RANK_WORD));
	} else {
		ch_ranges_add(&planner->small, part->offset, part->offset + size);
	}
}

static int by_offset(const void *left, const void *right)
{
	const struct ch_slot *a = left, *b = right;
	return a->offset != b->offset ? CH_COMPARE(a->offset, b->offset) : CH_COMPARE(a->size, b->size);
}

// A word that is partly padding holds no pointer, but often most of a stale one. Anything longer
// than padding may be a member that DWARF did not tell of.
static void fill_gap(struct planner *planner, struct ch_range gap)
{
	uint64_t word = planner->tracer->word;
	ch_ranges padding = {0};
	for (struct ch_range rest = gap, bare; ch_ranges_next_gap(&planner->small, &rest, &bare);) {
		if (bare.end - bare.start < word)
			CH_PUSH(&padding, bare);
	}
	planner->plan->has_padding |= padding.count > 0;
	for (struct ch_range rest = gap, data; ch_ranges_next_gap(&padding, &rest, &data);) {
		if (data.end - data.start >= word)
			CH_PUSH(&planner->slots, (struct ch_slot){.scan = ch_scan_untyped,
			                                          .offset = data.start,
			                                          .size = data.end - data.start,
			                                          .rank = CH_RANK_WORD});
	}
	CH_ARRAY_RELEASE(&padding);
}

static void fill_gaps(struct planner *planner)
{
	CH_SORT(&planner->slots, by_offset);
	ch_ranges_normalize(&planner->small);
	// A vtable pointer is no reference to the heap, and skipping it leaves most classes no gap.
	bool has_vtable = ch_facts(&planner->tracer->typer, planner->plan->type)->is_polymorphic;
	uint64_t covered = has_vtable ? planner->tracer->word : 0;
	for (size_t i = 0, count = planner->slots.count; i <= count; i++) {
		uint64_t start = i < count ? planner->slots.items[i].offset : planner->plan->size;
		if (start > covered)
			fill_gap(planner, (struct ch_range){covered, start});
		if (i == count)
			break;
		struct ch_slot *slot = &planner->slots.items[i];
		if (slot->scan == ch_scan_undescribed && !slot->size)
			slot->size = (i + 1 < count ? slot[1].offset : planner->plan->size) - start;
		covered = CH_MAX(covered, start + slot->size);
	}
	CH_SORT(&planner->slots, by_offset);
	CH_ARRAY_RELEASE(&planner->small);
}

static struct planner begin(struct ch_tracer *tracer, const struct ch_type *type)
{
	struct ch_plan *plan = CH_ARENA_NEW(&tracer->arena, struct ch_plan);
	plan->id = ++tracer->plan_count;
	plan->type = type;
	plan->size = ch_facts(&tracer->typer, type)->size;
	plan->has_bytes = ch_type_is_bytes(type);
	return (struct planner){.tracer = tracer, .plan = plan};
}

static const struct ch_plan *finish(struct planner *planner)
{
	fill_gaps(planner);
	struct ch_plan *plan = planner->plan;
	plan->count = planner->slots.count;
	plan->slots = ch_arena_copy(&planner->tracer->arena, planner->slots.items, plan->count,
	                            sizeof(*plan->slots));
	CH_ARRAY_RELEASE(&planner->slots);

	struct ch_field tail = ch_type_last_array(plan->type);
	plan->only_words = !plan->has_padding;
	for (struct ch_slot *slot = plan->slots; slot < plan->slots + plan->count; slot++) {
		bool is_untyped = slot->scan == ch_scan_untyped ||
		                  (slot->scan == ch_scan_opaque && slot->rank == CH_RANK_WORD);
		plan->has_types |= !is_untyped;
		plan->only_words &= is_untyped && !slot->step;
		// With several chains, such as a hash chain and an LRU list, none is the owner by right.
		if (slot->rank == CH_RANK_LINK && planner->chains + planner->has_branches > 1)
			slot->rank = CH_RANK_COLLECTION;
		if (tail.type && slot->offset == tail.offset && slot->type == ch_type_target(tail.type))
			plan->tail = slot;
	}
	return plan;
}

const struct ch_plan *ch_plan_compile(struct ch_tracer *tracer, const struct ch_type *type)
{
	struct planner planner = begin(tracer, type);
	add_part(&planner, &(struct part){.type = type});
	return finish(&planner);
}

const struct ch_plan *ch_plan_compile_members(struct ch_tracer *tracer, const struct ch_type *type)
{
	struct planner planner = begin(tracer, type);
	add_members(&planner, &(struct part){.type = type});
	return finish(&planner);
}

const struct ch_plan *ch_plan_compile_alternative(struct ch_tracer *tracer,
                                                  const struct ch_type *holder,
                                                  const struct ch_member *member)
{
	struct planner planner = begin(tracer, member->type);
	struct part part = {.type = member->type, .holder = holder};
	if (member->name && !hides_members(holder))
		part.step = keep_step(&planner, (struct ch_access){.member = member, .holder = holder});
	add_part(&planner, &part);
	return finish(&planner);
}
