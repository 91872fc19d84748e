#include "formats/live/pack.h"

#include <unistd.h>
#include <zstd.h>

enum {
	LEVEL = 1,
	PIECE_SIZE = 1 << 20
};

static struct ch_error *pack_piece(ZSTD_CCtx *packer, ZSTD_inBuffer in, bool is_last,
                                   struct ch_output *output)
{
	CH_AUTO_FREE void *packed = ch_realloc(NULL, PIECE_SIZE, 1);
	for (size_t left = 1; is_last ? left : in.pos < in.size;) {
		ZSTD_outBuffer out = {packed, PIECE_SIZE, 0};
		left = ZSTD_compressStream2(packer, &out, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
		if (ZSTD_isError(left))
			return ch_error_create(CH_ERROR_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(left));
		CH_TRY(ch_output_write(output, packed, out.pos));
	}
	return NULL;
}

// Through its mapping, a hole in a file on tmpfs would be given memory as it was read.
static struct ch_error *pack_all(ZSTD_CCtx *packer, const struct ch_file *core,
                                 struct ch_output *output)
{
	CH_AUTO_FREE void *piece = ch_alloc(PIECE_SIZE, 1);
	for (uint64_t at = 0; at < core->size;) {
		ssize_t size = pread(core->fd, piece, PIECE_SIZE, at);
		if (size <= 0)
			return ch_error_system("cannot read the temporary core");
		at += size;
		CH_TRY(pack_piece(packer, (ZSTD_inBuffer){piece, size, 0}, at == core->size, output));
	}
	return NULL;
}

struct ch_error *ch_pack_core(const struct ch_file *core, struct ch_output *output)
{
	ZSTD_CCtx *packer = ZSTD_createCCtx();
	if (!packer)
		ch_out_of_memory();
	ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setPledgedSrcSize(packer, core->size);
	struct ch_error *error = pack_all(packer, core, output);
	ZSTD_freeCCtx(packer);
	return error;
}
