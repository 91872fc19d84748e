#include "src/render/export/export.h"

static void (*const writers[])(const struct ch_export *, struct ch_sink *) = {
    [CH_EXPORT_PPROF] = ch_export_pprof,
    [CH_EXPORT_FOLDED] = ch_export_folded,
    [CH_EXPORT_HEAPSNAPSHOT] = ch_export_heapsnapshot,
};

struct ch_error *ch_export_check(const struct ch_export *export, enum ch_export_format format)
{
	const struct ch_snapshot *snapshot = export->snapshot;
	if (!ch_totals_of(snapshot).has_heap && !snapshot->sites.is_profile)
		return ch_error_create(CH_ERROR_MISSING,
		                       "no heap could be read, so there is none to export");
	if (format == CH_EXPORT_HEAPSNAPSHOT && export->by_site && !snapshot->sites.call_of_block)
		return ch_error_create(CH_ERROR_MISSING, "the sites of single blocks are not known");
	return NULL;
}

static bool has_block_over_32_bits(const struct ch_blocks *blocks)
{
	for (size_t i = 0; i < blocks->count; i++) {
		if (ch_blocks_size(blocks, i) > UINT32_MAX)
			return true;
	}
	return false;
}

const char *ch_export_caveat(const struct ch_export *export, enum ch_export_format format)
{
	if (format == CH_EXPORT_HEAPSNAPSHOT && has_block_over_32_bits(&export->snapshot->live))
		return "DevTools keep a size in 32 bits, and will show blocks over 4 GiB too small";
	return NULL;
}

struct ch_error *ch_export_write(const struct ch_export *export, enum ch_export_format format,
                                 const char *path)
{
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(ch_output_create(path, &output));
	struct ch_sink sink = {.output = output};
	writers[format](export, &sink);
	return ch_sink_finish(&sink);
}
