#include "src/capture/run_worker.h"

#include "base/user_error.h"
#include "formats/live/pack.h"
#include "formats/live/watch/watch.h"

#include <sys/stat.h>

void ch_event_say_failure(const struct ch_log *log, const struct ch_event *event,
                          struct ch_error *error)
{
	CH_AUTO_FREE char *headline = ch_event_headline(event);
	log->say("%s, but there is no snapshot: %s", headline, error->message);
	ch_error_destroy(error);
}

// A core holds every secret of the process, so it is for its owner alone, as the kernel's are.
static struct ch_error *save_core(const char *path, const struct ch_file *core)
{
	mode_t mask = umask(077);
	CH_AUTO(ch_output) *output = NULL;
	struct ch_error *error = ch_output_create(path, &output);
	error = error ?: ch_pack_core(core, output);
	error = error ?: ch_output_commit(output);
	umask(mask);
	return ch_error_about(path, error);
}

static struct ch_error *save_snapshot(const char *path, const struct ch_snapshot *snapshot)
{
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(ch_output_create(path, &output));
	return ch_snapshot_save(snapshot, output);
}

static struct ch_error *analyze(const struct ch_run_options *options, struct ch_event *event)
{
	struct ch_input *input = options->input;
	input->analysis.detail = options->graph ? CH_DETAIL_GRAPH : CH_DETAIL_TOTALS;
	CH_AUTO(ch_analysis) *analysis = NULL;
	CH_TRY(ch_input_analyze(input, &analysis));
	CH_TRY(ch_add_graph_for_suppressions(input, input->suppresses_stacks, &analysis));
	struct ch_error *error = save_snapshot(event->path, analysis->snapshot);
	event->is_saved = !error;
	options->on_analysis(options->context, event, analysis->snapshot);
	return ch_error_about(event->path, error);
}

static struct ch_error *save_files(const struct ch_run_options *options, struct ch_event *event,
                                   struct ch_capture *capture)
{
	struct ch_input *input = options->input;
	CH_TRY(ch_input_read_capture(input, capture));
	// First, so that it is there even if the analysis runs out of memory.
	if (event->core_path) {
		struct ch_error *error = save_core(event->core_path, input->file);
		if (error)
			options->log->say("%s", error->message);
		else if (!options->log->is_quiet)
			options->log->say("wrote %s", event->core_path);
		ch_error_destroy(error);
	}
	return analyze(options, event);
}

int ch_run_worker(const struct ch_run_options *options, struct ch_event *event,
                  struct ch_capture *capture, struct ch_fork *copy, bool may_retry)
{
	struct ch_error *error = ch_capture_copy(capture, options->input->analysis.jobs);
	// Other copies may have taken the room: a quota is not seen beforehand.
	if (error && error->kind == CH_ERROR_SYSTEM && may_retry) {
		ch_error_destroy(error);
		return CH_WORKER_EXIT_RETRY;
	}
	if (!error) {
		ch_worker_let_go();
		error = ch_capture_copy_rest(capture, options->input->analysis.jobs);
		ch_fork_destroy(copy);
		error = error ?: save_files(options, event, capture);
	}
	if (!error)
		return EXIT_SUCCESS;
	ch_event_say_failure(options->log, event, error);
	return EXIT_FAILURE;
}
