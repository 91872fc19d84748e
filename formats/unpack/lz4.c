#include "base/alloc.h"
#include "formats/unpack/container.h"

#include <lz4frame.h>

static bool recognize(struct ch_cursor head)
{
	return ch_cursor_uint(&head, 4) == 0x184d2204;
}

static void *create(void)
{
	LZ4F_dctx *context;
	if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
		ch_out_of_memory();
	return context;
}

static struct ch_error *step(void *state, struct ch_flow *flow)
{
	size_t read = flow->in->left, written = flow->room;
	size_t result = LZ4F_decompress(state, flow->out, &written, flow->in->next, &read, NULL);
	if (LZ4F_isError(result))
		return ch_error_corrupt("%s", LZ4F_getErrorName(result));
	ch_flow_advance(flow, read, written);
	flow->is_whole = result == 0;
	return NULL;
}

static void destroy(void *state)
{
	LZ4F_freeDecompressionContext(state);
}

const struct ch_container ch_container_lz4 = {
    .name = "lz4",
    .suffix = ".lz4",
    .allowance = 1 << 30,
    .recognize = recognize,
    .create = create,
    .step = step,
    .destroy = destroy,
};
