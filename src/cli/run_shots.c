#include "src/cli/run_shots.h"

#include "base/output.h"
#include "formats/live/refusal.h"
#include "formats/unpack/scratch.h"
#include "src/cli/run_worker.h"

#include <ctype.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	LONGEST_NAME = 64
};

const char *const ch_shot_causes[] = {
    [CH_HOLD_CRASH] = "crash", [CH_HOLD_EXIT] = "exit",      [CH_HOLD_TIMEOUT] = "timeout",
    [CH_HOLD_RSS] = "rss",     [CH_HOLD_INTERVAL] = "every",
};

static const char *folder_of(const struct ch_cli *cli)
{
	return cli->options.output ?: ".";
}

struct ch_error *ch_shots_make_folder(const struct ch_cli *cli)
{
	return ch_error_about(folder_of(cli), ch_make_folder(folder_of(cli)));
}

struct ch_error *ch_shots_init(struct ch_cli *cli, struct ch_shots *shots)
{
	*shots =
	    (struct ch_shots){.cli = cli, .input = CH_NEW(struct ch_input), .folder = folder_of(cli)};
	strftime(shots->started, sizeof(shots->started), "%Y%m%d-%H%M%S",
	         localtime(&(time_t){time(NULL)}));
	return ch_input_prepare(cli, shots->input);
}

static void release_shot(struct ch_shot *shot)
{
	free(shot->program);
	free(shot->path);
	free(shot->core_path);
}

void ch_shots_release(struct ch_shots *shots)
{
	CH_FOR_EACH (shot, &shots->list)
		release_shot(shot);
	CH_ARRAY_RELEASE(&shots->list);
	ch_input_destroy(shots->input);
}

// The numbers make the snapshots of one process sort by age.
static void name_files(const struct ch_shots *shots, struct ch_shot *shot)
{
	CH_AUTO_FREE char *name = ch_strndup(shot->program, LONGEST_NAME);
	for (char *at = name; *at; at++) {
		if (!isalnum((unsigned char)*at) && (at == name || !strchr(".+-", *at)))
			*at = '_';
	}
	unsigned number = 1;
	CH_FOR_EACH (earlier, &shots->list)
		number += earlier->pid == shot->pid;
	for (;; number++) {
		CH_AUTO_FREE char *stem = ch_format(
		    "%s%s%s-%s-%d-%04u-%s", shots->folder, ch_ends_with(shots->folder, "/") ? "" : "/",
		    name, shots->started, shot->pid, number, ch_shot_causes[shot->cause]);
		shot->path = ch_format("%s.chs", stem);
		if (access(shot->path, F_OK) != 0) {
			shot->core_path = shots->cli->options.keep_core ? ch_format("%s.core.zst", stem) : NULL;
			return;
		}
		free(shot->path);
	}
}

char *ch_shot_headline(const struct ch_shot *shot)
{
	static const char *const events[] = {[CH_HOLD_EXIT] = "exited",
	                                     [CH_HOLD_TIMEOUT] = "ran out of time",
	                                     [CH_HOLD_RSS] = "grew past --rss-over",
	                                     [CH_HOLD_INTERVAL] = "is running"};
	if (shot->cause == CH_HOLD_CRASH)
		return ch_format("%s (pid %d) crashed with signal %d (%s)", shot->program, shot->pid,
		                 shot->signal, strsignal(shot->signal));
	return ch_format("%s (pid %d) %s", shot->program, shot->pid, events[shot->cause]);
}

void ch_shot_lament(const struct ch_shot *shot, struct ch_error *error)
{
	CH_AUTO_FREE char *headline = ch_shot_headline(shot);
	ch_cli_say("%s, but there is no snapshot: %s", headline, error->message);
	ch_error_destroy(error);
}

static struct ch_error *start_worker(const struct ch_shots *shots, const struct ch_stop *stop,
                                     struct ch_shot *shot)
{
	if (!stop->threads.count)
		return ch_error_create(CH_ERROR_SYSTEM, "a thread did not stop; it may be frozen, or in an "
		                                        "uninterruptible wait");
	CH_AUTO(ch_capture) *capture = NULL;
	struct ch_error *error = ch_capture_create(stop, &capture);
	if (error && !ch_refusal_gather(stop->threads.items[0]).is_dumpable)
		return ch_error_wrap(error, "it is not dumpable, so only root may read it");
	CH_TRY(error);
	pid_t worker = ch_worker_fork();
	if (worker < 0)
		return ch_error_system("cannot start a process");
	if (worker == 0)
		_exit(ch_shot_develop(shots, shot, capture));
	shot->worker = worker;
	return NULL;
}

// A copy takes room until its analysis ends. The command may need that folder too, so it is better
// to wait than to fill it. Other copies are counted as if none of them were written yet.
static bool has_room_for_copy(const struct ch_shots *shots, uint64_t size)
{
	CH_FOR_EACH (shot, &shots->list)
		size += shot->worker ? shot->resident : 0;
	CH_AUTO(ch_scratch) *probe = NULL;
	ch_error_destroy(ch_scratch_create(&probe));
	struct statvfs space;
	return probe && fstatvfs(probe->fd, &space) == 0 && size <= space.f_bavail * space.f_frsize;
}

pid_t ch_shots_start(void *context, const struct ch_hold *hold, bool is_alone)
{
	struct ch_shots *shots = context;
	const struct ch_stop *stop = &hold->stop;
	pid_t thread = stop->threads.count ? stop->threads.items[0] : stop->pid;
	struct ch_proc_status status = {0};
	ch_proc_status(thread, &status);
	if (!is_alone && !has_room_for_copy(shots, status.resident))
		return CH_WORKER_LATER;
	CH_AUTO_FREE char *program = ch_proc_program(thread);
	struct ch_shot shot = {.cause = hold->cause,
	                       .pid = stop->pid,
	                       .signal = stop->signal.si_signo,
	                       .resident = status.resident,
	                       .may_retry = !hold->is_retried,
	                       .program = ch_strdup(program ? ch_base_name(program) : "unknown")};
	name_files(shots, &shot);
	struct ch_error *error = start_worker(shots, stop, &shot);
	if (error && !is_alone && stop->threads.count) {
		ch_error_destroy(error);
		release_shot(&shot);
		return CH_WORKER_LATER;
	}
	if (error)
		ch_shot_lament(&shot, error);
	CH_PUSH(&shots->list, shot);
	return shot.worker;
}

void ch_shots_end(void *context, pid_t worker, int status)
{
	struct ch_shots *shots = context;
	CH_FOR_EACH (shot, &shots->list) {
		if (shot->worker != worker)
			continue;
		if (WIFEXITED(status) && WEXITSTATUS(status) == CH_WORKER_EXIT_RETRY) {
			release_shot(shot);
			memmove(shot, shot + 1,
			        (--shots->list.count - (shot - shots->list.items)) * sizeof(*shot));
			return;
		}
		shot->worker = 0;
		shot->is_saved = access(shot->path, F_OK) == 0;
		if (!shot->is_saved && WIFSIGNALED(status))
			ch_shot_lament(shot, ch_error_create(CH_ERROR_SYSTEM, "its analysis ended: %s",
			                                     strsignal(WTERMSIG(status))));
	}
}
