#include "src/cli/dispatch.h"
#include "src/cli/help.h"

#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <unistd.h>

static void on_bus_error(int signal_number)
{
	(void)signal_number;
	static const char message[] = "coreheap: an input shrank or failed while it was being read\n";
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(CH_EXIT_DATA);
}

static void do_nothing(int signal_number)
{
	(void)signal_number;
}

// With this, no jansson call fails for want of memory.
static void *allocate(size_t size)
{
	return ch_realloc(NULL, size, 1);
}

// Otherwise a file could take the number of a closed stream, and receive what is printed.
static void occupy_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			break;
	}
}

// Each binary and debug file of a dump stays open, and a program may load thousands.
static struct rlimit raise_open_files_limit(void)
{
	struct rlimit before;
	getrlimit(RLIMIT_NOFILE, &before);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){before.rlim_max, before.rlim_max});
	return before;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		ch_help_print(stderr, NULL);
		return CH_EXIT_USAGE;
	}
	ch_alloc_prepare();
	occupy_closed_streams();
	// A write past the file-size limit then fails like any other. Unlike SIG_IGN, a handler is not
	// passed on to the command of `run`.
	if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
	// Inputs are mapped, so this is how a failed read arrives.
	signal(SIGBUS, on_bus_error);
	json_set_alloc_funcs(allocate, free);

	return ch_dispatch(argv + 1, &(struct ch_cli){.open_files = raise_open_files_limit()});
}
