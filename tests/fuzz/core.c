// The core reader, every walker and the traversal. Binaries are left out: see debug_info.c.
#include "formats/dump.h"
#include "formats/snapshot.h"
#include "src/analysis/analysis.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct ch_file file = {.fd = -1, .bytes = bytes, .size = size};
	CH_AUTO(ch_process) *process = NULL;
	if (!size || !succeeded(ch_dump_read(&file, &process)))
		return 0;
	CH_FOR_EACH (module, &process->modules) {
		module->path = "";
		module->build_id_size = 0;
	}
	const struct ch_analysis_options options = {.detail = CH_DETAIL_GRAPH, .jobs = 1};
	CH_AUTO(ch_analysis) *analysis = NULL;
	if (succeeded(ch_analysis_create(process, &options, &analysis)) &&
	    !succeeded(ch_snapshot_check(analysis->snapshot)))
		abort();
	return 0;
}
