// The command shares coreheap's process group, and nothing tells a signal that was sent to the
// group from one that was sent to coreheap alone. So each waits a moment, and is dropped if the
// command is seen to get the same from the same sender.
#include "formats/live/watch/relay.h"

#include <string.h>
#include <unistd.h>

#define ECHO_TIME (50 * CH_MILLISECOND)

static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1,  SIGUSR2, SIGALRM,
                              SIGTERM, SIGCONT, SIGTSTP, SIGTTIN, SIGWINCH, SIGTTOU, SIGPWR};

void ch_relay_init(struct ch_relay *relay, struct ch_launch *launch)
{
	*relay = (struct ch_relay){0};
	sigemptyset(&relay->awaited);
	for (size_t i = 0; i < CH_LENGTH(relayed); i++)
		sigaddset(&relay->awaited, relayed[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(&relay->awaited, number);
	sigaddset(&relay->awaited, SIGCHLD);
	launch->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	// A report that nobody reads must not end coreheap, and the command with it.
	sigset_t blocked = relay->awaited;
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, &launch->mask);
}

void ch_relay_release(struct ch_relay *relay)
{
	CH_ARRAY_RELEASE(&relay->waiting);
}

void ch_relay_note_signal(struct ch_relay *relay, pid_t process, const siginfo_t *signal)
{
	if (process != relay->command)
		return;
	relay->delivered[signal->si_signo] =
	    (struct ch_sighting){signal->si_signo, signal->si_pid, ch_now()};
	relay->is_command_stopped = false;
}

void ch_relay_note_stop(struct ch_relay *relay, pid_t process)
{
	relay->is_command_stopped |= process == relay->command;
}

static void pass_on_due(struct ch_relay *relay)
{
	while (relay->waiting.count && relay->waiting.items[0].when + ECHO_TIME <= ch_now()) {
		struct ch_sighting *first = relay->waiting.items, seen = relay->delivered[first->signal];
		bool is_echo = seen.sender == first->sender && seen.when > first->when - ECHO_TIME;
		if (!is_echo && relay->command)
			kill(relay->command, first->signal);
		memmove(first, first + 1, --relay->waiting.count * sizeof(*first));
	}
}

// If the command alone was stopped, it alone will be continued, and needs its tracer awake.
static void follow_stop(struct ch_relay *relay)
{
	if (!relay->stop_signal || !relay->is_command_stopped)
		return;
	sigset_t stop, pending;
	sigemptyset(&stop);
	sigaddset(&stop, relay->stop_signal);
	sigpending(&pending);
	if (!sigismember(&pending, SIGCONT)) {
		raise(relay->stop_signal);
		sigprocmask(SIG_UNBLOCK, &stop, NULL);
		sigprocmask(SIG_BLOCK, &stop, NULL);
	}
	relay->stop_signal = 0;
}

// A terminal signals the whole group, but tells only the session's leader that it has hung up.
static bool came_to_group(const struct ch_relay *relay, const siginfo_t *signal)
{
	bool is_ours =
	    signal->si_signo == SIGALRM || (signal->si_signo == SIGHUP && getsid(0) == getpid());
	return signal->si_code == SI_KERNEL && !is_ours && getpgid(relay->command) == getpgrp();
}

siginfo_t ch_relay_wait(struct ch_relay *relay, const struct ch_family *family, ch_time deadline)
{
	pass_on_due(relay);
	follow_stop(relay);
	if (relay->waiting.count)
		deadline = CH_MIN(deadline, relay->waiting.items[0].when + ECHO_TIME);
	ch_time left = deadline - ch_now();
	left = CH_MAX(left, 0);
	struct timespec span = {left / CH_SECOND, left % CH_SECOND * 1000};
	siginfo_t signal;
	int number = sigtimedwait(&relay->awaited, &signal, deadline == CH_NEVER ? NULL : &span);
	if (number < 0)
		return (siginfo_t){0};
	if (number == SIGCHLD || number == CH_RELAY_OWN_SIGNAL)
		return signal;
	if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT)
		relay->stop_signal = number == SIGCONT ? 0 : number;
	// What the command sends to its parent or its group is not sent back.
	if (signal.si_pid && (signal.si_pid == relay->command || ch_family_has(family, signal.si_pid)))
		return (siginfo_t){0};
	if (!came_to_group(relay, &signal))
		CH_PUSH(&relay->waiting, (struct ch_sighting){number, signal.si_pid, ch_now()});
	return signal;
}
