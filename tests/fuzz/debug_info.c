// The input is the executable of the core that FUZZ_CORE names.
#include "formats/dump.h"
#include "formats/snapshot.h"
#include "src/analysis/analysis.h"
#include "tests/fuzz/input.h"

static const struct ch_process *load_core(void)
{
	static struct ch_file *file;
	static struct ch_process *process;
	const char *path = getenv("FUZZ_CORE");
	if (process)
		return process;
	if (!path || ch_file_open(path, &file) || ch_dump_read(file, &process))
		abort();
	// Only the input may be read.
	CH_FOR_EACH (module, &process->modules) {
		module->path = "";
		module->build_id_size *= module == process->executable;
	}
	return process;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct ch_analysis_options options = {
	    .symbols.executable = fuzz_path(bytes, size), .detail = CH_DETAIL_GRAPH, .jobs = 1};
	CH_AUTO(ch_analysis) *analysis = NULL;
	if (!succeeded(ch_analysis_create(load_core(), &options, &analysis)) ||
	    !succeeded(ch_snapshot_check(analysis->snapshot)))
		abort();
	return 0;
}
