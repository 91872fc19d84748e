#include "formats/unpack/stream.h"

#include "base/units.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

// Small enough to stay in cache between one layer and the next.
enum {
	BUFFER_SIZE = 256 << 10
};

struct ch_stream *ch_stream_over(int fd, uint64_t file_size)
{
	struct ch_stream *stream = CH_NEW(struct ch_stream);
	stream->fd = fd;
	stream->file_size = file_size;
	stream->buffer = ch_alloc(BUFFER_SIZE, 1);
	return stream;
}

struct ch_stream *ch_stream_unpack(struct ch_stream *source, const struct ch_container *container)
{
	struct ch_stream *stream = ch_stream_over(-1, 0);
	stream->source = source;
	stream->container = container;
	stream->state = container->create();
	return stream;
}

void ch_stream_destroy(struct ch_stream *stream)
{
	if (!stream)
		return;
	if (stream->container)
		stream->container->destroy(stream->state);
	ch_stream_destroy(stream->source);
	free(stream->buffer);
	free(stream);
}

struct ch_error *ch_stream_check_growth(const struct ch_stream *stream, uint64_t size,
                                        uint64_t allowance, uint64_t ratio)
{
	while (stream->source)
		stream = stream->source;
	uint64_t packed = CH_MAX(stream->file_size, stream->total);
	if (size <= allowance || size / ratio <= packed)
		return NULL;
	return ch_error_create(
	    CH_ERROR_UNSUPPORTED,
	    "%s unpack to more than %s, which is over the limit; if you trust the "
	    "file, unpack it with its own tool and pipe that to `coreheap COMMAND -`",
	    ch_size_figure(packed).text, ch_size_figure(size).text);
}

static struct ch_error *read_some(struct ch_stream *stream, struct ch_flow *flow)
{
	ssize_t count = read(stream->fd, flow->out, flow->room);
	if (count < 0 && errno == EAGAIN)
		poll(&(struct pollfd){.fd = stream->fd, .events = POLLIN}, 1, -1);
	else if (count < 0 && errno != EINTR)
		return ch_error_system("cannot read");
	stream->has_ended = count == 0;
	flow->out += CH_MAX(count, 0);
	flow->room -= CH_MAX(count, 0);
	return NULL;
}

static struct ch_error *decode_some(struct ch_stream *stream, struct ch_flow *flow)
{
	struct ch_stream *source = stream->source;
	CH_TRY(ch_stream_fill(source));
	struct ch_cursor *in = flow->in = &source->ready;
	size_t left = in->left, room = flow->room;

	// xz allows zeros between its streams, and block devices pad the others with them.
	while (stream->is_whole && in->left && !*in->next)
		ch_cursor_bytes(in, 1);
	if (in->left || !stream->is_whole) {
		flow->is_whole = stream->is_whole;
		struct ch_error *error = stream->container->step(stream->state, flow);
		if (!error && left && in->left == left && flow->room == room && !flow->is_whole)
			error = ch_error_corrupt("it leads nowhere");
		if (error && error->kind == CH_ERROR_CORRUPT)
			return ch_error_wrap(error, "the %s data is damaged", stream->container->name);
		CH_TRY(error);
		stream->is_whole = flow->is_whole;
	}
	if (!left && flow->room == room) {
		stream->has_ended = true;
		stream->is_cut = source->is_cut || !stream->is_whole;
	}
	return NULL;
}

static struct ch_error *yield(struct ch_stream *stream, struct ch_flow *flow)
{
	size_t room = flow->room;
	while (flow->room && !stream->has_ended)
		CH_TRY((stream->container ? decode_some : read_some)(stream, flow));
	stream->total += room - flow->room;
	if (!stream->container)
		return NULL;
	return ch_stream_check_growth(stream, stream->total, stream->allowance, stream->ratio);
}

struct ch_error *ch_stream_fill(struct ch_stream *stream)
{
	if (stream->ready.left)
		return NULL;
	struct ch_flow flow = {.out = stream->buffer, .room = BUFFER_SIZE};
	CH_TRY(yield(stream, &flow));
	stream->ready = ch_cursor_over(stream->buffer, BUFFER_SIZE - flow.room);
	return NULL;
}

struct ch_error *ch_stream_read(struct ch_stream *stream, uint8_t *out, size_t room, size_t *size)
{
	size_t ready = CH_MIN(stream->ready.left, room);
	if (ready)
		memcpy(out, ch_cursor_bytes(&stream->ready, ready), ready);
	struct ch_flow flow = {.out = out + ready, .room = room - ready};
	CH_TRY(yield(stream, &flow));
	*size = room - flow.room;
	return NULL;
}
