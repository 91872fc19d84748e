// A block is known by its vtable or its tag, by a [leaked] description, or as the one struct that
// its bytes fit beyond doubt. Those blocks go first, and their pointers type what they hold.
#include "src/engine/type/unreached.h"

#include "src/engine/type/counted.h"
#include "src/engine/type/fit.h"
#include "src/engine/type/objects.h"
#include "src/engine/type/pointers.h"
#include "src/engine/type/rescan.h"

static void start_at(struct ch_scanner *scanner, const struct ch_hit *hit, uint32_t reading,
                     const struct ch_identity *part)
{
	uint32_t verdict = ch_verdict_of(scanner, hit->block);
	ch_add_first_edge(scanner, NULL, hit->block, 0, verdict ? verdict : reading);
	if (ch_reading_at(scanner, hit->block)->is_storage)
		CH_PUSH(&scanner->awaited, hit->block);
	else
		ch_scan_block(scanner, hit);
	if (part->evidence == CH_EVIDENCE_PART && !verdict)
		ch_visit_own_part(scanner, hit, part);
}

void ch_scan_unreached(struct ch_scanner *scanner)
{
	enum {
		STARTS_AT_ONCE = 1024
	};
	const struct ch_graph *graph = scanner->graph;
	CH_AUTO(ch_fitter) *fitter = ch_fitter_create(scanner);
	ch_counted_types counted = ch_counted_types_find(scanner->catalog);
	size_t starts = 0;
	for (ch_block block = 0; block < graph->blocks->count; block++) {
		if (graph->entries[block].arrival)
			continue;
		struct ch_hit hit = ch_index_block(scanner->index, block);
		struct ch_identity identity = ch_identify_alone(&scanner->typer, &hit);
		if (!identity.evidence && counted.count)
			identity = ch_identify_counted(scanner, &counted, &hit);
		if (!identity.evidence)
			identity = ch_identify_by_fit(fitter, &hit);
		if (!identity.name || identity.evidence == CH_EVIDENCE_TEXT)
			continue;
		start_at(scanner, &hit, ch_reading_for(scanner, NULL, &hit, identity, CH_ALL_ELEMENTS),
		         &identity);
		if (++starts % STARTS_AT_ONCE == 0)
			ch_worklist_run(scanner, CH_TURN_TYPED);
	}
	CH_ARRAY_RELEASE(&counted);
	ch_worklist_run(scanner, CH_TURN_SPARE);
	for (ch_block block = 0; block < graph->blocks->count; block++) {
		if (graph->entries[block].arrival)
			continue;
		struct ch_hit hit = ch_index_block(scanner->index, block);
		struct ch_identity part;
		start_at(scanner, &hit, ch_reading_alone(scanner, &hit, &part), &part);
		if (++starts % STARTS_AT_ONCE == 0)
			ch_worklist_run(scanner, CH_TURN_SPARE);
	}
	ch_drain(scanner);
}
