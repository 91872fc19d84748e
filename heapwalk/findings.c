// One stray write breaks several rules. An overflow into a free chunk ruins its header and its
// links, and the links of others then lead to nothing sound; a second free rewrites a link of the
// first list. The finding that is nearest to the cause stands for the rest.
#include "heapwalk/findings.h"

#include <inttypes.h>
#include <string.h>

// Within a kind the first one noticed wins, so that no two explain each other.
static bool explains(const struct ch_finding *cause, const struct ch_finding *effect)
{
	if (!cause->block.start || cause->kind > effect->kind ||
	    (cause->kind == effect->kind && cause >= effect))
		return false;
	return cause->block.start == effect->block.start ||
	       (cause->kind < effect->kind && ch_range_contains(cause->block, effect->leads_to));
}

static int by_address(const void *left, const void *right)
{
	const struct ch_finding *a = left, *b = right;
	return a->address != b->address ? CH_COMPARE(a->address, b->address)
	                                : strcmp(a->message, b->message);
}

void ch_findings_settle(struct ch_heap *heap)
{
	ch_findings kept = {0};
	CH_FOR_EACH (finding, &heap->findings) {
		bool is_explained = false;
		CH_FOR_EACH (other, &heap->findings)
			is_explained |= explains(other, finding);
		if (!is_explained)
			CH_PUSH(&kept, *finding);
	}
	CH_ARRAY_RELEASE(&heap->findings);
	heap->findings = kept;
	CH_SORT(&heap->findings, by_address);
	CH_FOR_EACH (finding, &heap->findings) {
		CH_AUTO_FREE char *place =
		    finding->block.start ? ch_format(" (block %#" PRIx64 ")", finding->block.start) : NULL;
		ch_warn(&heap->warnings, CH_WARNING_CORRUPT_HEAP, "%s: %s%s", finding->allocator,
		        finding->message, place ? place : "");
	}
}
