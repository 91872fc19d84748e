#include "src/capture/input.h"

#include "base/units.h"
#include "formats/dump.h"
#include "formats/snapshot.h"
#include "formats/unpack/unpack.h"
#include "src/engine/summary/profile.h"
#include "src/query/remainder.h"
#include "src/query/totals.h"

#include <sys/stat.h>

enum {
	// The graph then adds about a megabyte to a snapshot, at most.
	MOST_BLOCKS_UNASKED = 250000
};

struct ch_input *ch_input_create(struct ch_input_options options)
{
	struct ch_input *input = CH_NEW(struct ch_input);
	input->options = options;
	return input;
}

void ch_input_destroy(struct ch_input *input)
{
	if (!input)
		return;
	ch_process_destroy(input->process);
	ch_profile_destroy(input->profile);
	ch_file_destroy(input->file);
	ch_live_destroy(input->live);
	ch_descriptions_release(&input->hints);
	free(input->cache_folder);
	free(input);
}

// A mistyped path would otherwise cost names in silence.
static struct ch_error *check_path(const char *option, const char *path, bool is_folder)
{
	struct stat status;
	if (path && stat(path, &status) != 0)
		return ch_error_system("%s %s", option, path);
	if (path && (is_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode)))
		return ch_error_create(CH_ERROR_SYSTEM, "%s %s: this is not a %s", option, path,
		                       is_folder ? "folder" : "regular file");
	return NULL;
}

static struct ch_error *choose_cache(struct ch_input *input, struct ch_cache_options *ret)
{
	*ret = (struct ch_cache_options){.limit = 2ULL << 30};
	if (input->options.no_cache)
		return NULL;
	const char *size = getenv("COREHEAP_CACHE_SIZE");
	if (size && *size && !ch_size_parse(size, &ret->limit))
		return ch_error_create(
		    CH_ERROR_USAGE, "COREHEAP_CACHE_SIZE must be a size, such as 500M, or 0 for no cache");
	const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	free(CH_MOVE(input->cache_folder));
	if (caches && *caches == '/')
		input->cache_folder = ch_format("%s/coreheap", caches);
	else if (home && *home == '/')
		input->cache_folder = ch_format("%s/.cache/coreheap", home);
	ret->folder = ret->limit ? input->cache_folder : NULL;
	return NULL;
}

struct ch_error *ch_input_prepare(struct ch_input *input)
{
	const struct ch_input_options *options = &input->options;
	CH_TRY(check_path("--exe", options->exe, false));
	CH_TRY(check_path("--sysroot", options->sysroot, true));
	CH_FOR_EACH (folder, &options->debug_dirs)
		CH_TRY(check_path("--debug-dir", *folder, true));
	CH_FOR_EACH (hints, &options->hints)
		CH_TRY(ch_descriptions_read(*hints, &input->hints));

	const char *servers = getenv("DEBUGINFOD_URLS");
	input->analysis = (struct ch_analysis_options){
	    .symbols = {.executable = options->exe,
	                .sysroot = options->sysroot,
	                .debug_dirs = options->debug_dirs.items,
	                .debug_dir_count = options->debug_dirs.count,
	                .uses_debuginfod = servers && *servers,
	                .jobs = options->jobs},
	    .descriptions = &input->hints,
	    .jobs = options->jobs,
	};
	return choose_cache(input, &input->analysis.symbols.cache);
}

struct ch_error *ch_input_open(struct ch_input *input, const char *path,
                               struct ch_progress *progress)
{
	struct ch_unpack_options options = {input->options.jobs, progress};
	return ch_unpack_path(path, &options, &input->file);
}

bool ch_input_is_snapshot(const struct ch_input *input)
{
	return input->file && ch_is_snapshot(input->file->bytes, input->file->size);
}

struct ch_error *ch_input_read_snapshot(const struct ch_input *input, bool wants_graph,
                                        struct ch_snapshot **ret)
{
	const struct ch_file *file = input->file;
	if (file->cut_container)
		return ch_error_create(CH_ERROR_MISSING, "the %s data around the snapshot is cut short",
		                       file->cut_container);
	return ch_snapshot_read(file->bytes, file->size, wants_graph, ret);
}

bool ch_snapshot_has_detail(const struct ch_snapshot *snapshot, enum ch_detail detail)
{
	if (detail == CH_DETAIL_TOTALS || !snapshot->allocators.count)
		return true;
	return detail == CH_DETAIL_BLOCKS ? snapshot->has_blocks : snapshot->edges.first != NULL;
}

struct ch_error *ch_input_read_file(struct ch_input *input)
{
	if (ch_is_profile(input->file->bytes, input->file->size))
		return ch_profile_read(input->file, &input->profile);
	return ch_dump_read(input->file, &input->process);
}

static void use_live_root(struct ch_input *input)
{
	if (!input->options.sysroot)
		input->analysis.symbols.sysroot = input->live->root;
}

struct ch_error *ch_input_read_live(struct ch_input *input, uint32_t pid, bool forks)
{
	CH_TRY(ch_live_read(pid, forks, input->analysis.jobs, &input->file, &input->process,
	                    &input->live));
	use_live_root(input);
	return NULL;
}

struct ch_error *ch_input_read_capture(struct ch_input *input, struct ch_capture *capture)
{
	CH_TRY(ch_capture_read(capture, &input->file, &input->process, &input->live));
	use_live_root(input);
	return NULL;
}

struct ch_error *ch_input_analyze(const struct ch_input *input, struct ch_analysis **ret)
{
	if (input->profile) {
		*ret = CH_NEW(struct ch_analysis);
		(*ret)->snapshot = ch_profile_analyze(input->profile, &input->analysis.symbols);
		return NULL;
	}
	struct ch_error *error = ch_analysis_create(input->process, &input->analysis, ret);
	ch_progress_end(input->analysis.progress);
	return error;
}

struct ch_error *ch_add_graph_for_suppressions(const struct ch_input *input, bool is_required,
                                               struct ch_analysis **analysis)
{
	const struct ch_snapshot *snapshot = (*analysis)->snapshot;
	if (snapshot->edges.first || !ch_stack_suppression_needs_graph(snapshot) ||
	    (!is_required && ch_totals_of(snapshot).live.count > MOST_BLOCKS_UNASKED))
		return NULL;
	ch_analysis_destroy(CH_MOVE(*analysis));
	struct ch_analysis_options options = input->analysis;
	options.detail = CH_DETAIL_GRAPH;
	struct ch_error *error = ch_analysis_create(input->process, &options, analysis);
	ch_progress_end(options.progress);
	return error;
}

void ch_log_snapshot(struct ch_log *log, const char *source, const struct ch_snapshot *snapshot)
{
	CH_FOR_EACH (warning, &snapshot->warnings)
		ch_log_warn(log, source, warning->code, warning->message);
	log->is_partial |=
	    !snapshot->complete || !(snapshot->allocators.count || snapshot->sites.is_profile);
}

void ch_input_say_hints_are_late(const struct ch_input *input, const struct ch_log *log,
                                 const char *path)
{
	if (input->options.hints.count && !log->is_quiet)
		log->say("%s: hints do not change a snapshot; give them to `coreheap snap`", path);
}

struct ch_error *ch_snapshot_save(const struct ch_snapshot *snapshot, struct ch_output *output)
{
	CH_TRY(ch_snapshot_write(snapshot, output));
	return ch_output_commit(output);
}
