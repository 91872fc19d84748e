#include "src/capture/run.h"

#include "base/cgroup.h"
#include "formats/live/proc.h"
#include "formats/live/watch/watch.h"
#include "src/capture/recorder.h"
#include "src/capture/run_gates.h"
#include "src/capture/run_jobs.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WARNING_SET_UID "set-uid"

enum {
	WORKERS_PER_JOB = 4,
	EXIT_SIGNALED = 128
};

static bool matches(const ch_words *globs, const char *program)
{
	CH_FOR_EACH (glob, globs) {
		if (fnmatch(*glob, strchr(*glob, '/') ? program : ch_base_name(program), 0) == 0)
			return true;
	}
	return false;
}

// The shells, compilers and test drivers around a program are not what a leak gate is about.
static bool is_system_program(const char *program)
{
	static const char *const folders[] = {"/bin/",      "/sbin/",    "/lib/",        "/usr/bin/",
	                                      "/usr/sbin/", "/usr/lib/", "/usr/libexec/"};
	for (size_t i = 0; i < CH_LENGTH(folders); i++) {
		if (ch_starts_with(program, folders[i]))
			return true;
	}
	return false;
}

static bool is_chosen(void *context, pid_t thread, bool is_command)
{
	const ch_words *globs = &((struct ch_run_jobs *)context)->options->match;
	CH_AUTO_FREE char *program = ch_proc_program(thread);
	if (globs->count)
		return program && matches(globs, program);
	return is_command || (program && !is_system_program(program));
}

static void warn_if_set_uid(struct ch_log *log, pid_t process)
{
	if (geteuid() == 0 || ch_warnings_have(&log->warnings, WARNING_SET_UID))
		return;
	CH_AUTO_FREE char *link = ch_format("/proc/%d/exe", process);
	struct stat file;
	struct ch_proc_status status;
	if (stat(link, &file) != 0 || !(file.st_mode & S_ISUID) || !ch_proc_status(process, &status) ||
	    status.users[1] == file.st_uid)
		return;
	CH_AUTO_FREE char *program = ch_proc_program(process);
	ch_log_warn(log, program, WARNING_SET_UID,
	            "it is set-uid, but gains no privilege while it is traced; run coreheap as root");
}

static bool follows(void *context, pid_t process, bool is_command)
{
	const struct ch_run_options *options = ((struct ch_run_jobs *)context)->options;
	warn_if_set_uid(options->log, process);
	const ch_words *globs = &options->skip;
	CH_AUTO_FREE char *program = globs->count ? ch_proc_program(process) : NULL;
	bool is_skipped = program && matches(globs, program);
	if (is_skipped && is_command && !options->log->is_quiet)
		options->log->say(
		    "--skip matches the command, %s, so neither it nor what it starts is watched",
		    ch_base_name(program));
	return !is_skipped;
}

static uint64_t rss_limit_of(struct ch_limit limit)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	uint64_t allowed = limit.is_percent ? ch_cgroup_memory("") : 0;
	uint64_t bytes = ch_limit_bytes(limit, allowed ? CH_MIN(allowed, memory) : memory);
	return limit.is_set ? CH_MAX(bytes, 1) : 0;
}

static struct ch_error *watch(const struct ch_run_options *options, char **settings,
                              struct ch_run_result *result)
{
	CH_TRY(ch_input_prepare(options->input));
	options->input->suppresses_stacks = ch_suppressions_name_stacks(&options->gates->suppressions);
	CH_AUTO_FREE char **words = ch_alloc(options->command.count + 1, sizeof(*words));
	memcpy(words, options->command.items, options->command.count * sizeof(*words));

	struct ch_run_jobs jobs;
	ch_run_jobs_init(&jobs, options);
	struct ch_watch_options watch_options = {
	    .launch = {.words = words, .settings = settings, .open_files = options->open_files},
	    .hooks = {&jobs, is_chosen, follows, ch_run_jobs_start, ch_run_jobs_end},
	    .at_exit = options->at_exit || ch_gates_are_set(options->gates),
	    .timeout = options->timeout,
	    .interval = options->interval,
	    .rss_limit = rss_limit_of(options->rss_over),
	    .most_workers = (size_t)WORKERS_PER_JOB * options->input->analysis.jobs,
	};
	struct ch_watch_result outcome;
	struct ch_error *error = ch_watch(&watch_options, &outcome);
	ch_run_jobs_finish(&jobs, result);
	CH_TRY(error);

	result->timed_out = outcome.timed_out;
	result->status = WIFSIGNALED(outcome.status) ? EXIT_SIGNALED + WTERMSIG(outcome.status)
	                                             : WEXITSTATUS(outcome.status);
	// A NAME=value that was meant for a shell may hold a secret.
	if (outcome.start_error)
		return ch_error_create(CH_ERROR_SYSTEM, "cannot run %.*s: %s", (int)strcspn(words[0], "= "),
		                       words[0], strerror(outcome.start_error));
	ch_run_judge(options, result);
	return NULL;
}

struct ch_error *ch_watch_command(const struct ch_run_options *options,
                                  struct ch_run_result *result)
{
	char *settings[CH_MOST_SETTINGS + 1] = {0};
	struct ch_error *error =
	    ch_recorder_settings(options, settings) ?: watch(options, settings, result);
	for (size_t i = 0; i < CH_MOST_SETTINGS; i++)
		free(settings[i]);
	return error;
}
