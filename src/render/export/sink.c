#include "src/render/export/sink.h"

enum {
	FLUSH_AT = 1 << 18
};

static void flush(struct ch_sink *sink)
{
	if (!sink->error)
		sink->error = ch_output_write(sink->output, sink->buffer.bytes, sink->buffer.length);
	ch_text_truncate(&sink->buffer, 0);
}

bool ch_sink_drain(struct ch_sink *sink)
{
	if (sink->buffer.length >= FLUSH_AT)
		flush(sink);
	return !sink->error;
}

struct ch_error *ch_sink_finish(struct ch_sink *sink)
{
	flush(sink);
	ch_text_release(&sink->buffer);
	return sink->error ? CH_MOVE(sink->error) : ch_output_commit(sink->output);
}
