#include "src/engine/summary/profile.h"

#include "src/engine/summary/facts.h"
#include "src/engine/summary/sites.h"

struct ch_snapshot *ch_profile_analyze(const struct ch_profile *profile,
                                       const struct ch_symbols_options *options)
{
	const struct ch_process *process = profile->process;
	struct ch_snapshot *snapshot = ch_snapshot_create();
	snapshot->complete = !process->partial;
	snapshot->format = ch_names_add(&snapshot->names, process->format);
	if (process->executable)
		snapshot->program = ch_names_add_safe(&snapshot->names, process->executable->path);
	ch_warnings_append(&snapshot->warnings, &process->warnings);

	CH_AUTO(ch_symbols) *symbols = ch_symbols_create(process, options);
	ch_symbols_verify_binaries(symbols, &profile->sites, &snapshot->warnings);
	ch_name_sites(&profile->sites, NULL, NULL, symbols, snapshot);
	ch_describe_modules(process, symbols, snapshot);
	ch_symbols_report(symbols, &snapshot->warnings);
	return snapshot;
}
