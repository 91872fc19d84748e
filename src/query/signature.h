// What makes two crashes the same: in any run of one build, and at any addresses.
#pragma once

#include "base/model/snapshot.h"

struct ch_signature {
	char id[17]; // hex; empty when the stack shows nothing of the program's own code
	char *title; // "SIGABRT in parse (parse.c:14)"; the caller frees it
};

// False for a process that was stopped or was exiting.
bool ch_is_crash(const struct ch_snapshot *snapshot);
struct ch_signature ch_signature_of(const struct ch_snapshot *snapshot);
