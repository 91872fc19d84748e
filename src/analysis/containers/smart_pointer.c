// std::unique_ptr, std::shared_ptr and std::weak_ptr, and the control blocks behind the last two.
#include "src/analysis/containers/decoder.h"
#include "src/analysis/trace/parts.h"

struct shared_layout {
	uint64_t object, control; // offsets
	const struct ch_type *pointer;
};

struct control_layout {
	uint64_t count, count_size; // the use count
	uint64_t expired;           // its value once the object is gone
	uint64_t object;
	const struct ch_type *type; // of an object that lies in the block
	const struct ch_plan *members;
};

bool ch_decode_unique_ptr(struct ch_tracer *tracer, struct ch_slot *slot)
{
	const struct ch_type *held = ch_type_argument(slot->type, 0);
	const struct ch_plan *plan = ch_plan_compile_members(tracer, slot->type);
	const struct ch_type *target =
	    held && held->kind == CH_TYPE_ARRAY ? ch_type_target(held) : held;
	// The deleter's state, if it has any, is left to be scanned as words.
	for (const struct ch_slot *inner = plan->slots; inner < plan->slots + plan->count; inner++) {
		bool is_typed = inner->scan == ch_scan_pointer && (inner->type == target || !held);
		bool is_void = inner->scan == ch_scan_opaque && target && target->kind == CH_TYPE_VOID;
		if (!is_typed && !is_void)
			continue;
		slot->claim = target == held ? CH_OWNS_ONE : CH_OWNS_MANY;
		slot->scan = inner->scan;
		slot->rank = is_void ? inner->rank : CH_RANK_UNIQUE;
		slot->offset += inner->offset;
		slot->size = inner->size;
		slot->type = inner->type;
		return true;
	}
	return false;
}

// An item's `used` is the object's address, if that is inside the control block.
static void reach_control(struct ch_tracer *tracer, struct ch_queue *queue,
                          const struct ch_item *item, const struct ch_hit *hit)
{
	const struct shared_layout *layout = queue->site->slot->layout;
	struct ch_node *node = queue->site->place.node;
	const struct ch_class *held =
	    hit->block != CH_NO_BLOCK ? ch_class_of(tracer, hit->block) : NULL;
	if (held && held->identity.evidence == CH_EVIDENCE_VTABLE) {
		ch_contend(tracer, queue, item, hit->block, queue->rank);
		return;
	}
	struct ch_identity identity = {0};
	if (hit->block != CH_NO_BLOCK && !hit->offset)
		identity = ch_identify_alone(&tracer->typer, hit);
	if (identity.evidence != CH_EVIDENCE_VTABLE) {
		ch_follow_untyped_instead(tracer, queue, item, hit);
		return;
	}
	if (!ch_contend(tracer, queue, item, hit->block, queue->rank))
		return;
	struct ch_class *class = ch_class_for(tracer, node, &identity, &queue->last_class);
	ch_claim_block(tracer, hit, class, item->edge);
	ch_scan_block(tracer, hit, class, identity.count, identity.count);
	if (!identity.type && item->used) {
		struct ch_hit object = ch_index_find(tracer->index, item->used);
		ch_visit_object(tracer, node, ch_type_target(layout->pointer), &object, item->used);
	}
}

static const struct ch_way strong_way = {.reach = reach_control, .rank = CH_RANK_SHARED};
static const struct ch_way weak_way = {.reach = reach_control, .rank = CH_RANK_REFERENCE};

static void scan_shared(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct shared_layout *layout = site->slot->layout;
	uint64_t object = ch_word_at(tracer, view, layout->object);
	uint64_t control = ch_word_at(tracer, view, layout->control);
	// No control block is smaller than this, so make_shared's object needs no look-up of its own.
	bool is_inside = control && object - control <= 2 * tracer->word;
	if (control)
		ch_follow(tracer, site, &strong_way, view.address + layout->control,
		          (struct ch_item){.address = control, .used = is_inside ? object : 0});
	if (!object || is_inside)
		return;
	ch_site_open(tracer, site);
	site->target = ch_type_target(layout->pointer);
	if (site->target->kind == CH_TYPE_VOID)
		ch_follow_word(tracer, site, view.address + layout->object, object);
	else
		ch_follow_pointer(tracer, site, view.address + layout->object, object);
}

// The object pointer is left alone: it dangles once the object is gone, and until then the control
// block leads to the object.
static void scan_weak(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct shared_layout *layout = site->slot->layout;
	uint64_t control = ch_word_at(tracer, view, layout->control);
	if (control)
		ch_follow(tracer, site, &weak_way, view.address + layout->control,
		          (struct ch_item){.address = control});
}

bool ch_decode_shared_ptr(struct ch_tracer *tracer, struct ch_slot *slot)
{
	struct shared_layout *layout = CH_NEW_LAYOUT(tracer, slot, struct shared_layout);
	slot->scan = scan_shared;
	slot->rank = CH_RANK_SHARED;
	slot->claim = CH_OWNS_ONE;
	layout->pointer = ch_field_find(slot->type, "_M_ptr|__ptr_").type;
	return ch_find_word(tracer, slot, "_M_ptr|__ptr_", &layout->object) &&
	       ch_find_word(tracer, slot, "_M_refcount|__cntrl_", &layout->control) &&
	       layout->pointer->kind == CH_TYPE_POINTER;
}

bool ch_decode_weak_ptr(struct ch_tracer *tracer, struct ch_slot *slot)
{
	bool is_known = ch_decode_shared_ptr(tracer, slot);
	slot->scan = scan_weak;
	return is_known;
}

static void scan_control(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct control_layout *layout = site->slot->layout;
	if (ch_load(view.bytes + layout->count, layout->count_size) == layout->expired)
		return;
	if (layout->members) {
		ch_site_open(tracer, site);
		if (!site->inner[0])
			site->inner[0] = ch_scope_for(tracer, layout->members, site->place);
		ch_scan(tracer, site->inner[0], view);
	} else {
		ch_scan_value(tracer, site, layout->type, ch_view_at(view, layout->object),
		              site->slot->size - layout->object);
	}
}

// The counts follow the vtable pointer. libc++ keeps one less, and its base class is often only
// declared in DWARF.
static struct control_layout *decode_control(struct ch_tracer *tracer, struct ch_slot *slot)
{
	struct control_layout *layout = CH_NEW_LAYOUT(tracer, slot, struct control_layout);
	bool is_libcxx = ch_starts_with(slot->type->bare_name, "std::__shared_ptr");
	slot->scan = scan_control;
	layout->count = tracer->word;
	layout->count_size = is_libcxx ? tracer->word : 4;
	layout->expired = is_libcxx ? UINT64_MAX >> (64 - 8 * tracer->word) : 0;
	return slot->size >= layout->count + 2 * layout->count_size ? layout : NULL;
}

bool ch_decode_control_block(struct ch_tracer *tracer, struct ch_slot *slot)
{
	struct control_layout *layout = decode_control(tracer, slot);
	if (layout)
		layout->members = ch_plan_compile_members(tracer, slot->type);
	return layout;
}

bool ch_decode_control_block_with_object(struct ch_tracer *tracer, struct ch_slot *slot)
{
	struct control_layout *layout = decode_control(tracer, slot);
	if (!layout || !(layout->type = ch_type_argument(slot->type, 0)))
		return false;
	// The object comes last, after the counts and any state of the allocator.
	const struct ch_type_facts *facts = ch_facts(&tracer->typer, layout->type);
	uint64_t counts_end = layout->count + 2 * layout->count_size;
	uint64_t rounded = ch_align_up(facts->size, tracer->word);
	if (!facts->size || rounded > slot->size - counts_end)
		return false;
	layout->object = slot->size - rounded;
	return true;
}
