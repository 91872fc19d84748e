// Heap profiles: the reader, the naming of their stacks, and the reports. The binaries that a map
// names are never opened, so that a run depends on its input alone.
#include "src/engine/summary/profile.h"
#include "formats/snapshot.h"
#include "src/query/tree.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct ch_file file = {.fd = -1, .bytes = bytes, .size = size};
	CH_AUTO(ch_profile) *profile = NULL;
	if (!ch_is_profile(bytes, size) || !succeeded(ch_profile_read(&file, &profile)))
		return 0;
	uint64_t end = 0;
	CH_FOR_EACH (module, &profile->process->modules) {
		REQUIRE(end <= module->extent.start && module->extent.start < module->extent.end);
		end = module->extent.end;
	}
	profile->process->os = CH_OS_OTHER;
	CH_AUTO(ch_snapshot) *snapshot = ch_profile_analyze(profile, &(struct ch_symbols_options){0});
	REQUIRE(succeeded(ch_snapshot_check(snapshot)));

	uint64_t live = ch_totals_of(snapshot).measured.bytes;
	struct ch_site_view view = {0};
	CH_AUTO(ch_site_table) *table = ch_site_table_create(snapshot, view);
	const struct ch_snapshot *snapshots[] = {snapshot};
	CH_AUTO(ch_tree) *tree =
	    ch_tree_of_calls(snapshots, 1, (struct ch_filter){0}, view, CH_CALLERS_FIRST);
	REQUIRE(table->total.bytes == live && tree->nodes.items[0]->sums->total.bytes == live);
	return 0;
}
