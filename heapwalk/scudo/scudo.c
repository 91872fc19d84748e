// Scudo keeps a header with a checksum before each block, which says whether it is allocated, in
// quarantine or free. So the walk needs only to know where the blocks lie: in a region for each
// size class, on the list of large blocks, or in GWP-ASan's pool.
#include "heapwalk/scudo/scudo.h"

#include "heapwalk/scudo/state.h"

enum {
	MOST_COPIES = 16,
};

static const struct ch_call_rules call_rules = {
    .library = CH_SCUDO_LIBRARY,
    .least = CH_CALL_NEARBY,
    .frame_words = 64, // from a lock's wait up to the function that holds the block
};

static void release(struct ch_scudo *scudo)
{
	for (unsigned class_id = 0; class_id < CH_SCUDO_CLASSES; class_id++)
		CH_ARRAY_RELEASE(&scudo->regions[class_id].cached);
	ch_calls_release(&scudo->calls);
	free(scudo->crc_tables);
}

static bool has_key(struct ch_scudo *scudo)
{
	ch_scudo_make_crc_tables(scudo);
	ch_scudo_samples samples = {0};
	ch_scudo_sample_regions(scudo, &samples);
	if (!samples.count)
		ch_scudo_sample_large(scudo, &samples);
	bool found = ch_scudo_find_key(scudo, &samples);
	CH_ARRAY_RELEASE(&samples);
	return found;
}

static bool walk_copy(struct ch_scudo *scudo, const struct ch_module *module)
{
	struct ch_walk *walk = scudo->walk;
	scudo->calls = ch_calls_find(walk->process, module, &call_rules);
	scudo->self =
	    (struct ch_range){scudo->table, scudo->table + (CH_SCUDO_CLASSES - 1) * scudo->stride};
	if (!ch_scudo_read_table(scudo))
		return false;
	ch_scudo_find_statistics(scudo);
	ch_scudo_find_large_list(scudo);
	if (!has_key(scudo))
		return false;
	ch_scudo_read_caches(scudo);
	ch_scudo_list_regions(scudo);
	ch_scudo_check_counts(scudo);
	ch_scudo_list_large(scudo);
	ch_scudo_list_guarded(scudo);
	CH_PUSH(&walk->allocator.managed, scudo->self);
	walk->allocator.overhead += scudo->self.end - scudo->self.start;
	ch_calls_warn(&scudo->calls, walk, "the block that it was handling may be misjudged");
	return true;
}

struct search {
	size_t walked, unproved;
};

static void search_variables(struct ch_walk *walk, const struct ch_module *module,
                             struct ch_range variables, struct search *search)
{
	struct ch_scudo scudo = {.walk = walk, .memory = &walk->process->memory};
	struct ch_scan scan = {.memory = scudo.memory, .rest = variables};
	while (search->walked + search->unproved < MOST_COPIES && ch_scan_next(&scan)) {
		if (scan.value % CH_SCUDO_PAGE || !(scan.value >> 32) || scan.value >> 56 ||
		    !ch_scudo_is_table(&scudo, scan.address))
			continue;
		scudo.variables = variables;
		bool is_walked = walk_copy(&scudo, module);
		// A table of addresses is no allocator unless it has reserved them.
		search->walked += is_walked;
		search->unproved += !is_walked && ch_memory_segment(scudo.memory, scan.value - 1);
		uint64_t end = scudo.table + CH_SCUDO_CLASSES * scudo.stride;
		scan = (struct ch_scan){.memory = scudo.memory,
		                        .rest = {CH_MIN(end, variables.end), variables.end}};
		release(&scudo);
		scudo = (struct ch_scudo){.walk = walk, .memory = scan.memory};
	}
}

// A cut core loses the libraries' variables first, since they lie above the regions.
static bool salvage(struct ch_walk *walk)
{
	struct ch_scudo scudo = {.walk = walk, .memory = &walk->process->memory};
	bool found = ch_scudo_salvage_regions(&scudo) && has_key(&scudo);
	if (found) {
		ch_walk_warn(walk, CH_WARNING_MISSING_MEMORY,
		             "the dump lacks its variables; only blocks in the regions that it holds are "
		             "listed");
		ch_scudo_list_regions(&scudo);
	}
	release(&scudo);
	return found;
}

static bool walk_scudo(struct ch_walk *walk)
{
	const struct ch_process *process = walk->process;
	bool is_wide = process->memory.word_size == 8;
	struct search search = {0};
	CH_FOR_EACH (module, &process->modules) {
		ch_ranges variables = {0};
		if (is_wide)
			ch_module_variables(process, module, &variables);
		CH_FOR_EACH (range, &variables)
			search_variables(walk, module, *range, &search);
		CH_ARRAY_RELEASE(&variables);
	}
	bool found = search.walked || (is_wide && walk->lacks_memory && salvage(walk));
	bool is_loaded = ch_find_named_module(process, CH_SCUDO_LIBRARY) ||
	                 ch_find_named_module(process, "libscudo");
	if (!found && walk->lacks_memory && (search.unproved || is_loaded))
		ch_walk_warn_unreadable(walk,
		                        "its tables cannot be read, so none of its blocks are listed");
	else if (search.walked ? search.unproved : !found && (search.unproved || is_loaded))
		ch_walk_warn_unsupported(walk, is_wide ? "a Scudo of unknown layout" : "a 32-bit Scudo");
	if (!found)
		return false;

	// A header holds the size that was asked for. An empty block is listed with one byte.
	struct ch_allocator *allocator = &walk->allocator;
	CH_PUSH(&allocator->rounding, (struct ch_rounding){1, 1});
	CH_PUSH(&allocator->rounding, (struct ch_rounding){UINT64_MAX, 0});
	allocator->header_size = CH_SCUDO_HEADER;
	allocator->forgets_returned = true;
	CH_FOR_EACH (run, &allocator->runs) {
		ch_tally_add(&allocator->cached, run->cached);
		ch_tally_add(&allocator->free, run->free);
	}
	return true;
}

const struct ch_walker ch_walker_scudo = {.name = "scudo", .walk = walk_scudo};
