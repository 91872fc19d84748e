// A block that two pointers claim to own alone shows a move. A value in the heap or in a static is
// the true owner then. Of two locals it is the program's own, else the larger, since values move
// into structs, and else the one that was declared later.
#include "src/engine/type/moved.h"

#include "src/engine/type/scan.h"

static bool is_rust_local(const struct ch_scanner *scanner, const struct ch_root *root)
{
	return root && root->type && root->type->is_rust &&
	       scanner->roots->names.items[root->name].owner.kind == CH_OWNER_LOCAL;
}

static void sort_out(struct ch_scanner *scanner, const struct ch_root *root, size_t first)
{
	ch_pointer_stack *stack = &scanner->waiting[CH_TURN_OWNING];
	CH_ARRAY(struct ch_pointer) found = {0};
	while (stack->count > first)
		CH_PUSH(&found, ch_worklist_pop(scanner, stack));
	while (found.count) {
		struct ch_pointer pointer = found.items[--found.count];
		ch_block block = ch_index_find(scanner->index, pointer.address).block;
		bool is_moved = ch_map_get(&scanner->moved, ch_key_pair(pointer.source, block)).number;
		if (block != CH_NO_BLOCK && (is_moved || !root->view.address) &&
		    (pointer.way == CH_WAY_BUFFER || pointer.way == CH_WAY_PART))
			CH_PUSH(&scanner->doubtful_storage, block);
		if (is_moved)
			pointer.way = CH_WAY_WORD;
		ch_worklist_put(scanner, is_moved ? CH_TURN_WORDS : CH_TURN_OWNING, pointer);
	}
	CH_ARRAY_RELEASE(&found);
}

void ch_scan_variable(struct ch_scanner *scanner, const struct ch_root *root,
                      struct ch_scope *scope)
{
	size_t first = scanner->waiting[CH_TURN_OWNING].count;
	ch_scan(scanner, scope, root->view);
	if (!is_rust_local(scanner, root))
		return;
	scanner->has_rust_locals = true;
	sort_out(scanner, root, first);
}

void ch_scan_doubtful_storage(struct ch_scanner *scanner)
{
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (block, &scanner->doubtful_storage) {
		if (!scanner->graph->entries[*block].arrival || !ch_map_add(&seen, *block))
			continue;
		struct ch_hit hit = ch_index_block(scanner->index, *block);
		ch_enter(scanner, *block, &hit);
		ch_scan_range(scanner, ch_own_words(scanner), hit.start, hit.start + hit.size);
	}
	scanner->doubtful_storage.count = 0;
}

// NULL for a block, or for an object that a reference leads to.
static const struct ch_root *root_at(const struct ch_scanner *scanner, ch_vertex vertex)
{
	size_t number = vertex - scanner->graph->blocks->count;
	return number < scanner->roots->list.count ? &scanner->roots->list.items[number] : NULL;
}

static bool has_moved_to(const struct ch_scanner *scanner, ch_vertex from, ch_vertex to)
{
	const struct ch_root *old = root_at(scanner, from), *new = root_at(scanner, to);
	if (!is_rust_local(scanner, old) || (!new &&to >= scanner->graph->blocks->count))
		return false;
	if (!is_rust_local(scanner, new))
		return true;
	if (old->is_passed_on != new->is_passed_on)
		return old->is_passed_on;
	if (old->size != new->size)
		return old->size < new->size;
	// A frame's variables are listed in the order of the source, and a callee's have a higher
	// order.
	const struct ch_root_name *names = scanner->roots->names.items;
	struct ch_origin before = names[old->name].origin, after = names[new->name].origin;
	if (before.band != after.band)
		return before.band == CH_BAND_MAIN;
	return before.order != after.order ? before.order < after.order : old < new;
}

static bool owns_alone(const struct ch_graph *graph, uint32_t kind)
{
	return graph->kinds.items[kind].rank == CH_RANK_UNIQUE;
}

bool ch_moves_settle(struct ch_scanner *scanner)
{
	const struct ch_graph *graph = scanner->graph;
	bool has_changed = false;
	for (size_t i = 0; scanner->has_rust_locals && i < graph->edges.count; i++) {
		struct ch_edge edge = graph->edges.items[i];
		if (edge.target >= graph->blocks->count || !owns_alone(graph, edge.kind) ||
		    !owns_alone(graph, ch_arrival_of(graph, edge.target).kind))
			continue;
		ch_vertex first = graph->entries[edge.target].holder;
		if (has_moved_to(scanner, first, edge.source))
			has_changed |= ch_map_add(&scanner->moved, ch_key_pair(first, edge.target));
		else if (has_moved_to(scanner, edge.source, first))
			has_changed |= ch_map_add(&scanner->moved, ch_key_pair(edge.source, edge.target));
	}
	return has_changed;
}
