// The contract between the stream of an input and the decoder of one container.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

// A decoder advances both sides.
struct ch_flow {
	struct ch_cursor *in;
	uint8_t *out;
	size_t room;
	bool is_whole; // all that was read has been written, and the input may end here
};

struct ch_container {
	const char *name;
	const char *suffix;
	const char *if_empty; // what to say when it holds nothing; or NULL
	// What it may yield whatever the size of the input: a few seconds of work.
	uint64_t allowance;
	bool (*recognize)(struct ch_cursor head);
	void *(*create)(void);
	// Goes on to the next frame when it is called after a whole one.
	struct ch_error *(*step)(void *state, struct ch_flow *flow);
	void (*destroy)(void *state);
};

extern const struct ch_container ch_container_zstd, ch_container_xz, ch_container_lz4,
    ch_container_gzip, ch_container_apport;

static inline void ch_flow_advance(struct ch_flow *flow, size_t read, size_t written)
{
	ch_cursor_bytes(flow->in, read);
	flow->out += written;
	flow->room -= written;
}
