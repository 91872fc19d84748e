#include "formats/live/watch/watch.h"

#include "base/map.h"
#include "formats/live/proc.h"
#include "formats/live/watch/relay.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_TIME CH_MILLISECOND
#define RSS_POLL_TIME (20 * CH_MILLISECOND)
#define GRACE_TIME (2 * CH_SECOND)  // between SIGTERM and SIGKILL
#define LEAVE_TIME (10 * CH_SECOND) // for a thread in an uninterruptible wait

enum {
	MOST_STOPS_AT_ONCE = 256 // so that a busy family starves no timer or signal
};

enum phase {
	RUNNING,
	TIMED_OUT, // each process is yet to be held
	ENDING,
	LEAVING,
};

struct worker {
	pid_t id, process;
	bool holds, is_retry;
};

struct watch {
	const struct ch_watch_options *options;
	struct ch_watch_result result;
	struct ch_family family;
	struct ch_relay relay;
	CH_ARRAY(struct worker) workers;
	enum phase phase;
	bool has_started, is_told_to_end;
	bool is_command_skipped;
	bool awaits_worker; // the next hold is not to be taken until one has ended
	ch_time phase_end, next_interval, next_rss;
	ch_thread_ids hung;     // the processes that are yet to be held for the timeout
	struct ch_map over_rss; // a set of processes
};

pid_t ch_worker_fork(void)
{
	pid_t parent = getpid(), child = fork();
	if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
		_exit(EXIT_FAILURE);
	return child;
}

void ch_worker_let_go(void)
{
	kill(getppid(), CH_RELAY_OWN_SIGNAL);
}

static bool is_chosen(const struct watch *watch, pid_t process, pid_t thread)
{
	const struct ch_watch_hooks *hooks = &watch->options->hooks;
	return watch->has_started &&
	       hooks->is_chosen(hooks->context, thread, process == watch->relay.command);
}

static bool wants_exit(void *context, pid_t process, pid_t thread)
{
	const struct watch *watch = context;
	return watch->options->at_exit && !watch->result.timed_out && is_chosen(watch, process, thread);
}

static bool follows_exec(void *context, pid_t process)
{
	struct watch *watch = context;
	const struct ch_watch_hooks *hooks = &watch->options->hooks;
	watch->has_started = true;
	bool is_command = process == watch->relay.command;
	bool follows = hooks->follows(hooks->context, process, is_command);
	watch->is_command_skipped |= is_command && !follows;
	return follows;
}

static void on_signal(void *context, pid_t process, const siginfo_t *signal)
{
	ch_relay_note_signal(&((struct watch *)context)->relay, process, signal);
}

static void on_group_stop(void *context, pid_t process)
{
	ch_relay_note_stop(&((struct watch *)context)->relay, process);
}

// Returns the worker, or NULL if this is none.
static struct worker *end_hold_of(struct watch *watch, pid_t id, bool retries)
{
	CH_FOR_EACH (worker, &watch->workers) {
		if (worker->id != id)
			continue;
		if (worker->holds && retries)
			ch_family_put_back(&watch->family, worker->process, true);
		else if (worker->holds)
			ch_family_resume(&watch->family, worker->process);
		worker->holds = false;
		return worker;
	}
	return NULL;
}

// Of a child that is not traced, collect_stops hears of only the end.
static void note_stop_of_skipped_command(struct watch *watch)
{
	siginfo_t info = {0};
	if (watch->is_command_skipped && watch->relay.command &&
	    waitid(P_PID, watch->relay.command, &info, WSTOPPED | WCONTINUED | WNOHANG) == 0 &&
	    info.si_pid)
		watch->relay.is_command_stopped = info.si_code == CLD_STOPPED;
}

// False if more may be waiting.
static bool collect_stops(struct watch *watch)
{
	const struct ch_watch_hooks *hooks = &watch->options->hooks;
	for (int i = 0, status; i < MOST_STOPS_AT_ONCE; i++) {
		pid_t id = waitpid(-1, &status, __WALL | WNOHANG);
		if (id <= 0)
			return true;
		struct worker *worker = end_hold_of(
		    watch, id, WIFEXITED(status) && WEXITSTATUS(status) == CH_WORKER_EXIT_RETRY);
		if (worker) {
			watch->awaits_worker = false;
			*worker = watch->workers.items[--watch->workers.count];
			hooks->end_worker(hooks->context, id, status);
			continue;
		}
		ch_family_handle(&watch->family, id, status);
		if (id == watch->relay.command && !WIFSTOPPED(status)) {
			watch->result.status = status;
			watch->relay.command = 0;
		}
	}
	return false;
}

static bool has_room(const struct watch *watch)
{
	CH_FOR_EACH (worker, &watch->workers) {
		if (worker->is_retry && worker->holds)
			return false;
	}
	return !watch->awaits_worker && watch->workers.count < watch->options->most_workers;
}

static void start_workers(struct watch *watch)
{
	const struct ch_watch_hooks *hooks = &watch->options->hooks;
	for (const struct ch_hold *hold; has_room(watch) && (hold = ch_family_take(&watch->family));) {
		bool is_alone = !watch->workers.count;
		pid_t id = hold->is_retried && !is_alone
		               ? CH_WORKER_LATER
		               : hooks->start_worker(hooks->context, hold, is_alone);
		watch->awaits_worker = id == CH_WORKER_LATER;
		if (watch->awaits_worker)
			ch_family_put_back(&watch->family, hold->stop.pid, false);
		else if (id)
			CH_PUSH(&watch->workers, (struct worker){id, hold->stop.pid, true, hold->is_retried});
		else
			ch_family_resume(&watch->family, hold->stop.pid);
	}
}

// False if nothing came.
static bool await_signal(struct watch *watch, ch_time deadline)
{
	siginfo_t signal = ch_relay_wait(&watch->relay, &watch->family, deadline);
	int number = signal.si_signo;
	if (number == CH_RELAY_OWN_SIGNAL)
		end_hold_of(watch, signal.si_pid, false);
	if (number == SIGINT || number == SIGTERM || number == SIGQUIT || number == SIGHUP) {
		watch->is_told_to_end = true;
		// With the command gone, only they are left to interrupt.
		for (size_t i = 0; watch->phase == LEAVING && i < watch->workers.count; i++)
			kill(watch->workers.items[i].id, SIGKILL);
	}
	return number;
}

static bool is_being_analysed(const struct watch *watch, pid_t process)
{
	CH_FOR_EACH (worker, &watch->workers) {
		if (worker->process == process)
			return true;
	}
	return false;
}

// /proc shows little of a main thread that has ended, so this goes by the first that lives.
static void check_processes(struct watch *watch, bool checks_rss, bool is_interval)
{
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (task, &watch->family.tasks) {
		pid_t process = task->process;
		if (task->memory != CH_MEMORY_OWN || !ch_map_add(&seen, process))
			continue;
		struct ch_proc_status status;
		if (checks_rss && !ch_map_get(&watch->over_rss, process).number &&
		    ch_proc_status(task->id, &status) && status.resident > watch->options->rss_limit &&
		    ch_family_hold(&watch->family, process, CH_HOLD_RSS))
			ch_map_add(&watch->over_rss, process);
		if (is_interval && has_room(watch) && !is_being_analysed(watch, process) &&
		    is_chosen(watch, process, task->id))
			ch_family_hold(&watch->family, process, CH_HOLD_INTERVAL);
	}
}

static ch_time after(ch_time span)
{
	return span ? ch_now() + span : CH_NEVER;
}

static bool is_due(ch_time *next, ch_time period)
{
	if (ch_now() < *next)
		return false;
	*next = after(period);
	return true;
}

static void signal_all(const struct watch *watch, int signal)
{
	ch_thread_ids processes = {0};
	ch_family_processes(&watch->family, &processes);
	if (watch->is_command_skipped && watch->relay.command)
		CH_PUSH(&processes, watch->relay.command);
	CH_FOR_EACH (process, &processes)
		kill(*process, signal);
	CH_ARRAY_RELEASE(&processes);
}

static void begin_ending(struct watch *watch)
{
	signal_all(watch, SIGTERM);
	signal_all(watch, SIGCONT);
	watch->phase = ENDING;
	watch->phase_end = after(GRACE_TIME);
}

static void begin_leaving(struct watch *watch)
{
	ch_family_leave(&watch->family);
	watch->phase = LEAVING;
	watch->phase_end = after(LEAVE_TIME);
}

static void go_on_running(struct watch *watch)
{
	if (!watch->relay.command) {
		// Ctrl-C may have ended the command before coreheap has seen its own.
		while (await_signal(watch, 0))
			continue;
		if (watch->is_told_to_end)
			begin_ending(watch);
		else
			begin_leaving(watch);
	} else if (ch_now() >= watch->phase_end) {
		watch->result.timed_out = true;
		watch->phase = TIMED_OUT;
		ch_family_processes(&watch->family, &watch->hung);
	} else if (ch_now() >= CH_MIN(watch->next_rss, watch->next_interval)) {
		check_processes(watch, is_due(&watch->next_rss, RSS_POLL_TIME),
		                is_due(&watch->next_interval, watch->options->interval));
	}
}

static void hold_hung(struct watch *watch)
{
	size_t left = 0;
	CH_FOR_EACH (process, &watch->hung) {
		if (!ch_family_hold(&watch->family, *process, CH_HOLD_TIMEOUT))
			watch->hung.items[left++] = *process;
	}
	watch->hung.count = left;
	if (!left && !watch->family.holds.count)
		begin_ending(watch);
}

// This counts those that have yet to report, and with __WCLONE, no child that is not traced.
static bool has_tracees(void)
{
	siginfo_t info;
	return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WCLONE) == 0;
}

// False once all is over.
static bool advance(struct watch *watch)
{
	if (watch->phase == RUNNING)
		go_on_running(watch);
	if (watch->phase == TIMED_OUT)
		hold_hung(watch);
	if (watch->phase == ENDING) {
		bool is_over = !watch->relay.command && !has_tracees();
		if (is_over || ch_now() >= watch->phase_end)
			signal_all(watch, SIGKILL);
		if (is_over || (!watch->relay.command && ch_now() >= watch->phase_end + LEAVE_TIME))
			watch->phase = LEAVING;
	}
	return watch->phase != LEAVING || watch->workers.count || watch->family.holds.count ||
	       (has_tracees() && ch_now() < watch->phase_end);
}

static ch_time next_deadline(const struct watch *watch)
{
	if (watch->phase != RUNNING || (has_room(watch) && ch_family_is_gathering(&watch->family)))
		return after(POLL_TIME);
	ch_time next_check = CH_MIN(watch->next_interval, watch->next_rss);
	return CH_MIN(watch->phase_end, next_check);
}

struct ch_error *ch_watch(const struct ch_watch_options *options, struct ch_watch_result *ret)
{
	struct watch watch = {
	    .options = options,
	    .family.policy = {&watch, wants_exit, follows_exec, on_signal, on_group_stop},
	    .phase_end = after(options->timeout),
	    .next_interval = after(options->interval),
	    .next_rss = after(options->rss_limit ? RSS_POLL_TIME : 0),
	};
	struct ch_launch launch = options->launch;
	ch_relay_init(&watch.relay, &launch);
	int failure;
	CH_TRY(ch_launch(&launch, &failure, &watch.relay.command));
	for (;;) {
		bool is_drained = collect_stops(&watch);
		note_stop_of_skipped_command(&watch);
		if (!advance(&watch))
			break;
		start_workers(&watch);
		await_signal(&watch, is_drained ? next_deadline(&watch) : 0);
	}
	*ret = watch.result;
	ret->start_error = ch_launch_failure(failure);
	ch_family_release(&watch.family);
	ch_relay_release(&watch.relay);
	ch_map_release(&watch.over_rss);
	CH_ARRAY_RELEASE(&watch.workers);
	CH_ARRAY_RELEASE(&watch.hung);
	return NULL;
}
