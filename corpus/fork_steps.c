// Preloaded into coreheap, to act at chosen steps of --fork. A step is a call of ptrace, counted
// from the first that prepares a thread. The environment says what to do:
//
//     KILL_AT=N      kill coreheap after step N
//     TARGET=PID     with KILL_AT, kill that process instead
//     WITH=N         with KILL_AT, send signal N in place of SIGKILL
//     SIGNAL=PID     queue a numbered SIGRTMIN for that process after each step, and print how many
//     STOP_AT_COPY=1 stop coreheap when it opens the copy's memory
//     STOP_AT_END=1  stop coreheap when it is about to kill the copy
//     OLD_KERNEL=1   have the kernel refuse CLONE_AUTOREAP, as an older one does
#include <dlfcn.h>
#include <linux/ptrace.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AUTOREAP (1UL << 34)
#define NO_SUCH_FLAG (1UL << 62)

static int steps, pokes, has_begun;

static int setting(const char *name)
{
	const char *value = getenv(name);
	return value ? atoi(value) : 0;
}

long ptrace(int request, pid_t thread, void *address, unsigned long data);
long ptrace(int request, pid_t thread, void *address, unsigned long data)
{
	if (request == PTRACE_POKEDATA && data >> 32 == AUTOREAP >> 32 && setting("OLD_KERNEL"))
		data ^= AUTOREAP | NO_SUCH_FLAG;
	__typeof__(ptrace) *next = dlsym(RTLD_NEXT, "ptrace");
	long result = next(request, thread, address, data);
	has_begun |= request == PTRACE_SETOPTIONS;
	pokes += request == PTRACE_POKETEXT;
	int changes_nothing = request == PTRACE_GETREGSET || request == PTRACE_GETSIGINFO ||
	                      (request == PTRACE_POKETEXT && pokes % 16);
	if (!has_begun || changes_nothing)
		return result;
	if (setting("SIGNAL") && pokes) {
		static int sent;
		sigqueue(setting("SIGNAL"), SIGRTMIN, (union sigval){.sival_int = sent++});
		dprintf(STDERR_FILENO, "sent\n");
	}
	if (++steps == setting("KILL_AT")) {
		dprintf(STDERR_FILENO, "killing\n");
		kill(setting("TARGET") ?: getpid(), setting("WITH") ?: SIGKILL);
	}
	return result;
}

static void note_open(const char *path)
{
	const char *name = strrchr(path, '/');
	if (!name || strcmp(name, "/mem") != 0 || !setting("STOP_AT_COPY"))
		return;
	char text[64];
	snprintf(text, sizeof(text), "%.*s/comm", (int)(name - path), path);
	FILE *file = fopen(text, "re");
	if (!file)
		return;
	int is_copy = fgets(text, sizeof(text), file) && strcmp(text, "coreheap-copy\n") == 0;
	fclose(file);
	if (is_copy)
		raise(SIGSTOP);
}

#define WRAP_OPEN(name)                                                                            \
	int name(const char *path, int flags, int mode);                                               \
	int name(const char *path, int flags, int mode)                                                \
	{                                                                                              \
		note_open(path);                                                                           \
		__typeof__(name) *next = dlsym(RTLD_NEXT, #name);                                          \
		return next(path, flags, mode);                                                            \
	}
WRAP_OPEN(open)
WRAP_OPEN(open64)
WRAP_OPEN(__open_2)
WRAP_OPEN(__open64_2)

long syscall(long number, ...)
{
	va_list list;
	va_start(list, number);
	long a[6];
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_pidfd_send_signal && (int)a[1] == SIGKILL && setting("STOP_AT_END"))
		raise(SIGSTOP);
	__typeof__(syscall) *next = dlsym(RTLD_NEXT, "syscall");
	return next(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
