#include "src/engine/type/typing.h"

#include "base/parallel.h"
#include "src/engine/type/classes.h"
#include "src/engine/type/counted.h"
#include "src/engine/type/dead_ends.h"
#include "src/engine/type/earlier_verdicts.h"
#include "src/engine/type/fit.h"
#include "src/engine/type/fitted.h"
#include "src/engine/type/hints.h"
#include "src/engine/type/identify/embedding.h"
#include "src/engine/type/lanes.h"
#include "src/engine/type/mappings.h"
#include "src/engine/type/member_fit.h"
#include "src/engine/type/moved.h"
#include "src/engine/type/objects.h"
#include "src/engine/type/pointers.h"
#include "src/engine/type/polls.h"
#include "src/engine/type/pool_clues.h"
#include "src/engine/type/rescan.h"
#include "src/engine/type/runtime.h"
#include "src/engine/type/slabs.h"
#include "src/engine/type/stated.h"
#include "src/engine/type/unreached.h"

enum {
	MOST_PASSES = 8,
	MOST_FITTINGS = 2 // each fit rests on the one before it, and so is less sure
};

// How far the graph had come when a pass began.
struct progress_mark {
	size_t others, edges, references, waste, watched, strings;
};

static struct progress_mark mark_of(const struct ch_scanner *scanner)
{
	const struct ch_graph *graph = scanner->graph;
	return (struct progress_mark){graph->others.count,
	                              graph->edges.count,
	                              graph->references.count,
	                              graph->large_waste.count,
	                              scanner->typing->watched.count,
	                              scanner->typing->strings.count};
}

static void take_back(struct ch_scanner *scanner, struct progress_mark mark)
{
	struct ch_graph *graph = scanner->graph;
	graph->others.count = mark.others;
	graph->edges.count = mark.edges;
	graph->references.count = mark.references;
	graph->large_waste.count = mark.waste;
	scanner->typing->watched.count = mark.watched;
	scanner->typing->strings.count = mark.strings;
	if (graph->has_references) {
		graph->other_references.count = mark.others;
		graph->edge_references.count = mark.edges;
	}
	for (ch_block block = 0; block < graph->blocks->count; block++) {
		if (!scanner->is_among_unreached || graph->entries[block].is_unreached)
			graph->entries[block] = (struct ch_vertex_entry){0};
	}
	if (!scanner->is_among_unreached) {
		memset(graph->counts.items, 0, graph->counts.count * sizeof(*graph->counts.items));
		graph->reached = graph->stale_words.count = 0;
		ch_map_release(&scanner->stale_words);
		ch_forget_pool_clues(scanner);
		ch_polls_restart(scanner);
		ch_majorities_restart(&scanner->typer);
		ch_map_release(&scanner->side_parts);
		scanner->side_edges.count = scanner->opaque_targets.count = scanner->fitted.count = 0;
		scanner->typing->pool_evidence.targets.count = 0;
		if (graph->pieces)
			memset(graph->slab_vertices, 0, graph->pieces->slabs.count * sizeof(ch_vertex));
	}
	ch_map_release(&scanner->objects[scanner->is_among_unreached]);
	scanner->objects_in_blocks.count = 0;
	ch_dead_ends_forget(&scanner->dead_ends);
	ch_forget_mapping_pointers(scanner);
	ch_arena_release(&scanner->pass_arena);
	scanner->deferred.is_off = false;
	scanner->last_watched = (struct ch_range){0};
	scanner->in_place_bytes = 0;
	scanner->recognizer.ring_steps = scanner->next_sweep = 0;
}

static enum ch_band band_of(const struct ch_scanner *scanner, const struct ch_root *root)
{
	return scanner->roots->names.items[root->name].origin.band;
}

static ch_vertex vertex_of(const struct ch_scanner *scanner, const struct ch_root *root)
{
	return scanner->graph->blocks->count + (root - scanner->roots->list.items);
}

static void scan_root(struct ch_scanner *scanner, const struct ch_root *root)
{
	if (!root->size)
		return;
	struct ch_scope *scope = ch_scope_of_root(scanner, root);
	struct ch_range range = {root->view.address, root->view.address + root->size};
	scanner->source =
	    (struct ch_source){.vertex = vertex_of(scanner, root),
	                       .block = CH_NO_BLOCK,
	                       .flags = root->is_stale                             ? CH_FROM_SPARE
	                                : band_of(scanner, root) == CH_BAND_GLOBAL ? CH_FROM_FIRM
	                                                                           : 0};
	if (root->type)
		ch_scan_variable(scanner, root, scope);
	else if (!range.start)
		ch_scan_words(scanner, ch_word_place(scanner, scope), root->view, root->size);
	else if (band_of(scanner, root) <= CH_BAND_LOCAL && !root->holds_io)
		ch_scan_stripped(scanner, ch_word_place(scanner, scope), range);
	else
		ch_scan_range(scanner, ch_word_place(scanner, scope), range.start, range.end);
}

// A local may be a stale copy of a container, so the globals' containers take their nodes first.
static void scan_from_roots(struct ch_scanner *scanner)
{
	CH_FOR_EACH (root, &scanner->roots->list) {
		if (band_of(scanner, root) == CH_BAND_GLOBAL)
			scan_root(scanner, root);
	}
	ch_worklist_run(scanner, CH_TURN_OWNING);
	CH_FOR_EACH (root, &scanner->roots->list) {
		if (band_of(scanner, root) != CH_BAND_GLOBAL)
			scan_root(scanner, root);
	}
	ch_worklist_run(scanner, CH_TURN_OPAQUE);
	CH_FOR_EACH (root, &scanner->roots->list) {
		if (band_of(scanner, root) == CH_BAND_MAPPING && root->view.address)
			ch_visit_tagged_objects(scanner, vertex_of(scanner, root), root);
	}
	ch_drain(scanner);
	ch_scan_doubtful_storage(scanner);
	ch_drain(scanner);
	ch_follow_stated_parents(scanner);
	while (ch_scan_remaining_slabs(scanner))
		ch_drain(scanner);
	ch_share_anchors(scanner);
}

static void scan_parent_stacks(struct ch_scanner *scanner)
{
	struct ch_graph *graph = scanner->graph;
	size_t reached = graph->reached;
	if (reached == graph->blocks->count || !scanner->options->is_complete)
		return;
	if (!scanner->has_looked_for_parent)
		ch_parent_stacks_find(scanner->catalog->process, graph->blocks, scanner->roots,
		                      &scanner->typing->parent_threads, &scanner->parent_stacks);
	scanner->has_looked_for_parent = true;
	scanner->source = (struct ch_source){
	    .vertex = graph->blocks->count + scanner->roots->parent_threads, .block = CH_NO_BLOCK};
	// A stack from malloc is held by its own descriptor.
	CH_FOR_EACH (stack, &scanner->parent_stacks)
		ch_scan_range(scanner, ch_own_words(scanner), stack->start, stack->end);
	ch_drain(scanner);
	if (graph->reached > reached)
		ch_rescan_conservatively(scanner);
}

static void fit_untyped(struct ch_scanner *scanner)
{
	ch_fit_counted(scanner);
	ch_fit_opaque_targets(scanner);
	ch_fit_members(scanner);
}

// True if that takes another pass.
static bool has_learnt(struct ch_scanner *scanner)
{
	bool has_changed = ch_readings_settle(scanner);
	if (scanner->is_among_unreached)
		return has_changed;
	has_changed |= ch_polls_settle(scanner);
	has_changed |= ch_moves_settle(scanner);
	has_changed |= ch_typer_settle(&scanner->typer);
	if (scanner->fittings++ < MOST_FITTINGS)
		fit_untyped(scanner);
	if (has_changed || !scanner->fitted.count)
		return has_changed;
	return !ch_scan_fitted(scanner) || has_learnt(scanner);
}

// False if the last pass that is allowed still changed something.
static bool run_passes(struct ch_scanner *scanner)
{
	struct progress_mark mark = mark_of(scanner);
	for (unsigned pass = 1;; pass++) {
		if (scanner->is_among_unreached) {
			scanner->lanes = ch_lanes_create(scanner);
			ch_scan_unreached(scanner);
			ch_lanes_destroy(CH_MOVE(scanner->lanes));
			ch_follow_stated_parents(scanner);
		} else {
			ch_progress_begin(scanner->options->progress, pass == 1 ? "tracing" : "tracing again",
			                  scanner->graph->blocks->count);
			scanner->is_plain_pass = !scanner->graph->has_references;
			scanner->lanes = ch_lanes_create(scanner);
			scan_from_roots(scanner);
			ch_lanes_destroy(CH_MOVE(scanner->lanes));
			scanner->is_plain_pass = false;
			ch_rescan_conservatively(scanner);
			scan_parent_stacks(scanner);
			ch_add_side_edges(scanner);
		}
		bool is_settled = !has_learnt(scanner);
		if (is_settled || pass == MOST_PASSES) {
			ch_add_mapping_edges(scanner);
			return is_settled;
		}
		take_back(scanner, mark);
	}
}

static int by_name(const void *left, const void *right)
{
	const struct ch_type *const *a = left, *const *b = right;
	return strcmp(ch_type_name(*a), ch_type_name(*b));
}

static void report_undecoded(struct ch_scanner *scanner, ch_warnings *warnings)
{
	CH_ARRAY(const struct ch_type *) types = {0};
	for (size_t i = 0; i < scanner->undecoded.capacity; i++) {
		if (scanner->undecoded.entries[i].value.constant)
			CH_PUSH(&types, scanner->undecoded.entries[i].value.constant);
	}
	CH_SORT(&types, by_name);
	CH_FOR_EACH (type, &types) {
		const char *element = ch_container_of(scanner->catalog, *type)->undefined_element;
		// A control block is named by its vtable, whether or not its object's class is defined.
		if (element && ch_facts_of(scanner, *type)->is_polymorphic)
			continue;
		CH_AUTO_FREE char *cause =
		    element ? ch_format("the debug information does not define %s (with clang, build with "
		                        "-fstandalone-debug)",
		                        element)
		            : ch_strdup("its layout in this version of the library is not known");
		ch_warn(warnings, CH_WARNING_UNDECODED_CONTAINER,
		        "%s was not decoded, because %s; the blocks behind it are counted, but may lack "
		        "their types and owners",
		        ch_type_name(*type), cause);
	}
	CH_ARRAY_RELEASE(&types);
}

static void start_graph(struct ch_scanner *scanner)
{
	struct ch_graph *graph = scanner->graph;
	size_t count = scanner->index->blocks->count;
	graph->blocks = scanner->index->blocks;
	graph->pieces = scanner->index->pieces;
	if (graph->pieces)
		graph->slab_vertices = ch_alloc(graph->pieces->slabs.count, sizeof(ch_vertex));
	graph->root_names = &scanner->roots->names;
	graph->entries = ch_alloc_column_now(scanner->options->jobs, count, sizeof(*graph->entries));
	graph->has_references = scanner->options->keeps_references;
	if (graph->has_references)
		graph->first_references = ch_alloc_column(count, sizeof(*graph->first_references));
	CH_PUSH(&graph->kinds, (struct ch_edge_kind){.rank = CH_RANK_NONE});
	CH_PUSH(&graph->counts, (struct ch_edge_count){0});
	CH_PUSH(&graph->arrivals, (struct ch_arrival){0});
	CH_PUSH(&scanner->last_arrivals, 0);
	CH_PUSH(&scanner->places, NULL);
	ch_readings_init(scanner);
	CH_FOR_EACH (root, &scanner->roots->list) {
		ch_add_vertex(scanner);
		CH_PUSH(&graph->roots, (struct ch_root_vertex){root->name, root->type != NULL});
	}
}

static void release_scanner(struct ch_scanner *scanner)
{
	struct ch_map *maps[] = {
	    &scanner->scopes,         &scanner->readings_by_hash,
	    &scanner->kinds_by_hash,  &scanner->arrivals,
	    &scanner->chains,         &scanner->bases,
	    &scanner->managers,       &scanner->offset_places,
	    &scanner->noted_sections, &scanner->undecoded,
	    &scanner->polls,          &scanner->typed_variables,
	    &scanner->dissent,        &scanner->objects[0],
	    &scanner->objects[1],     &scanner->bare_places,
	    &scanner->stale_words,    &scanner->moved,
	    &scanner->stated_types,   &scanner->mapping_pointers.vertices,
	    &scanner->tag_choices,    &scanner->side_parts,
	};
	for (size_t i = 0; i < CH_LENGTH(maps); i++)
		ch_map_release(maps[i]);
	for (size_t turn = 0; turn < CH_TURNS; turn++)
		CH_ARRAY_RELEASE(&scanner->waiting[turn]);
	ch_dead_ends_forget(&scanner->dead_ends);
	CH_ARRAY_RELEASE(&scanner->places);
	CH_ARRAY_RELEASE(&scanner->readings);
	CH_ARRAY_RELEASE(&scanner->last_arrivals);
	CH_ARRAY_RELEASE(&scanner->awaited);
	CH_ARRAY_RELEASE(&scanner->typed_late);
	CH_ARRAY_RELEASE(&scanner->fitted);
	CH_ARRAY_RELEASE(&scanner->objects_in_blocks);
	CH_ARRAY_RELEASE(&scanner->doubtful_storage);
	CH_ARRAY_RELEASE(&scanner->opaque_targets);
	CH_ARRAY_RELEASE(&scanner->side_edges);
	CH_ARRAY_RELEASE(&scanner->containers_by_kind);
	free(scanner->deferred.bits);
	CH_ARRAY_RELEASE(&scanner->parent_stacks);
	ch_typer_release(&scanner->typer);
	ch_arena_release(&scanner->pass_arena);
	free(scanner->mapping_pointers.guesses);
	free(scanner->verdicts);
	free(scanner->precedents.items);
}

// Follows the passes from the roots.
static void finish_typing(struct ch_scanner *scanner, bool is_settled)
{
	ch_warnings *warnings = &scanner->typing->warnings;
	scanner->is_among_unreached = true;
	if (scanner->graph->reached < scanner->graph->blocks->count)
		is_settled &= run_passes(scanner);
	if (scanner->options->is_survey)
		return;
	ch_classify_untyped(scanner);
	if (!is_settled)
		ch_warn(warnings, CH_WARNING_UNSETTLED_TYPES,
		        "pointers still disagreed on the types of some blocks after %d passes; every block "
		        "is counted, but a few may have the wrong type or owner",
		        MOST_PASSES);
	ch_hints_report(scanner, warnings);
	report_undecoded(scanner, warnings);
}

struct ch_typing *ch_type_heap(struct ch_type_catalog *catalog, const struct ch_index *index,
                               const struct ch_roots *roots,
                               const struct ch_typing_options *options)
{
	struct ch_typing *typing = CH_NEW(struct ch_typing);
	const struct ch_cpu *cpu = catalog->process->cpu;
	struct ch_scanner scanner = {.typing = typing,
	                             .graph = &typing->graph,
	                             .catalog = catalog,
	                             .index = index,
	                             .roots = roots,
	                             .options = options,
	                             .recognizer = ch_recognizer_for(catalog, index),
	                             .word = cpu->word_size,
	                             .address_mask = cpu->address_mask,
	                             .arena = &typing->arena,
	                             .watched = &typing->watched};
	scanner.leader = &scanner;
	scanner.mapping_pointers.guesses = ch_alloc(CH_GUESSES, sizeof(uint32_t));
	ch_typer_init(&scanner.typer, catalog, index);
	ch_index_make_sieve(index, cpu, options->jobs, &scanner.sieve);
	ch_hints_prepare(&scanner);
	start_graph(&scanner);
	ch_verdicts_restore(&scanner, options->earlier);
	bool is_settled = run_passes(&scanner);
	ch_suspect_pools(&scanner);
	typing->has_stopped_for_pools =
	    options->looks_for_pools &&
	    ch_suspects_need_trace(index->pieces ? index->pieces : &(struct ch_pieces){0}, index->heap,
	                           &typing->pool_evidence);
	if (typing->has_stopped_for_pools || options->is_survey)
		typing->verdicts = ch_verdicts_keep(&scanner);
	if (!typing->has_stopped_for_pools)
		finish_typing(&scanner, is_settled);
	release_scanner(&scanner);
	return typing;
}

void ch_typing_destroy(struct ch_typing *typing)
{
	if (!typing)
		return;
	ch_graph_release(&typing->graph);
	ch_earlier_verdicts_destroy(typing->verdicts);
	CH_ARRAY_RELEASE(&typing->watched);
	CH_ARRAY_RELEASE(&typing->strings);
	CH_ARRAY_RELEASE(&typing->parent_threads);
	ch_pool_evidence_release(&typing->pool_evidence);
	ch_warnings_release(&typing->warnings);
	ch_arena_release(&typing->arena);
	free(typing);
}

const char *ch_evidence_text(const struct ch_block_type *type)
{
	static const char *const texts[] = {
	    [CH_EVIDENCE_NONE] = "no typed pointer leads to it, or those that do disagree",
	    [CH_EVIDENCE_PART] = "part of it is known, but no one known type around that part fits it",
	    [CH_EVIDENCE_POOL] = "pointers to this type lead to several places in it",
	    [CH_EVIDENCE_DECLARED] = "a pointer to this type leads to it; its size cannot confirm that",
	    [CH_EVIDENCE_TEXT] = "one C string fills it",
	    [CH_EVIDENCE_FIT] = "it is inferred: of the structs in use, only this one fits it",
	    [CH_EVIDENCE_ARRAY] =
	        "a pointer to the element type leads to it, and its elements read well",
	    [CH_EVIDENCE_EMBEDDED] = "a pointer leads to a member, and only this type around it fits",
	    [CH_EVIDENCE_TAG] = "a tag in its base struct, or a coroutine's function, names this type",
	    [CH_EVIDENCE_POINTER] = "a pointer to this type leads to it, and the type fits its size",
	    [CH_EVIDENCE_SHAPE] = "the words that point to it have the shape of this container",
	    [CH_EVIDENCE_OWNED] = "a container or smart pointer owns it, and accounts for its size",
	    [CH_EVIDENCE_VTABLE] = "its vtable pointer, or a function of its own, names the class",
	    [CH_EVIDENCE_RECORDED] = "it has the header of a described object, which records its type",
	};
	return texts[type->evidence];
}
