// The part of ci.h that is about leaks and their suppressions.
#include "src/cli/ci.h"

struct ch_leaks *ch_ci_find_leaks(struct ch_ci *ci, const char *source,
                                  const struct ch_snapshot *snapshot)
{
	struct ch_leaks *leaks = ch_leaks_create(snapshot, &ci->suppressions);
	bool has_verdict = ch_totals_of(snapshot).has_verdict;
	ci->has_seen_leaks |= has_verdict;
	ci->has_seen_sites |= has_verdict && snapshot->sites.is_known;
	if (!leaks->undecided.count)
		return leaks;
	CH_AUTO_FREE char *message = ch_format(
	    "%s in %s count as leaked, but a `leak:` line may cover them; %s",
	    ch_size_figure(leaks->undecided.bytes).text, ch_blocks_figure(leaks->undecided.count).text,
	    snapshot->sites.sampling_period
	        ? "stacks were only sampled, so record them all with `coreheap run --sites`"
	        : "this snapshot does not tell which block holds which, so use the dump, or a snapshot "
	          "made with --graph");
	ch_cli_warn(ci->cli, source, CH_WARNING_INEXACT_SUPPRESSION, message);
	return leaks;
}

void ch_ci_warn_of_unused_suppressions(struct ch_ci *ci)
{
	CH_FOR_EACH (suppression, &ci->suppressions) {
		if (suppression->is_used || !ci->has_seen_leaks)
			continue;
		CH_AUTO_FREE char *message =
		    ch_format("line %u: `%s` matches no leak%s", suppression->line, suppression->pattern,
		              suppression->stack.text && !ci->has_seen_sites
		                  ? "; it can match a function, source file or library only where sites "
		                    "are recorded, as by `coreheap run --sites`"
		                  : "");
		ch_cli_warn(ci->cli, suppression->path, CH_WARNING_UNUSED_SUPPRESSION, message);
	}
}

void ch_ci_fail_over_leaks(struct ch_ci *ci, const char *lack, uint64_t leaked, uint64_t undecided,
                           uint64_t live)
{
	uint64_t limit = ch_limit_bytes(ci->cli->options.fail_over, live);
	if (!lack && leaked > limit && leaked - undecided <= limit)
		lack = CH_LACK_UNDECIDED;
	ch_ci_fail_over(ci, lack, "the leaks come to", leaked, live);
}
