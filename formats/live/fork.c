// A child of the process would show in its wait(), and stay as a zombie. So a helper thread starts
// a go-between, which shares the memory; that forks the copy and exits. Both are gone before the
// process runs again, and the copy is an orphan.
//
// An orphan that the process itself would adopt is worse than a child, since adoption makes it send
// SIGCHLD. There the helper thread forks the copy, as a child that sends no signal, and stays to
// collect it.
//
// Each of them is stopped from its birth. One that is let go, as when coreheap dies, runs only the
// end of the stub.
#include "formats/live/fork.h"

#include "formats/live/helper_thread.h"
#include "formats/live/inject.h"
#include "formats/live/proc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// CLONE_AUTOREAP, which few kernels have yet: the child leaves no zombie and sends no signal,
// whoever adopts it.
#define AUTOREAP (UINT64_C(1) << 34)
#define BY_PIDFD ((idtype_t)3) // P_PIDFD, which glibc names only from 2.36
#define OPTIONS (PTRACE_O_TRACECLONE | PTRACE_O_TRACESYSGOOD)

enum {
	CLONE_ARGS_SIZE = 64 // its first member is the flags
};

struct forking {
	const struct ch_stop *stop;
	const struct ch_live_mappings *mappings;
	struct ch_helper_thread helper;
	uint64_t page; // mapped in the process meanwhile, for the arguments of calls
	pid_t go_between, copy;
};

#define CALL(forking, thread, number, ...)                                                         \
	ch_inject(thread, (forking)->helper.stub.call, (struct ch_system_call){number, {__VA_ARGS__}})

static struct ch_error *check(int64_t result, const char *what)
{
	errno = result < 0 ? (int)-result : 0;
	return result < 0 ? ch_error_system("%s", what) : NULL;
}

static bool take_newborn(pid_t id, long options)
{
	return ch_await_stop(id) >= 0 && ptrace(PTRACE_SETOPTIONS, id, NULL, options) == 0;
}

// The table of descriptors is shared, which saves copying it and holds no file a second time.
static int64_t start_process(const struct forking *forking, pid_t parent, uint64_t flags)
{
	if (ptrace(PTRACE_POKEDATA, parent, forking->page, flags | CLONE_FILES) != 0)
		return -errno;
	return CALL(forking, parent, SYS_clone3, forking->page, CLONE_ARGS_SIZE);
}

static bool is_init(pid_t process)
{
	struct ch_proc_status status;
	return ch_proc_status(process, &status) && status.inner_id == 1;
}

static bool adopts_orphans(const struct forking *forking)
{
	pid_t helper = forking->helper.id;
	return is_init(forking->stop->pid) ||
	       CALL(forking, helper, SYS_prctl, PR_GET_CHILD_SUBREAPER, forking->page) != 0 ||
	       ptrace(PTRACE_PEEKDATA, helper, forking->page, NULL) != 0;
}

static struct ch_error *start_go_between(struct forking *forking)
{
	if (adopts_orphans(forking))
		return NULL;
	int64_t id = start_process(forking, forking->helper.id, CLONE_VM | AUTOREAP);
	if (id == -EINVAL) {
		// The first process of a container often collects no child but its own.
		struct ch_proc_status status;
		if (ch_proc_status(forking->stop->pid, &status) && is_init(status.parent))
			return NULL;
		id = start_process(forking, forking->helper.id, CLONE_VM);
	}
	CH_TRY(check(id, "it cannot start a process"));
	forking->go_between = (pid_t)id;
	return check(take_newborn(forking->go_between, OPTIONS) ? 0 : -ESRCH, "its helper ended");
}

static struct ch_error *start_copy(struct forking *forking)
{
	pid_t parent = forking->go_between ?: forking->helper.id;
	int64_t id = start_process(forking, parent, AUTOREAP);
	if (id == -EINVAL)
		id = start_process(forking, parent, 0);
	CH_TRY(check(id, "it cannot fork"));
	forking->copy = (pid_t)id;
	bool is_taken = take_newborn(forking->copy, OPTIONS | PTRACE_O_EXITKILL);
	return check(is_taken ? 0 : -ESRCH, "the copy ended");
}

static struct ch_error *offer_to_oom_killer(pid_t copy)
{
	static const char most[] = "1000";
	int fd = ch_proc_open(copy, "oom_score_adj", O_WRONLY);
	struct ch_error *error = fd >= 0 && write(fd, most, strlen(most)) > 0
	                             ? NULL
	                             : ch_error_system("cannot set the copy's oom_score_adj");
	if (fd >= 0)
		close(fd);
	return error;
}

static bool is_of_same_file(const struct ch_live_mapping *a, const struct ch_live_mapping *b)
{
	return a->path && b->path && strcmp(a->path, b->path) == 0;
}

static void unmap(const struct forking *forking, struct ch_range *range)
{
	if (range->end)
		CALL(forking, forking->copy, SYS_munmap, range->start, range->end - range->start);
	*range = (struct ch_range){0};
}

// A mapping keeps its file open, and with it any lock or socket. What these hold is read from the
// process itself. Programs and libraries are left, since they are many and one may hold the stub.
static void unmap_files(const struct forking *forking)
{
	const struct ch_live_mapping *at = forking->mappings->list.items;
	const struct ch_live_mapping *last = at + forking->mappings->list.count;
	struct ch_range run = {0};
	while (at < last) {
		bool is_module = at->flags & PF_X;
		const struct ch_live_mapping *end = at + 1;
		for (; end < last && is_of_same_file(at, end); end++)
			is_module |= end->flags & PF_X;
		for (; at < end; at++) {
			if (at->is_shared || (at->path && !is_module && !at->is_forked))
				run = (struct ch_range){run.end ? run.start : at->start, at->end};
			else
				unmap(forking, &run);
		}
	}
	unmap(forking, &run);
}

static struct ch_error *isolate_copy(const struct forking *forking)
{
	pid_t copy = forking->copy;
	CH_TRY(offer_to_oom_killer(copy));
	CH_TRY(check(CALL(forking, copy, SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE),
	             "the copy cannot close its files"));
	// Out of the way of signals to the process group, and of commands that go by name.
	CH_TRY(check(CALL(forking, copy, SYS_setsid, 0), "the copy cannot leave its session"));
	static const union {
		char text[16];
		uint64_t words[2];
	} name = {"coreheap-copy"};
	for (size_t i = 0; i < CH_LENGTH(name.words); i++)
		ptrace(PTRACE_POKEDATA, copy, forking->page + i * sizeof(uint64_t), name.words[i]);
	CALL(forking, copy, SYS_prctl, PR_SET_NAME, forking->page);
	unmap_files(forking);
	// So that a tracer that waits for any child does not hear of this stop.
	waitpid(copy, NULL, __WALL | WNOHANG);
	return NULL;
}

static struct ch_error *make_copy(struct forking *forking)
{
	pid_t helper = forking->helper.id;
	CH_TRY(check(take_newborn(helper, OPTIONS) ? 0 : -ESRCH, "its helper ended"));
	int64_t page = CALL(forking, helper, SYS_mmap, 0, getpagesize(), PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CH_TRY(check(page, "it cannot map a page"));
	forking->page = page;
	struct ch_error *error = start_go_between(forking) ?: start_copy(forking);
	CALL(forking, helper, SYS_munmap, page, getpagesize());
	return error ?: isolate_copy(forking);
}

static void dismiss_helpers(const struct forking *forking)
{
	if (forking->go_between) {
		if (forking->copy)
			CALL(forking, forking->go_between, SYS_exit, 0);
		ch_run_to_end(forking->go_between);
	}
	bool lives_on = forking->copy && !forking->go_between &&
	                ptrace(PTRACE_DETACH, forking->helper.id, NULL, NULL) == 0;
	if (!lives_on)
		ch_run_to_end(forking->helper.id);
	ch_helper_thread_remove_stub(&forking->helper, lives_on);
}

// The kernel would have the fork wait for a thread that is stopped, and give the copy zeros for the
// pages that the handler has yet to fill.
static struct ch_error *check_mappings(const struct ch_live_mappings *mappings)
{
	CH_FOR_EACH (mapping, &mappings->list) {
		if (mapping->has_userfaults)
			return ch_error_create(CH_ERROR_UNSUPPORTED,
			                       "it handles its own page faults, with userfaultfd");
	}
	return NULL;
}

struct ch_error *ch_fork_create(const struct ch_stop *stop, int memory,
                                const struct ch_live_mappings *mappings, struct ch_fork **ret)
{
	*ret = NULL;
	CH_TRY(check_mappings(mappings));
	struct forking forking = {.stop = stop, .mappings = mappings};
	CH_TRY(ch_helper_thread_start(stop, memory, mappings, &forking.helper));
	if (!forking.helper.id)
		return NULL;
	struct ch_error *error = make_copy(&forking);
	int pidfd = error ? -1 : (int)syscall(SYS_pidfd_open, forking.copy, 0);
	if (!error && pidfd < 0)
		error = ch_error_system("cannot open the copy");
	if (error && forking.copy) {
		ch_run_to_end(forking.copy);
		forking.copy = 0;
	}
	dismiss_helpers(&forking);
	CH_TRY(error);
	*ret = CH_NEW(struct ch_fork);
	**ret = (struct ch_fork){forking.copy, pidfd};
	return NULL;
}

static bool send_signal(const struct ch_fork *copy, int signal)
{
	return syscall(SYS_pidfd_send_signal, copy->pidfd, signal, NULL, 0) == 0;
}

bool ch_fork_holds(const struct ch_fork *copy)
{
	struct ch_proc_status status;
	return ch_proc_status(copy->id, &status) && status.is_held && send_signal(copy, 0);
}

void ch_fork_destroy(struct ch_fork *copy)
{
	if (!copy)
		return;
	siginfo_t info;
	if (send_signal(copy, SIGKILL))
		waitid(BY_PIDFD, copy->pidfd, &info, WEXITED | __WALL);
	close(copy->pidfd);
	free(copy);
}

struct ch_error *ch_fork_no_thread(void)
{
	return ch_error_create(CH_ERROR_UNSUPPORTED,
	                       "none of its threads was at a point where it can safely make a call");
}
