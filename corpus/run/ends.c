// Ends in the way that its first argument names. It keeps 100 blocks in g_kept throughout.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT_APART __attribute__((noinline))

struct record {
	char text[200];
};

struct record *g_kept[100];
void *volatile g_grown[4096];
int *volatile g_nowhere = (int *)0x1230;

static char **arguments;
static sigjmp_buf recovery;

static void say(const char *name, long number)
{
	printf("%s %ld\n", name, number);
	fflush(stdout);
}

KEPT_APART static void fault(void)
{
	say("culprit", syscall(SYS_gettid));
	*g_nowhere = 1;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

// The block is held by this thread's stack alone.
static void *hold_block(void *barrier)
{
	void *volatile block = malloc(5000);
	pthread_barrier_wait(barrier);
	idle(NULL);
	return block;
}

static void start_bystanders(void)
{
	static pthread_barrier_t barrier;
	pthread_barrier_init(&barrier, NULL, 4);
	for (int i = 0; i < 3; i++)
		pthread_create(&(pthread_t){0}, NULL, hold_block, &barrier);
	pthread_barrier_wait(&barrier);
}

static void *call(void *function)
{
	((void (*)(void))function)();
	return NULL;
}

static void in_thread(void (*function)(void))
{
	pthread_t thread;
	pthread_create(&thread, NULL, call, (void *)function);
	pthread_join(thread, NULL);
}

static void fault_in_thread(void)
{
	start_bystanders();
	in_thread(fault);
}

static void *outlive(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	fault_in_thread();
	return NULL;
}

static void fault_after_main(void)
{
	static pthread_t main_thread;
	main_thread = pthread_self();
	pthread_create(&(pthread_t){0}, NULL, outlive, &main_thread);
	pthread_exit(NULL);
}

static void fault_blocked(void)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	fault();
}

static void fault_ignored(void)
{
	signal(SIGSEGV, SIG_IGN);
	fault();
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void fault_reraised(void)
{
	signal(SIGSEGV, raise_again);
	fault();
}

static void recover(int number)
{
	siglongjmp(recovery, number);
}

static void fault_survived(void)
{
	signal(SIGSEGV, recover);
	if (!sigsetjmp(recovery, 1))
		fault();
}

KEPT_APART static int descend(int depth) // NOLINT(misc-no-recursion)
{
	volatile char room[16384];
	room[0] = (char)depth;
	return depth < 0 ? 0 : descend(depth + 1) + room[0];
}

// The handler has no stack to run on.
static void overflow(void)
{
	signal(SIGSEGV, recover);
	say("culprit", syscall(SYS_gettid));
	say("depth", descend(0));
}

static void forbid(unsigned call_number, unsigned action)
{
	struct sock_filter steps[] = {
	    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call_number, 0, 1),
	    BPF_STMT(BPF_RET | BPF_K, action),
	    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {sizeof(steps) / sizeof(*steps), steps};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		exit(99);
}

KEPT_APART static void break_filter(void)
{
	forbid(SYS_getppid, SECCOMP_RET_KILL_PROCESS);
	say("culprit", syscall(SYS_gettid));
	say("parent", getppid());
}

static void seccomp_in_thread(void)
{
	start_bystanders();
	in_thread(break_filter);
}

static void deny_ptrace(void)
{
	forbid(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM);
	execv(arguments[0], arguments);
}

static void try_tracing(void)
{
	say("traced", ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
}

static void exec_arguments(void)
{
	execl("/proc/self/exe", "ends", arguments[0], NULL);
}

static void exec_in_thread(void)
{
	start_bystanders();
	in_thread(exec_arguments);
}

static void crash_together(void)
{
	for (int i = 0; i < 4; i++) {
		if (fork() == 0) {
			pthread_create(&(pthread_t){0}, NULL, call, (void *)fault);
			fault();
		}
	}
	while (wait(NULL) > 0)
		continue;
}

static void leave(void)
{
	exit(0);
}

static void exit_in_thread(void)
{
	start_bystanders();
	posix_spawn(&(pid_t){0}, "/no/such/program", NULL, NULL, arguments - 1, NULL);
	in_thread(leave);
}

static void lose_blocks(void)
{
	for (int i = 0; i < 10; i++)
		g_grown[0] = calloc(1, 1000);
	g_grown[0] = NULL;
}

// No stale copy of a pointer is left where a root could be.
static void leak(void)
{
	in_thread(lose_blocks);
}

static void hang(void)
{
	say("ready", getpid());
	idle(NULL);
}

static void hang_stubbornly(void)
{
	signal(SIGTERM, SIG_IGN);
	hang();
}

// Takes 32 MiB, and waits for its input to end.
static void grow(void)
{
	for (int i = 0; i < 512; i++)
		g_grown[i] = memset(malloc(65536), 1, 65536);
	say("ready", getpid());
	getchar();
}

static void note_signal(int number)
{
	char line[] = {(char)('0' + number / 10), (char)('0' + number % 10), '\n'};
	if (write(STDOUT_FILENO, line, sizeof(line)) < 0 || number == SIGTERM)
		_exit(7);
}

static void echo_signals(void)
{
	struct sigaction action = {.sa_handler = note_signal};
	sigfillset(&action.sa_mask);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	hang();
}

static void keep_secret(void)
{
	for (size_t i = 0; i < sizeof(g_kept) / sizeof(void *); i++)
		snprintf(g_kept[i]->text, sizeof(g_kept[i]->text), "%s", arguments[0]);
	prctl(PR_SET_NAME, arguments[0]);
	abort();
}

static const struct {
	const char *name;
	void (*run)(void);
} modes[] = {
    {"abort", abort},
    {"fault", fault},
    {"thread", fault_in_thread},
    {"after-main", fault_after_main},
    {"blocked", fault_blocked},
    {"ignored", fault_ignored},
    {"reraised", fault_reraised},
    {"survived", fault_survived},
    {"overflow", overflow},
    {"seccomp", seccomp_in_thread},
    {"deny-ptrace", deny_ptrace},
    {"trace", try_tracing},
    {"exec", exec_in_thread},
    {"together", crash_together},
    {"exit", exit_in_thread},
    {"leak", leak},
    {"hang", hang},
    {"stubborn", hang_stubbornly},
    {"grow", grow},
    {"signals", echo_signals},
    {"secret", keep_secret},
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < sizeof(g_kept) / sizeof(void *); i++)
		g_kept[i] = calloc(1, sizeof(struct record));
	arguments = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0)
			modes[i].run();
	}
	return 0;
}
