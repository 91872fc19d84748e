// A crash is not foretold from a signal and the handlers: it is seen. Every signal is passed on,
// and each thread stops once more as it ends (PTRACE_EVENT_EXIT), with its status, its registers
// and the memory still there. That covers faults that were blocked or ignored, a handler's frame
// that did not fit the stack, and seccomp, which kills without a signal that a tracer could see.
//
// A thread is detached from that last stop. So its parent hears of its end at first hand, an exec
// never waits for the tracer to collect it, and no main thread lingers as a traced zombie.
#include "formats/live/watch/family.h"

#include "base/map.h"
#include "formats/live/proc.h"
#include "formats/live/watch/launch.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (5 * CH_SECOND)

enum {
	I386_EXIT_GROUP = 252 // no other CPU ends a thread with this number
};

static int event_of(int status)
{
	return status >> 16;
}

static bool dumps_core(int signal)
{
	return signal == SIGQUIT || signal == SIGILL || signal == SIGTRAP || signal == SIGABRT ||
	       signal == SIGBUS || signal == SIGFPE || signal == SIGSEGV || signal == SIGXCPU ||
	       signal == SIGXFSZ || signal == SIGSYS;
}

static bool is_group_stop(int status)
{
	return event_of(status) == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
}

static bool is_ending(const struct ch_hold *hold)
{
	return (hold->cause == CH_HOLD_CRASH && !hold->is_spared) || hold->cause == CH_HOLD_EXIT;
}

static struct ch_task *find_task(const struct ch_family *family, pid_t id)
{
	CH_FOR_EACH (task, &family->tasks) {
		if (task->id == id)
			return task;
	}
	return NULL;
}

static struct ch_hold *find_hold(const struct ch_family *family, pid_t process)
{
	CH_FOR_EACH (hold, &family->holds) {
		if (hold->stop.pid == process)
			return hold;
	}
	return NULL;
}

// A new thread may report before or after the one that made it.
static struct ch_task *meet(struct ch_family *family, pid_t id)
{
	struct ch_task *task = find_task(family, id);
	if (task)
		return task;
	struct ch_proc_status status = {.process = id};
	if (syscall(SYS_tgkill, id, id, 0) != 0)
		ch_proc_status(id, &status);
	CH_PUSH(&family->tasks, (struct ch_task){.id = id, .process = status.process ?: id});
	return &family->tasks.items[family->tasks.count - 1];
}

static void forget(struct ch_family *family, struct ch_task *task)
{
	if (task)
		*task = family->tasks.items[--family->tasks.count];
}

static long signal_to_pass(int status)
{
	return event_of(status) ? 0 : WSTOPSIG(status);
}

// If the thread was killed meanwhile this fails, and it is met again as it ends.
static void detach(struct ch_family *family, struct ch_task *task)
{
	ptrace(PTRACE_DETACH, task->id, NULL, signal_to_pass(task->stop));
	forget(family, task);
}

static void resume(struct ch_family *family, struct ch_task *task)
{
	if (family->is_leaving || event_of(task->stop) == PTRACE_EVENT_EXIT) {
		detach(family, task);
		return;
	}
	ptrace(is_group_stop(task->stop) ? PTRACE_LISTEN : PTRACE_CONT, task->id, NULL,
	       signal_to_pass(task->stop));
	task->stop = 0;
}

// A process that ends is no longer held for any other cause.
static struct ch_hold *begin_hold(struct ch_family *family, pid_t process, enum ch_hold_cause cause)
{
	if (!find_hold(family, process))
		CH_PUSH(&family->holds,
		        (struct ch_hold){.stop = {.pid = process, .options = CH_LAUNCH_OPTIONS}});
	struct ch_hold *hold = find_hold(family, process);
	hold->cause = cause;
	hold->deadline = ch_now() + PATIENCE;
	hold->is_tentative = hold->is_spared = false;
	return hold;
}

static bool ends_process(pid_t thread)
{
	long call = ch_proc_system_call(thread);
	struct ch_proc_status status;
	return call == SYS_exit_group || call == I386_EXIT_GROUP ||
	       (ch_proc_status(thread, &status) && status.threads == 1);
}

// True if the thread is to be kept in its last stop.
static bool note_end(struct ch_family *family, const struct ch_task *task)
{
	unsigned long status = 0;
	ptrace(PTRACE_GETEVENTMSG, task->id, NULL, &status);
	struct ch_hold *hold = find_hold(family, task->process);
	if (hold && (hold->is_taken || (is_ending(hold) && !hold->is_tentative)))
		return is_ending(hold);
	if (WIFSIGNALED(status)) {
		// Under SECCOMP_RET_KILL_THREAD, a thread dies of SIGSYS and the process lives on.
		if (!dumps_core(WTERMSIG(status)) || !(ch_proc_flags(task->id) & CH_TASK_SIGNALED))
			return false;
		begin_hold(family, task->process, CH_HOLD_CRASH)->stop.signal.si_signo = WTERMSIG(status);
		return true;
	}
	if (!family->policy.wants_exit(family->policy.context, task->process, task->id))
		return false;
	bool is_bystander = ch_proc_flags(task->id) & CH_TASK_SIGNALED;
	if (!is_bystander && !ends_process(task->id))
		return false;
	begin_hold(family, task->process, CH_HOLD_EXIT)->is_tentative = is_bystander;
	return true;
}

// While it is traced, the first process of a pid namespace is spared even its own faults, and would
// repeat them for ever.
static bool is_spared_fault(const struct ch_task *task)
{
	int signal = task->signal.si_signo;
	bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
	struct ch_proc_status status;
	return is_fault && task->signal.si_code > 0 && ch_proc_status(task->process, &status) &&
	       status.inner_id == 1 && !(status.caught >> (signal - 1) & 1);
}

// By now the child may have called exec, or be gone.
static void note_birth(struct ch_family *family, pid_t child, int event)
{
	siginfo_t info;
	if (!find_task(family, child) &&
	    waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
		return;
	struct ch_task *task = meet(family, child);
	if (task->memory == CH_MEMORY_UNTOLD)
		task->memory = event == PTRACE_EVENT_VFORK ? CH_MEMORY_BORROWED : CH_MEMORY_OWN;
}

void ch_family_handle(struct ch_family *family, pid_t thread, int status)
{
	if (!WIFSTOPPED(status)) {
		forget(family, find_task(family, thread));
		return;
	}
	const struct ch_family_policy *policy = &family->policy;
	int event = event_of(status);
	bool is_birth =
	    event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE;
	unsigned long other;
	if (is_birth && ptrace(PTRACE_GETEVENTMSG, thread, NULL, &other) == 0)
		note_birth(family, other, event);
	// The thread that calls exec takes over the id of the main one.
	if (event == PTRACE_EVENT_EXEC && ptrace(PTRACE_GETEVENTMSG, thread, NULL, &other) == 0)
		forget(family, find_task(family, other));
	struct ch_task *task = meet(family, thread);
	task->memory = event == PTRACE_EVENT_EXEC ? CH_MEMORY_OWN : task->memory;
	task->stop = status;

	if (!event && ptrace(PTRACE_GETSIGINFO, thread, NULL, &task->signal) == 0) {
		task->signaled = ch_now();
		policy->on_signal(policy->context, task->process, &task->signal);
		if (is_spared_fault(task) && ch_family_hold(family, task->process, CH_HOLD_CRASH)) {
			struct ch_hold *hold = find_hold(family, task->process);
			hold->is_spared = true;
			hold->stop.signal = task->signal;
		}
	} else if (is_group_stop(status)) {
		policy->on_group_stop(policy->context, task->process);
	}
	if (event == PTRACE_EVENT_EXEC && !policy->follows_exec(policy->context, thread)) {
		detach(family, task);
		return;
	}
	const struct ch_hold *hold = find_hold(family, task->process);
	if (event == PTRACE_EVENT_EXIT ? !note_end(family, task) : !hold || is_ending(hold))
		resume(family, task);
}

bool ch_family_has(const struct ch_family *family, pid_t process)
{
	CH_FOR_EACH (task, &family->tasks) {
		if (task->process == process)
			return true;
	}
	return false;
}

void ch_family_processes(const struct ch_family *family, ch_thread_ids *ids)
{
	ids->count = 0;
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (task, &family->tasks) {
		if (ch_map_add(&seen, task->process))
			CH_PUSH(ids, task->process);
	}
}

bool ch_family_hold(struct ch_family *family, pid_t process, enum ch_hold_cause cause)
{
	if (find_hold(family, process))
		return false;
	begin_hold(family, process, cause);
	CH_FOR_EACH (task, &family->tasks) {
		if (task->process == process)
			ptrace(PTRACE_INTERRUPT, task->id, NULL, NULL);
	}
	return true;
}

enum progress {
	UNDER_WAY,
	COMPLETE,
	MOOT // the process has ended, calls exec, or exits with no heap of its own
};

// Leaves the threads that are kept in the hold's list.
static enum progress gather(const struct ch_family *family, struct ch_hold *hold)
{
	ch_thread_ids *ids = &hold->stop.threads;
	ch_list_threads(hold->stop.pid, ids);
	size_t kept = 0, awaited = 0;
	CH_FOR_EACH (id, ids) {
		const struct ch_task *task = find_task(family, *id);
		struct ch_proc_status status;
		if (task && task->stop && is_ending(hold) == (event_of(task->stop) == PTRACE_EVENT_EXIT)) {
			ids->items[kept++] = *id;
		} else if (ch_proc_status(*id, &status) && !status.has_ended && status.tracer) {
			long call = hold->is_tentative ? ch_proc_system_call(*id) : -1;
			if (call == SYS_execve || call == SYS_execveat)
				return MOOT;
			awaited++;
		}
	}
	ids->count = kept;
	const struct ch_task *leader = find_task(family, hold->stop.pid);
	if (hold->cause == CH_HOLD_EXIT && leader && leader->memory == CH_MEMORY_BORROWED)
		return MOOT;
	if (hold->cause == CH_HOLD_EXIT && leader && leader->memory == CH_MEMORY_UNTOLD &&
	    ch_now() < hold->deadline)
		return UNDER_WAY;
	if (!awaited)
		return kept ? COMPLETE : MOOT;
	if (ch_now() < hold->deadline)
		return UNDER_WAY;
	ids->count = 0;
	return hold->is_tentative ? MOOT : COMPLETE;
}

// The kernel marks the thread, unless the process may not be dumped. Then it is the last that was
// given the signal.
static void put_culprit_first(const struct ch_family *family, struct ch_stop *stop)
{
	int signal = stop->signal.si_signo;
	pid_t *culprit = stop->threads.items;
	ch_time latest = 0;
	CH_FOR_EACH (id, &stop->threads) {
		const struct ch_task *task = find_task(family, *id);
		ch_time when = task->signal.si_signo == signal ? task->signaled : 0;
		if (ch_proc_flags(*id) & CH_TASK_DUMPS_CORE)
			when = CH_NEVER;
		if (when > latest) {
			latest = when;
			culprit = id;
		}
	}
	const struct ch_task *task = find_task(family, *culprit);
	if (task->signal.si_signo == signal)
		stop->signal = task->signal;
	memmove(stop->threads.items + 1, stop->threads.items,
	        (culprit - stop->threads.items) * sizeof(*culprit));
	stop->threads.items[0] = task->id;
}

const struct ch_hold *ch_family_take(struct ch_family *family)
{
	for (size_t i = 0; i < family->holds.count;) {
		struct ch_hold *hold = &family->holds.items[i];
		enum progress progress = hold->is_taken ? UNDER_WAY : gather(family, hold);
		if (progress == UNDER_WAY) {
			i++;
		} else if (progress == MOOT) {
			ch_family_resume(family, hold->stop.pid);
		} else {
			if (hold->cause == CH_HOLD_CRASH && hold->stop.threads.count)
				put_culprit_first(family, &hold->stop);
			hold->is_taken = true;
			return hold;
		}
	}
	return NULL;
}

bool ch_family_is_gathering(const struct ch_family *family)
{
	CH_FOR_EACH (hold, &family->holds) {
		if (!hold->is_taken)
			return true;
	}
	return false;
}

void ch_family_put_back(struct ch_family *family, pid_t process, bool was_tried)
{
	struct ch_hold *hold = find_hold(family, process);
	hold->is_taken = false;
	hold->is_retried |= was_tried;
}

void ch_family_resume(struct ch_family *family, pid_t process)
{
	struct ch_hold *hold = find_hold(family, process);
	void (*let_go)(struct ch_family *, struct ch_task *) = hold->is_spared ? detach : resume;
	CH_ARRAY_RELEASE(&hold->stop.threads);
	memmove(hold, hold + 1, (--family->holds.count - (hold - family->holds.items)) * sizeof(*hold));
	// Backwards, since the last task takes the place of one that is detached.
	for (size_t i = family->tasks.count; i--;) {
		struct ch_task *task = &family->tasks.items[i];
		if (task->process == process && task->stop)
			let_go(family, task);
	}
}

void ch_family_leave(struct ch_family *family)
{
	family->is_leaving = true;
	CH_FOR_EACH (task, &family->tasks)
		ptrace(PTRACE_INTERRUPT, task->id, NULL, NULL);
}

void ch_family_release(struct ch_family *family)
{
	CH_FOR_EACH (hold, &family->holds)
		CH_ARRAY_RELEASE(&hold->stop.threads);
	CH_ARRAY_RELEASE(&family->holds);
	CH_ARRAY_RELEASE(&family->tasks);
}
