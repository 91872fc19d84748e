// A process ends when its memory runs out or a mapped file shrinks, so each file is read by a
// child. The child hands back a snapshot that it has checked, and any error message, in files in
// memory.
//
// A dump's snapshot is named STEM-PLACE-STAMP.chs. PLACE is a hash of the dump's path, and STAMP
// one of the file's state and of the options. What is done thus needs no record but the snapshots.
#include "src/capture/collect_worker.h"

#include "base/user_error.h"
#include "formats/dump.h"
#include "formats/snapshot.h"
#include "formats/unpack/unpack.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	LONGEST_STEM = 100,
	LONGEST_MESSAGE = 8192,
	// The child exits with this plus its status, clear of the codes of other ways to end.
	EXIT_STATUS = 64,
	EXIT_CANNOT_WRITE = EXIT_STATUS + CH_FILE_STATUS_COUNT,
};

struct job {
	const struct ch_log *log;
	struct ch_input *input;
	struct ch_candidate *candidate;
	const char *folder;
	char *prefix, *target;
	int result_fd, message_fd;
};

static char *prefix_of(const char *path)
{
	CH_AUTO_FREE char *real = realpath(path, NULL);
	const char *place = real ? real : path, *name = ch_base_name(place);
	// Services that store artifacts refuse many characters.
	CH_AUTO_FREE char *stem = ch_strndup(name, CH_MIN(ch_unpack_stem_length(name), LONGEST_STEM));
	for (char *at = stem; *at; at++) {
		if (!isalnum((unsigned char)*at) && (at == stem || !strchr(".-", *at)))
			*at = '_';
	}
	return ch_format("%s-%012" PRIx64 "-", stem, ch_hash_bytes(place, strlen(place)) >> 16);
}

// The time of change cannot be set back, as that of modification can.
static void add_state(struct ch_text *text, const struct stat *status)
{
	ch_text_format(text, "%ju %jd %jd.%ld %jd.%ld\n", (uintmax_t)status->st_ino,
	               (intmax_t)status->st_size, (intmax_t)status->st_mtim.tv_sec,
	               status->st_mtim.tv_nsec, (intmax_t)status->st_ctim.tv_sec,
	               status->st_ctim.tv_nsec);
}

static void add_option(struct ch_text *text, const char *name, const char *path)
{
	struct stat status;
	if (!path)
		return;
	ch_text_format(text, "%s %s\n", name, path);
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		add_state(text, &status);
}

static uint32_t stamp_of(const struct ch_input *input, const struct ch_candidate *candidate)
{
	const struct ch_input_options *options = &input->options;
	CH_AUTO_TEXT text = {0};
	add_state(&text, &candidate->stat);
	add_option(&text, "exe", options->exe);
	add_option(&text, "sysroot", options->sysroot);
	CH_FOR_EACH (folder, &options->debug_dirs)
		add_option(&text, "debug-dir", *folder);
	CH_FOR_EACH (hints, &options->hints)
		add_option(&text, "hints", *hints);
	if (input->suppresses_stacks)
		ch_text_add(&text, "graph\n");
	return ch_hash_bytes(text.bytes, text.length);
}

static bool holds(const char *path, enum ch_content wanted)
{
	enum ch_content content;
	struct ch_error *error = ch_content_of_file(path, &content);
	bool is_known = !error;
	ch_error_destroy(error);
	return is_known && content == wanted;
}

// Those of what was at the dump's path before.
static void remove_stale_snapshots(const struct job *job)
{
	DIR *folder = opendir(job->folder);
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		if (!ch_starts_with(entry->d_name, job->prefix))
			continue;
		CH_AUTO_FREE char *path = ch_format("%s/%s", job->folder, entry->d_name);
		if (strlen(path) == strlen(job->target) && ch_ends_with(path, ".chs") &&
		    strcmp(path, job->target) != 0 && holds(path, CH_CONTENT_SNAPSHOT))
			unlink(path);
	}
	closedir(folder);
}

static _Noreturn void exit_with_error(const struct job *job, struct ch_error *error, int code)
{
	job->log->say("%s", error->message);
	_exit(code);
}

static struct ch_error *hand_back(const struct job *job, const char *path)
{
	CH_AUTO(ch_file) *file = NULL;
	CH_TRY(ch_unpack_path(path, &(struct ch_unpack_options){.jobs = 1}, &file));
	if (file->cut_container)
		return ch_error_create(CH_ERROR_MISSING, "the %s data is cut short", file->cut_container);
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(ch_snapshot_read(file->bytes, file->size, job->input->suppresses_stacks, &snapshot));
	for (uint64_t done = 0; done < file->size;) {
		ssize_t written = pwrite(job->result_fd, file->bytes + done, file->size - done, done);
		if (written <= 0)
			return ch_error_system("cannot keep its snapshot");
		done += written;
	}
	return NULL;
}

static struct ch_error *save(const struct job *job, const struct ch_snapshot *snapshot)
{
	if (!holds(job->target, CH_CONTENT_OTHER) && !holds(job->target, CH_CONTENT_SNAPSHOT))
		return ch_error_create(CH_ERROR_SYSTEM, "this may be a dump, and will not be overwritten");
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(ch_output_create(job->target, &output));
	return ch_snapshot_save(snapshot, output);
}

static struct ch_error *analyze(const struct job *job)
{
	struct ch_input *input = job->input;
	struct ch_unpack_options options = {.jobs = input->analysis.jobs};
	CH_TRY(ch_unpack_path(job->candidate->path, &options, &input->file));
	CH_TRY(ch_dump_read(input->file, &input->process));
	CH_AUTO(ch_analysis) *analysis = NULL;
	CH_TRY(ch_input_analyze(input, &analysis));
	CH_TRY(ch_add_graph_for_suppressions(input, input->suppresses_stacks, &analysis));
	struct ch_error *error = ch_error_about(job->target, save(job, analysis->snapshot));
	if (error)
		exit_with_error(job, error, EXIT_CANNOT_WRITE);
	return NULL;
}

static struct ch_error *work(const struct job *job, enum ch_file_status *status)
{
	enum ch_content content = job->candidate->content;
	if (content == CH_CONTENT_PACKED) {
		uint8_t head[CH_HEAD_SIZE];
		size_t size = sizeof(head);
		CH_TRY(ch_unpack_head(job->candidate->path, head, &size));
		content = ch_content_of_head(head, size);
	}
	*status = content == CH_CONTENT_SNAPSHOT ? CH_FILE_SNAPSHOT : CH_FILE_IGNORED;
	if (content != CH_CONTENT_DUMP)
		return content == CH_CONTENT_SNAPSHOT ? hand_back(job, job->candidate->path) : NULL;

	remove_stale_snapshots(job);
	struct ch_error *missing = hand_back(job, job->target);
	*status = missing ? CH_FILE_NEW : CH_FILE_DONE;
	ch_error_destroy(missing);
	if (*status == CH_FILE_DONE)
		return NULL;
	CH_TRY(analyze(job));
	return ftruncate(job->result_fd, 0) == 0 ? hand_back(job, job->target)
	                                         : ch_error_system("cannot keep its snapshot");
}

static _Noreturn void run_child(const struct job *job)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	// When the machine runs short of memory, this is the process to end.
	int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	if (score >= 0) {
		(void)!write(score, "1000", strlen("1000"));
		close(score);
	}
	dup2(job->message_fd, STDERR_FILENO);
	enum ch_file_status status = CH_FILE_FAILED;
	struct ch_error *error = work(job, &status);
	if (error)
		exit_with_error(job, error, EXIT_STATUS + CH_FILE_FAILED);
	_exit(EXIT_STATUS + status);
}

static char *failure_message(const struct job *job, int ending)
{
	if (WIFSIGNALED(ending))
		return ch_format("its analysis was ended by signal %d (%s)%s", WTERMSIG(ending),
		                 strsignal(WTERMSIG(ending)),
		                 WTERMSIG(ending) == SIGKILL ? ", as when memory runs out" : "");
	CH_AUTO_FREE char *text = ch_alloc(LONGEST_MESSAGE + 1, 1);
	ssize_t length = pread(job->message_fd, text, LONGEST_MESSAGE, 0);
	if (length <= 0)
		return ch_format("its analysis exited with %d", WEXITSTATUS(ending));
	text[length - (text[length - 1] == '\n')] = '\0';
	const char *line = strrchr(text, '\n');
	line = line ? line + 1 : text;
	return ch_strdup(line + (ch_starts_with(line, "coreheap: ") ? strlen("coreheap: ") : 0));
}

static struct ch_error *run_job(const struct job *job, struct ch_snapshot **ret)
{
	// Were it inherited as ignored, the child's status would be lost.
	signal(SIGCHLD, SIG_DFL);
	fflush(stdout);
	pid_t child = job->result_fd >= 0 && job->message_fd >= 0 ? fork() : -1;
	if (child < 0)
		return ch_error_system("cannot start an analysis");
	if (child == 0)
		run_child(job);
	int ending;
	while (waitpid(child, &ending, 0) < 0) {
		if (errno != EINTR)
			return ch_error_system("cannot wait for an analysis");
	}
	int code = WIFEXITED(ending) ? WEXITSTATUS(ending) : 0;
	struct ch_candidate *candidate = job->candidate;
	bool has_status = code >= EXIT_STATUS && code < EXIT_CANNOT_WRITE;
	candidate->status = has_status ? code - EXIT_STATUS : CH_FILE_FAILED;
	if (candidate->status == CH_FILE_FAILED)
		candidate->problem = failure_message(job, ending);
	if (code == EXIT_CANNOT_WRITE)
		return ch_error_create(CH_ERROR_SYSTEM, "%s", candidate->problem);
	if (candidate->status == CH_FILE_FAILED || candidate->status == CH_FILE_IGNORED)
		return NULL;
	candidate->snapshot_path =
	    ch_strdup(candidate->status == CH_FILE_SNAPSHOT ? candidate->path : job->target);
	CH_AUTO(ch_file) *file = NULL;
	CH_TRY(ch_file_map(job->result_fd, &file));
	return ch_snapshot_read(file->bytes, file->size, job->input->suppresses_stacks, ret);
}

struct ch_error *ch_collect_snapshot(const struct ch_log *log, struct ch_input *prepared,
                                     const char *folder, struct ch_candidate *candidate,
                                     struct ch_snapshot **ret)
{
	CH_AUTO_FREE char *prefix = prefix_of(candidate->path);
	CH_AUTO_FREE char *target =
	    ch_format("%s/%s%08x.chs", folder, prefix, stamp_of(prepared, candidate));
	struct job job = {log,
	                  prepared,
	                  candidate,
	                  folder,
	                  prefix,
	                  target,
	                  .result_fd = memfd_create("snapshot", MFD_CLOEXEC),
	                  .message_fd = memfd_create("messages", MFD_CLOEXEC)};
	struct ch_error *error = run_job(&job, ret);
	if (job.result_fd >= 0)
		close(job.result_fd);
	if (job.message_fd >= 0)
		close(job.message_fd);
	return error;
}
