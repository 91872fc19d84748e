// A user's descriptions, parsed, bound to a real program's types and used on its heap. The input is
// their text, and after a zero byte the patches that damage the heap.
#include "formats/snapshot.h"
#include "src/engine/analysis.h"
#include "src/engine/describe/explain.h"
#include "tests/fuzz/common/patched.h"
#include "tests/fuzz/input.h"

static void analyse(const struct ch_process *process, const struct ch_descriptions *descriptions)
{
	const struct ch_analysis_options options = {.descriptions = descriptions,
	                                            .detail = CH_DETAIL_GRAPH,
	                                            .jobs = 1,
	                                            .watch = fuzz_patched_address()};
	CH_AUTO(ch_analysis) *analysis = NULL;
	if (!succeeded(ch_analysis_create(process, &options, &analysis)))
		return;
	REQUIRE(succeeded(ch_snapshot_check(analysis->snapshot)));

	// Each section with a name is accounted for.
	ch_description_uses uses = {0};
	ch_catalog_explain(analysis->catalog, &uses);
	CH_FOR_EACH (section, &descriptions->sections) {
		bool is_explained = !section->subject;
		CH_FOR_EACH (use, &uses)
			is_explained |= use->section == section;
		REQUIRE(is_explained);
	}
	CH_ARRAY_RELEASE(&uses);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	size_t length = strnlen((const char *)bytes, size), patches = length + (length < size);
	struct ch_descriptions descriptions = {0};
	if (succeeded(ch_descriptions_read(fuzz_path(bytes, length), &descriptions)))
		analyse(fuzz_patched_process(bytes + patches, size - patches), &descriptions);
	ch_descriptions_release(&descriptions);
	return 0;
}
