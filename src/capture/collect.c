#include "src/capture/collect.h"

#include "src/capture/collect_worker.h"

#include <inttypes.h>
#include <sys/stat.h>

struct collector {
	const struct ch_collect_options *options;
	struct ch_collection *collection;
	struct ch_map *written; // the snapshots of dumps, by ch_file_key
	struct ch_map *states;  // of dumps, by process_state_key
};

// Equal for a dump and for a snapshot that was taken with it, as by `run --keep-core`.
static uint64_t process_state_key(const struct ch_snapshot *snapshot)
{
	CH_AUTO_TEXT text = {0};
	ch_text_format(&text, "%s %u %u %" PRIu64, ch_snapshot_text(snapshot, snapshot->program),
	               snapshot->pid, snapshot->signal, ch_totals_of(snapshot).live.bytes);
	CH_FOR_EACH (thread, &snapshot->threads) {
		ch_text_format(&text, "\n%u", thread->id);
		CH_FOR_EACH (frame, &thread->frames)
			ch_text_format(&text, " %" PRIx64, frame->pc);
	}
	return ch_hash_bytes(text.bytes, text.length);
}

static void judge(struct ch_gates *gates, struct ch_collected_file *file,
                  const struct ch_snapshot *snapshot)
{
	CH_AUTO(ch_leaks) *leaks = ch_gates_find_leaks(gates, file->path, snapshot);
	if (gates->has_suppression_files) {
		file->is_filtered = true;
		file->totals.leaked = leaks->total;
		file->suppressed = leaks->suppressed;
	}
	ch_gates_judge_budget(gates, file->path, NULL, snapshot, leaks);
}

static void add_snapshot(const struct collector *collector, struct ch_collected_file *file,
                         struct ch_snapshot **snapshot)
{
	const struct ch_collect_options *options = collector->options;
	ch_log_snapshot(options->log, file->path, *snapshot);
	judge(options->gates, file, *snapshot);
	if (file->status == CH_FILE_SNAPSHOT)
		ch_input_say_hints_are_late(options->prepared, options->log, file->path);
	if (ch_is_crash(*snapshot))
		ch_collection_add_crash(collector->collection, file, snapshot);
	else
		options->on_file(options->context, file, *snapshot);
}

static void add_failure(const struct ch_collect_options *options,
                        const struct ch_collected_file *file)
{
	ch_log_warn(options->log, file->path, CH_WARNING_UNREADABLE_INPUT, file->problem);
	options->log->is_partial = true;
	options->on_file(options->context, file, NULL);
	ch_gates_judge_budget(options->gates, file->path, NULL, NULL, NULL);
}

static struct ch_error *add_candidate(const struct collector *collector,
                                      struct ch_candidate *candidate)
{
	const struct ch_collect_options *options = collector->options;
	// A stale snapshot is gone by now, and a current one is listed with its dump.
	struct stat status;
	if (candidate->content == CH_CONTENT_SNAPSHOT &&
	    (stat(candidate->path, &status) != 0 ||
	     ch_map_get(collector->written, ch_file_key(&status)).number))
		return NULL;
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	if (!candidate->problem)
		CH_TRY(ch_collect_snapshot(options->log, options->prepared, collector->collection->folder,
		                           candidate, &snapshot));
	if (candidate->status == CH_FILE_IGNORED)
		return NULL;
	if (snapshot && candidate->status == CH_FILE_SNAPSHOT) {
		if (ch_map_get(collector->states, process_state_key(snapshot)).number)
			candidate->status = CH_FILE_DUPLICATE;
	} else if (snapshot) {
		ch_map_add(collector->states, process_state_key(snapshot));
		if (stat(candidate->snapshot_path, &status) == 0)
			ch_map_add(collector->written, ch_file_key(&status));
	}
	struct ch_collected_file found = {.path = candidate->path,
	                                  .status = candidate->status,
	                                  .problem = candidate->problem,
	                                  .snapshot_path = candidate->snapshot_path};
	struct ch_collected_file *file = ch_collection_add_file(collector->collection, found, snapshot);
	if (!snapshot)
		add_failure(options, file);
	else if (candidate->status != CH_FILE_DUPLICATE)
		add_snapshot(collector, file, &snapshot);
	return NULL;
}

struct ch_error *ch_collect_files(const struct ch_collect_options *options,
                                  ch_candidates *candidates, struct ch_collection *collection)
{
	CH_AUTO_MAP written = {0};
	CH_AUTO_MAP states = {0};
	struct collector collector = {options, collection, &written, &states};
	options->prepared->suppresses_stacks =
	    ch_suppressions_name_stacks(&options->gates->suppressions);
	for (int takes_snapshots = 0; takes_snapshots <= 1; takes_snapshots++) {
		CH_FOR_EACH (candidate, candidates) {
			if ((candidate->content == CH_CONTENT_SNAPSHOT) == takes_snapshots)
				CH_TRY(add_candidate(&collector, candidate));
		}
	}
	if (!collection->files.count)
		ch_gates_judge_budget(options->gates, NULL, NULL, NULL, NULL);
	ch_gates_warn_of_unused_suppressions(options->gates);
	ch_collection_sort(collection);
	return NULL;
}
