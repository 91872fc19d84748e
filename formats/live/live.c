#include "formats/live/live.h"

#include "base/output.h"
#include "base/units.h"
#include "formats/dump.h"
#include "formats/live/clock.h"
#include "formats/live/copy.h"
#include "formats/live/fork_check.h"
#include "formats/live/headers.h"
#include "formats/live/proc.h"
#include "formats/live/resident.h"

#include <fcntl.h>
#include <unistd.h>

// A thread is only rarely at a point where it cannot be borrowed, so this is for one that always
// is.
enum {
	MOST_FORK_TRIES = 50,
	FORK_RETRY_US = 2000
};

struct ch_capture {
	struct ch_live *live;
	struct ch_live_mappings mappings;
	const struct ch_fork *copy;     // or NULL
	struct ch_live_mappings forked; // those to be read from the copy; they are not in `mappings`
	int memory;                     // /proc/N/mem, or -1
	struct ch_scratch *core;
	uint64_t size, unread;
	struct ch_residency residency;
	pid_t thread; // one that lives: /proc shows little of a main thread that has ended
};

static bool shares(pid_t thread, const char *name)
{
	CH_AUTO_FREE char *theirs = ch_format("/proc/%d/%s", thread, name);
	CH_AUTO_FREE char *ours = ch_format("/proc/self/%s", name);
	return ch_same_file(theirs, ours);
}

static char *path_to(int fd)
{
	return ch_format("/proc/self/fd/%d", fd);
}

static void hold_files(pid_t thread, struct ch_live *live)
{
	live->executable_fd = ch_proc_open(thread, "exe", O_PATH);
	if (!shares(thread, "root") || !shares(thread, "ns/mnt"))
		live->root_fd = ch_proc_open(thread, "root", O_PATH);
	if (live->root_fd >= 0)
		live->root = path_to(live->root_fd);
}

static struct ch_error *ended_meanwhile(struct ch_error *consequence)
{
	ch_error_destroy(consequence);
	return ch_error_create(CH_ERROR_MISSING, "it ended while it was being copied");
}

struct ch_error *ch_capture_create(const struct ch_stop *stop, struct ch_capture **ret)
{
	CH_AUTO(ch_capture) *capture = CH_NEW(struct ch_capture);
	capture->thread = stop->threads.items[0];
	capture->memory = ch_proc_open(capture->thread, "mem", O_RDONLY);
	capture->live = CH_NEW(struct ch_live);
	*capture->live = (struct ch_live){.pause = {.pid = stop->pid, .threads = stop->threads.count},
	                                  .root_fd = -1,
	                                  .executable_fd = -1};
	capture->residency.is_known = true;
	hold_files(capture->thread, capture->live);
	CH_TRY(ch_scratch_create(&capture->core));
	CH_TRY(ch_live_mappings_read(capture->thread, &capture->mappings));
	CH_AUTO_TEXT headers = {0};
	CH_TRY(ch_headers_make(stop, &capture->mappings, &headers, &capture->size));
	CH_TRY(ch_scratch_write(capture->core, 0, headers.bytes, headers.length));
	*ret = CH_MOVE(capture);
	return NULL;
}

struct ch_error *ch_capture_fork(struct ch_capture *capture, const struct ch_stop *stop,
                                 struct ch_fork **ret)
{
	CH_TRY(ch_fork_refuse(ch_fork_create(stop, capture->memory, &capture->mappings, ret)));
	if (!*ret)
		return NULL;
	capture->copy = *ret;
	capture->live->pause.is_forked = true;
	size_t left = 0;
	CH_FOR_EACH (mapping, &capture->mappings.list) {
		if (mapping->is_forked)
			CH_PUSH(&capture->forked.list, *mapping);
		else
			capture->mappings.list.items[left++] = *mapping;
	}
	capture->mappings.list.count = left;
	return NULL;
}

static struct ch_error *copy_from(struct ch_capture *capture, struct ch_copy_source source,
                                  const struct ch_live_mappings *mappings, unsigned jobs)
{
	struct ch_error *error =
	    ch_copy_memory(source, mappings, jobs, capture->core, &capture->unread);
	ch_resident_find(source.thread, mappings, &capture->residency);
	capture->live->pause.bytes = capture->core->stored;
	return error;
}

struct ch_error *ch_capture_copy(struct ch_capture *capture, unsigned jobs)
{
	struct ch_copy_source source = {.thread = capture->thread, .memory = capture->memory};
	struct ch_error *error = copy_from(capture, source, &capture->mappings, jobs);
	struct ch_proc_status status;
	ch_proc_status(capture->thread, &status);
	return status.has_memory ? error : ended_meanwhile(error);
}

struct ch_error *ch_capture_copy_rest(struct ch_capture *capture, unsigned jobs)
{
	const struct ch_fork *copy = capture->copy;
	if (!copy)
		return NULL;
	struct ch_copy_source source = {copy->id, ch_proc_open(copy->id, "mem", O_RDONLY), true};
	struct ch_error *error = source.memory < 0 ? ch_error_system("cannot read its forked copy")
	                                           : copy_from(capture, source, &capture->forked, jobs);
	if (source.memory >= 0)
		close(source.memory);
	if (ch_fork_holds(copy))
		return error;
	ch_error_destroy(error);
	return ch_error_create(CH_ERROR_MISSING,
	                       "its forked copy was killed while it was being read, perhaps for want "
	                       "of memory; try without --fork");
}

static void point_to_files(const struct ch_capture *capture, struct ch_process *process)
{
	int executable = capture->live->executable_fd;
	CH_FOR_EACH (module, &process->modules) {
		const struct ch_segment *first = ch_memory_segment(&process->memory, module->extent.start);
		if (!first || !first->path)
			continue;
		CH_AUTO_FREE char *path =
		    module == process->executable && executable >= 0
		        ? path_to(executable)
		        : ch_live_mapping_file(capture->thread, first->start, first->end);
		module->mapped_file = ch_arena_strdup(&process->arena, path);
	}
}

struct ch_error *ch_capture_read(struct ch_capture *capture, struct ch_file **file,
                                 struct ch_process **process, struct ch_live **ret)
{
	CH_TRY(ch_scratch_finish(capture->core, capture->size, file));
	CH_TRY(ch_dump_read(*file, process));
	(*process)->format = "live";
	(*process)->residency = capture->residency;
	capture->residency = (struct ch_residency){0};
	point_to_files(capture, *process);
	if (capture->unread) {
		(*process)->partial = true;
		ch_warn(&(*process)->warnings, CH_WARNING_MISSING_MEMORY,
		        "%s of shared or protected memory could not be read; root can read more",
		        ch_size_figure(capture->unread).text);
	}
	*ret = CH_MOVE(capture->live);
	return NULL;
}

void ch_capture_destroy(struct ch_capture *capture)
{
	if (!capture)
		return;
	if (capture->memory >= 0)
		close(capture->memory);
	ch_live_mappings_release(&capture->mappings);
	ch_live_mappings_release(&capture->forked);
	ch_residency_release(&capture->residency);
	ch_scratch_destroy(capture->core);
	ch_live_destroy(capture->live);
	free(capture);
}

// `copy` is NULL unless the process is to fork. If it is left NULL, nothing was copied.
static struct ch_error *stop_and_copy(pid_t pid, unsigned jobs, struct ch_fork **copy,
                                      struct ch_capture **capture)
{
	CH_AUTO(ch_stop) *stop = NULL;
	CH_TRY(ch_stop_create(pid, &stop));
	struct ch_error *error = ch_capture_create(stop, capture);
	if (!error && copy)
		error = ch_capture_fork(*capture, stop, copy);
	if (!error && (!copy || *copy))
		error = ch_capture_copy(*capture, jobs);
	return ch_stop_holds(stop) ? error : ended_meanwhile(error);
}

static struct ch_error *capture_process(pid_t pid, bool forks, unsigned jobs,
                                        struct ch_capture **ret)
{
	if (forks)
		CH_TRY(ch_fork_refuse(ch_fork_check(pid)));
	ch_time paused = 0;
	for (int tries = 0; tries < MOST_FORK_TRIES; tries++, usleep(FORK_RETRY_US)) {
		CH_AUTO(ch_fork) *copy = NULL;
		CH_AUTO(ch_capture) *capture = NULL;
		ch_time start = ch_now();
		CH_TRY(stop_and_copy(pid, jobs, forks ? &copy : NULL, &capture));
		paused += ch_now() - start;
		if (forks && !copy)
			continue;
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an error is never NULL
		capture->live->pause.microseconds = paused;
		CH_TRY(ch_capture_copy_rest(capture, jobs));
		*ret = CH_MOVE(capture);
		return NULL;
	}
	return ch_fork_refuse(ch_fork_no_thread());
}

struct ch_error *ch_live_read(uint32_t pid, bool forks, unsigned jobs, struct ch_file **file,
                              struct ch_process **process, struct ch_live **ret)
{
	struct ch_proc_status status;
	if (!ch_proc_status(pid, &status))
		return ch_error_create(CH_ERROR_MISSING, "no such process");
	if (status.process == getpid())
		return ch_error_create(CH_ERROR_UNSUPPORTED, "this is coreheap itself");
	CH_AUTO(ch_capture) *capture = NULL;
	CH_TRY(capture_process(status.process, forks, jobs, &capture));
	return ch_capture_read(capture, file, process, ret);
}

void ch_live_destroy(struct ch_live *live)
{
	if (!live)
		return;
	if (live->root_fd >= 0)
		close(live->root_fd);
	if (live->executable_fd >= 0)
		close(live->executable_fd);
	free(live->root);
	free(live);
}
