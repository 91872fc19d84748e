#include "src/capture/run_jobs.h"

#include "formats/live/copy_size.h"
#include "formats/live/fork_check.h"
#include "formats/live/refusal.h"
#include "formats/live/watch/watch.h"
#include "formats/unpack/scratch.h"
#include "src/capture/run_worker.h"

#include <ctype.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	LONGEST_NAME = 64
};

static const enum ch_cause causes[] = {
    [CH_HOLD_CRASH] = CH_CAUSE_CRASH,       [CH_HOLD_EXIT] = CH_CAUSE_EXIT,
    [CH_HOLD_TIMEOUT] = CH_CAUSE_TIMEOUT,   [CH_HOLD_RSS] = CH_CAUSE_RSS,
    [CH_HOLD_INTERVAL] = CH_CAUSE_INTERVAL,
};

void ch_run_jobs_init(struct ch_run_jobs *jobs, const struct ch_run_options *options)
{
	*jobs = (struct ch_run_jobs){.options = options};
	strftime(jobs->started, sizeof(jobs->started), "%Y%m%d-%H%M%S",
	         localtime(&(time_t){time(NULL)}));
}

void ch_run_jobs_finish(struct ch_run_jobs *jobs, struct ch_run_result *result)
{
	CH_FOR_EACH (job, &jobs->list) {
		job->event.is_core_saved = job->event.core_path && access(job->event.core_path, F_OK) == 0;
		CH_PUSH(&result->events, job->event);
	}
	CH_ARRAY_RELEASE(&jobs->list);
}

// The numbers make the snapshots of one process sort by age.
static void name_files(const struct ch_run_jobs *jobs, struct ch_event *event)
{
	CH_AUTO_FREE char *name = ch_strndup(event->program, LONGEST_NAME);
	for (char *at = name; *at; at++) {
		if (!isalnum((unsigned char)*at) && (at == name || !strchr(".+-", *at)))
			*at = '_';
	}
	unsigned number = 1;
	CH_FOR_EACH (earlier, &jobs->list)
		number += earlier->event.pid == event->pid;
	for (;; number++) {
		CH_AUTO_FREE char *stem =
		    ch_format("%s%s%s-%s-%d-%04u-%s", jobs->options->folder,
		              ch_ends_with(jobs->options->folder, "/") ? "" : "/", name, jobs->started,
		              event->pid, number, ch_cause_names[event->cause]);
		event->path = ch_format("%s.chs", stem);
		if (access(event->path, F_OK) != 0) {
			event->core_path = jobs->options->keep_core ? ch_format("%s.core.zst", stem) : NULL;
			return;
		}
		free(event->path);
	}
}

// The snapshot matters more than its pause: --rss-over is for just when memory is short.
static void try_fork(const struct ch_run_jobs *jobs, const struct ch_stop *stop,
                     struct ch_capture *capture, struct ch_run_job *job)
{
	struct ch_error *error =
	    ch_fork_refuse(ch_fork_check(stop->pid)) ?: ch_capture_fork(capture, stop, &job->copy);
	if (!error && !job->copy)
		error = ch_fork_refuse(ch_fork_no_thread());
	const struct ch_log *log = jobs->options->log;
	if (error && !log->is_quiet)
		log->say("process %d stays stopped while it is copied: %s", stop->pid, error->message);
	ch_error_destroy(error);
}

static struct ch_error *start_worker(const struct ch_run_jobs *jobs, const struct ch_hold *hold,
                                     struct ch_run_job *job)
{
	const struct ch_stop *stop = &hold->stop;
	if (!stop->threads.count)
		return ch_error_create(CH_ERROR_SYSTEM, "a thread did not stop; it may be frozen, or in an "
		                                        "uninterruptible wait");
	CH_AUTO(ch_capture) *capture = NULL;
	struct ch_error *error = ch_capture_create(stop, &capture);
	if (error && !ch_refusal_gather(stop->threads.items[0]).is_dumpable)
		return ch_error_wrap(error, "it is not dumpable, so only root may read it");
	CH_TRY(error);
	if (jobs->options->fork && (hold->cause == CH_HOLD_INTERVAL || hold->cause == CH_HOLD_RSS))
		try_fork(jobs, stop, capture, job);
	pid_t worker = ch_worker_fork();
	if (worker < 0) {
		error = ch_error_system("cannot start a process");
		ch_fork_destroy(CH_MOVE(job->copy));
		return error;
	}
	if (worker == 0)
		_exit(ch_run_worker(jobs->options, &job->event, capture, job->copy, !hold->is_retried));
	job->worker = worker;
	return NULL;
}

// A copy takes room until its analysis ends. The command may need that folder too, so it is better
// to wait than to fill it. Other copies are counted as if none of them were written yet.
static bool has_room_for_copy(const struct ch_run_jobs *jobs, uint64_t size)
{
	CH_FOR_EACH (job, &jobs->list)
		size += job->worker ? job->copy_size : 0;
	return size <= ch_scratch_room();
}

pid_t ch_run_jobs_start(void *context, const struct ch_hold *hold, bool is_alone)
{
	struct ch_run_jobs *jobs = context;
	const struct ch_stop *stop = &hold->stop;
	pid_t thread = stop->threads.count ? stop->threads.items[0] : stop->pid;
	uint64_t size = ch_likely_copy_size(thread);
	if (!is_alone && !has_room_for_copy(jobs, size))
		return CH_WORKER_LATER;
	CH_AUTO_FREE char *program = ch_proc_program(thread);
	struct ch_run_job job = {
	    .event = {.cause = causes[hold->cause],
	              .pid = stop->pid,
	              .signal = stop->signal.si_signo,
	              .program = ch_strdup(program ? ch_base_name(program) : "unknown")},
	    .copy_size = size};
	name_files(jobs, &job.event);
	struct ch_error *error = start_worker(jobs, hold, &job);
	if (error && !is_alone && stop->threads.count) {
		ch_error_destroy(error);
		ch_event_release(&job.event);
		return CH_WORKER_LATER;
	}
	if (error)
		ch_event_say_failure(jobs->options->log, &job.event, error);
	CH_PUSH(&jobs->list, job);
	return job.worker;
}

void ch_run_jobs_end(void *context, pid_t worker, int status)
{
	struct ch_run_jobs *jobs = context;
	CH_FOR_EACH (job, &jobs->list) {
		if (job->worker != worker)
			continue;
		ch_fork_destroy(CH_MOVE(job->copy));
		struct ch_event *event = &job->event;
		if (WIFEXITED(status) && WEXITSTATUS(status) == CH_WORKER_EXIT_RETRY) {
			ch_event_release(event);
			memmove(job, job + 1, (--jobs->list.count - (job - jobs->list.items)) * sizeof(*job));
			return;
		}
		job->worker = 0;
		event->is_saved = access(event->path, F_OK) == 0;
		if (!event->is_saved && WIFSIGNALED(status))
			ch_event_say_failure(jobs->options->log, event,
			                     ch_error_create(CH_ERROR_SYSTEM, "its analysis ended: %s",
			                                     strsignal(WTERMSIG(status))));
	}
}
