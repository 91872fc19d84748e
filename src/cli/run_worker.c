#include "src/cli/run_worker.h"

#include "formats/live/pack.h"
#include "formats/snapshot.h"
#include "src/cli/cases.h"
#include "src/cli/graph.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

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
	CH_TRY(ch_snapshot_write(snapshot, output));
	return ch_output_commit(output);
}

static void add_line(struct ch_text *report, const char *prefix, const char *text)
{
	ch_text_add(report, prefix);
	ch_text_add_safe(report, text, strlen(text));
	ch_text_add(report, "\n");
}

// In one write, since the command and other workers share the stream.
static void print_report(const struct ch_shot *shot, const struct ch_snapshot *snapshot,
                         bool is_saved)
{
	CH_AUTO_TEXT report = {0};
	if (shot->cause != CH_HOLD_INTERVAL) {
		CH_AUTO_FREE char *headline = ch_shot_headline(shot);
		add_line(&report, "coreheap: ", headline);
		if (snapshot->has_fault_address)
			ch_text_format(&report, "fault at   0x%" PRIx64 "\n", snapshot->fault_address);
		if (shot->cause != CH_HOLD_EXIT)
			ch_details_add_stack(&report, snapshot);
		ch_details_add_heap(&report, snapshot);
	}
	if (is_saved)
		add_line(&report, "coreheap: wrote ", shot->path);
	fputs(ch_text_string(&report), stderr);
}

static struct ch_error *analyze(const struct ch_shots *shots, const struct ch_shot *shot)
{
	const struct ch_options *options = &shots->cli->options;
	struct ch_input *input = shots->input;
	if (!options->sysroot)
		input->analysis.symbols.sysroot = input->live->root;
	input->analysis.detail = options->graph ? CH_DETAIL_GRAPH : CH_DETAIL_TOTALS;
	CH_AUTO(ch_analysis) *analysis = NULL;
	CH_TRY(ch_analysis_create(input->process, &input->analysis, &analysis));
	CH_TRY(ch_add_graph_for_suppressions(input, input->suppresses_stacks, &analysis));
	struct ch_error *error = save_snapshot(shot->path, analysis->snapshot);
	if (!options->quiet || shot->cause == CH_HOLD_CRASH || shot->cause == CH_HOLD_TIMEOUT)
		print_report(shot, analysis->snapshot, !error);
	return ch_error_about(shot->path, error);
}

static struct ch_error *develop(const struct ch_shots *shots, const struct ch_shot *shot,
                                struct ch_capture *capture)
{
	struct ch_input *input = shots->input;
	CH_TRY(ch_capture_read(capture, &input->file, &input->process, &input->live));
	// First, so that it is there even if the analysis runs out of memory.
	if (shot->core_path) {
		struct ch_error *error = save_core(shot->core_path, input->file);
		if (error)
			ch_cli_say("%s", error->message);
		else if (!shots->cli->options.quiet)
			ch_cli_say("wrote %s", shot->core_path);
		ch_error_destroy(error);
	}
	return analyze(shots, shot);
}

int ch_shot_develop(const struct ch_shots *shots, const struct ch_shot *shot,
                    struct ch_capture *capture)
{
	struct ch_error *error = ch_capture_copy(capture, shots->input->analysis.jobs);
	// Other copies may have taken the room: neither a quota nor shared memory is seen beforehand.
	if (error && error->kind == CH_ERROR_SYSTEM && shot->may_retry) {
		ch_error_destroy(error);
		return CH_WORKER_EXIT_RETRY;
	}
	if (!error) {
		ch_worker_let_go();
		error = develop(shots, shot, capture);
	}
	if (!error)
		return EXIT_SUCCESS;
	ch_shot_lament(shot, error);
	return EXIT_FAILURE;
}
