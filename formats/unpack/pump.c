// One thread only decodes, since that is the slower half and cannot be shared, and so keeps the
// decoder's window in its cache. Another writes. Between them is a ring of slots.
#include "formats/unpack/pump.h"

#include "base/parallel.h"

#include <pthread.h>

enum {
	// Small enough to stay in cache between the decoder and the write.
	SLOT_SIZE = 256 << 10,
	SLOTS = 8,
};

struct slot {
	uint64_t offset;
	size_t size;
	uint64_t stored; // by the file, once this was written
};

struct pump {
	struct ch_stream *stream;
	const struct ch_stream *outermost;
	struct ch_scratch *scratch;
	uint64_t allowance, ratio;
	struct ch_progress *progress;
	uint8_t *bytes;
	struct slot slots[SLOTS];
	struct ch_error *read_error;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t filled, written; // slots, from the start
	bool is_writing, has_ended;
	struct ch_error *write_error;
};

// With the lock held, writes the oldest slot, or else waits for something to change.
static void write_or_wait(struct pump *pump)
{
	if (pump->is_writing || pump->written == pump->filled) {
		pthread_cond_wait(&pump->changed, &pump->lock);
		return;
	}
	size_t index = pump->written % SLOTS;
	struct slot *slot = &pump->slots[index];
	pump->is_writing = true;
	pthread_mutex_unlock(&pump->lock);
	struct ch_error *error =
	    ch_scratch_write(pump->scratch, slot->offset, pump->bytes + index * SLOT_SIZE, slot->size);
	slot->stored = pump->scratch->stored;
	pthread_mutex_lock(&pump->lock);
	pump->write_error = error;
	pump->is_writing = false;
	pump->written++;
	pthread_cond_broadcast(&pump->changed);
}

// The limit goes by the slot that is used again, so that it is met at the same byte on any number
// of threads.
static struct ch_error *fill(struct pump *pump, size_t index)
{
	struct ch_stream *stream = pump->stream;
	struct slot *slot = &pump->slots[index];
	CH_TRY(ch_stream_check_growth(stream, slot->stored, pump->allowance, pump->ratio));
	slot->offset = stream->total - stream->ready.left;
	CH_TRY(ch_stream_read(stream, pump->bytes + index * SLOT_SIZE, SLOT_SIZE, &slot->size));
	ch_progress_set(pump->progress, pump->outermost->total);
	return NULL;
}

// When the ring is full it writes too, so it needs no other thread.
static void fill_all(struct pump *pump)
{
	pthread_mutex_lock(&pump->lock);
	while (!pump->has_ended && !pump->write_error) {
		if (pump->filled - pump->written == SLOTS) {
			write_or_wait(pump);
			continue;
		}
		size_t index = pump->filled % SLOTS;
		pthread_mutex_unlock(&pump->lock);
		pump->read_error = fill(pump, index);
		pthread_mutex_lock(&pump->lock);
		pump->filled += !pump->read_error;
		pump->has_ended = pump->read_error || pump->slots[index].size < SLOT_SIZE;
		pthread_cond_broadcast(&pump->changed);
	}
	pthread_mutex_unlock(&pump->lock);
}

static void write_all(struct pump *pump)
{
	pthread_mutex_lock(&pump->lock);
	while (!pump->write_error && (!pump->has_ended || pump->written < pump->filled))
		write_or_wait(pump);
	pthread_mutex_unlock(&pump->lock);
}

static void work(void *pump, size_t index)
{
	(index ? write_all : fill_all)(pump);
}

struct ch_error *ch_pump(struct ch_stream *stream, struct ch_scratch *scratch, uint64_t allowance,
                         uint64_t ratio, const struct ch_unpack_options *options)
{
	CH_AUTO_FREE uint8_t *bytes = ch_alloc(SLOTS, SLOT_SIZE);
	struct pump pump = {.stream = stream,
	                    .outermost = stream,
	                    .scratch = scratch,
	                    .allowance = allowance,
	                    .ratio = ratio,
	                    .progress = options->progress,
	                    .bytes = bytes,
	                    .lock = PTHREAD_MUTEX_INITIALIZER,
	                    .changed = PTHREAD_COND_INITIALIZER};
	while (pump.outermost->source)
		pump.outermost = pump.outermost->source;
	ch_progress_begin(options->progress, stream->container ? "unpacking" : "receiving",
	                  pump.outermost->file_size);
	ch_parallel_for(options->jobs, 2, work, &pump);
	ch_progress_end(options->progress);
	// Of two errors, that of the write is at the earlier byte.
	if (!pump.write_error)
		return pump.read_error;
	ch_error_destroy(pump.read_error);
	return pump.write_error;
}
