#include "src/engine/value/wrappers.h"

#include "src/engine/describe/targets.h"

static enum ch_content pointed(const struct ch_type *type, uint64_t address, struct ch_lvalue *ret)
{
	*ret = ch_lvalue_at(type, address);
	return address ? CH_CONTENT_POINTED : CH_CONTENT_EMPTY;
}

static enum ch_content in_place(const struct ch_reader *reader, struct ch_lvalue wrapper,
                                const struct ch_container *layout, struct ch_view view,
                                struct ch_lvalue *ret)
{
	const struct ch_type *type =
	    layout->argument ? ch_type_argument(wrapper.type, ch_evaluate(layout->argument, view))
	                     : layout->element.value;
	*ret = ch_lvalue_at(type, ch_evaluate(layout->addresses[0], view));
	uint64_t offset = ret->address - view.address, size = ch_lvalue_size(reader, wrapper);
	return type && offset < size && ch_lvalue_size(reader, *ret) <= size - offset
	           ? CH_CONTENT_INSIDE
	           : CH_CONTENT_UNKNOWN;
}

static enum ch_content erased(const struct ch_reader *reader, const struct ch_container *layout,
                              struct ch_view view, struct ch_lvalue *ret)
{
	uint64_t manager = ch_evaluate(layout->manager, view), pointer;
	if (!manager)
		return CH_CONTENT_EMPTY;
	const struct ch_type *class = ch_symbols_function_class(reader->catalog->symbols, manager);
	bool is_inside = false;
	*ret = ch_lvalue_at(class ? ch_stored_type(reader->catalog, class, &is_inside) : NULL,
	                    ch_evaluate(layout->addresses[0], view));
	if (ret->type && is_inside)
		return CH_CONTENT_INSIDE;
	return ret->type && ch_memory_word(reader->index->memory, ret->address, &pointer)
	           ? pointed(ret->type, pointer, ret)
	           : CH_CONTENT_UNKNOWN;
}

static enum ch_content described(const struct ch_reader *reader, struct ch_lvalue wrapper,
                                 const struct ch_container *layout, struct ch_view view,
                                 struct ch_lvalue *ret)
{
	unsigned word = reader->catalog->word;
	if (layout->shape != CH_SHAPE_VALUE && layout->shape != CH_SHAPE_ERASED &&
	    layout->shape != CH_SHAPE_POLYMORPHIC && layout->shape != CH_SHAPE_TARGET)
		return CH_CONTENT_UNKNOWN;
	if (layout->condition && !ch_evaluate(layout->condition, view))
		return CH_CONTENT_EMPTY;
	if (layout->valid && !ch_evaluate(layout->valid, view))
		return CH_CONTENT_UNKNOWN;
	if (layout->shape == CH_SHAPE_VALUE)
		return in_place(reader, wrapper, layout, view, ret);
	if (layout->shape == CH_SHAPE_ERASED)
		return erased(reader, layout, view, ret);
	if (layout->shape == CH_SHAPE_TARGET) {
		const struct ch_target_pointer *target = layout->target;
		return pointed(target->wide ? NULL : target->type,
		               ch_load(view.bytes + target->offset, word), ret);
	}
	if (layout->object.type)
		return pointed(ch_type_target(layout->object.type),
		               ch_load(view.bytes + layout->object.offset, word), ret);
	return pointed(NULL, ch_evaluate(layout->addresses[0], view), ret);
}

static bool has_data(const struct ch_type *type, unsigned depth)
{
	if (!ch_type_is_record(type) || !type->complete || type->size > 1 || depth > CH_MAX_NESTING)
		return type->size || !type->complete;
	struct ch_members members = ch_type_members(type);
	// Following one member alone keeps this linear, whatever DWARF claims.
	return members.count && has_data(members.items[members.count - 1].type, depth + 1);
}

// The only member that holds data, as in std::atomic and each layer of std::unique_ptr.
static const struct ch_member *only_member(const struct ch_type *type)
{
	const struct ch_member *only = NULL;
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (!has_data(member->type, 0))
			continue;
		if (only || !ch_member_fits(member, type->size))
			return NULL;
		only = member;
	}
	return only;
}

enum ch_content ch_content_of(const struct ch_reader *reader, struct ch_lvalue wrapper,
                              struct ch_lvalue *ret)
{
	struct ch_view view = ch_lvalue_view(reader, wrapper);
	if (!view.bytes || wrapper.bit_size || !ch_type_is_record(wrapper.type))
		return CH_CONTENT_UNKNOWN;
	const struct ch_container *layout = ch_container_of(reader->catalog, wrapper.type);
	if (ch_is_container(reader->catalog, wrapper.type))
		return described(reader, wrapper, layout, view, ret);
	const struct ch_type_facts *facts = ch_catalog_facts(reader->catalog, wrapper.type);
	const struct ch_variants *variants = ch_type_variants(wrapper.type);
	const struct ch_member *member = NULL;
	if (variants) {
		size_t number = ch_variant_in_use(variants, view.bytes);
		member = number == CH_NO_VARIANT ? NULL : &ch_type_members(wrapper.type).items[number];
		if (member && !ch_type_members(member->type).count)
			return facts->is_transparent ? CH_CONTENT_EMPTY : CH_CONTENT_UNKNOWN;
	} else if (facts->is_library || facts->is_hidden || facts->is_transparent) {
		member = only_member(wrapper.type);
	}
	if (!member)
		return CH_CONTENT_UNKNOWN;
	*ret = ch_lvalue_of(member, wrapper.address);
	return CH_CONTENT_INSIDE;
}
