// The snapshot reader, behind its checksums. The input is a byte for the version, and then a list
// of sections, each a tag, a 16-bit size and the unpacked content; they are packed and sealed here
// as docs/snapshot-format.md says.
#include "formats/snapshot.h"
#include "base/cursor.h"
#include "src/query/catalog.h"
#include "src/query/diff.h"
#include "src/query/leaks.h"
#include "src/query/views.h"
#include "tests/fuzz/input.h"

#include <zlib.h>
#include <zstd.h>

static void seal(struct ch_cursor in, struct ch_text *file)
{
	static char frame[ZSTD_COMPRESSBOUND(UINT16_MAX)];
	uint32_t version = ch_cursor_uint(&in, 1);
	ch_text_add_bytes(file, "\211CHS\r\n\032\n", 8);
	ch_text_add_bytes(file, &version, 4);
	uint32_t checksum = crc32(0, (const Bytef *)file->bytes, file->length);
	for (;;) {
		const uint8_t *tag = ch_cursor_bytes(&in, 4);
		size_t size = ch_cursor_uint(&in, 2), start = file->length;
		const uint8_t *content = ch_cursor_bytes(&in, size);
		if (in.overrun)
			return;
		uint64_t packed = ZSTD_compress(frame, sizeof(frame), content, size, 1);
		ch_text_add_bytes(file, tag, 4);
		ch_text_add_bytes(file, &packed, 8);
		ch_text_add_bytes(file, frame, packed);
		checksum = crc32(checksum, (const Bytef *)file->bytes + start, file->length - start);
		ch_text_add_bytes(file, &checksum, 4);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	CH_AUTO_TEXT file = {0};
	seal(ch_cursor_over(bytes, size), &file);
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	if (!succeeded(ch_snapshot_read((const uint8_t *)file.bytes, file.length, true, &snapshot)))
		return 0;
	const struct ch_snapshot *pair[] = {snapshot, snapshot};
	ch_diff_destroy(ch_diff_create(pair, CH_LENGTH(pair), CH_KEY_POOL));
	ch_leaks_destroy(ch_leaks_create(snapshot, &(ch_suppressions){0}));
	if (snapshot->edges.first) {
		ch_view_destroy(ch_view_of_blocks(snapshot, true));
		ch_catalog_destroy(ch_catalog_create(snapshot));
	}
	return 0;
}
