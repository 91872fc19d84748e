// Threads start, end and even swap ids (in exec) while they are being stopped, so nothing is
// remembered from one pass over /proc/PID/task to the next. Each pass seizes and interrupts what
// is not yet stopped, until one finds as many stopped threads as the kernel counts.
//
// PTRACE_SEIZE sends no SIGSTOP, so nothing is left to undo if coreheap dies. For the same reason
// no stop is ever collected with wait(): that takes from a thread the signal that it was about to
// handle, and only a tracer that lives to detach could give it back.
#include "formats/live/stop.h"

#include "formats/live/clock.h"
#include "formats/live/refusal.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PATIENCE_SECONDS = 3,
	// A thread that is ending refuses too, and by the time that is checked, an exec may have given
	// its id to another. So a refusal counts only once it has been repeated.
	MOST_REFUSALS = 16,
	PASS_INTERVAL_US = 100,
	REAP_INTERVAL_NS = 20 * 1000 * 1000,
	NS_PER_SECOND = 1000 * 1000 * 1000
};

void ch_list_threads(pid_t pid, ch_thread_ids *ids)
{
	ids->count = 0;
	CH_AUTO_FREE char *path = ch_format("/proc/%d/task", pid);
	DIR *folder = opendir(path);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_name[0] != '.')
			CH_PUSH(ids, atoi(entry->d_name));
	}
	closedir(folder);
}

int ch_held_signal(pid_t thread)
{
	siginfo_t info;
	if (ptrace(PTRACE_GETSIGINFO, thread, NULL, &info) != 0)
		return -1;
	return info.si_code == (info.si_signo | PTRACE_EVENT_STOP << 8) ? 0 : info.si_signo;
}

// A traced thread that has ended stays until its tracer collects it.
static bool reap_if_ended(pid_t thread)
{
	struct ch_proc_status status;
	if (ch_proc_status(thread, &status) && status.has_ended && status.tracer)
		waitpid(thread, NULL, __WALL | WNOHANG);
	return status.has_ended;
}

// An exec waits for the other threads to be collected, and PTRACE_SEIZE waits for the exec. So a
// second thread must be ready to collect them.
struct reaper {
	pid_t pid;
	sem_t is_done;
};

static void *reap_until_done(void *argument)
{
	struct reaper *reaper = argument;
	ch_thread_ids ids = {0};
	for (;;) {
		struct timespec until;
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_sec += (until.tv_nsec + REAP_INTERVAL_NS) / NS_PER_SECOND;
		until.tv_nsec = (until.tv_nsec + REAP_INTERVAL_NS) % NS_PER_SECOND;
		if (sem_timedwait(&reaper->is_done, &until) == 0)
			break;
		ch_list_threads(reaper->pid, &ids);
		CH_FOR_EACH (id, &ids)
			reap_if_ended(*id);
	}
	CH_ARRAY_RELEASE(&ids);
	return NULL;
}

static struct ch_error *interrupt(pid_t thread)
{
	if (ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0) {
		reap_if_ended(thread);
		return NULL;
	}
	if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) == 0) {
		ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
		return NULL;
	}
	if (errno == ESRCH || reap_if_ended(thread))
		return NULL;
	struct ch_refusal facts = ch_refusal_gather(thread);
	return ch_refusal_explain(&facts);
}

// Leaves the threads that are stopped in the list, and one that is not in `straggler`.
static struct ch_error *make_pass(struct ch_stop *stop, pid_t *straggler)
{
	ch_thread_ids *ids = &stop->threads;
	ch_list_threads(stop->pid, ids);
	size_t stopped = 0;
	CH_FOR_EACH (id, ids) {
		if (ch_held_signal(*id) >= 0) {
			ids->items[stopped++] = *id;
		} else {
			*straggler = *id;
			CH_TRY(interrupt(*id));
		}
	}
	ids->count = stopped;
	return NULL;
}

static struct ch_error *stop_all(struct ch_stop *stop)
{
	int refusals = 0;
	for (ch_time deadline = ch_now() + PATIENCE_SECONDS * CH_SECOND;; usleep(PASS_INTERVAL_US)) {
		pid_t straggler = stop->pid;
		struct ch_error *refusal = make_pass(stop, &straggler);
		if (refusal && ++refusals == MOST_REFUSALS)
			return refusal;
		if (refusal) {
			ch_error_destroy(refusal);
			continue;
		}
		// A main thread that has ended is counted for as long as any other lives.
		struct ch_proc_status main_thread;
		if (!ch_proc_status(stop->pid, &main_thread))
			return ch_error_create(CH_ERROR_MISSING, "it has ended");
		if (stop->threads.count && ch_stop_holds(stop) &&
		    stop->threads.count + main_thread.has_ended == main_thread.threads)
			return NULL;
		if (ch_now() > deadline)
			return ch_error_create(CH_ERROR_SYSTEM,
			                       "thread %d did not stop in %d s; it may be frozen, or in an "
			                       "uninterruptible wait",
			                       straggler, PATIENCE_SECONDS);
		// For a moment an exec looks the same, which the second look rules out.
		if (main_thread.has_ended && main_thread.threads == 1 &&
		    (!ch_proc_status(stop->pid, &main_thread) || main_thread.has_ended))
			return ch_error_create(CH_ERROR_MISSING, "it has ended");
	}
}

struct ch_error *ch_stop_create(pid_t pid, struct ch_stop **ret)
{
	CH_AUTO(ch_stop) *stop = CH_NEW(struct ch_stop);
	stop->pid = pid;
	// Ctrl-Z would otherwise hold the process for as long as it holds coreheap.
	sigset_t suspend;
	sigemptyset(&suspend);
	sigaddset(&suspend, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &suspend, &stop->former_mask);

	struct reaper reaper = {.pid = pid};
	sem_init(&reaper.is_done, 0, 0);
	pthread_t helper;
	errno = pthread_create(&helper, NULL, reap_until_done, &reaper);
	if (errno)
		return ch_error_system("cannot start a thread");
	struct ch_error *error = stop_all(stop);
	sem_post(&reaper.is_done);
	pthread_join(helper, NULL);
	sem_destroy(&reaper.is_done);
	CH_TRY(error);
	*ret = CH_MOVE(stop);
	return NULL;
}

bool ch_stop_holds(const struct ch_stop *stop)
{
	CH_FOR_EACH (id, &stop->threads) {
		if (ch_held_signal(*id) < 0)
			return false;
	}
	return true;
}

void ch_stop_destroy(struct ch_stop *stop)
{
	if (!stop)
		return;
	// After a failure the list is incomplete. A thread that is still on its way to a stop cannot be
	// detached, and is let go when coreheap exits.
	ch_list_threads(stop->pid, &stop->threads);
	CH_FOR_EACH (id, &stop->threads) {
		long signal_number = ch_held_signal(*id);
		if (signal_number >= 0)
			ptrace(PTRACE_DETACH, *id, NULL, signal_number);
		else
			reap_if_ended(*id);
	}
	pthread_sigmask(SIG_SETMASK, &stop->former_mask, NULL);
	CH_ARRAY_RELEASE(&stop->threads);
	free(stop);
}
