// Part of every analysis runs on one thread, so two at once finish sooner than two in turn. But
// they take the memory of both, and a thread that one no longer needs is of no use to the other.
#include "src/capture/pairing.h"

#include "base/spare_memory.h"
#include "formats/dump.h"
#include "formats/unpack/scratch.h"
#include "formats/unpack/unpack.h"
#include "src/capture/content.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
	// Below this the time goes to DWARF, which is the same for both dumps.
	SMALLEST_DUMP = 16 << 20,
	// A dump's own pages, and twice as much for the edges of a heap that is one dense graph.
	MEMORY_PER_BYTE = 3,
	MEMORY_FOR_DWARF = 1 << 30,
	// Each analysis keeps every binary and debug file open.
	FEWEST_OPEN_FILES = 4096,
	// Enough for the program headers of over 4,000 mappings.
	HEAD_SIZE = 256 << 10,
};

unsigned ch_pairing_share(const struct ch_dump_size sizes[2], struct ch_room room, unsigned jobs)
{
	double memory = 0, disk = 0;
	for (int i = 0; i < 2; i++) {
		memory += (double)sizes[i].bytes * MEMORY_PER_BYTE + MEMORY_FOR_DWARF;
		disk += sizes[i].is_packed ? (double)sizes[i].bytes : 0;
	}
	uint64_t lesser = CH_MIN(sizes[0].bytes, sizes[1].bytes);
	if (lesser < SMALLEST_DUMP || memory > (double)room.memory || disk > (double)room.disk)
		return 0;
	// A dump must be worth two thirds of a thread: of two threads, half the size of the other.
	double worth = jobs * (double)lesser / (double)(sizes[0].bytes + sizes[1].bytes);
	unsigned share = (unsigned)(worth + 1.0 / 3);
	return share && lesser != sizes[0].bytes ? jobs - share : share;
}

static bool is_regular(const char *path, struct stat *status)
{
	return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

// 0 bytes for anything but a dump of known size. What is wrong with a file is said when it is read.
static struct ch_dump_size size_of(const char *path)
{
	struct stat status;
	enum ch_content content = CH_CONTENT_OTHER;
	if (strcmp(path, "-") != 0 && is_regular(path, &status))
		ch_error_destroy(ch_content_of_file(path, &content));
	if (content == CH_CONTENT_DUMP)
		return (struct ch_dump_size){CH_MIN(status.st_size, status.st_blocks * S_BLKSIZE), false};
	if (content != CH_CONTENT_PACKED)
		return (struct ch_dump_size){0};

	size_t size = HEAD_SIZE;
	CH_AUTO_FREE uint8_t *head = ch_alloc(size, 1);
	struct ch_error *error = ch_unpack_head(path, head, &size);
	uint64_t claimed = error ? 0 : ch_dump_claimed_size(head, size);
	ch_error_destroy(error);
	return (struct ch_dump_size){claimed == CH_SIZE_UNCLAIMED ? 0 : claimed, true};
}

unsigned ch_pairing_choose(const char *const paths[2], const struct ch_input_options *options)
{
	struct rlimit files;
	if (options->jobs < 2 || getrlimit(RLIMIT_NOFILE, &files) != 0 ||
	    files.rlim_cur < FEWEST_OPEN_FILES)
		return 0;
	// Two readers of one pipe would each get a part of it.
	CH_FOR_EACH (hints, &options->hints) {
		if (!is_regular(*hints, &(struct stat){0}))
			return 0;
	}
	struct ch_dump_size sizes[2] = {size_of(paths[0]), size_of(paths[1])};
	struct ch_room room = {ch_spare_memory(""),
	                       sizes[0].is_packed || sizes[1].is_packed ? ch_scratch_room() : 0};
	return ch_pairing_share(sizes, room, options->jobs);
}
