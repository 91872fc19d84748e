// Two threads take turns: while one writes what it has decoded, the other decodes what follows.
#include "formats/unpack/pump.h"

#include "base/parallel.h"

#include <pthread.h>

struct pump {
	struct ch_stream *stream;
	const struct ch_stream *outermost;
	struct ch_scratch *scratch;
	uint64_t allowance, ratio;
	struct ch_progress *progress;
	pthread_mutex_t lock;
	struct ch_error *error;
};

// Takes the next bytes from the stream, with the buffer that they lie in. None at the end.
static struct ch_error *take(struct pump *pump, uint8_t **buffer, struct ch_cursor *bytes)
{
	struct ch_stream *stream = pump->stream;
	CH_TRY(ch_stream_check_growth(stream, pump->scratch->stored, pump->allowance, pump->ratio));
	CH_TRY(ch_stream_fill(stream));
	*bytes = ch_stream_take(stream, buffer);
	ch_progress_set(pump->progress, pump->outermost->total);
	return NULL;
}

static void work(void *context, size_t index)
{
	(void)index;
	struct pump *pump = context;
	CH_AUTO_FREE uint8_t *buffer = NULL;
	for (struct ch_error *failure = NULL;;) {
		struct ch_cursor bytes = {0};
		pthread_mutex_lock(&pump->lock);
		if (pump->error)
			ch_error_destroy(failure);
		else
			pump->error = failure ? failure : take(pump, &buffer, &bytes);
		uint64_t offset = pump->stream->total - bytes.left;
		pthread_mutex_unlock(&pump->lock);
		if (!bytes.left)
			return;
		failure = ch_scratch_write(pump->scratch, offset, bytes.next, bytes.left);
	}
}

struct ch_error *ch_pump(struct ch_stream *stream, struct ch_scratch *scratch, uint64_t allowance,
                         uint64_t ratio, const struct ch_unpack_options *options)
{
	struct pump pump = {
	    stream, stream, scratch, allowance, ratio, options->progress, PTHREAD_MUTEX_INITIALIZER,
	    NULL};
	while (pump.outermost->source)
		pump.outermost = pump.outermost->source;
	ch_progress_begin(options->progress, stream->container ? "unpacking" : "receiving",
	                  pump.outermost->file_size);
	ch_parallel_for(options->jobs, 2, work, &pump);
	ch_progress_end(options->progress);
	return pump.error;
}
