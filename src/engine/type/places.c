#include "src/engine/type/places.h"

#include "src/engine/type/hints.h"

#include <inttypes.h>

enum {
	MOST_BASES = 32,
	MOST_LEVELS = 4 // containers can nest without end through std::any, or pointers to pointers
};

typedef CH_ARRAY(ch_name) name_list;

// In C, a struct derives from the one that it starts with, unless that is only a link.
static void add_bases(struct ch_scanner *scanner, const struct ch_type *type, name_list *bases)
{
	struct ch_members lists[] = {ch_type_members(type), ch_type_virtual_bases(type)};
	for (size_t i = 0; i < CH_LENGTH(lists); i++) {
		CH_FOR_EACH_MEMBER (member, lists[i]) {
			bool is_first = !type->is_cxx && !type->is_rust && member == lists[0].items &&
			                !member->offset && member->type->kind == CH_TYPE_STRUCT &&
			                !ch_facts_of(scanner, member->type)->is_link;
			if ((!member->is_base && !i && !is_first) || bases->count >= MOST_BASES)
				continue;
			CH_PUSH(bases, ch_catalog_name(scanner->catalog, member->type));
			add_bases(scanner, member->type, bases);
		}
	}
}

static const ch_name *bases_of(struct ch_scanner *scanner, const struct ch_type *type)
{
	const ch_name *known = ch_map_get(&scanner->bases, type->id).constant;
	if (known)
		return known;
	name_list bases = {0};
	add_bases(scanner, type, &bases);
	CH_PUSH(&bases, 0);
	known = ch_arena_copy(scanner->arena, bases.items, bases.count, sizeof(*bases.items));
	CH_ARRAY_RELEASE(&bases);
	return ch_map_at(&scanner->bases, type->id)->constant = known;
}

// Where a walk has come to.
struct position {
	const struct ch_path_step *path;
	struct ch_context context;
	bool is_named;
};

static void add_step(struct ch_scanner *scanner, struct position *at, struct ch_path_step step)
{
	step.before = at->path;
	at->path = ch_arena_copy(scanner->arena, &step, 1, sizeof(step));
	if (step.kind == CH_STEP_ELEMENTS) {
		at->context.levels += at->context.levels < MOST_LEVELS;
		return;
	}
	if (scanner->hints)
		at->context.path = ch_hint_path_extend(scanner, at->context.path, &step, at->is_named);
	at->context.member = step.full_name;
	at->context.levels = 0;
	at->is_named = true;
}

static void add_elements(struct ch_scanner *scanner, struct position *at, const char *label)
{
	add_step(scanner, at,
	         (struct ch_path_step){.kind = CH_STEP_ELEMENTS,
	                               .name = ch_names_add_safe(scanner->catalog->names, label)});
}

static void walk(struct ch_scanner *scanner, struct position *at, const struct ch_access *access)
{
	if (!access)
		return;
	walk(scanner, at, access->before);
	const struct ch_member *member = access->member;
	if (!member) {
		add_elements(scanner, at, "[]");
		return;
	}
	if (ch_facts_of(scanner, access->holder)->is_shown) {
		CH_AUTO_FREE char *label = ch_format(".%s", member->name);
		add_elements(scanner, at, label);
		return;
	}
	struct ch_names *names = scanner->catalog->names;
	CH_AUTO_FREE char *full = ch_format("%s.%s", ch_type_name(access->holder), member->name);
	add_step(scanner, at,
	         (struct ch_path_step){
	             .kind = CH_STEP_MEMBER,
	             .name = ch_names_add_safe(names, member->name),
	             .holder = ch_catalog_name(scanner->catalog, access->holder),
	             .full_name = ch_names_add_safe(names, full),
	             .bases = bases_of(scanner, access->holder),
	             .declared_type = ch_catalog_name(scanner->catalog, member->type),
	             .file = ch_names_add_safe(names, member->file),
	             .line = member->line,
	             // No true member has the type that it is a member of.
	             .is_label = member->type == access->holder,
	         });
}

static struct ch_scope *new_scope(struct ch_scanner *scanner, const struct ch_plan *plan,
                                  struct position at)
{
	size_t count = plan ? plan->count : 0;
	struct ch_scope *scope =
	    ch_arena_alloc(scanner->arena, 1, sizeof(*scope) + count * sizeof(*scope->places));
	*scope = (struct ch_scope){plan, at.path, at.context, at.is_named, NULL};
	for (size_t i = 0; i < count; i++)
		scope->places[i] = (struct ch_slot_place){.slot = &plan->slots[i], .scope = scope};
	return scope;
}

// Two keys with one hash would only share the names in a path, so the plan alone is compared.
// If there is no such scope yet, it gives NULL, and `hash` is where that is to be kept.
static struct ch_scope *find_scope(struct ch_scanner *scanner, const struct ch_plan *plan,
                                   const void *key, size_t size, uint64_t *hash)
{
	for (*hash = ch_hash_bytes(key, size) + (plan ? plan->id : 0);; ++*hash) {
		struct ch_scope *scope = ch_map_get(&scanner->scopes, *hash).pointer;
		if (!scope)
			ch_will_change_shared();
		if (!scope || scope->plan == plan)
			return scope;
	}
}

static struct ch_scope *keep_scope(struct ch_scanner *scanner, const struct ch_plan *plan,
                                   struct position at, uint64_t hash)
{
	return ch_map_at(&scanner->scopes, hash)->pointer = new_scope(scanner, plan, at);
}

struct ch_scope *ch_scope_of_vertex(struct ch_scanner *scanner, const struct ch_plan *plan,
                                    struct ch_context context, const char *elements)
{
	const uint32_t key[] = {context.path, context.member, context.levels, context.borrows,
	                        elements ? strlen(elements) : 0};
	uint64_t hash;
	struct ch_scope *scope = find_scope(scanner, plan, key, sizeof(key), &hash);
	if (scope)
		return scope;
	struct position at = {.context = context};
	if (elements)
		add_elements(scanner, &at, elements);
	return keep_scope(scanner, plan, at, hash);
}

struct ch_scope *ch_scope_of_root(struct ch_scanner *scanner, const struct ch_root *root)
{
	const struct ch_plan *plan = root->type ? ch_plan_of(scanner->catalog, root->type) : NULL;
	ch_name label = scanner->roots->names.items[root->name].owner.label;
	const uint32_t key[] = {label, root->holds_io};
	uint64_t hash;
	struct ch_scope *scope = find_scope(scanner, plan, key, sizeof(key), &hash);
	if (scope)
		return scope;
	struct position at = {.context.member = label, .is_named = true};
	if (scanner->hints)
		at.context.path = ch_hint_path_start(scanner, label);
	scope = keep_scope(scanner, plan, at, hash);
	if (root->holds_io) {
		static const struct ch_slot buffers = {.rank = CH_RANK_WORD, .holds_bytes = true};
		ch_word_place(scanner, scope)->slot = &buffers;
	}
	return scope;
}

struct ch_scope *ch_scope_inside(struct ch_scanner *scanner, struct ch_slot_place *place,
                                 const struct ch_plan *plan)
{
	ch_place_open(scanner, place);
	uint64_t hash;
	struct ch_scope *scope = find_scope(scanner, plan, &place->id, sizeof(place->id), &hash);
	if (!scope)
		scope = keep_scope(scanner, plan,
		                   (struct position){place->path, place->context, place->is_named}, hash);
	if (ch_may_fill_cache(!place->inner))
		place->inner = scope;
	return scope;
}

struct ch_scope *ch_scope_of_elements(struct ch_scanner *scanner, struct ch_slot_place *place,
                                      const struct ch_plan *plan, const char *label)
{
	ch_will_change_shared();
	ch_place_open(scanner, place);
	struct position at = {place->path, place->context, place->is_named};
	add_elements(scanner, &at, label);
	return new_scope(scanner, plan, at);
}

void ch_place_resolve(struct ch_scanner *scanner, struct ch_slot_place *place)
{
	ch_will_change_shared();
	const struct ch_slot *slot = place->slot;
	struct position at = {place->scope->path, place->scope->context, place->scope->is_named};
	walk(scanner, &at, slot->access);
	place->id = scanner->places.count;
	CH_PUSH(&scanner->places, place);
	place->path = at.path;
	place->context = at.context;
	place->context.borrows |= slot->borrows;
	place->is_named = at.is_named;
	place->rank = slot->rank;
	if (slot->kind == CH_SLOT_POINTER)
		place->target = slot->type;
	else if (slot->kind == CH_SLOT_SHAPE && slot->layout->object.type)
		place->target = ch_type_target(slot->layout->object.type);
	if (scanner->hints)
		ch_hints_apply(scanner, place);
	const struct ch_type_facts *target = place->target ? ch_facts_of(scanner, place->target) : NULL;
	place->has_described_target = target && (target->has_subtypes || target->is_pointed_inside);
	if (place->rank == CH_RANK_POINTER && at.path && at.path->kind == CH_STEP_ELEMENTS)
		place->rank = CH_RANK_COLLECTION;
	// A reference is often all that holds an object, though it cannot say so.
	const struct ch_member *member = slot->access ? slot->access->member : NULL;
	if (slot->kind == CH_SLOT_POINTER && slot->rank == CH_RANK_REFERENCE && member &&
	    member->type->is_reference && !ch_name_says(scanner->catalog, member->name, CH_NAMES_BACK))
		place->rank = CH_RANK_OPAQUE;
	if (place->context.borrows && place->rank >= CH_RANK_LINK && !slot->link)
		place->rank = CH_MAX(place->rank, CH_RANK_REFERENCE);
}

static struct ch_slot_place *new_place(struct ch_scanner *scanner, const struct ch_slot *slot,
                                       struct ch_scope *scope)
{
	ch_will_change_shared();
	struct ch_slot_place *place = CH_ARENA_NEW(scanner->arena, struct ch_slot_place);
	*place = (struct ch_slot_place){.slot = slot, .scope = scope};
	return place;
}

struct ch_slot_place *ch_word_place(struct ch_scanner *scanner, struct ch_scope *scope)
{
	static const struct ch_slot words = {.kind = CH_SLOT_WORDS, .rank = CH_RANK_WORD};
	if (!scope->words)
		scope->words = new_place(scanner, &words, scope);
	return scope->words;
}

struct ch_slot_place *ch_offset_place(struct ch_scanner *scanner, ch_name class, uint64_t offset)
{
	const uint64_t key = ch_key_pair(class, offset);
	struct ch_slot_place *known = ch_map_get(&scanner->offset_places, key).pointer;
	if (known)
		return known;
	ch_will_change_shared();
	struct ch_names *names = scanner->catalog->names;
	CH_AUTO_FREE char *text = ch_format("%s+%#" PRIx64, ch_names_text(names, class), offset);
	ch_name label = ch_names_add(names, text);
	struct position at = {0};
	add_step(scanner, &at,
	         (struct ch_path_step){
	             .kind = CH_STEP_OFFSET, .name = label, .holder = class, .full_name = label});
	return ch_map_at(&scanner->offset_places, key)->pointer =
	           ch_word_place(scanner, new_scope(scanner, NULL, at));
}

struct ch_slot_place *ch_side_place(struct ch_scanner *scanner, ch_name part)
{
	const uint64_t key = ch_key_pair(part, UINT32_MAX);
	struct ch_slot_place *known = ch_map_get(&scanner->offset_places, key).pointer;
	if (known)
		return known;
	ch_will_change_shared();
	struct ch_names *names = scanner->catalog->names;
	CH_AUTO_FREE char *text = ch_format("(%s)", ch_names_text(names, part));
	ch_name label = ch_names_add(names, text);
	struct position at = {0};
	add_step(scanner, &at,
	         (struct ch_path_step){
	             .kind = CH_STEP_OFFSET, .name = label, .holder = label, .full_name = label});
	return ch_map_at(&scanner->offset_places, key)->pointer =
	           ch_word_place(scanner, new_scope(scanner, NULL, at));
}

struct ch_slot_place *ch_bare_offset_place(struct ch_scanner *scanner, uint32_t size,
                                           uint32_t offset)
{
	const uint64_t key = ch_key_pair(size, offset);
	struct ch_slot_place *known = ch_map_get(&scanner->bare_places, key).pointer;
	if (known)
		return known;
	ch_will_change_shared();
	struct ch_names *names = scanner->catalog->names;
	CH_AUTO_FREE char *text = ch_format("+0x%" PRIx32, offset);
	CH_AUTO_FREE char *holder = ch_format("%" PRIu32 "-byte block", size);
	ch_name label = ch_names_add(names, text);
	struct position at = {0};
	add_step(scanner, &at,
	         (struct ch_path_step){.kind = CH_STEP_BARE_OFFSET,
	                               .name = label,
	                               .holder = ch_names_add(names, holder),
	                               .full_name = label});
	struct ch_slot_place *place = ch_word_place(scanner, new_scope(scanner, NULL, at));
	place->block_size = size;
	place->block_offset = offset;
	return ch_map_at(&scanner->bare_places, key)->pointer = place;
}

struct ch_slot_place *ch_case_place(struct ch_scanner *scanner, struct ch_slot_place *place,
                                    size_t index)
{
	const struct ch_slot *slot = place->slot;
	if (!place->cases) {
		ch_will_change_shared();
		place->cases = ch_arena_alloc(scanner->arena, slot->case_count, sizeof(*place->cases));
		for (size_t i = 0; i < slot->case_count; i++)
			place->cases[i] =
			    (struct ch_slot_place){.slot = slot->cases[i].pointer, .scope = place->scope};
	}
	return &place->cases[index];
}

struct ch_context ch_context_beyond(const struct ch_scanner *scanner,
                                    const struct ch_slot_place *place, bool keeps_name)
{
	if (keeps_name)
		return place->context;
	if (!scanner->has_long_hints)
		return (struct ch_context){0};
	ch_name path = place->slot->link ? place->scope->context.path : place->context.path;
	return (struct ch_context){.path = ch_hint_path_carried(scanner, path)};
}
