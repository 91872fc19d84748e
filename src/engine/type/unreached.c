// A block is known by its vtable or its tag, by a [leaked] description, or as the one struct that
// its bytes fit beyond doubt. Those blocks go first, and their pointers type what they hold.
#include "src/engine/type/unreached.h"

#include "src/engine/type/counted.h"
#include "src/engine/type/fit.h"
#include "src/engine/type/lanes.h"
#include "src/engine/type/objects.h"
#include "src/engine/type/pointers.h"
#include "src/engine/type/rescan.h"

static void start_at(struct ch_scanner *scanner, const struct ch_hit *hit, uint32_t reading,
                     const struct ch_identity *part)
{
	uint32_t verdict = ch_verdict_of(scanner, hit->block);
	ch_add_first_edge(scanner, NULL, hit->block, 0, verdict ? verdict : reading);
	ch_scan_or_await(scanner, hit);
	if (part->evidence == CH_EVIDENCE_PART && !verdict)
		ch_visit_own_part(scanner, hit, part);
}

struct ch_leak_guides {
	struct ch_fitter *fitter;
	ch_counted_types counted;
};

// For these two, the pointer's source is the block, which may be empty.
void ch_reach_known_leak(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const struct ch_hit *found)
{
	(void)found;
	const struct ch_leak_guides *guides = scanner->leak_guides;
	if (scanner->graph->entries[pointer->source].arrival)
		return;
	struct ch_hit hit = ch_index_block(scanner->index, pointer->source);
	struct ch_identity identity = ch_identify_alone(&scanner->typer, &hit);
	// Until it has an arrival, the bit says that the block need not be asked again.
	scanner->graph->entries[hit.block].is_doubted = !identity.evidence && !scanner->index->pieces;
	if (!identity.evidence && guides->counted.count)
		identity = ch_identify_counted(scanner, &guides->counted, &hit);
	if (!identity.evidence)
		identity = ch_identify_by_fit(guides->fitter, &hit);
	if (identity.name && identity.evidence != CH_EVIDENCE_TEXT)
		start_at(scanner, &hit, ch_reading_for(scanner, NULL, &hit, identity, CH_ALL_ELEMENTS),
		         &identity);
}

void ch_reach_any_leak(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_hit *found)
{
	(void)found;
	if (scanner->graph->entries[pointer->source].arrival)
		return;
	struct ch_hit hit = ch_index_block(scanner->index, pointer->source);
	struct ch_identity part = CH_UNKNOWN;
	const bool says_nothing = scanner->graph->entries[hit.block].is_doubted;
	start_at(scanner, &hit,
	         says_nothing ? CH_READING_UNKNOWN : ch_reading_alone(scanner, &hit, &part), &part);
}

static void start_at_all(struct ch_scanner *scanner, enum ch_way way, enum ch_turn last)
{
	enum {
		STARTS_AT_ONCE = 1024
	};
	if (scanner->lanes) {
		ch_lanes_start_at_unreached(scanner->lanes, way, last);
		return;
	}
	const struct ch_graph *graph = scanner->graph;
	ch_reach *const reach = way == CH_WAY_KNOWN_LEAK ? ch_reach_known_leak : ch_reach_any_leak;
	size_t starts = 0;
	for (ch_block block = 0; block < graph->blocks->count; block++) {
		if (graph->entries[block].arrival)
			continue;
		reach(scanner, &(struct ch_pointer){.source = block}, NULL);
		if (graph->entries[block].arrival && ++starts % STARTS_AT_ONCE == 0)
			ch_worklist_run(scanner, last);
	}
}

void ch_scan_unreached(struct ch_scanner *scanner)
{
	struct ch_leak_guides guides = {ch_fitter_create(scanner),
	                                ch_counted_types_find(scanner->catalog)};
	scanner->leak_guides = &guides;
	start_at_all(scanner, CH_WAY_KNOWN_LEAK, CH_TURN_TYPED);
	scanner->leak_guides = NULL;
	ch_fitter_destroy(guides.fitter);
	CH_ARRAY_RELEASE(&guides.counted);
	ch_worklist_run(scanner, CH_TURN_SPARE);
	start_at_all(scanner, CH_WAY_ANY_LEAK, CH_TURN_SPARE);
	ch_drain(scanner);
}
