#include "base/alloc.h"
#include "formats/unpack/container.h"

#include <zstd.h>
#include <zstd_errors.h>

// pzstd opens with a skippable frame.
static bool recognize(struct ch_cursor head)
{
	uint32_t magic = ch_cursor_uint(&head, 4);
	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static void *create(void)
{
	ZSTD_DCtx *context = ZSTD_createDCtx();
	if (!context)
		ch_out_of_memory();
	// By default the library refuses the windows of `zstd --long=28` and up.
	ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax,
	                       ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
	return context;
}

static struct ch_error *step(void *state, struct ch_flow *flow)
{
	ZSTD_inBuffer in = {.src = flow->in->next, .size = flow->in->left};
	ZSTD_outBuffer out = {.dst = flow->out, .size = flow->room};
	size_t result = ZSTD_decompressStream(state, &out, &in);
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return ch_error_create(CH_ERROR_SYSTEM, "out of memory for the zstd stream's window");
	if (ZSTD_isError(result))
		return ch_error_corrupt("%s", ZSTD_getErrorName(result));
	ch_flow_advance(flow, in.pos, out.pos);
	flow->is_whole = result == 0;
	return NULL;
}

static void destroy(void *state)
{
	ZSTD_freeDCtx(state);
}

const struct ch_container ch_container_zstd = {
    .name = "zstd",
    .suffix = ".zst",
    .allowance = 12ULL << 30,
    .recognize = recognize,
    .create = create,
    .step = step,
    .destroy = destroy,
};
