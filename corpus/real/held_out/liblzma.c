// An archiver of logs, on liblzma.
#include "../causes.h"

#include <lzma.h>

struct archiver {
	lzma_index *blocks;
} g_archiver;

static void record_block(int number)
{
	require(lzma_index_append(g_archiver.blocks, NULL, 900 + number % 500, 4096) == LZMA_OK);
}

// There is no lzma_end.
static void pack_segment(int number)
{
	char text[64];
	uint8_t packed[256];
	lzma_stream stream = LZMA_STREAM_INIT;
	require(lzma_easy_encoder(&stream, 0, LZMA_CHECK_CRC32) == LZMA_OK);
	stream.avail_in = snprintf(text, sizeof(text), "segment %d is closed", number);
	stream.next_in = (uint8_t *)text;
	stream.avail_out = sizeof(packed);
	stream.next_out = packed;
	require(lzma_code(&stream, LZMA_FINISH) == LZMA_STREAM_END);
}

int main(void)
{
	g_archiver.blocks = lzma_index_init(NULL);
	static const struct cause causes[] = {
	    {"index", 600000, record_block}, {"encoders", 6, pack_segment}, {0}};
	return grow_on_request(causes);
}
