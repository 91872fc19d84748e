// Containers are peeled as a chain of streams, so only the innermost content is stored.
//
// The core of a process with many idle threads is gigabytes of zeros, and so is a decompression
// bomb. A core's headers say how long it is, which gives most bombs away at once. For the rest, the
// limits bound the work: what a small input can cost is a few seconds, and beyond that it grows
// with the input's size.
#include "formats/unpack/unpack.h"

#include "formats/dump.h"
#include "formats/profile/profile.h"
#include "formats/snapshot.h"
#include "formats/unpack/pump.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct ch_container *const containers[] = {
    &ch_container_zstd, &ch_container_xz,     &ch_container_lz4,
    &ch_container_gzip, &ch_container_apport,
};

// Pages that are not zero take disk space, so they have an allowance of their own.
#define STORED_ALLOWANCE (2ULL << 30)

enum {
	MOST_LAYERS = 4,
	// gzip cannot exceed this, nor lz4.
	RATIO = 1032,
	// A container that holds another finds little left to compress.
	WRAPPER_ALLOWANCE = 32 << 20,
	WRAPPER_RATIO = 16,
	// The share of its allowance for a file that cannot be whole within it, or does not say.
	DOUBTFUL_SHARE = 4,
	WRITER_PATIENCE_MS = 1000,
	PIPE_SIZE = 1 << 20,
};

static const struct ch_container *container_of(struct ch_cursor head)
{
	for (size_t i = 0; i < CH_LENGTH(containers); i++) {
		if (containers[i]->recognize(head))
			return containers[i];
	}
	return NULL;
}

// Replaces the stream with that of its innermost content, whose first bytes are then ready.
static struct ch_error *peel(struct ch_stream **stream)
{
	for (int layers = 0;; layers++) {
		CH_TRY(ch_stream_fill(*stream));
		const struct ch_container *container = container_of((*stream)->ready);
		if (!container)
			return NULL;
		if (layers == MOST_LAYERS)
			return ch_error_create(CH_ERROR_UNSUPPORTED,
			                       "containers are nested more than %d deep, which is the limit",
			                       MOST_LAYERS);
		(*stream)->allowance = WRAPPER_ALLOWANCE;
		(*stream)->ratio = WRAPPER_RATIO;
		*stream = ch_stream_unpack(*stream, container);
		(*stream)->allowance = container->allowance;
		(*stream)->ratio = RATIO;
	}
}

static struct ch_error *nothing_in(const struct ch_stream *stream)
{
	const struct ch_container *container = stream->container;
	if (!container)
		return ch_error_create(CH_ERROR_MISSING, "the input is empty");
	if (container->if_empty && !stream->is_cut)
		return ch_error_create(CH_ERROR_MISSING, "%s", container->if_empty);
	return ch_error_create(CH_ERROR_MISSING, "the %s data is %s", container->name,
	                       stream->is_cut ? "cut short inside its first block" : "empty");
}

// Narrows the stream's limits to what the dump at its front can need. A pipe has no size
// yet for the ratio to go by, so it keeps its whole allowance.
static void heed_headers(struct ch_stream *stream, bool is_regular, uint64_t *stored_allowance)
{
	*stored_allowance = STORED_ALLOWANCE;
	uint64_t claimed = ch_dump_claimed_size(stream->ready.next, stream->ready.left);
	if (claimed < stream->allowance) {
		stream->allowance = claimed + WRAPPER_ALLOWANCE;
		stream->ratio = WRAPPER_RATIO;
	} else if (is_regular) {
		stream->allowance /= DOUBTFUL_SHARE;
		*stored_allowance /= DOUBTFUL_SHARE;
	}
}

static struct ch_error *store(struct ch_stream *stream, bool is_regular,
                              const struct ch_unpack_options *options, struct ch_file **ret)
{
	struct ch_cursor *ready = &stream->ready;
	if (!ready->left)
		return nothing_in(stream);
	// Of anything else, the first bytes are enough for the reader to say what it is.
	bool is_wanted = ch_is_dump(ready->next, ready->left) ||
	                 ch_is_snapshot(ready->next, ready->left) ||
	                 ch_is_profile(ready->next, ready->left);

	uint64_t stored_allowance;
	heed_headers(stream, is_regular, &stored_allowance);

	CH_AUTO(ch_scratch) *scratch = NULL;
	CH_TRY(ch_scratch_create(&scratch));
	CH_TRY(is_wanted ? ch_pump(stream, scratch, stored_allowance, RATIO, options)
	                 : ch_scratch_write(scratch, 0, ready->next, ready->left));
	CH_TRY(ch_scratch_finish(scratch, stream->total, ret));
	(*ret)->cut_container = stream->is_cut ? stream->container->name : NULL;
	return NULL;
}

struct ch_error *ch_unpack_descriptor(int fd, const struct ch_unpack_options *options,
                                      struct ch_file **ret)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return ch_error_system("cannot read");
	if (isatty(fd))
		return ch_error_create(CH_ERROR_UNSUPPORTED, "this is a terminal; pipe a dump into it");
	bool is_regular = S_ISREG(status.st_mode);
	bool can_be_mapped = is_regular && lseek(fd, 0, SEEK_CUR) == 0;
	// With a larger pipe, the writer works on while a buffer is being stored.
	if (S_ISFIFO(status.st_mode))
		fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);

	CH_AUTO(ch_stream) *stream = ch_stream_over(fd, is_regular ? status.st_size : 0);
	CH_TRY(peel(&stream));
	return can_be_mapped && !stream->container ? ch_file_map(fd, ret)
	                                           : store(stream, is_regular, options, ret);
}

// A named pipe that nothing writes to would block for ever. Once it has had a writer, it is read
// for as long as that takes.
static struct ch_error *unpack_pipe(int fd, const struct ch_unpack_options *options,
                                    struct ch_file **ret)
{
	poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, WRITER_PATIENCE_MS);
	struct ch_error *error = ch_unpack_descriptor(fd, options, ret);
	// A hang-up is reported only after a writer has come and gone.
	if (error && error->kind == CH_ERROR_MISSING &&
	    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 0) {
		ch_error_destroy(error);
		return ch_error_create(CH_ERROR_MISSING,
		                       "this is not a regular file, but a pipe that nothing writes to");
	}
	return error;
}

struct ch_error *ch_unpack_path(const char *path, const struct ch_unpack_options *options,
                                struct ch_file **ret)
{
	if (strcmp(path, "-") == 0)
		return ch_unpack_descriptor(STDIN_FILENO, options, ret);
	struct stat status;
	if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
		int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (fd < 0)
			return ch_error_system("cannot open");
		struct ch_error *error = unpack_pipe(fd, options, ret);
		close(fd);
		return error;
	}
	CH_AUTO(ch_file) *file = NULL;
	CH_TRY(ch_file_open(path, &file));
	if (container_of(ch_cursor_over(file->bytes, file->size)))
		return ch_unpack_descriptor(file->fd, options, ret);
	*ret = CH_MOVE(file);
	return NULL;
}

bool ch_is_packed(const uint8_t *head, size_t size)
{
	return container_of(ch_cursor_over(head, size));
}

struct ch_error *ch_unpack_head(const char *path, uint8_t *head, size_t *size)
{
	CH_AUTO(ch_file) *file = NULL;
	CH_TRY(ch_file_open(path, &file));
	CH_AUTO(ch_stream) *stream = ch_stream_over(file->fd, file->size);
	CH_TRY(peel(&stream));
	if (!stream->ready.left && stream->is_cut)
		return nothing_in(stream);
	*size = CH_MIN(*size, stream->ready.left);
	memcpy(head, stream->ready.next, *size);
	return NULL;
}

size_t ch_unpack_stem_length(const char *name)
{
	size_t length = strlen(name);
	for (size_t i = 0; i < CH_LENGTH(containers);) {
		size_t size = strlen(containers[i]->suffix);
		bool matches =
		    length > size && strncasecmp(name + length - size, containers[i]->suffix, size) == 0;
		length -= matches ? size : 0;
		i = matches ? 0 : i + 1;
	}
	return length;
}
