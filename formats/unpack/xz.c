#include "base/alloc.h"
#include "formats/unpack/container.h"

#include <lzma.h>

// Above the largest dictionary that xz can write, of 1.5 GiB.
#define MOST_MEMORY (2ULL << 30)

static bool recognize(struct ch_cursor head)
{
	static const uint8_t magic[] = {0xfd, '7', 'z', 'X', 'Z', 0};
	return head.left >= sizeof(magic) && memcmp(head.next, magic, sizeof(magic)) == 0;
}

static void begin(lzma_stream *stream)
{
	if (lzma_stream_decoder(stream, MOST_MEMORY, 0) != LZMA_OK)
		ch_out_of_memory();
}

static void *create(void)
{
	lzma_stream *stream = CH_NEW(lzma_stream);
	begin(stream);
	return stream;
}

static struct ch_error *step(void *state, struct ch_flow *flow)
{
	lzma_stream *stream = state;
	if (flow->is_whole)
		begin(stream);
	stream->next_in = flow->in->next;
	stream->avail_in = flow->in->left;
	stream->next_out = flow->out;
	stream->avail_out = flow->room;
	lzma_ret result = lzma_code(stream, LZMA_RUN);
	ch_flow_advance(flow, flow->in->left - stream->avail_in, flow->room - stream->avail_out);
	flow->is_whole = result == LZMA_STREAM_END;
	switch (result) {
	case LZMA_OK:
	case LZMA_STREAM_END:
	case LZMA_BUF_ERROR:
		return NULL;
	case LZMA_MEM_ERROR:
	case LZMA_MEMLIMIT_ERROR:
		return ch_error_create(CH_ERROR_SYSTEM, "out of memory for the xz stream's dictionary");
	case LZMA_OPTIONS_ERROR:
		return ch_error_corrupt("unknown options");
	default:
		return ch_error_corrupt("invalid data or a wrong checksum");
	}
}

static void destroy(void *state)
{
	lzma_end(state);
	free(state);
}

const struct ch_container ch_container_xz = {
    .name = "xz",
    .suffix = ".xz",
    .allowance = 1 << 30,
    .recognize = recognize,
    .create = create,
    .step = step,
    .destroy = destroy,
};
