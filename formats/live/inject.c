#include "formats/live/inject.h"

#include "formats/live/clock.h"
#include "formats/live/proc.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (3 * CH_SECOND)

enum {
	CALL_STOP = SIGTRAP | 0x80,
	ERESTARTNOINTR = 513,
	QUICK_POLLS = 200,
	POLL_INTERVAL_US = 10,
	// Each SIGSTOP or SIGCONT that the process is sent meanwhile adds a few.
	MOST_STOPS = 10000
};

bool ch_registers_get(pid_t thread, ch_registers *ret)
{
	struct iovec span = {ret, sizeof(*ret)};
	return ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &span) == 0 &&
	       span.iov_len == sizeof(*ret);
}

bool ch_registers_set(pid_t thread, const ch_registers *registers)
{
	struct iovec span = {(void *)registers, sizeof(*registers)};
	return ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &span) == 0;
}

// A wait could last for ever if the process is killed: the end of a main thread, or of any in the
// first process of a pid namespace, is not reported until the others are collected.
int ch_await_stop(pid_t thread)
{
	for (unsigned polls = 1;; polls++) {
		siginfo_t info = {0};
		if (waitid(P_PID, thread, &info, WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL) != 0)
			return -1;
		if (info.si_pid) {
			bool lives = info.si_code == CLD_TRAPPED && info.si_status >> 8 != PTRACE_EVENT_EXIT;
			return lives ? info.si_status : -1;
		}
		struct ch_proc_status status;
		if (polls % (2 * QUICK_POLLS) == 0 &&
		    (!ch_proc_status(thread, &status) || !status.has_memory))
			return -1;
		if (polls > QUICK_POLLS)
			usleep(POLL_INTERVAL_US);
	}
}

void ch_run_to_end(pid_t thread)
{
	ptrace(PTRACE_CONT, thread, NULL, NULL);
	for (ch_time deadline = ch_now() + PATIENCE; ch_now() < deadline; usleep(POLL_INTERVAL_US)) {
		int status;
		pid_t found = waitpid(thread, &status, WNOHANG | __WALL);
		if (found < 0 || (found && !WIFSTOPPED(status)))
			return;
		if (found)
			ptrace(PTRACE_CONT, thread, NULL, status >> 8 == SIGSTOP ? (long)SIGSTOP : 0L);
	}
}

static int step(pid_t thread, int request, long signal)
{
	return ptrace(request, thread, NULL, signal) == 0 ? ch_await_stop(thread) : -1;
}

int64_t ch_inject(pid_t thread, uint64_t pc, struct ch_system_call call)
{
	ch_registers registers;
	if (!ch_registers_get(thread, &registers))
		return -ESRCH;
	ch_registers_set_call(&registers, pc, &call);
	if (!ch_registers_set(thread, &registers))
		return -ESRCH;
	unsigned long child = 0;
	bool is_inside = false;
	// SIGSTOP cannot be blocked, and is passed on. The thread stops for it once it is let go.
	for (int stops = 0, stop = 0; stops < MOST_STOPS; stops++) {
		stop = step(thread, PTRACE_SYSCALL, stop == SIGSTOP ? SIGSTOP : 0);
		if (stop < 0)
			return -ESRCH;
		if (stop >> 8 == PTRACE_EVENT_CLONE)
			ptrace(PTRACE_GETEVENTMSG, thread, NULL, &child);
		if (stop < CALL_STOP && stop != SIGSTOP)
			return -EFAULT;
		if (stop != CALL_STOP)
			continue;
		is_inside = !is_inside;
		if (is_inside)
			continue;
		if (!ch_registers_get(thread, &registers))
			return -ESRCH;
		if (ch_registers_result(&registers) != -ERESTARTNOINTR)
			return child ? (int64_t)child : ch_registers_result(&registers);
	}
	return -EINTR;
}

bool ch_interrupt_again(pid_t thread)
{
	return ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0 &&
	       step(thread, PTRACE_CONT, 0) >> 8 == PTRACE_EVENT_STOP;
}

bool ch_reenter_call(pid_t thread)
{
	return step(thread, PTRACE_SYSCALL, 0) == CALL_STOP && ch_interrupt_again(thread);
}
