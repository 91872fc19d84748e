#include "base/alloc.h"
#include "formats/unpack/container.h"

#define ZLIB_CONST
#include <zlib.h>

// Added to the window's size, this tells zlib to expect gzip's header and trailer.
enum {
	GZIP_WRAPPER = 16
};

static bool recognize(struct ch_cursor head)
{
	return ch_cursor_uint(&head, 2) == 0x8b1f;
}

static void *create(void)
{
	z_stream *stream = CH_NEW(z_stream);
	if (inflateInit2(stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
		ch_out_of_memory();
	return stream;
}

static struct ch_error *step(void *state, struct ch_flow *flow)
{
	z_stream *stream = state;
	if (flow->is_whole)
		inflateReset(stream);
	stream->next_in = flow->in->next;
	stream->avail_in = flow->in->left;
	stream->next_out = flow->out;
	stream->avail_out = flow->room;
	int result = inflate(stream, Z_NO_FLUSH);
	if (result == Z_MEM_ERROR)
		ch_out_of_memory();
	if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
		return ch_error_corrupt("%s", stream->msg ? stream->msg : zError(result));
	ch_flow_advance(flow, flow->in->left - stream->avail_in, flow->room - stream->avail_out);
	flow->is_whole = result == Z_STREAM_END;
	return NULL;
}

static void destroy(void *state)
{
	inflateEnd(state);
	free(state);
}

const struct ch_container ch_container_gzip = {
    .name = "gzip",
    .suffix = ".gz",
    .allowance = 1 << 30,
    .recognize = recognize,
    .create = create,
    .step = step,
    .destroy = destroy,
};
