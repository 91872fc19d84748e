#include "src/engine/summary/recording.h"
#include "heapwalk/heapwalk.h"
#include "tests/fuzz/common/patched.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct ch_process *process = fuzz_patched_process(bytes, size);
	CH_AUTO_RECORDING recording;
	ch_recording_find(process, &recording);
	CH_FOR_EACH (range, &recording.memory)
		REQUIRE(range->start < range->end);
	CH_AUTO(ch_heap) *heap = NULL;
	if (!succeeded(ch_heapwalk(process, &(struct ch_heapwalk_options){.jobs = 1}, &heap)))
		return 0;
	CH_AUTO_RAW_SITES sites = {0};
	bool is_read = ch_recording_read(&recording, process, &heap->live, &heap->warnings, &sites);
	// With no patch, the core must be one that the target is meant for.
	REQUIRE(size > 1 || (is_read && sites.stacks.count));
	for (size_t block = 0; is_read && block < heap->live.count; block++)
		REQUIRE(sites.stack_of_block[block] <= sites.stacks.count);
	CH_FOR_EACH (stack, &sites.stacks) {
		REQUIRE(stack->depth && stack->first + stack->depth <= sites.addresses.count);
		REQUIRE(stack->weight >= 1 && stack->weight < 1e20);
	}
	return 0;
}
