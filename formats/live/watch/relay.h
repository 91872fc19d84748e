// Standing in for the command: a signal that is sent to coreheap reaches the command once, and
// when job control stops the command, coreheap stops too, so that the shell can tell.
#pragma once

#include "formats/live/watch/family.h"
#include "formats/live/watch/launch.h"

// Not relayed: children of the caller may use it to wake it.
#define CH_RELAY_OWN_SIGNAL SIGRTMAX

struct ch_sighting {
	int signal;
	pid_t sender;
	ch_time when;
};

struct ch_relay {
	pid_t command; // for the caller to set; 0 once it has ended
	sigset_t awaited;
	CH_ARRAY(struct ch_sighting) waiting; // to be passed on, oldest first
	struct ch_sighting delivered[NSIG];   // to the command
	int stop_signal;                      // that coreheap was sent, and has yet to obey
	bool is_command_stopped;
};

// Blocks the signals for good, and notes in `launch` how they were.
void ch_relay_init(struct ch_relay *relay, struct ch_launch *launch);
void ch_relay_release(struct ch_relay *relay);

// Waits for a signal, SIGCHLD included, and deals with it. Its number is 0 if none came.
siginfo_t ch_relay_wait(struct ch_relay *relay, const struct ch_family *family, ch_time deadline);
// For the family's policy.
void ch_relay_note_signal(struct ch_relay *relay, pid_t process, const siginfo_t *signal);
void ch_relay_note_stop(struct ch_relay *relay, pid_t process);
