// A leak is direct when no other unreached block holds it; of a cycle that nothing holds, one block
// stands for the rest. Each direct leak is named from its own bytes, and then traced like a root,
// which gives the indirect ones their types and owners.
#include "src/analysis/unreached.h"

#include "src/analysis/components.h"
#include "src/analysis/trace/agenda.h"
#include "src/analysis/trace/claim.h"

#include <inttypes.h>
#include <stdio.h>

// Tracing passes over stale pointers that the first grouping saw, and so can leave blocks behind.
// Stale pointers can also chain many leaks together, of which each round would free only one. So
// later rounds take every cycle for a leak of its own, then every object of a known class, and at
// last every block.
enum {
	CYCLES_ROUND = 3,
	OBJECTS_ROUND = 4,
	MOST_ROUNDS = 6
};

// The unreached blocks and the references between them.
struct subgraph {
	ch_block_list blocks;
	uint32_t *vertex; // by block
	CH_ARRAY(uint32_t) first, target;
};

static void add_edges(struct ch_tracer *tracer, struct subgraph *graph, struct ch_run run)
{
	unsigned word = tracer->word;
	struct ch_sifting words = ch_sift(&tracer->sieve, 0, run.bytes, run.size);
	for (uint64_t at; ch_sifting_next(&words, &at);) {
		uint64_t value = ch_load(run.bytes + at, word) & tracer->address_mask;
		struct ch_hit hit = ch_index_find(tracer->index, value);
		// What glibc leaves in a recycled block points at the last word of its neighbour.
		bool may_be_left_over = hit.offset && hit.size - hit.offset == word && at < 4 * word;
		if (hit.block != CH_NO_BLOCK && !ch_class_of(tracer, hit.block) && !may_be_left_over &&
		    graph->target.count < UINT32_MAX)
			CH_PUSH(&graph->target, graph->vertex[hit.block]);
	}
}

static void build(struct ch_tracer *tracer, struct subgraph *graph, bool with_edges)
{
	const struct ch_index *index = tracer->index;
	for (ch_block block = 0; block < index->blocks->count; block++) {
		if (ch_class_of(tracer, block))
			continue;
		graph->vertex[block] = graph->blocks.count;
		CH_PUSH(&graph->blocks, block);
	}
	CH_FOR_EACH (block, &graph->blocks) {
		CH_PUSH(&graph->first, graph->target.count);
		struct ch_hit hit = ch_index_block(index, *block);
		struct ch_range rest = {hit.start, hit.start + hit.size};
		for (struct ch_run run; with_edges && ch_memory_next_run(index->memory, &rest, &run);)
			add_edges(tracer, graph, run);
	}
	CH_PUSH(&graph->first, graph->target.count);
}

// The block of a cycle that says most: one with a known type, and then the largest.
static uint64_t merit(struct ch_tracer *tracer, ch_block block)
{
	struct ch_hit hit = ch_index_block(tracer->index, block);
	struct ch_identity identity = ch_identify_alone(&tracer->typer, &hit);
	const char *name = ch_names_text(tracer->owners.names, identity.name);
	uint64_t kind = !identity.name ? 0 : ch_starts_with(name, "std::") ? 1 : 2;
	return kind << 62 | CH_MIN(hit.size, UINT32_MAX) << 16 |
	       (uint16_t)ch_hash_bytes(name, strlen(name));
}

static void choose_direct(struct ch_tracer *tracer, const struct subgraph *graph, bool frees_cycles,
                          ch_block_list *direct)
{
	enum {
		HELD = -1
	};
	uint32_t count = graph->blocks.count;
	CH_AUTO_FREE uint32_t *component =
	    ch_components(count, graph->first.items, graph->target.items);
	CH_AUTO_FREE uint32_t *chosen = ch_alloc_column(count, sizeof(*chosen)); // a vertex, from 1
	for (uint32_t v = 0; v < count; v++) {
		for (uint32_t e = graph->first.items[v]; e < graph->first.items[v + 1]; e++) {
			if (component[graph->target.items[e]] != component[v])
				chosen[component[graph->target.items[e]]] = HELD;
		}
	}
	for (uint32_t v = 0; frees_cycles && v < count; v++) {
		for (uint32_t e = graph->first.items[v]; e < graph->first.items[v + 1]; e++) {
			if (graph->target.items[e] != v && component[graph->target.items[e]] == component[v])
				chosen[component[v]] = 0;
		}
	}
	const ch_block *blocks = graph->blocks.items;
	for (uint32_t v = 0; v < count; v++) {
		uint32_t *best = &chosen[component[v]];
		if (!*best || (*best != (uint32_t)HELD &&
		               merit(tracer, blocks[v]) > merit(tracer, blocks[*best - 1])))
			*best = v + 1;
	}
	for (uint32_t v = 0; v < count; v++) {
		if (chosen[component[v]] == v + 1)
			CH_PUSH(direct, blocks[v]);
	}
}

static void choose_objects(struct ch_tracer *tracer, const struct subgraph *graph,
                           ch_block_list *direct)
{
	CH_FOR_EACH (block, &graph->blocks) {
		struct ch_hit hit = ch_index_block(tracer->index, *block);
		if (ch_identify_alone(&tracer->typer, &hit).evidence == CH_EVIDENCE_VTABLE)
			CH_PUSH(direct, *block);
	}
}

static struct ch_node *group_of(struct ch_tracer *tracer, struct ch_node *top, ch_name type,
                                uint64_t size)
{
	struct ch_owner owner = {.kind = CH_OWNER_LEAK, .label = type};
	if (!type) {
		char label[40];
		snprintf(label, sizeof(label), "%" PRIu64 "-byte block", size);
		owner.label = ch_names_add(tracer->owners.names, label);
	}
	return ch_owners_child(&tracer->owners, top, owner);
}

// gperftools drops the MallocExtension that it starts with. That is no leak of the program's.
static struct ch_class *allocators_own(struct ch_tracer *tracer, const struct ch_identity *identity)
{
	struct ch_owners *owners = &tracer->owners;
	if (strcmp(ch_names_text(owners->names, identity->name), "MallocExtension") != 0)
		return NULL;
	struct ch_owner owner = {.kind = CH_OWNER_GROUP,
	                         .label = ch_names_add(owners->names, "(allocator)")};
	struct ch_class *class = ch_class_for(
	    tracer, ch_owners_child(owners, owners->nodes.items[0], owner), identity, NULL);
	class->state = CH_STATE_REACHABLE;
	return class;
}

static void claim_direct(struct ch_tracer *tracer, struct ch_node *top, const ch_block_list *direct)
{
	CH_FOR_EACH (block, direct) {
		if (ch_class_of(tracer, *block))
			continue;
		struct ch_hit hit = ch_index_block(tracer->index, *block);
		struct ch_identity identity = ch_identify_alone(&tracer->typer, &hit);
		struct ch_class *class = allocators_own(tracer, &identity);
		if (!class)
			class = ch_class_for(tracer, group_of(tracer, top, identity.name, hit.size), &identity,
			                     NULL);
		ch_claim_block(tracer, &hit, class, CH_NO_EDGE);
		ch_scan_block(tracer, &hit, class, identity.count, identity.count);
	}
}

static struct ch_node *add_group(struct ch_tracer *tracer, const char *label)
{
	struct ch_owner owner = {.kind = CH_OWNER_GROUP,
	                         .label = ch_names_add(tracer->owners.names, label)};
	return ch_owners_add(&tracer->owners, NULL, owner, (struct ch_origin){0});
}

void ch_add_unreached(const struct ch_tracer *tracer, struct ch_range range, ch_block_list *list)
{
	const struct ch_blocks *blocks = tracer->index->blocks;
	for (size_t block = ch_blocks_after(blocks, range.start);
	     block < blocks->count && blocks->address[block] < range.end; block++) {
		if (!ch_class_of(tracer, block))
			CH_PUSH(list, block);
	}
}

size_t ch_claim_without_verdict(struct ch_tracer *tracer, const char *label,
                                const ch_block_list *blocks)
{
	if (!blocks->count)
		return 0;
	size_t before = tracer->claimed;
	tracer->state = CH_STATE_UNKNOWN;
	claim_direct(tracer, add_group(tracer, label), blocks);
	ch_agenda_run(tracer);
	return tracer->claimed - before;
}

void ch_claim_unreached(struct ch_tracer *tracer, bool are_leaks)
{
	size_t count = tracer->index->blocks->count;
	if (tracer->claimed == count)
		return;
	struct ch_node *top = add_group(tracer, are_leaks ? "(leaked)" : "(unreached)");
	CH_AUTO_FREE uint32_t *vertex = ch_alloc(count, sizeof(*vertex));
	for (int round = 1; tracer->claimed < count; round++) {
		struct subgraph graph = {.vertex = vertex};
		ch_block_list direct = {0};
		build(tracer, &graph, round != OBJECTS_ROUND && round < MOST_ROUNDS);
		if (round == OBJECTS_ROUND)
			choose_objects(tracer, &graph, &direct);
		else
			choose_direct(tracer, &graph, round >= CYCLES_ROUND, &direct);
		CH_ARRAY_RELEASE(&graph.blocks);
		CH_ARRAY_RELEASE(&graph.first);
		CH_ARRAY_RELEASE(&graph.target);

		tracer->state = are_leaks ? CH_STATE_LEAKED : CH_STATE_UNKNOWN;
		claim_direct(tracer, top, &direct);
		CH_ARRAY_RELEASE(&direct);
		tracer->state = are_leaks ? CH_STATE_LEAKED_INDIRECT : CH_STATE_UNKNOWN;
		ch_agenda_run(tracer);
	}
}
