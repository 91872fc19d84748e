#include "formats/live/fork_check.h"

#include "base/cgroup.h"
#include "base/units.h"
#include "formats/live/proc.h"
#include "formats/live/stop.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define refuse(...) ch_error_create(CH_ERROR_UNSUPPORTED, __VA_ARGS__)

enum {
	NEW_TASKS = 3, // the helper thread, the go-between and the copy
	STRICT_OVERCOMMIT = 2
};

// The number after `key` in a small file, or `otherwise`.
static uint64_t number_after(const char *path, const char *key, uint64_t otherwise)
{
	char text[8192] = "";
	FILE *file = fopen(path, "re");
	if (!file)
		return otherwise;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	const char *at = strstr(text, key);
	uint64_t number;
	return at && sscanf(at + strlen(key), "%" SCNu64, &number) == 1 ? number : otherwise;
}

// A filter may kill the process for a call that it does not expect, and each thread has its own.
static struct ch_error *check_threads(pid_t pid, pid_t *living)
{
	ch_thread_ids threads = {0};
	ch_list_threads(pid, &threads);
	bool has_seccomp = false;
	CH_FOR_EACH (thread, &threads) {
		struct ch_proc_status status;
		ch_proc_status(*thread, &status);
		has_seccomp |= status.has_seccomp;
		if (!*living && status.has_memory)
			*living = *thread;
	}
	CH_ARRAY_RELEASE(&threads);
	return has_seccomp ? refuse("it runs under seccomp, which could kill it for the call") : NULL;
}

static struct ch_error *check_word_size(pid_t thread)
{
	uint8_t identity[EI_NIDENT] = {0};
	int fd = ch_proc_open(thread, "exe", O_RDONLY);
	if (fd < 0)
		return NULL;
	bool is_narrow = read(fd, identity, sizeof(identity)) > 0 && identity[EI_CLASS] == ELFCLASS32;
	close(fd);
	return is_narrow ? refuse("it is a 32-bit process") : NULL;
}

static struct ch_error *check_room(uint64_t needed, uint64_t room, const char *where)
{
	return needed <= room ? NULL
	                      : refuse("too little memory: the copy may come to need %s, and %s %s",
	                               ch_size_figure(needed).text, where, ch_size_figure(room).text);
}

// At worst the process writes to every page while the copy lives.
static struct ch_error *check_memory(pid_t thread)
{
	CH_AUTO_FREE char *status = ch_format("/proc/%d/status", thread);
	uint64_t needed = (number_after(status, "\nRssAnon:", 0) + number_after(status, "\nVmPTE:", 0))
	                  << 10;
	const char *meminfo = "/proc/meminfo";
	CH_TRY(check_room(needed, number_after(meminfo, "MemAvailable:", UINT64_MAX) << 10,
	                  "MemAvailable is"));
	CH_TRY(check_room(needed, ch_cgroup_memory_left("", thread), "its cgroup's limit leaves"));
	if (number_after("/proc/sys/vm/overcommit_memory", "", 0) != STRICT_OVERCOMMIT)
		return NULL;
	uint64_t writable = number_after(status, "\nVmData:", 0) + number_after(status, "\nVmStk:", 0);
	uint64_t limit = number_after(meminfo, "CommitLimit:", 0);
	uint64_t committed = number_after(meminfo, "Committed_AS:", 0);
	return check_room(writable << 10, (limit - CH_MIN(committed, limit)) << 10,
	                  "strict overcommit leaves");
}

static uint64_t count_tasks_of(uid_t user)
{
	uint64_t count = 0;
	DIR *folder = opendir("/proc");
	if (!folder)
		return 0;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		struct ch_proc_status status;
		pid_t id = atoi(entry->d_name);
		if (id && ch_proc_status(id, &status) && status.users[0] == user)
			count += status.threads;
	}
	closedir(folder);
	return count;
}

static struct ch_error *check_tasks(pid_t thread)
{
	if (ch_cgroup_tasks_left("", thread) < NEW_TASKS)
		return refuse("its cgroup's pids.max leaves no room for %d more tasks", NEW_TASKS);
	struct ch_proc_status status;
	ch_proc_status(thread, &status);
	if (!status.users[0] || status.capabilities & (1 << CAP_SYS_ADMIN | 1 << CAP_SYS_RESOURCE))
		return NULL;
	CH_AUTO_FREE char *limits = ch_format("/proc/%d/limits", thread);
	uint64_t limit = number_after(limits, "Max processes", UINT64_MAX);
	uint64_t on_machine = number_after("/proc/loadavg", "/", UINT32_MAX);
	if (on_machine + NEW_TASKS > limit && count_tasks_of(status.users[0]) + NEW_TASKS > limit)
		return refuse("its RLIMIT_NPROC of %" PRIu64 " leaves no room for %d more tasks", limit,
		              NEW_TASKS);
	return NULL;
}

// CAP_SYS_PTRACE alone lets coreheap read another user's process, but do neither of these.
static struct ch_error *check_rights(pid_t thread)
{
	CH_AUTO_FREE char *path = ch_format("/proc/%d/oom_score_adj", thread);
	if ((faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 && errno != ENOENT) ||
	    (kill(thread, 0) != 0 && errno == EPERM))
		return refuse("coreheap could not kill the copy, or set its oom_score_adj; run as root");
	return NULL;
}

struct ch_error *ch_fork_check(pid_t pid)
{
	if (syscall(SYS_close_range, ~0U, ~0U, 0) != 0 && errno == ENOSYS)
		return refuse("that takes Linux 5.9 or later");
	pid_t thread = 0;
	CH_TRY(check_threads(pid, &thread));
	// The attempt to stop it will say why it has no memory.
	if (!thread)
		return NULL;
	CH_TRY(check_word_size(thread));
	CH_TRY(check_rights(thread));
	CH_TRY(check_memory(thread));
	return check_tasks(thread);
}

struct ch_error *ch_fork_refuse(struct ch_error *cause)
{
	return cause ? ch_error_wrap(cause, "cannot use --fork") : NULL;
}
