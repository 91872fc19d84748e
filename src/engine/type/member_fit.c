// The blocks are first grouped by the member that points to them. One member of a generic container
// leads to many types, so a group that no struct fits is split by the member before it on the way
// from the roots, and so on.
#include "src/engine/type/member_fit.h"

#include "base/sort.h"
#include "src/engine/type/class_fit.h"
#include "src/engine/type/fit.h"
#include "src/engine/type/identify/judge.h"
#include "src/engine/type/readings.h"

enum {
	MOST_SPLITS = 2,
	FEWEST_POINTERS = 4, // in the samples, before it is worth a search of the DWARF
	WORDS_READ = 32
};

struct target {
	uint64_t group;
	ch_block block;
	ch_vertex holder; // of the member that has split the group last
	ch_name member;   // that member
};

static bool is_open(const struct ch_scanner *scanner, ch_block block)
{
	return !ch_arrival_of(scanner->graph, block).type && !ch_verdict_of(scanner, block);
}

static const struct ch_identity *identity_of(const struct ch_scanner *scanner, ch_block block)
{
	uint32_t verdict = ch_verdict_of(scanner, block);
	return verdict ? &scanner->readings.items[verdict]->identity
	               : &ch_reading_at(scanner, block)->identity;
}

static unsigned count_pointers(const struct ch_scanner *scanner, ch_block block)
{
	struct ch_hit hit = ch_index_block(scanner->index, block);
	uint64_t size = CH_MIN(hit.size, WORDS_READ * scanner->word);
	const uint8_t *bytes = ch_index_bytes(scanner->index, hit.start, size);
	unsigned count = 0;
	for (uint64_t at = 0; bytes && at + scanner->word <= size; at += scanner->word) {
		uint64_t value = ch_load(bytes + at, scanner->word);
		count += ch_index_find(scanner->index, value).block != CH_NO_BLOCK ||
		         ch_process_module(scanner->catalog->process, value);
	}
	return count;
}

static bool allows(struct ch_scanner *scanner, const struct ch_type *type, ch_block block)
{
	if (!is_open(scanner, block))
		return identity_of(scanner, block)->type == type;
	struct ch_hit hit = ch_index_block(scanner->index, block);
	const uint8_t *bytes = ch_index_bytes(scanner->index, hit.start, hit.size);
	if (!bytes || !ch_index_is_block_of(scanner->index, &hit, type->size) ||
	    ch_is_overlaid_by_text(type, bytes, hit.size))
		return false;
	struct ch_score score = ch_judge(&scanner->typer, type, bytes, false);
	return 4 * score.bad <= score.good;
}

// The struct that alone fits all the blocks, or NULL.
static const struct ch_type *fit_group(struct ch_scanner *scanner, const struct target *group,
                                       size_t count)
{
	struct ch_samples samples = {0};
	unsigned pointers = 0;
	uint64_t smallest = UINT64_MAX, largest = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t size = ch_blocks_size(scanner->graph->blocks, group[i].block);
		smallest = CH_MIN(smallest, size);
		largest = CH_MAX(largest, size);
	}
	for (size_t i = 0; i < CH_MIN(count, CH_CLASS_SAMPLES); i++) {
		ch_block block = group[i * count / CH_MIN(count, CH_CLASS_SAMPLES)].block;
		if (samples.count && block == samples.blocks[samples.count - 1])
			continue;
		samples.blocks[samples.count++] = block;
		pointers += count_pointers(scanner, block);
	}
	if (pointers < FEWEST_POINTERS || largest - smallest > smallest / 4 + 2 * scanner->word)
		return NULL;
	const struct ch_type *type = ch_fit_all_samples(scanner, &samples);
	for (size_t i = 0; type && i < count; i++)
		type = allows(scanner, type, group[i].block) ? type : NULL;
	return type;
}

static bool has_open_block(const struct ch_scanner *scanner, const struct target *group,
                           size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (is_open(scanner, group[i].block))
			return true;
	}
	return false;
}

// Keeps only the groups that are still to be settled.
static void fit_groups(struct ch_scanner *scanner, struct target *targets, size_t *count)
{
	ch_sort_by_key(targets, *count, sizeof(*targets), 0);
	size_t kept = 0;
	for (size_t first = 0, end = 0; first < *count; first = end) {
		while (end < *count && targets[end].group == targets[first].group)
			end++;
		if (!has_open_block(scanner, targets + first, end - first))
			continue;
		const struct ch_type *type = fit_group(scanner, targets + first, end - first);
		for (size_t i = first; i < end; i++) {
			if (!type)
				targets[kept++] = targets[i];
			else if (is_open(scanner, targets[i].block))
				ch_set_fit(scanner, targets[i].block, type);
		}
	}
	*count = kept;
}

static const struct ch_edge_kind *first_kind(const struct ch_graph *graph, ch_vertex vertex)
{
	return &graph->kinds.items[ch_arrival_of(graph, vertex).kind];
}

// The first vertex of the chain that this one is in. `heads` keeps the answers, each plus 1.
static ch_vertex head_of(const struct ch_graph *graph, ch_vertex vertex, ch_vertex *heads)
{
	ch_vertex head = vertex;
	while (!heads[head] && first_kind(graph, head)->is_link &&
	       ch_entry(graph, head)->holder != CH_NO_VERTEX)
		head = ch_entry(graph, head)->holder;
	ch_vertex found = heads[head] ? heads[head] - 1 : head;
	for (; vertex != head; vertex = ch_entry(graph, vertex)->holder)
		heads[vertex] = found + 1;
	return found;
}

// An array's elements go by the name of the pointer to it, so that name is passed over.
static void split(const struct ch_graph *graph, struct target *target, ch_vertex *heads)
{
	ch_name member = target->member;
	for (int step = 0; step < 2 && target->member == member && target->holder != CH_NO_VERTEX;
	     step++) {
		ch_vertex head = head_of(graph, target->holder, heads);
		target->member = first_kind(graph, head)->member;
		target->holder = ch_entry(graph, head)->holder;
	}
	target->group = target->group * UINT64_C(0x9e3779b97f4a7c15) + target->member;
}

void ch_fit_members(struct ch_scanner *scanner)
{
	size_t count = scanner->opaque_targets.count;
	CH_AUTO_FREE struct target *targets = ch_alloc(count, sizeof(*targets));
	for (size_t i = 0; i < count; i++) {
		struct ch_opaque_target each = scanner->opaque_targets.items[i];
		targets[i] = (struct target){each.member, each.block, each.source, each.member};
	}
	fit_groups(scanner, targets, &count);
	CH_AUTO_FREE ch_vertex *heads =
	    count ? ch_alloc_column(ch_vertex_count(scanner->graph), sizeof(*heads)) : NULL;
	for (int round = 0; count && round < MOST_SPLITS; round++) {
		for (size_t i = 0; i < count; i++)
			split(scanner->graph, &targets[i], heads);
		fit_groups(scanner, targets, &count);
	}
}
