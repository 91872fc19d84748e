// Whether the binaries at hand are those that a heap profile ran, which has no build-ids to tell.
#pragma once

#include "base/model/raw_sites.h"
#include "symbols/symbols.h"

// Sets aside, as another build, each binary in which the stacks' addresses do not follow calls.
// Warns of those that pass, but may not be the very files. Call it before asking for any name.
void ch_symbols_vouch(struct ch_symbols *symbols, const struct ch_raw_sites *sites,
                      ch_warnings *warnings);

// Whether the binary shows that no call put this return address on a stack.
bool ch_symbols_follows_no_call(struct ch_symbols *symbols, uint64_t return_address);
