// Module data is searched for words that could be pointers before any name is asked for, so the
// DWARF of a module that holds none is never loaded. Every byte of root memory is scanned, as part
// of a typed variable or as words; stacks and thread-locals are scanned both ways.
#include "src/engine/roots/roots.h"

#include "src/engine/describe/stripped.h"
#include "src/engine/roots/stacks.h"

#include <inttypes.h>

// A module with more unnamed pointers than this has tables of them, which are named by the page.
enum {
	MOST_NAMED_BY_WORD = 4096,
	PAGE = 4096
};

struct finder {
	struct ch_type_catalog *catalog;
	const struct ch_index *index;
	struct ch_recognizer recognizer;
	unsigned word;
	const struct ch_process *process;
	struct ch_symbols *symbols;
	struct ch_names *names;
	struct ch_roots *roots;
	struct ch_map names_by_hash; // by parent, label and thread

	// For the variables that are being visited.
	uint32_t parent;
	struct ch_origin origin;
	enum ch_owner_kind kind;
	const char *function; // that they are local to, or NULL
};

static ch_name module_name(struct finder *finder, const struct ch_module *module)
{
	return module ? ch_names_add_safe(finder->names, ch_base_name(module->path)) : 0;
}

// Names go by numbers from 1 here, so that 0 is the top of the tree.
static uint32_t name_for(struct finder *finder, uint32_t parent, struct ch_owner owner,
                         struct ch_origin origin)
{
	const uint32_t identity[] = {parent, owner.label, origin.thread, origin.module};
	union ch_value *known =
	    ch_map_at(&finder->names_by_hash, ch_hash_bytes(identity, sizeof(identity)));
	if (!known->number) {
		owner.parent = parent;
		CH_PUSH(&finder->roots->names, (struct ch_root_name){owner, origin});
		known->number = finder->roots->names.count;
	}
	return known->number;
}

static void add_root(struct finder *finder, uint32_t name, struct ch_root root)
{
	const struct ch_owner *owner = &finder->roots->names.items[name - 1].owner;
	const char *label = ch_names_text(finder->names, owner->label);
	root.name = name - 1;
	if (owner->kind == CH_OWNER_GLOBAL) {
		root.is_stale = root.type && ch_name_says(finder->catalog, label, CH_NAMES_STALE) &&
		                ch_catalog_facts(finder->catalog, root.type)->links_itself;
		root.holds_io =
		    ch_patterns_match(finder->catalog->name_lists[CH_NAMES_IO_VARIABLES], label);
	}
	CH_PUSH(&finder->roots->list, root);
}

static uint32_t group_name(struct finder *finder, const char *label, struct ch_origin origin)
{
	struct ch_owner owner = {.kind = CH_OWNER_GROUP, .label = ch_names_add(finder->names, label)};
	return name_for(finder, 0, owner, origin);
}

static void add_words(struct finder *finder, uint32_t name, struct ch_range range)
{
	if (range.start < range.end)
		add_root(finder, name,
		         (struct ch_root){.view.address = range.start, .size = range.end - range.start});
}

bool ch_is_large_static(const struct ch_process *process, uint64_t address)
{
	if (!process->executable || !ch_range_contains(process->executable->extent, address))
		return false;
	const struct ch_segment *segment = ch_memory_segment(&process->memory, address);
	return segment && !segment->path;
}

// A typed pointer to an object outside the heap can lead on into it.
static bool may_lead_to_heap(const struct finder *finder, uint64_t value)
{
	value &= finder->process->cpu->address_mask;
	if (value < PAGE)
		return false;
	// It may lie just past a block's end, or one element before its start.
	const uint64_t nearby[] = {value, value - 1, value + 2 * finder->word};
	for (size_t i = 0; i < CH_LENGTH(nearby); i++) {
		if (ch_index_find(finder->index, nearby[i]).block != CH_NO_BLOCK)
			return true;
	}
	return ch_ranges_contain(&finder->roots->mappings, value) ||
	       ch_slab_at(finder->index->pieces, value) || ch_is_large_static(finder->process, value) ||
	       (ch_ranges_contain(&finder->roots->memory, value) &&
	        !ch_process_module(finder->process, value));
}

static bool holds_pointer(const struct finder *finder, const uint8_t *bytes, uint64_t size)
{
	unsigned word = finder->word;
	for (uint64_t at = 0; at + word <= size; at += word) {
		if (may_lead_to_heap(finder, ch_load(bytes + at, word)))
			return true;
	}
	return false;
}

// Statics of one name are told apart by their file or their library. That depends on the binaries
// alone, so a variable has one label in every dump.
static char *label_of(struct finder *finder, const struct ch_variable *variable)
{
	const char *name = *variable->name ? variable->name : "(unnamed)";
	if (finder->function)
		return ch_format("%s()::%s", finder->function, name);
	const struct ch_module *module = variable->module, *executable = finder->process->executable;
	if (!module || finder->kind == CH_OWNER_LOCAL)
		return ch_strdup(name);
	if (variable->file && ch_symbols_count_named(finder->symbols, module, name) > 1)
		return ch_format("%s::%s", ch_base_name(variable->file), name);
	if (executable && module != executable &&
	    ch_symbols_count_named(finder->symbols, executable, name))
		return ch_format("%s::%s", ch_base_name(module->path), name);
	return ch_strdup(name);
}

static uint32_t variable_name(struct finder *finder, const struct ch_variable *variable)
{
	const char *type = variable->type ? ch_type_name(variable->type) : NULL;
	CH_AUTO_FREE char *label = label_of(finder, variable);
	struct ch_owner owner = {
	    .kind = finder->kind,
	    .label = ch_names_add_safe(finder->names, label),
	    .declared_type = ch_names_add_safe(finder->names, type),
	    .file = ch_names_add_safe(finder->names, variable->file),
	    .line = variable->line,
	};
	struct ch_origin origin = finder->origin;
	origin.module = module_name(finder, variable->module);
	return name_for(finder, finder->parent, owner, origin);
}

// The bytes of a variable that can be scanned by its type, or NULL.
static const uint8_t *typed_bytes(struct finder *finder, const struct ch_variable *variable,
                                  uint64_t *size)
{
	*size = variable->type ? ch_catalog_facts(finder->catalog, variable->type)->size : 0;
	if (!*size)
		return NULL;
	if (!variable->address)
		return variable->size >= *size ? variable->value : NULL;
	const uint8_t *bytes = ch_memory_bytes(&finder->process->memory, variable->address, *size);
	const struct ch_range *range = ch_ranges_after(&finder->roots->memory, variable->address);
	bool is_root =
	    range && range->start <= variable->address && *size <= range->end - variable->address;
	// A coroutine's frames and a dlopened library's thread-locals lie in the heap.
	bool is_in_block = ch_index_find(finder->index, variable->address).block != CH_NO_BLOCK;
	return is_root || is_in_block ? bytes : NULL;
}

static void add_thread_variable(void *context, const struct ch_variable *variable)
{
	struct finder *finder = context;
	uint64_t size;
	const uint8_t *bytes = typed_bytes(finder, variable, &size);
	const struct ch_type *type = bytes ? variable->type : NULL;
	if (!bytes && finder->kind == CH_OWNER_THREAD_LOCAL) {
		size = variable->size;
		bytes = ch_memory_bytes(&finder->process->memory, variable->address, size);
	}
	if (!bytes || !holds_pointer(finder, bytes, size))
		return;
	if (!variable->address)
		bytes = ch_arena_copy(&finder->roots->arena, bytes, size, 1);
	struct ch_root root = {.type = type, .view = {variable->address, bytes}, .size = size};
	root.is_passed_on =
	    type && type->is_rust && finder->function &&
	    ch_patterns_match(finder->catalog->name_lists[CH_NAMES_RUST_CALLERS], finder->function);
	// The call has moved what the closure captured out of its box. Every Rust thread starts so.
	if (root.is_passed_on &&
	    ch_patterns_match("Box<dyn*FnOnce* Box<Box<dyn*FnOnce*", ch_type_name(type)))
		return;
	uint32_t order = finder->origin.order;
	finder->origin.order += root.is_passed_on ? UINT32_MAX / 2 : 0;
	add_root(finder, variable_name(finder, variable), root);
	finder->origin.order = order;
}

// Returns the address at which the search for pointers goes on.
static uint64_t add_global(struct finder *finder, const struct ch_variable *variable,
                           struct ch_range within, uint64_t pointer)
{
	uint32_t name = variable_name(finder, variable);
	uint64_t size;
	const uint8_t *bytes = typed_bytes(finder, variable, &size);
	if (bytes && pointer - variable->address < size) {
		add_root(finder, name,
		         (struct ch_root){
		             .type = variable->type, .view = {variable->address, bytes}, .size = size});
		return variable->address + size;
	}
	// After a typed part, only the tail of a flexible array is left.
	uint64_t start = bytes ? variable->address + size : CH_MAX(variable->address, within.start);
	uint64_t end = CH_MIN(variable->address + variable->size, within.end);
	end = CH_MAX(end, pointer + finder->word);
	add_words(finder, name, (struct ch_range){start, end});
	return end;
}

typedef CH_ARRAY(uint64_t) address_list;

static void search_data(struct finder *finder, struct ch_range range, address_list *unnamed)
{
	unsigned word = finder->word;
	struct ch_range rest = range;
	uint64_t done = 0;
	for (struct ch_run run; ch_memory_next_run(&finder->process->memory, &rest, &run);) {
		for (uint64_t at = -run.address % word; at + word <= run.size; at += word) {
			uint64_t address = run.address + at, value = ch_load(run.bytes + at, word);
			// Large statics are mostly zeros, which are not worth a call.
			if (!value || address < done || !may_lead_to_heap(finder, value))
				continue;
			struct ch_variable variable;
			if (ch_symbols_variable_at(finder->symbols, address, &variable))
				done = add_global(finder, &variable, range, address);
			else
				CH_PUSH(unnamed, address);
		}
	}
}

static void add_unnamed(struct finder *finder, const struct ch_module *module,
                        const address_list *unnamed)
{
	unsigned word = finder->word;
	uint64_t unit = unnamed->count > MOST_NAMED_BY_WORD ? PAGE : word;
	struct ch_origin origin = {.module = module_name(finder, module)};
	uint64_t done = 0;
	CH_FOR_EACH (address, unnamed) {
		if (*address < done)
			continue;
		CH_AUTO_FREE char *label =
		    ch_format("%s+%#" PRIx64, ch_names_text(finder->names, origin.module),
		              (*address - module->extent.start) / unit * unit);
		struct ch_owner owner = {.kind = CH_OWNER_MEMORY,
		                         .label = ch_names_add(finder->names, label)};
		done = *address + ch_stripped_size(&finder->recognizer, *address);
		add_words(finder, name_for(finder, 0, owner, origin), (struct ch_range){*address, done});
	}
}

static void add_module(struct finder *finder, const struct ch_module *module,
                       const ch_ranges *excluded)
{
	finder->parent = 0;
	finder->origin = (struct ch_origin){.band = CH_BAND_GLOBAL};
	finder->kind = CH_OWNER_GLOBAL;
	address_list unnamed = {0};
	CH_FOR_EACH (data, &module->data) {
		for (struct ch_range rest = *data, gap; ch_ranges_next_gap(excluded, &rest, &gap);)
			search_data(finder, gap, &unnamed);
	}
	add_unnamed(finder, module, &unnamed);
	CH_ARRAY_RELEASE(&unnamed);
}

// Callers are ordered before their callees: they are the ones that lend pointers out.
static struct ch_origin frame_origin(struct finder *finder, enum ch_band band, uint32_t thread,
                                     struct ch_frames frames, size_t frame)
{
	return (struct ch_origin){band, frames.count - frame, thread,
	                          module_name(finder, frames.items[frame].module)};
}

static uint32_t frame_name(struct finder *finder, uint32_t stack, struct ch_frames frames,
                           size_t frame)
{
	if (frame == frames.count || !frames.items[frame].function)
		return stack;
	CH_AUTO_FREE char *label = ch_format("%s()", frames.items[frame].function);
	struct ch_owner owner = {.kind = CH_OWNER_MEMORY,
	                         .label = ch_names_add_safe(finder->names, label)};
	return name_for(
	    finder, stack, owner,
	    frame_origin(finder, CH_BAND_STACK_WORDS, finder->origin.thread, frames, frame));
}

static void add_registers(struct finder *finder, const struct ch_thread *thread,
                          const struct ch_stack *stack, uint32_t name)
{
	unsigned word = finder->word, count = finder->process->cpu->register_count;
	uint8_t *bytes = ch_arena_alloc(&finder->roots->arena, count + 1, word);
	for (unsigned i = 0; i < count; i++)
		memcpy(bytes + i * word, &stack->registers[i], word);
	memcpy(bytes + count * word, &thread->thread_pointer, word);
	add_root(finder, name, (struct ch_root){.view.bytes = bytes, .size = (count + 1) * word});
	if (stack->first_frame)
		return;
	CH_FOR_EACH (state, &thread->vector_state)
		add_root(finder, name, (struct ch_root){.view.bytes = state->bytes, .size = state->size});
}

static void add_thread(struct finder *finder, uint32_t number, const struct ch_stack *stack)
{
	const struct ch_thread *thread = &finder->process->threads.items[number - 1];
	finder->parent = 0;
	finder->origin = (struct ch_origin){.band = CH_BAND_LOCAL, .thread = number};
	finder->kind = CH_OWNER_THREAD_LOCAL;
	ch_symbols_each_thread_local(finder->symbols, thread, add_thread_variable, finder);
	struct ch_origin origin = {.band = CH_BAND_MAPPING, .thread = number};
	add_words(finder, group_name(finder, "(thread data)", origin), stack->thread_data);

	origin = (struct ch_origin){.band = CH_BAND_STACK_WORDS, .order = UINT32_MAX, .thread = number};
	uint32_t group = finder->parent = group_name(finder, "stack", origin);
	struct ch_frames frames = ch_symbols_unwind(finder->symbols, thread);
	struct ch_range rest = stack->used;
	finder->kind = CH_OWNER_LOCAL;
	for (size_t i = stack->first_frame; i < frames.count; i++) {
		finder->function = frames.items[i].function;
		bool is_main = finder->function && strcmp(finder->function, "main") == 0;
		finder->origin =
		    frame_origin(finder, is_main ? CH_BAND_MAIN : CH_BAND_LOCAL, number, frames, i);
		ch_symbols_each_local(finder->symbols, thread, i, add_thread_variable, finder);
		uint64_t end = frames.items[i].stack.end & ~(uint64_t)(finder->word - 1);
		if (!frames.items[i].inlined && end > rest.start && end <= rest.end) {
			add_words(finder, frame_name(finder, group, frames, i),
			          (struct ch_range){rest.start, end});
			rest.start = end;
		}
	}
	finder->function = NULL;
	add_words(finder, group, rest);
	add_registers(finder, thread, stack, group);
}

// What the dump holds of data that the program could have written.
static bool may_hold_roots(const struct ch_process *process, const struct ch_segment *segment)
{
	return segment->present && (!segment->path || segment->access & CH_WRITE) &&
	       (segment->access & CH_WRITE || !ch_process_module(process, segment->start));
}

static void subtract(ch_ranges *ranges, const ch_ranges *excluded)
{
	ch_ranges kept = {0};
	CH_FOR_EACH (range, ranges) {
		for (struct ch_range rest = *range, gap; ch_ranges_next_gap(excluded, &rest, &gap);)
			CH_PUSH(&kept, gap);
	}
	CH_ARRAY_RELEASE(ranges);
	*ranges = kept;
}

static void add_all(ch_ranges *ranges, const ch_ranges *more)
{
	CH_FOR_EACH (range, more)
		CH_PUSH(ranges, *range);
}

static void add_mappings(struct finder *finder, const struct ch_stack *stacks)
{
	const struct ch_process *process = finder->process;
	ch_ranges named = {0}, others = {0};
	CH_FOR_EACH (module, &process->modules)
		add_all(&named, &module->data);
	for (size_t i = 0; i < process->threads.count; i++) {
		ch_ranges_add(&named, stacks[i].used.start, stacks[i].used.end);
		ch_ranges_add(&named, stacks[i].thread_data.start, stacks[i].thread_data.end);
	}
	ch_ranges_normalize(&named);
	add_all(&others, &finder->roots->memory);
	subtract(&others, &named);
	struct ch_origin origin = {.band = CH_BAND_MAPPING, .order = 1};
	CH_FOR_EACH (range, &others)
		add_words(finder, group_name(finder, "(anonymous memory)", origin), *range);
	CH_ARRAY_RELEASE(&named);
	CH_ARRAY_RELEASE(&others);
}

static int by_label(const void *left, const void *right, void *context)
{
	const struct ch_root_name *a = *(struct ch_root_name *const *)left;
	const struct ch_root_name *b = *(struct ch_root_name *const *)right;
	int order = CH_COMPARE(a->origin.order, b->origin.order);
	// The program's own names come before a library's offsets.
	order = order ? order : CH_COMPARE(a->owner.kind, b->owner.kind);
	order = order ? order : CH_COMPARE(!a->owner.declared_type, !b->owner.declared_type);
	order = order ? order
	              : strcmp(ch_names_text(context, a->owner.label),
	                       ch_names_text(context, b->owner.label));
	return order ? order : CH_COMPARE(a, b);
}

static void order_names(struct finder *finder)
{
	ch_root_names *names = &finder->roots->names;
	CH_AUTO_FREE struct ch_root_name **sorted = ch_alloc(names->count, sizeof(*sorted));
	for (size_t i = 0; i < names->count; i++)
		sorted[i] = &names->items[i];
	qsort_r(sorted, names->count, sizeof(*sorted), by_label, finder->names);
	for (size_t i = 0; i < names->count; i++)
		sorted[i]->origin.order = i;
}

static size_t add_empty_root(struct finder *finder, const char *label, enum ch_band band)
{
	struct ch_origin origin = {.band = band, .order = UINT32_MAX};
	add_root(finder, group_name(finder, label, origin), (struct ch_root){0});
	return finder->roots->list.count - 1;
}

struct ch_roots *ch_roots_find(struct ch_type_catalog *catalog, const struct ch_index *index,
                               const ch_ranges *foreign, const ch_ranges *mappings)
{
	const struct ch_process *process = catalog->process;
	struct ch_roots *roots = CH_NEW(struct ch_roots);
	if (!index->heap->allocators.count)
		return roots;
	struct finder finder = {.catalog = catalog,
	                        .index = index,
	                        .recognizer = ch_recognizer_for(catalog, index),
	                        .word = catalog->word,
	                        .process = process,
	                        .symbols = catalog->symbols,
	                        .names = catalog->names,
	                        .roots = roots};

	ch_ranges managed = {0}, dead = {0};
	CH_FOR_EACH (allocator, &index->heap->allocators)
		add_all(&managed, &allocator->managed);
	add_all(&managed, foreign);
	ch_ranges_normalize(&managed);
	CH_FOR_EACH (segment, &process->memory.segments) {
		if (may_hold_roots(process, segment))
			ch_ranges_add(&roots->memory, segment->start, segment->end);
	}
	CH_FOR_EACH (module, &process->modules)
		add_all(&roots->memory, &module->data);
	ch_ranges_normalize(&roots->memory);
	subtract(&roots->memory, &managed);

	CH_AUTO_FREE struct ch_stack *stacks = ch_alloc(process->threads.count, sizeof(*stacks));
	ch_stacks_find(process, finder.symbols, &roots->memory, stacks, &dead);
	subtract(&roots->memory, &dead);
	for (size_t i = 0; i < process->threads.count; i++)
		ch_ranges_add(&dead, stacks[i].used.start,
		              CH_MAX(stacks[i].used.end, stacks[i].thread_data.end));
	CH_FOR_EACH (stack, &dead)
		stack->end += -stack->end % PAGE;
	ch_ranges_normalize(&dead);
	add_all(&roots->mappings, mappings);
	subtract(&roots->mappings, &dead);

	CH_FOR_EACH (module, &process->modules)
		add_module(&finder, module, &managed);
	for (size_t i = 0; i < process->threads.count; i++)
		add_thread(&finder, i + 1, &stacks[i]);
	add_mappings(&finder, stacks);
	roots->unaligned = add_empty_root(&finder, "(unaligned pointer)", CH_BAND_MAPPING);
	roots->parent_threads =
	    add_empty_root(&finder, CH_PARENT_THREADS_LABEL, CH_BAND_PARENT_THREADS);
	order_names(&finder);

	CH_ARRAY_RELEASE(&managed);
	CH_ARRAY_RELEASE(&dead);
	ch_map_release(&finder.names_by_hash);
	return roots;
}

void ch_roots_destroy(struct ch_roots *roots)
{
	if (!roots)
		return;
	CH_ARRAY_RELEASE(&roots->list);
	CH_ARRAY_RELEASE(&roots->names);
	CH_ARRAY_RELEASE(&roots->memory);
	CH_ARRAY_RELEASE(&roots->mappings);
	ch_arena_release(&roots->arena);
	free(roots);
}
