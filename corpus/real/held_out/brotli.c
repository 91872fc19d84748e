// A proxy that compresses streams of events, on Brotli.
#include "../causes.h"

#include <brotli/encode.h>
#include <sys/queue.h>

struct stream {
	int number;
	BrotliEncoderState *encoder;
	TAILQ_ENTRY(stream) link;
};

struct proxy {
	TAILQ_HEAD(, stream) streams;
} g_proxy;

// A stream stays in the list after its client has gone.
static void open_stream(int number)
{
	struct stream *stream = calloc(1, sizeof(*stream));
	require(stream != NULL);
	stream->number = number;
	stream->encoder = BrotliEncoderCreateInstance(NULL, NULL, NULL);
	TAILQ_INSERT_TAIL(&g_proxy.streams, stream, link);
	BrotliEncoderSetParameter(stream->encoder, BROTLI_PARAM_QUALITY, 2);
	BrotliEncoderSetParameter(stream->encoder, BROTLI_PARAM_LGWIN, 16);
	char text[64];
	uint8_t packed[256];
	size_t length = snprintf(text, sizeof(text), "event: hello\ndata: %d\n\n", number);
	size_t room = sizeof(packed);
	const uint8_t *input = (uint8_t *)text;
	uint8_t *output = packed;
	require(BrotliEncoderCompressStream(stream->encoder, BROTLI_OPERATION_FLUSH, &length, &input,
	                                    &room, &output, NULL));
}

int main(void)
{
	TAILQ_INIT(&g_proxy.streams);
	static const struct cause causes[] = {{"streams", 44, open_stream}, {0}};
	return grow_on_request(causes);
}
