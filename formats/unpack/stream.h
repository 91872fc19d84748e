// The bytes of a descriptor, or of a container inside another stream, a buffer at a time.
#pragma once

#include "base/alloc.h"
#include "formats/unpack/container.h"

struct ch_stream {
	struct ch_cursor ready; // not yet consumed
	uint64_t total;         // bytes yielded so far
	bool has_ended;         // nothing follows what is ready
	bool is_cut;            // this container, or one around it, stops short of its end

	// A container fails once it has yielded more than both of allowance and ratio * the input's
	// size.
	uint64_t allowance, ratio;

	int fd;                               // with no container; not owned
	uint64_t file_size;                   // 0 for a pipe
	const struct ch_container *container; // or NULL
	struct ch_stream *source;
	void *state;
	bool is_whole;
	uint8_t *buffer;
};

struct ch_stream *ch_stream_over(int fd, uint64_t file_size);
// Takes over the source.
struct ch_stream *ch_stream_unpack(struct ch_stream *source, const struct ch_container *container);
void ch_stream_destroy(struct ch_stream *stream);
CH_DEFINE_AUTO(ch_stream)

// Once all that was ready is consumed, fills the buffer. It is left short only at the end.
struct ch_error *ch_stream_fill(struct ch_stream *stream);
// An error if `size` bytes are more than the outermost input can justify.
struct ch_error *ch_stream_check_growth(const struct ch_stream *stream, uint64_t size,
                                        uint64_t allowance, uint64_t ratio);
// Gives what is ready, and then decodes straight into `out`. It is left short only at the end.
struct ch_error *ch_stream_read(struct ch_stream *stream, uint8_t *out, size_t room, size_t *size);
