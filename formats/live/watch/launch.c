#include "formats/live/watch/launch.h"

#include "formats/live/refusal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

// If the tracer dies before it has attached, the channel closes and nothing is started.
static _Noreturn void become_command(const struct ch_launch *launch, int channel)
{
	char go;
	if (read(channel, &go, 1) != 1)
		_exit(EXIT_CANNOT_RUN);
	for (char *const *setting = launch->settings; *setting; setting++)
		putenv(*setting);
	if (launch->ignores_children)
		signal(SIGCHLD, SIG_IGN);
	setrlimit(RLIMIT_NOFILE, &launch->open_files);
	sigprocmask(SIG_SETMASK, &launch->mask, NULL);
	execvp(launch->words[0], launch->words);
	int cause = errno;
	send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static struct ch_error *refusal(pid_t child)
{
	struct ch_refusal facts = ch_refusal_gather(child);
	struct ch_error *cause = ch_refusal_explain(&facts);
	struct ch_error *error = ch_error_create(
	    CH_ERROR_SYSTEM,
	    "ptrace is denied, so the command was not started: %s. Without ptrace, run the command "
	    "after `ulimit -c unlimited`, and give its cores to `coreheap collect`",
	    cause->message);
	ch_error_destroy(cause);
	return error;
}

struct ch_error *ch_launch(const struct ch_launch *launch, int *failure, pid_t *ret)
{
	int channel[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
		return ch_error_system("cannot start the command");
	pid_t child = fork();
	if (child == 0) {
		close(channel[0]);
		become_command(launch, channel[1]);
	}
	struct ch_error *error = NULL;
	if (child < 0)
		error = ch_error_system("cannot start the command");
	else if (ptrace(PTRACE_SEIZE, child, NULL, (long)CH_LAUNCH_OPTIONS) != 0)
		error = refusal(child);
	close(channel[1]);
	if (error) {
		close(channel[0]);
		if (child > 0) {
			kill(child, SIGKILL);
			waitpid(child, NULL, 0);
		}
		return error;
	}
	send(channel[0], "", 1, MSG_NOSIGNAL);
	*failure = channel[0];
	*ret = child;
	return NULL;
}

int ch_launch_failure(int failure)
{
	int cause = 0;
	recv(failure, &cause, sizeof(cause), MSG_DONTWAIT);
	close(failure);
	return cause;
}
