#include "formats/live/copy.h"

#include "base/parallel.h"
#include "formats/live/pages.h"
#include "formats/live/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	PIECE_SIZE = 256 << 10,
	// Writes to one file take turns, so more threads than this only wait.
	MOST_JOBS = 4
};

struct piece {
	const struct ch_live_mapping *mapping;
	uint64_t start, size;
};

struct copy {
	struct ch_copy_source source;
	struct ch_scratch *core;
	CH_ARRAY(struct piece) pieces;
	atomic_size_t next;
	_Atomic uint64_t unread;
	struct ch_error *_Atomic error;
};

// process_vm_readv is the faster. Only /proc/N/mem reads what the process itself may not.
// process_vm_readv also pins each page, for which the kernel duplicates one that a fork shares.
static ssize_t read_some(const struct copy *copy, uint64_t address, size_t size, uint8_t *out)
{
	const struct ch_copy_source *source = &copy->source;
	if (source->is_fork) {
		ssize_t count = pread(source->memory, out, size, address);
		errno = count ? errno : ESRCH;
		return count ?: -1;
	}
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the address is one of the other process
	struct iovec local = {out, size}, remote = {(void *)(uintptr_t)address, size};
	ssize_t count = process_vm_readv(source->thread, &local, 1, &remote, 1, 0);
	return count > 0 || errno == ESRCH ? count : pread(source->memory, out, size, address);
}

static struct ch_error *copy_piece(struct copy *copy, struct piece piece, uint8_t *buffer)
{
	const struct ch_live_mapping *mapping = piece.mapping;
	for (uint64_t at = piece.start, end = at + piece.size; at < end;) {
		ssize_t count = read_some(copy, at, end - at, buffer);
		if (count < 0 && errno == ESRCH)
			return ch_error_create(CH_ERROR_MISSING, "it ended while it was being copied");
		if (count > 0) {
			CH_TRY(ch_scratch_write(copy->core, mapping->core_offset + (at - mapping->start),
			                        buffer, count));
		} else {
			// Neither a page past the end of a file nor a guard page holds anything.
			count = getpagesize();
			copy->unread += mapping->path || mapping->has_guards ? 0 : count;
		}
		at += count;
	}
	return NULL;
}

static void work(void *context, size_t job)
{
	(void)job;
	struct copy *copy = context;
	CH_AUTO_FREE uint8_t *buffer = ch_alloc(PIECE_SIZE, 1);
	for (size_t i; !copy->error && (i = copy->next++) < copy->pieces.count;) {
		struct ch_error *error = copy_piece(copy, copy->pieces.items[i], buffer);
		if (error)
			ch_error_destroy(atomic_exchange(&copy->error, error));
	}
}

static void plan(struct copy *copy, const struct ch_live_mappings *mappings)
{
	int pagemap = ch_proc_open(copy->source.thread, "pagemap", O_RDONLY);
	ch_ranges pages = {0};
	CH_FOR_EACH (mapping, &mappings->list) {
		pages.count = 0;
		bool is_complete = ch_pages_find(copy->source.thread, pagemap, mapping, &pages);
		uint64_t left_out = mapping->core_size;
		CH_FOR_EACH (run, &pages) {
			left_out -= run->end - run->start;
			for (uint64_t at = run->start; at < run->end; at += PIECE_SIZE)
				CH_PUSH(&copy->pieces,
				        (struct piece){mapping, at, CH_MIN(run->end - at, PIECE_SIZE)});
		}
		copy->unread += is_complete ? 0 : left_out;
	}
	CH_ARRAY_RELEASE(&pages);
	if (pagemap >= 0)
		close(pagemap);
}

struct ch_error *ch_copy_memory(struct ch_copy_source source,
                                const struct ch_live_mappings *mappings, unsigned jobs,
                                struct ch_scratch *core, uint64_t *unread)
{
	struct copy copy = {.source = source, .core = core};
	plan(&copy, mappings);
	jobs = CH_MIN(jobs, MOST_JOBS);
	ch_parallel_for(jobs, jobs, work, &copy);
	CH_ARRAY_RELEASE(&copy.pieces);
	*unread += copy.unread;
	return copy.error;
}
