// Which threads the dump caught inside an allocator, and what that excuses.
//
// Structures that disagree are damaged, unless a thread was changing them. Such a thread is in the
// allocator's code or a few calls beyond it, and has their address in a register or in its frames.
// Stale words can make that seem so. Therefore a call in flight only ever excuses a disagreement
// that the walker has found, and is never by itself a reason to call a block free.
//
// A walker calls ch_calls_find before its first check, ch_calls_excuse when one fails, and
// ch_calls_warn at the end.
#pragma once

#include "heapwalk/common/walker.h"

// What shows that a thread is inside the allocator, from the weakest to the strongest.
enum ch_call_evidence {
	CH_CALL_NO_EVIDENCE,
	CH_CALL_NEARBY,  // an address of its code in a register or near the top of the stack
	CH_CALL_BINDING, // the thread runs the loader, which may be binding a function for it
	CH_CALL_CALLER,  // an address of its code on top of the stack, as in a system call's wrapper
	CH_CALL_RUNNING, // the program counter is in its code; the only evidence that cannot be stale
};

// What differs between allocators.
struct ch_call_rules {
	const char *library;         // how the file name of its shared library starts
	enum ch_call_evidence least; // a thread with less is taken to be outside
	unsigned frame_words;        // of stack, that one of its calls may use
	// It follows links that lie in freed blocks, so a thread that faults in it has met damage, and
	// excuses nothing. Otherwise such a thread has left its change half made, as any other does.
	bool faults_on_damage;
	// Rules out a thread whatever the evidence; or NULL.
	bool (*is_outside)(const struct ch_process *process, const struct ch_thread *thread);
};

struct ch_call {
	const struct ch_thread *thread;
	enum ch_call_evidence evidence;
};

// Zero-initialised, it has no calls and excuses nothing.
struct ch_calls {
	// The threads that may be inside, in the dump's order. One that sent itself the fatal signal is
	// not among them.
	CH_ARRAY(struct ch_call) threads;
	ch_ranges held;          // the values in their registers and frames; normalized
	bool has_unknown_thread; // the dump lacks some registers, or there are too many calls to read
	// There was a call in flight. A walker sets this too, when it sees a lock that is held or
	// accepts a change that is half made.
	bool is_seen;
};

// `module` holds the copy of the allocator that is being walked. NULL stands for every library
// that the rules name. The caller releases the result.
struct ch_calls ch_calls_find(const struct ch_process *process, const struct ch_module *module,
                              const struct ch_call_rules *rules);
void ch_calls_release(struct ch_calls *calls);

// Whether a call may hold an address in these bytes. Safe in a parallel task.
bool ch_calls_may_hold(const struct ch_calls *calls, uint64_t address, uint64_t size);
// The same, for a structure that has failed a check. If true, it is no finding, and `is_seen` is
// set.
bool ch_calls_excuse(struct ch_calls *calls, uint64_t address, uint64_t size);
// Warns with `heap-in-flux` if `is_seen`. `effect` says which blocks may be misjudged. The walk
// does not become partial.
void ch_calls_warn(const struct ch_calls *calls, struct ch_walk *walk, const char *effect);

// Whether one of the thread's registers has the value.
bool ch_thread_holds(const struct ch_process *process, const struct ch_thread *thread,
                     uint64_t value);
// Whether the thread took a SIGSEGV or a SIGBUS.
bool ch_thread_has_faulted(const struct ch_process *process, const struct ch_thread *thread);
// Whether the thread sent itself the fatal signal, as abort() does.
bool ch_thread_has_raised(const struct ch_process *process, const struct ch_thread *thread);
