#include "formats/live/refusal.h"

#include "base/alloc.h"

#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define refuse(...) ch_error_create(CH_ERROR_SYSTEM, "cannot attach: " __VA_ARGS__)
#define USE_PRIVILEGE "run coreheap as root, or with CAP_SYS_PTRACE"

static int read_ptrace_scope(void)
{
	FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
	if (!file)
		return 0;
	int digit = fgetc(file);
	fclose(file);
	return digit == EOF ? 0 : digit - '0';
}

struct ch_refusal ch_refusal_gather(pid_t thread)
{
	struct ch_refusal facts = {.ptrace_scope = read_ptrace_scope()};
	ch_proc_status(thread, &facts.target);
	ch_proc_status(getpid(), &facts.self);
	// The files of a process that is not dumpable belong to root.
	CH_AUTO_FREE char *path = ch_format("/proc/%d/status", thread);
	struct stat status;
	facts.is_dumpable = stat(path, &status) != 0 || status.st_uid == facts.target.users[1];
	return facts;
}

static struct ch_error *explain_without_privilege(const struct ch_refusal *facts)
{
	const struct ch_proc_status *target = &facts->target, *self = &facts->self;
	for (size_t i = 0; i < CH_LENGTH(target->users); i++) {
		if (target->users[i] != self->users[0])
			return refuse("it belongs to another user (uid %u); " USE_PRIVILEGE, target->users[i]);
		if (target->groups[i] != self->groups[0])
			return refuse("it runs in another group (gid %u); " USE_PRIVILEGE, target->groups[i]);
	}
	if (!facts->is_dumpable)
		return refuse("it is not dumpable, since it changed its user, is set-uid, or cleared "
		              "PR_SET_DUMPABLE; " USE_PRIVILEGE);
	if (facts->ptrace_scope)
		return refuse("kernel.yama.ptrace_scope is %d, which lets only %s trace it; " USE_PRIVILEGE
		              ", or set that to 0",
		              facts->ptrace_scope,
		              facts->ptrace_scope == 1 ? "its ancestors" : "privileged processes");
	if (target->capabilities & ~self->capabilities)
		return refuse("it has capabilities that coreheap lacks; " USE_PRIVILEGE);
	return NULL;
}

struct ch_error *ch_refusal_explain(const struct ch_refusal *facts)
{
	if (facts->target.tracer)
		return refuse("another tracer, such as a debugger, holds it (pid %d); detach that first",
		              facts->target.tracer);
	if (!facts->target.has_memory)
		return refuse("it is a kernel thread");
	if (facts->ptrace_scope >= 3)
		return refuse("kernel.yama.ptrace_scope is 3, which forbids all tracing until a reboot");
	if (!(facts->self.capabilities >> CAP_SYS_PTRACE & 1))
		CH_TRY(explain_without_privilege(facts));
	return refuse("a security policy (seccomp, SELinux or AppArmor) or a user namespace forbids "
	              "ptrace; in a container, add the capability SYS_PTRACE");
}
