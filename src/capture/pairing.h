// Deciding whether two dumps are analysed at the same time, and with how many threads each.
#pragma once

#include "src/capture/input.h"

struct ch_dump_size {
	uint64_t bytes; // less holes; of a packed dump, all that its headers claim
	bool is_packed;
};

// What the machine has to spare, in bytes.
struct ch_room {
	uint64_t memory, disk;
};

// The threads of the first dump, out of `jobs`. It is 0 if the two are to be read in turn, because
// that is no slower, or because both at once could run out of room.
unsigned ch_pairing_share(const struct ch_dump_size sizes[2], struct ch_room room, unsigned jobs);

// The same for two paths on this machine. Only regular files that hold dumps are paired.
unsigned ch_pairing_choose(const char *const paths[2], const struct ch_input_options *options);
