#include "src/engine/value/elements.h"

#include "src/engine/describe/parts.h"
#include "src/engine/describe/targets.h"

struct walk {
	struct ch_reader *reader;
	const struct ch_container *layout;
	struct ch_element element;
	struct ch_view view;
	uint64_t first;
	size_t most;
	struct ch_elements *found;
	struct ch_map seen;
};

static uint64_t value_or(const struct ch_formula *formula, struct ch_view view, uint64_t otherwise)
{
	return formula ? ch_evaluate(formula, view) : otherwise;
}

static bool take_step(struct walk *walk)
{
	if (!walk->reader->steps_left)
		return walk->found->is_whole = false;
	walk->reader->steps_left--;
	return true;
}

// Where each element owns one object, that object is what the program put in.
static void add_pair(struct walk *walk, uint64_t key, uint64_t value)
{
	if (walk->found->length++ < walk->first || walk->found->items.count == walk->most)
		return;
	const struct ch_type *type = walk->element.value;
	if (walk->layout->is_owning && type && type->kind == CH_TYPE_POINTER &&
	    ch_memory_word(walk->reader->index->memory, value, &value))
		type = ch_type_target(type);
	CH_PUSH(&walk->found->items, (struct ch_item){ch_lvalue_at(key ? walk->element.key : NULL, key),
	                                              ch_lvalue_at(type, value)});
}

static void add_element(struct walk *walk, uint64_t address)
{
	add_pair(walk, address, address + walk->element.value_offset);
}

static uint64_t word_at(const struct walk *walk, uint64_t address)
{
	unsigned word = walk->reader->catalog->word;
	const uint8_t *bytes = ch_index_bytes(walk->reader->index, address, word);
	return bytes ? ch_load(bytes, word) : 0;
}

// Storage that starts in a block must end in it.
static bool is_storage(const struct walk *walk, uint64_t address, uint64_t count, uint64_t size)
{
	struct ch_hit hit = ch_index_find(walk->reader->index, address);
	uint64_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes))
		return false;
	if (hit.block != CH_NO_BLOCK && !walk->layout->is_pooled)
		return bytes <= hit.size - hit.offset;
	return !bytes || ch_index_bytes(walk->reader->index, address, bytes);
}

// Where elements are found by their number, only those that are wanted are visited.
static bool wants(struct walk *walk, uint64_t number, uint64_t length)
{
	bool is_wanted = number < length && walk->found->items.count < walk->most;
	walk->found->length = is_wanted ? number : length;
	return is_wanted;
}

static bool walk_buffer(struct walk *walk)
{
	const struct ch_container *layout = walk->layout;
	uint64_t start = ch_evaluate(layout->addresses[0], walk->view), size = walk->element.size;
	uint64_t length, capacity;
	if (!start)
		return true;
	if (layout->end) {
		uint64_t end = ch_evaluate(layout->end, walk->view);
		length = (end - start) / size;
		capacity = (value_or(layout->limit, walk->view, end) - start) / size;
	} else {
		length = ch_evaluate(layout->length ? layout->length : layout->capacity, walk->view);
		capacity = value_or(layout->capacity, walk->view, length);
	}
	if (length > capacity ||
	    !is_storage(walk, start, layout->first || layout->control ? capacity : length, size))
		return false;
	if (!layout->control) {
		uint64_t first = capacity ? value_or(layout->first, walk->view, 0) % capacity : 0;
		for (uint64_t i = walk->first; wants(walk, i, length); i++)
			add_element(walk, start + (first + i) % capacity * size);
		return true;
	}
	const uint8_t *control =
	    ch_index_bytes(walk->reader->index, ch_evaluate(layout->control, walk->view), capacity);
	for (uint64_t i = 0; control && i < capacity && take_step(walk); i++) {
		if ((control[i] & layout->mask) == layout->full)
			add_element(walk, start + i * size);
	}
	return control || !capacity;
}

static bool walk_segments(struct walk *walk)
{
	const struct ch_container *layout = walk->layout;
	unsigned word = walk->reader->catalog->word;
	uint64_t entries = ch_evaluate(layout->addresses[0], walk->view);
	uint64_t count = ch_evaluate(layout->count, walk->view), per = layout->per_segment;
	uint64_t first = value_or(layout->first, walk->view, 0);
	uint64_t length = ch_evaluate(layout->length, walk->view);
	if (!entries)
		return true;
	if (count > UINT32_MAX || !is_storage(walk, entries, count, word) || first > count * per ||
	    length > count * per - first)
		return false;
	for (uint64_t i = walk->first; wants(walk, i, length); i++)
		add_element(walk, word_at(walk, entries + (first + i) / per * word) +
		                      (first + i) % per * walk->element.size);
	return true;
}

// A block to visit or, with no `part`, an element to add. The last of a list is taken first.
struct task {
	uint64_t address;
	uint64_t other; // what a part is given, or an element's key
	const struct ch_container_part *part;
	bool is_element;
	uint64_t order;
};

typedef CH_ARRAY(struct task) tasks;

// The link of a node that leads to the one before or above it; or the number of links.
static unsigned find_back_link(const struct walk *walk, uint64_t first, uint64_t stop)
{
	const struct ch_container *layout = walk->layout;
	for (unsigned out = 0; first && first != stop && out < layout->link_count; out++) {
		uint64_t next = word_at(walk, first - layout->hook + layout->links[out]);
		// In a ring of two, both links lead back.
		for (unsigned back = layout->link_count; next && next != stop && back-- > 0;) {
			if (back != out && word_at(walk, next - layout->hook + layout->links[back]) == first)
				return back;
		}
	}
	return layout->link_count;
}

static bool is_node(const struct walk *walk, uint64_t address, uint64_t size)
{
	return is_storage(walk, address, 1, size) &&
	       (walk->layout->is_pooled || !ch_index_covers(walk->reader->index, address) ||
	        ch_index_find(walk->reader->index, address).block != CH_NO_BLOCK);
}

static void walk_from(struct walk *walk, uint64_t start, uint64_t stop, unsigned back, tasks *left)
{
	const struct ch_container *layout = walk->layout;
	bool is_tree = layout->link_count - (back < layout->link_count) == 2;
	CH_PUSH(left, (struct task){.address = start});
	while (left->count && take_step(walk)) {
		struct task task = left->items[--left->count];
		uint64_t node = task.address - layout->hook;
		if (task.is_element) {
			add_element(walk, node + layout->at);
			continue;
		}
		if (!task.address || task.address == stop || !ch_map_add(&walk->seen, node))
			continue;
		if (!is_node(walk, node, layout->at + walk->element.size)) {
			walk->found->is_whole = false;
			continue;
		}
		if (back < layout->link_count)
			CH_PUSH(left, (struct task){.address = word_at(walk, node + layout->links[back])});
		struct task element = {.address = task.address, .is_element = true};
		for (unsigned i = layout->link_count, pushed = 0; i-- > 0;) {
			if (i == back)
				continue;
			if (is_tree && pushed++)
				CH_PUSH(left, element);
			CH_PUSH(left, (struct task){.address = word_at(walk, node + layout->links[i])});
		}
		if (!is_tree)
			CH_PUSH(left, element);
	}
}

static bool walk_nodes(struct walk *walk)
{
	const struct ch_container *layout = walk->layout;
	unsigned word = walk->reader->catalog->word;
	uint64_t stop = value_or(layout->stop, walk->view, 0);
	uint64_t buckets = value_or(layout->buckets, walk->view, 0);
	uint64_t count = buckets ? ch_evaluate(layout->count, walk->view) : 0;
	if (!is_storage(walk, buckets, count, word))
		return false;
	unsigned back = find_back_link(walk, ch_evaluate(layout->addresses[0], walk->view), stop);
	tasks left = {0};
	for (unsigned i = 0; i < layout->address_count; i++)
		walk_from(walk, ch_evaluate(layout->addresses[i], walk->view), stop, back, &left);
	for (uint64_t i = 0; i < count && take_step(walk); i++)
		walk_from(walk, word_at(walk, buckets + i * word), stop, back, &left);
	CH_ARRAY_RELEASE(&left);
	return true;
}

static uint64_t in_part(const struct walk *walk, const struct task *task, uint64_t index,
                        const struct ch_formula *formula, uint64_t otherwise)
{
	const uint64_t values[CH_PART_VARIABLES] = {
	    [CH_PART_BLOCK] = task->address, [CH_PART_INDEX] = index, [CH_PART_GIVEN] = task->other};
	uint8_t bytes[sizeof(values)];
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = values[i / 8] >> 8 * (i % 8);
	return value_or(formula, (struct ch_view){walk->view.address, bytes}, otherwise);
}

static const struct ch_series *series_of(const struct ch_container_part *part,
                                         enum ch_series_kind kind)
{
	for (size_t i = 0; i < part->series_count; i++) {
		if (part->series[i].kind == kind)
			return &part->series[i];
	}
	return NULL;
}

static int last_first(const void *left, const void *right)
{
	return CH_COMPARE(((const struct task *)right)->order, ((const struct task *)left)->order);
}

// A map's node with one key and a pair of links has that key between them.
static bool is_binary(const struct ch_container_part *part)
{
	const struct ch_series *keys = series_of(part, CH_SERIES_KEYS);
	const struct ch_series *links = series_of(part, CH_SERIES_LINKS);
	return keys && !keys->count && links && links->count &&
	       ch_expression_is_constant(links->count) && links->count->constant == 2;
}

// A B-tree's children come between its elements, so all go by their index, and links first. A
// list's one element comes before its links.
static void open_part(struct walk *walk, const struct task *task, tasks *left)
{
	const struct ch_container_part *part = task->part;
	const struct ch_series *keys = series_of(part, CH_SERIES_KEYS);
	size_t before = left->count;
	for (size_t i = 0; i < part->series_count; i++) {
		const struct ch_series *series = &part->series[i];
		if (series->kind == CH_SERIES_KEYS || series->kind == CH_SERIES_WORDS)
			continue;
		uint64_t count = in_part(walk, task, 0, series->count, 1);
		if (count > walk->reader->steps_left) {
			walk->found->is_whole = false;
			continue;
		}
		for (uint64_t index = 0; index < count && take_step(walk); index++) {
			struct task next = {.is_element = series->kind != CH_SERIES_LINKS};
			if (in_part(walk, task, index, series->condition, 1))
				next.address = in_part(walk, task, index, series->address, 0);
			if (!next.address)
				continue;
			bool is_later = next.is_element == (series->count || is_binary(part));
			next.order = index << 16 | (uint64_t)is_later << 15 | i;
			if (series->kind == CH_SERIES_LINKS) {
				next.part = &walk->layout->parts[series->target];
				next.address -= next.part->hook;
				next.other = in_part(walk, task, index, series->given, task->other);
			} else if (series->kind == CH_SERIES_VALUES) {
				next.other = keys ? in_part(walk, task, index, keys->address, 0) : 0;
			} else {
				next.other = next.address;
				next.address += walk->element.value_offset;
			}
			CH_PUSH(left, next);
		}
	}
	if (left->count > before)
		qsort(left->items + before, left->count - before, sizeof(*left->items), last_first);
}

static bool walk_parts(struct walk *walk)
{
	struct task task = {.address = walk->view.address, .part = walk->layout->parts};
	if (!in_part(walk, &task, 0, task.part->valid, 1))
		return false;
	tasks left = {0};
	open_part(walk, &task, &left);
	while (left.count && take_step(walk)) {
		task = left.items[--left.count];
		if (task.is_element) {
			add_pair(walk, task.other, task.address);
			continue;
		}
		// A link that leads out of the heap is to a static or inline sentinel.
		bool is_outside = !walk->layout->is_pooled &&
		                  ch_index_starting_at(walk->reader->index, task.address) == CH_NO_BLOCK;
		if (is_outside || !ch_map_add(&walk->seen, task.address))
			continue;
		if (in_part(walk, &task, 0, task.part->valid, 1) &&
		    is_storage(walk, task.address, 1, in_part(walk, &task, 0, task.part->size, 0)))
			open_part(walk, &task, &left);
		else
			walk->found->is_whole = false;
	}
	CH_ARRAY_RELEASE(&left);
	return true;
}

// A slice, such as Rust's `&[T]` or `Box<[T]>`.
static bool walk_slice(struct walk *walk)
{
	const struct ch_target_pointer *pointer = walk->layout->target;
	uint64_t at = walk->view.address + pointer->offset, size = walk->element.size;
	uint64_t start = word_at(walk, at) + pointer->wide->offset;
	uint64_t length = word_at(walk, at + walk->reader->catalog->word);
	if (!is_storage(walk, start, length, size))
		return false;
	for (uint64_t i = walk->first; wants(walk, i, length); i++)
		add_element(walk, start + i * size);
	return true;
}

static struct ch_element element_of(const struct ch_container *layout, const struct ch_type *type)
{
	struct ch_element element = layout->element;
	if (layout->shape == CH_SHAPE_TARGET && layout->target->wide && layout->target->wide->element) {
		element.value = layout->target->wide->element;
		element.size = element.value->size;
	}
	// Numbers may be described as text, since they hold no pointers. Bits are packed.
	const struct ch_type *argument = element.is_text ? ch_type_argument(type, 0) : NULL;
	if (argument && argument->size == element.size && argument->kind != CH_TYPE_BOOL &&
	    !ch_type_is_record(argument))
		element.value = argument;
	return element;
}

bool ch_elements_read(struct ch_reader *reader, struct ch_lvalue container, uint64_t first,
                      size_t most, struct ch_elements *ret)
{
	static bool (*const walks[])(struct walk *) = {
	    [CH_SHAPE_BUFFER] = walk_buffer,     [CH_SHAPE_NODES] = walk_nodes,
	    [CH_SHAPE_SEGMENTS] = walk_segments, [CH_SHAPE_PARTS] = walk_parts,
	    [CH_SHAPE_TARGET] = walk_slice,
	};
	*ret = (struct ch_elements){.is_whole = true};
	const struct ch_container *layout = ch_container_of(reader->catalog, container.type);
	struct ch_view view = ch_lvalue_view(reader, container);
	if (!layout || !view.bytes || container.bit_size || layout->shape >= CH_LENGTH(walks) ||
	    !walks[layout->shape])
		return false;
	struct walk walk = {reader, layout,     element_of(layout, container.type), view, first, most,
	                    ret,    .seen = {0}};
	if (!walk.element.value || !walk.element.size)
		return false;
	// Numbers that lie in place hold no pointers, so a description need not say where they are.
	if (!value_or(layout->condition, view, 1))
		return !layout->element.is_text;
	if (layout->shape == CH_SHAPE_BUFFER &&
	    !value_or(layout->length ? layout->length : layout->capacity, view, 1))
		return true;
	bool is_sound = value_or(layout->valid, view, 1) && walks[layout->shape](&walk);
	ch_map_release(&walk.seen);
	return is_sound;
}

bool ch_elements_read_bytes(struct ch_reader *reader, struct ch_lvalue container,
                            struct ch_range *ret)
{
	const struct ch_container *layout = ch_container_of(reader->catalog, container.type);
	const struct ch_type *argument = ch_type_argument(container.type, 0);
	struct ch_view view = ch_lvalue_view(reader, container);
	if (!layout || !view.bytes || layout->shape != CH_SHAPE_BUFFER || !layout->element.is_text ||
	    layout->first || layout->control || (argument && argument->kind == CH_TYPE_BOOL) ||
	    !value_or(layout->condition, view, 1) || !value_or(layout->valid, view, 1))
		return false;
	struct ch_elements found = {0};
	struct walk walk = {.reader = reader,
	                    .layout = layout,
	                    .element = layout->element,
	                    .view = view,
	                    .found = &found};
	if (!walk_buffer(&walk))
		return false;
	ret->start = ch_evaluate(layout->addresses[0], view);
	ret->end = ret->start + found.length * layout->element.size;
	return true;
}
