#include "src/engine/type/fitted.h"

#include "src/engine/type/readings.h"
#include "src/engine/type/scan.h"

// One thread follows these pointers, and each costs a few entries in maps.
enum {
	FEW_POINTERS = 1024,
	BLOCKS_PER_POINTER = 16
};

// Empties the lists. True if that leaves something undone.
static bool drop_unfinished(struct ch_scanner *scanner)
{
	size_t count = scanner->awaited.count + scanner->doubtful_storage.count;
	scanner->awaited.count = scanner->doubtful_storage.count = 0;
	for (size_t turn = 0; turn < CH_TURNS; turn++) {
		count += scanner->waiting[turn].count;
		scanner->waiting[turn].count = 0;
	}
	return count;
}

bool ch_scan_fitted(struct ch_scanner *scanner)
{
	const size_t most = FEW_POINTERS + scanner->graph->blocks->count / BLOCKS_PER_POINTER;
	const size_t reached = scanner->graph->reached;
	// The edges of slabs and of side tables rest on all that a pass has seen.
	if (scanner->fitted.count > most || scanner->index->pieces || scanner->side_edges.count)
		return false;
	scanner->deferred.is_off = true;
	CH_FOR_EACH (block, &scanner->fitted) {
		const struct ch_hit hit = ch_index_block(scanner->index, *block);
		ch_put_verdict_in_force(scanner, *block);
		ch_scan_block(scanner, &hit);
	}
	scanner->fitted.count = 0;
	ch_worklist_follow(scanner, CH_TURN_LAST, SIZE_MAX, scanner->followed + most);
	scanner->deferred.is_off = false;
	// In a pass, these pointers would come before any that may be stale. So they settle no dispute
	// from here.
	if (!drop_unfinished(scanner) && scanner->graph->reached == reached &&
	    !ch_has_disputed_typed_block(scanner))
		return true;
	ch_forget_dissent(scanner);
	return false;
}
