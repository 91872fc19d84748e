#include "formats/live/proc.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int ch_proc_open(pid_t id, const char *name, int flags)
{
	CH_AUTO_FREE char *path = ch_format("/proc/%d/%s", id, name);
	return open(path, flags | O_CLOEXEC);
}

bool ch_proc_read(pid_t id, const char *name, struct ch_text *text)
{
	int fd = ch_proc_open(id, name, O_RDONLY);
	if (fd < 0)
		return false;
	char buffer[16384];
	ssize_t count;
	while ((count = read(fd, buffer, sizeof(buffer))) > 0)
		ch_text_add_bytes(text, buffer, count);
	close(fd);
	return count == 0;
}

// One of the numbers on the line of a key such as "\nUid:"; past them, the last. 0 without the key.
static uint64_t field(const char *text, const char *key, unsigned index, int base)
{
	const char *at = strstr(text, key);
	if (!at)
		return 0;
	at += strlen(key);
	uint64_t value = 0;
	for (unsigned i = 0; i <= index && *at == '\t'; i++) {
		char *end;
		uint64_t number = strtoull(at, &end, base);
		if (end == at)
			break;
		value = number;
		at = end;
	}
	return value;
}

void ch_proc_parse_status(const char *text, pid_t id, struct ch_proc_status *ret)
{
	pid_t inner_id = field(text, "\nNSpid:", -1, 10);
	*ret = (struct ch_proc_status){
	    .has_ended = strstr(text, "\nState:\tZ") || strstr(text, "\nState:\tX"),
	    .process = field(text, "\nTgid:", 0, 10),
	    .tracer = field(text, "\nTracerPid:", 0, 10),
	    .inner_id = inner_id ? inner_id : id,
	    .threads = field(text, "\nThreads:", 0, 10),
	    .capabilities = field(text, "\nCapEff:", 0, 16),
	    .has_memory = strstr(text, "\nVmSize:"),
	    .parent = field(text, "\nPPid:", 0, 10),
	    .resident = field(text, "\nVmRSS:", 0, 10) << 10,
	    .caught = field(text, "\nSigCgt:", 0, 16),
	    .pending = field(text, "\nSigPnd:", 0, 16),
	    .has_seccomp = field(text, "\nSeccomp:", 0, 10),
	    .is_held = strstr(text, "\nState:\tt"),
	};
	for (unsigned i = 0; i < CH_LENGTH(ret->users); i++) {
		ret->users[i] = field(text, "\nUid:", i, 10);
		ret->groups[i] = field(text, "\nGid:", i, 10);
	}
}

bool ch_proc_status(pid_t id, struct ch_proc_status *ret)
{
	*ret = (struct ch_proc_status){.has_ended = true};
	CH_AUTO_TEXT content = {0};
	if (!ch_proc_read(id, "status", &content))
		return false;
	ch_proc_parse_status(ch_text_string(&content), id, ret);
	return true;
}

unsigned ch_proc_flags(pid_t thread)
{
	CH_AUTO_TEXT content = {0};
	ch_proc_read(thread, "stat", &content);
	const char *name_end = strrchr(ch_text_string(&content), ')');
	unsigned flags;
	return name_end && sscanf(name_end, ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1 ? flags : 0;
}

long ch_proc_system_call(pid_t thread)
{
	CH_AUTO_TEXT content = {0};
	ch_proc_read(thread, "syscall", &content);
	long number;
	return sscanf(ch_text_string(&content), "%ld", &number) == 1 ? number : -1;
}

char *ch_proc_program(pid_t thread)
{
	static const char deleted[] = " (deleted)";
	CH_AUTO_FREE char *link = ch_format("/proc/%d/exe", thread);
	char path[PATH_MAX] = "";
	ssize_t length = readlink(link, path, sizeof(path) - 1);
	if (length <= 0)
		return NULL;
	return ch_strndup(path, length - (ch_ends_with(path, deleted) ? strlen(deleted) : 0));
}
