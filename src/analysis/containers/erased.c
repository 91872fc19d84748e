// std::function and std::any. The stored type is known only to a manager function, whose class has
// it as a template argument, or in libc++'s function to a vtable.
#include "src/analysis/containers/decoder.h"

struct erased_layout {
	uint64_t manager, storage, storage_size;
};

// An item's `used` is the stored type.
static void reach_stored(struct ch_tracer *tracer, struct ch_queue *queue,
                         const struct ch_item *item, const struct ch_hit *hit)
{
	const struct ch_type *type;
	memcpy(&type, &item->used, sizeof(type));
	if (!ch_index_is_block_of(tracer->index, hit, ch_facts(&tracer->typer, type)->size)) {
		ch_follow_untyped_instead(tracer, queue, item, hit);
		return;
	}
	if (!ch_contend(tracer, queue, item, hit->block, queue->rank))
		return;
	struct ch_identity identity = {
	    .name = ch_typer_name(&tracer->typer, type), .type = type, .evidence = CH_EVIDENCE_OWNED};
	if (ch_starts_with(type->bare_name, "std::__function::")) {
		struct ch_identity dynamic = ch_identify_alone(&tracer->typer, hit);
		identity = dynamic.name ? dynamic : identity;
	}
	struct ch_class *class =
	    ch_class_for(tracer, queue->site->place.node, &identity, &queue->last_class);
	ch_claim_block(tracer, hit, class, item->edge);
	ch_scan_block(tracer, hit, class, 0, 0);
}

static const struct ch_way stored_way = {.reach = reach_stored, .rank = CH_RANK_UNIQUE};

static void scan_stored(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view,
                        const struct ch_type *type, bool is_inside)
{
	const struct erased_layout *layout = site->slot->layout;
	struct ch_view storage = ch_view_at(view, layout->storage);
	if (is_inside || !type || !ch_facts(&tracer->typer, type)->size)
		ch_scan_value(tracer, site, type, storage, layout->storage_size);
	else
		ch_follow(
		    tracer, site, &stored_way, storage.address,
		    (struct ch_item){.address = ch_word_at(tracer, storage, 0), .used = (uintptr_t)type});
}

static const struct ch_type *manager_class(struct ch_tracer *tracer, uint64_t manager)
{
	union ch_value *known = ch_map_at(&tracer->managers, manager);
	if (!known->constant) {
		const struct ch_type *class = ch_symbols_function_class(tracer->typer.symbols, manager);
		known->constant = class ? (const void *)class : tracer;
	}
	return known->constant == tracer ? NULL : known->constant;
}

static void scan_libstdcxx_function(struct ch_tracer *tracer, struct ch_site *site,
                                    struct ch_view view)
{
	const struct erased_layout *layout = site->slot->layout;
	uint64_t manager = ch_word_at(tracer, view, layout->manager);
	if (!manager)
		return;
	// _Function_handler<Signature, Functor>, or before GCC 10 _Base_manager<Functor>.
	const struct ch_type *class = manager_class(tracer, manager);
	const struct ch_type *type =
	    class ? ch_type_argument(class, ch_ends_with(class->bare_name, "_Function_handler")) : NULL;
	bool is_small = type && ch_facts(&tracer->typer, type)->size <= layout->storage_size;
	bool is_inside = is_small && !ch_type_is_nontrivial(type);
	scan_stored(tracer, site, view, type, is_inside);
	// DWARF does not say outright whether a type is trivially copyable, so allow for the other.
	if (is_small)
		ch_scan_words(tracer, site, ch_view_at(view, layout->storage),
		              is_inside ? tracer->word : CH_MAX(type->size, tracer->word));
}

static void scan_libcxx_function(struct ch_tracer *tracer, struct ch_site *site,
                                 struct ch_view view)
{
	const struct erased_layout *layout = site->slot->layout;
	uint64_t target = ch_word_at(tracer, view, layout->manager);
	if (!target)
		return;
	const uint8_t *bytes = ch_index_bytes(tracer->index, target, tracer->word);
	const struct ch_vtable *vtable = bytes ? ch_typer_vtable(&tracer->typer, bytes) : NULL;
	const struct ch_type *type = vtable ? vtable->type : NULL;
	if (target == view.address + layout->storage)
		scan_stored(tracer, site, view, type, true);
	else if (type)
		ch_follow(tracer, site, &stored_way, view.address + layout->manager,
		          (struct ch_item){.address = target, .used = (uintptr_t)type});
	else
		ch_scan_untyped(tracer, site, view);
}

static void scan_any(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct erased_layout *layout = site->slot->layout;
	uint64_t manager = ch_word_at(tracer, view, layout->manager);
	if (!manager)
		return;
	const struct ch_type *class = manager_class(tracer, manager);
	bool is_inside = class && (ch_ends_with(class->bare_name, "_Manager_internal") ||
	                           ch_ends_with(class->bare_name, "_SmallHandler"));
	scan_stored(tracer, site, view, class ? ch_type_argument(class, 0) : NULL, is_inside);
}

static bool decode(struct ch_tracer *tracer, struct ch_slot *slot, const char *manager,
                   const char *storage)
{
	struct erased_layout *layout = CH_NEW_LAYOUT(tracer, slot, struct erased_layout);
	if (!ch_find_word(tracer, slot, manager, &layout->manager) ||
	    !ch_find_word(tracer, slot, storage, &layout->storage))
		return false;
	layout->storage_size =
	    (layout->manager > layout->storage ? layout->manager : slot->size) - layout->storage;
	return layout->storage_size >= tracer->word;
}

bool ch_decode_function(struct ch_tracer *tracer, struct ch_slot *slot)
{
	bool is_libcxx = ch_field_find(slot->type, "__buf_").type;
	slot->scan = is_libcxx ? scan_libcxx_function : scan_libstdcxx_function;
	return decode(tracer, slot, "_M_manager|__f_.__f_", "_M_functor|__buf_");
}

bool ch_decode_any(struct ch_tracer *tracer, struct ch_slot *slot)
{
	slot->scan = scan_any;
	return decode(tracer, slot, "_M_manager|__h|__h_", "_M_storage|__s|__s_");
}
