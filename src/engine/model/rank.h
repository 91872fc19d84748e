// How strongly a reference speaks for ownership, strongest first.
#pragma once

enum ch_rank {
	CH_RANK_UNIQUE,     // a container's storage, or unique_ptr
	CH_RANK_SHARED,     // shared_ptr
	CH_RANK_LINK,       // the one chain that a struct is made to be part of
	CH_RANK_COLLECTION, // one of a table of pointers, or one of several chains
	CH_RANK_POINTER,
	CH_RANK_OPAQUE,    // `void *` or `uintptr_t`
	CH_RANK_REFERENCE, // points into a block, or only borrows, as a back pointer does
	CH_RANK_WORD,      // any other word that holds a block's address
	CH_RANK_INTERIOR,  // such a word, when it is not the block's start
	CH_RANK_STALE,     // a word in text or an I/O buffer
	CH_RANK_NONE,
};
