#include "src/engine/describe/targets.h"

// The pointer may be wrapped in structs that have nothing else.
static const struct ch_target_pointer *find_pointer(struct ch_type_catalog *catalog,
                                                    struct ch_member member, bool is_lent)
{
	struct ch_target_pointer pointer = {.offset = member.offset, .is_lent = is_lent};
	const struct ch_type *type = member.type;
	for (unsigned depth = 0; type && depth < CH_MAX_NESTING; depth++) {
		pointer.wide = ch_type_wide_pointer(type);
		if (pointer.wide || (type->kind == CH_TYPE_POINTER && type->size == catalog->word)) {
			pointer.type = pointer.wide ? pointer.wide->target : ch_type_target(type);
			return ch_arena_copy(&catalog->arena, &pointer, 1, sizeof(pointer));
		}
		struct ch_members members = ch_type_members(type);
		const struct ch_type *inner = NULL;
		CH_FOR_EACH_MEMBER (each, members) {
			if (!inner && !each->offset && each->type->size && ch_member_fits(each, type->size))
				inner = each->type;
		}
		type = inner;
	}
	return NULL;
}

void ch_target_bind(struct ch_binding *binding, const char *path, struct ch_container *layout)
{
	struct ch_member member = {.type = binding->type};
	if (strcmp(path, "$this") == 0 || ch_member_find(binding->type, path, &member))
		layout->target = find_pointer(binding->catalog, member, false);
	if (!layout->target) {
		ch_binding_fail(binding, "there is no pointer `%s`", path);
		return;
	}
	uint64_t size = (layout->target->wide ? 2 : 1) * binding->catalog->word;
	ch_ranges_add(binding->mentioned, member.offset, member.offset + size);
}

const struct ch_container *ch_lent_target_of(struct ch_type_catalog *catalog,
                                             const struct ch_type *type)
{
	if (!ch_type_wide_pointer(type))
		return NULL;
	struct ch_container layout = {
	    .shape = CH_SHAPE_TARGET,
	    .holding = CH_HOLDS_BORROWED,
	    .others = CH_OTHERS_NOTHING,
	    .target = find_pointer(catalog, (struct ch_member){.type = type}, true),
	};
	return ch_arena_copy(&catalog->arena, &layout, 1, sizeof(layout));
}

static struct ch_target whole(struct ch_type_catalog *catalog, const struct ch_type *type)
{
	return (struct ch_target){
	    .name = ch_catalog_name(catalog, type), .type = type, .size = type->size};
}

// A vtable starts with the drop function, the size and the alignment.
static struct ch_target read_vtable(struct ch_type_catalog *catalog, const struct ch_type *declared,
                                    uint64_t vtable)
{
	unsigned word = catalog->word;
	uint8_t bytes[2 * sizeof(uint64_t)];
	if (!ch_symbols_read(catalog->symbols, vtable + word, 2 * word, bytes))
		return (struct ch_target){0};
	uint64_t size = ch_load(bytes, word), alignment = ch_load(bytes + word, word);
	if (size > UINT32_MAX || alignment - 1 >= UINT32_MAX || alignment & (alignment - 1))
		return (struct ch_target){0};
	const struct ch_type *tail = ch_symbols_rust_vtable(catalog->symbols, vtable);
	const struct ch_type *type =
	    tail && tail->size == size ? ch_type_with_tail(declared, tail, alignment) : NULL;
	if (type)
		return whole(catalog, type);
	return (struct ch_target){.name = ch_catalog_name(catalog, declared),
	                          .size = ch_align_up(declared->size, alignment) + size};
}

static const struct ch_target *kept_target(struct ch_type_catalog *catalog,
                                           const struct ch_wide_pointer *wide, uint64_t vtable)
{
	const uint64_t key[] = {(uintptr_t)wide, vtable};
	uint64_t hash = ch_hash_bytes(key, sizeof(key));
	const struct ch_target *known = ch_map_get(&catalog->targets, hash).constant;
	if (known)
		return known;
	ch_will_change_shared();
	struct ch_target target = {.type = wide->element, .start = wide->offset};
	if (!wide->element)
		target = read_vtable(catalog, wide->target, vtable);
	else if (wide->element != wide->target)
		target.name = ch_catalog_name(catalog, wide->target);
	else
		target.name = ch_names_add_safe(catalog->names, wide->target_name);
	known = ch_arena_copy(&catalog->arena, &target, 1, sizeof(target));
	return ch_map_at(&catalog->targets, hash)->constant = known;
}

struct ch_target ch_target_of(struct ch_type_catalog *catalog,
                              const struct ch_target_pointer *pointer, uint64_t second)
{
	const struct ch_wide_pointer *wide = pointer->wide;
	if (!wide)
		return whole(catalog, pointer->type);
	if (!wide->element)
		return ch_process_module(catalog->process, second) ? *kept_target(catalog, wide, second)
		                                                   : (struct ch_target){0};
	struct ch_target target = *kept_target(catalog, wide, 0);
	target.count = second;
	if (__builtin_mul_overflow(second, wide->element->size, &target.size) ||
	    __builtin_add_overflow(target.size, target.start, &target.size))
		target.size = 0;
	return target;
}
