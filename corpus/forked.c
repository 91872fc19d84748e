// A process to be read with --fork, which keeps its own record of what that did to it.
//
//     forked WAIT [WORD...]
//
// WAIT is what the main thread does, again and again: read, nanosleep, futex, epoll, pause, spin or
// rseq. It alone takes signals. The words are:
//
//     hide       keep pointers only in memory that a fork omits, wipes or shares
//     huge       the same, in a huge page
//     files      hold locks on files in the working folder, a pipe and a listening socket
//     subreaper  adopt orphans
//     seccomp    have one thread killed for any clone
//     uffd       register a page with userfaultfd
//     parent     do all this in a child, and answer `p` with the number of SIGCHLDs for the parent
//     N          write to a block of N MiB
//
// Another thread answers each byte of the input with the record, as a line of names and numbers.
// Before that, `m` changes the heap, `c` closes the files and checks that they are free, and `w`
// ends the main thread's read or futex.
#include "threads/lose.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/rseq.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), _exit(2)))

enum {
	PAGE = 4096,
	HUGE_PAGE = 2 << 20,
	NAP_NS = 300 * 1000 * 1000
};

struct entry {
	struct entry *next;
	uint64_t noise[6];
};

struct entry *g_entries;
void *g_ballast;
static void **hidden[5];
static atomic_int children, signals, disorder, strangers, returns, failures, freed;
static atomic_long shortest_nap_ms = 1000000;
static pid_t self;
static int wake[2], word;
static char **words;

static int has(const char *wanted)
{
	for (char **at = words; *at; at++) {
		if (strcmp(*at, wanted) == 0)
			return 1;
	}
	return 0;
}

static void grow(int count)
{
	for (int i = 0; i < count; i++) {
		struct entry *entry = calloc(1, sizeof(*entry));
		entry->next = g_entries;
		g_entries = entry;
	}
}

static void **map(size_t size, int flags, int advice)
{
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
	MUST(start != MAP_FAILED && madvise(start, size, advice) == 0);
	return start;
}

__attribute__((noinline)) static void hide_pointers(void)
{
	int segment = shmget(IPC_PRIVATE, PAGE, 0600);
	hidden[0] = shmat(segment, NULL, 0);
	MUST(shmctl(segment, IPC_RMID, NULL) == 0);
	hidden[1] = map(PAGE, MAP_PRIVATE, MADV_DONTFORK);
	hidden[2] = map(PAGE, MAP_PRIVATE, MADV_WIPEONFORK);
	hidden[3] = map(PAGE, MAP_SHARED, MADV_NORMAL);
	if (has("huge"))
		hidden[4] = map(HUGE_PAGE, MAP_PRIVATE | MAP_HUGETLB, MADV_NORMAL);
	for (int i = 0; i < 5 && hidden[i]; i++)
		*hidden[i] = malloc(1000 * (i + 1));
}

static void change_heap(void)
{
	grow(100);
	for (int i = 0; i < 5 && hidden[i]; i++)
		*hidden[i] = NULL;
}

static struct {
	int flocked, ofd_locked, pipe[2], listener;
	void *mapping;
	struct sockaddr_in address;
} files = {.address.sin_family = AF_INET};

// Returns how many of the three could be had.
static int take_files(void)
{
	files.flocked = open("flocked", O_RDWR | O_CREAT, 0600);
	files.ofd_locked = open("ofd-locked", O_RDWR | O_CREAT, 0600);
	files.listener = socket(AF_INET, SOCK_STREAM, 0);
	files.mapping = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, files.flocked, 0);
	files.address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	MUST(pipe2(files.pipe, O_NONBLOCK) == 0);
	struct sockaddr *address = (struct sockaddr *)&files.address;
	socklen_t size = sizeof(files.address);
	return (flock(files.flocked, LOCK_EX | LOCK_NB) == 0) +
	       (fcntl(files.ofd_locked, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0) +
	       (bind(files.listener, address, size) == 0 && listen(files.listener, 1) == 0 &&
	        getsockname(files.listener, address, &size) == 0);
}

static void close_files(void)
{
	munmap(files.mapping, PAGE);
	close(files.flocked);
	close(files.ofd_locked);
	close(files.listener);
	close(files.pipe[1]);
	char byte;
	freed = read(files.pipe[0], &byte, 1) == 0;
	freed += take_files();
}

static void forbid_clone(void)
{
	struct sock_filter rules[] = {
	    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone, 0, 1),
	    BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
}

static void handle_own_faults(void)
{
	int fd = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
	struct uffdio_register page = {
	    {(uintptr_t)map(PAGE, MAP_PRIVATE, MADV_NORMAL), PAGE}, UFFDIO_REGISTER_MODE_MISSING, 0};
	MUST(ioctl(fd, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
	MUST(ioctl(fd, UFFDIO_REGISTER, &page) == 0);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	strangers += gettid() != self;
	if (number == SIGCHLD)
		children++;
	else
		disorder += info->si_value.sival_int != signals++;
}

static void *answer(void *unused)
{
	if (has("seccomp"))
		forbid_clone();
	char byte = 0;
	for (dprintf(STDOUT_FILENO, "ready\n"); read(STDIN_FILENO, &byte, 1) == 1;) {
		if (byte == 'm')
			change_heap();
		if (byte == 'c')
			close_files();
		if (byte == 'w')
			MUST(write(wake[1], "w", 1) == 1 && syscall(SYS_futex, &word, FUTEX_WAKE, 1) >= 0);
		if (byte == 'p') {
			kill(getppid(), SIGUSR1);
			continue;
		}
		siginfo_t info = {0};
		int plain = waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
		int any = waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
		char line[256];
		int size = snprintf(line, sizeof(line),
		                    "sigchld %d child %d any_child %d signals %d disorder %d strangers %d "
		                    "returns %d failures %d freed %d nap %ld\n",
		                    children, plain, any, signals, disorder, strangers, returns, failures,
		                    freed, shortest_nap_ms);
		MUST(write(STDOUT_FILENO, line, size) == size);
	}
	_exit(0);
	return unused;
}

// Returns only if a register that system calls use has changed, or the carry flag.
static void spin(void)
{
#ifdef __x86_64__
	__asm__ volatile(".irp r, ax, cx, dx, si, di\n mov $-512, %%r\\r\n .endr\n"
	                 ".irp r, 8, 9, 10, 11\n mov $\\r, %%r\\r\n .endr\n"
	                 "1: stc\n .rept 8\n pause\n .endr\n jnc 2f\n"
	                 ".irp r, ax, cx, dx, si, di\n cmp $-512, %%r\\r\n jne 2f\n .endr\n"
	                 ".irp r, 8, 9, 10, 11\n cmp $\\r, %%r\\r\n jne 2f\n .endr\n"
	                 "jmp 1b\n 2:" ::
	                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc");
#else
	__asm__ volatile(
	    ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8\n mov x\\r, #100 + \\r\n .endr\n"
	    "1: .irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8\n cmp x\\r, #100 + \\r\n b.ne 2f\n .endr\n"
	    "b 1b\n 2:" ::
	        : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "cc");
#endif
}

// Returns only if the thread is inside a restartable sequence that the kernel believes it has left.
static void spin_in_rseq(void)
{
#ifdef __x86_64__
	struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
	MUST(__rseq_size);
	__asm__ volatile(".pushsection .data\n .balign 32\n 3: .quad 0, 1f, 2f - 1f, 4f\n .popsection\n"
	                 "jmp 4f\n .long %c1\n"
	                 "4: lea 3b(%%rip), %%rax\n mov %%rax, %0\n"
	                 "1: pause\n cmpq $0, %0\n jne 1b\n 2:"
	                 : "+m"(area->rseq_cs)
	                 : "i"(RSEQ_SIG)
	                 : "rax", "cc");
#endif
}

static long now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Whether the call ended as it does when nothing disturbs it.
static int wait_once(const char *how)
{
	char byte;
	if (strcmp(how, "read") == 0)
		return read(wake[0], &byte, 1) == 1 && byte == 'w';
	if (strcmp(how, "futex") == 0)
		return syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){.tv_sec = 1000}) == 0;
	if (strcmp(how, "epoll") == 0)
		return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1) < 0 && errno == EINTR;
	if (strcmp(how, "pause") == 0)
		return pause() < 0 && errno == EINTR;
	if (strcmp(how, "nanosleep") == 0) {
		long start = now_ms();
		int result = nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
		long spent = now_ms() - start;
		shortest_nap_ms = spent < shortest_nap_ms ? spent : shortest_nap_ms;
		return result == 0;
	}
	if (strcmp(how, "rseq") == 0)
		spin_in_rseq();
	else
		spin();
	_exit(1);
}

static void become_child(void)
{
	pid_t child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		return;
	}
	sigset_t all;
	sigfillset(&all);
	for (int count = 0;;) {
		if (sigwaitinfo(&all, NULL) == SIGCHLD)
			count++;
		else
			dprintf(STDOUT_FILENO, "sigchld %d\n", count);
	}
}

int main(int argc, char **argv)
{
	MUST(argc > 1 && pipe(wake) == 0);
	words = argv;
	sigset_t mask;
	sigfillset(&mask);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (has("subreaper"))
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (has("parent"))
		become_child();
	// Where Yama is in force, this lets a sibling attach.
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	self = getpid();
	struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
	sigaction(SIGCHLD, &action, NULL);
	sigaction(SIGRTMIN, &action, NULL);

	grow(2000);
	size_t size = strtoul(argv[argc - 1], NULL, 10) << 20;
	if (size)
		g_ballast = memset(malloc(size), 'x', size);
	if (has("hide"))
		hide_pointers();
	if (has("files"))
		MUST(take_files() == 3);
	if (has("uffd"))
		handle_own_faults();
	pthread_t thread;
	MUST(pthread_create(&thread, NULL, answer, NULL) == 0);
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR2);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	wipe_stack();
	for (;;) {
		failures += !wait_once(argv[1]);
		returns++;
	}
}
