// A signature is a hash of how the process died and of the innermost frames of the program's own
// code. A frame counts by its function and line, or else by its offset in its module. Left out is
// what differs between runs of one fault, or is shared by all faults:
//
// - Frames of the runtime, which picks its routines by the CPU and its paths by the heap's state.
// - A signal handler that only reports a crash and then ends the process.
// - The depth of a recursion, and the point of its cycle at which the stack ran out.
#include "src/query/signature.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum {
	MOST_FRAMES = 16,
	// A snapshot has no stack pointer, so an overflow is known by a recursion this deep.
	RUNAWAY_CALLS = 100,
	RUNAWAY_CALLS_WITHOUT_ADDRESS = 1000,
	CYCLE_CALLS = 16,
	NULL_PAGES = 64 << 10,
};

// A name that ends in a star is a prefix.
static const char *const runtime_modules[] = {"libc.so*",     "libc-2.*",
                                              "libm.so*",     "libpthread*",
                                              "ld-*",         "libstdc++*",
                                              "libc++*",      "libgcc_s*",
                                              "libunwind*",   "linux-vdso*",
                                              "linux-gate*",  "[vdso]",
                                              "libtcmalloc*", "libjemalloc*",
                                              "libmimalloc*", "libclang_rt.scudo*",
                                              "libcoreheap*", NULL};
// As a static executable has them.
static const char *const runtime_functions[] = {
    "__pthread_kill*", "__libc_*",       "__assert*",       "__mem*",         "__str*",
    "__cxa_*",         "__cxxabiv1::*",  "__gnu_cxx::__v*", "std::terminate", "_int_*",
    "malloc_printerr", "__fortify_fail", "__stack_chk_*",   "__chk_fail",     NULL};
static const char *const senders[] = {"raise", "gsignal", "kill", "tgkill", "pthread_kill*", NULL};
static const char *const aborts[] = {"abort", "abort.cold", NULL};
static const char *const throws[] = {"__cxa_throw", "__cxa_rethrow", "std::terminate", NULL};
static const char *const asserts[] = {"__assert*", NULL};

typedef const struct ch_snapshot_frame *frame_ref;

struct stack {
	const struct ch_snapshot *snapshot;
	frame_ref top, end;
};

static bool is_among(const char *name, const char *const *list)
{
	name += ch_starts_with(name, "__GI_") ? strlen("__GI_") : 0;
	for (; *list; list++) {
		size_t length = strlen(*list);
		if ((*list)[length - 1] == '*' ? strncmp(name, *list, length - 1) == 0
		                               : strcmp(name, *list) == 0)
			return true;
	}
	return false;
}

static const char *text_of(struct stack stack, ch_name name)
{
	return ch_snapshot_text(stack.snapshot, name);
}

static bool is_runtime(struct stack stack, frame_ref frame)
{
	const char *module = text_of(stack, frame->module), *name = text_of(stack, frame->function);
	if (frame->is_signal)
		return true;
	if (strcmp(module, ch_base_name(text_of(stack, stack.snapshot->program))) != 0)
		return is_among(module, runtime_modules);
	return !frame->file &&
	       (is_among(name, runtime_functions) || is_among(name, senders) || is_among(name, aborts));
}

// Whether one of the functions is among the runtime's frames at the top.
static bool is_inside(struct stack stack, const char *const *functions)
{
	for (frame_ref frame = stack.top;
	     frame < stack.end && !frame->is_signal && is_runtime(stack, frame); frame++) {
		if (is_among(text_of(stack, frame->function), functions))
			return true;
	}
	return false;
}

// Not so when the signal was sent, or came while it waited in a call: the handler then failed by
// itself. The string routines, which do fault, have no public names.
static bool was_crashing(struct stack stack)
{
	const char *function = text_of(stack, stack.top->function);
	return !is_runtime(stack, stack.top) || is_inside(stack, aborts) ||
	       (!is_inside(stack, senders) && (!*function || is_among(function, runtime_functions)));
}

static bool skip_handler(struct stack *stack)
{
	if (!(is_inside(*stack, senders) || is_inside(*stack, aborts)) || is_inside(*stack, asserts))
		return false;
	struct stack rest = *stack;
	while (rest.top < rest.end && !rest.top->is_signal)
		rest.top++;
	if (rest.top == rest.end)
		return false;
	// If the stack ends here, the handler's frames would only join crashes that differ.
	if (++rest.top < rest.end && !was_crashing(rest))
		return false;
	*stack = rest;
	return true;
}

static const struct ch_snapshot_module *module_of(struct stack stack, frame_ref frame)
{
	CH_FOR_EACH (module, &stack.snapshot->modules) {
		if (frame->pc >= module->start && frame->pc < module->end)
			return module;
	}
	return NULL;
}

static uint64_t hash_of(const struct ch_text *text)
{
	return ch_hash_bytes(ch_text_string(text), text->length);
}

static void add_place(struct stack stack, frame_ref frame, struct ch_text *text)
{
	const struct ch_snapshot_module *module = frame->line ? NULL : module_of(stack, frame);
	ch_text_add(text, frame->function ? text_of(stack, frame->function) : "?");
	if (frame->line)
		ch_text_format(text, " (%s:%u)", ch_base_name(text_of(stack, frame->file)), frame->line);
	else if (module)
		ch_text_format(text, " (%s+%#" PRIx64 ")", text_of(stack, frame->module),
		               frame->pc - module->start);
}

// An offset means something only in one build.
static void add_key(struct stack stack, frame_ref frame, struct ch_text *key)
{
	const struct ch_snapshot_module *module = frame->line ? NULL : module_of(stack, frame);
	add_place(stack, frame, key);
	ch_text_format(key, "\t%s\n", text_of(stack, module ? module->build_id : frame->module));
}

// Equal for the frames of one function, as far as that can be told. Only for use in one snapshot.
static uint64_t function_key(frame_ref frame)
{
	return frame->function ? ~ch_key_pair(frame->module, frame->function) : frame->pc;
}

static bool is_library_template(struct stack stack, frame_ref frame)
{
	const char *name = text_of(stack, frame->function);
	return ch_starts_with(name, "std::") || ch_starts_with(name, "__gnu_cxx::");
}

// Returns the frame to name the crash by, or NULL if none lies in a module.
static frame_ref add_frames(struct stack stack, struct ch_text *key)
{
	CH_AUTO_MAP seen = {0};
	frame_ref first = NULL;
	size_t count = 0;
	for (frame_ref frame = stack.top; frame < stack.end && count < MOST_FRAMES; frame++) {
		if (is_runtime(stack, frame) || !ch_map_add(&seen, function_key(frame)))
			continue;
		add_key(stack, frame, key);
		count++;
		if (frame->module &&
		    (!first || (is_library_template(stack, first) && !is_library_template(stack, frame))))
			first = frame;
	}
	return first;
}

// Adds the functions of a runaway recursion in no order, and returns one; or NULL if there is none.
static frame_ref add_cycle(struct stack stack, bool has_address, struct ch_text *key)
{
	CH_AUTO_MAP calls = {0};
	frame_ref chosen = NULL;
	uint64_t deepest = 0, sum = 0, least = UINT64_MAX;
	for (frame_ref frame = stack.top; frame < stack.end; frame++) {
		uint64_t count = ++ch_map_at(&calls, function_key(frame))->number;
		deepest = CH_MAX(deepest, count);
		if (count != CYCLE_CALLS || !frame->module)
			continue;
		CH_AUTO_TEXT name = {0};
		if (frame->function)
			ch_text_format(&name, "%s\t%s", text_of(stack, frame->function),
			               text_of(stack, frame->module));
		else
			add_key(stack, frame, &name);
		uint64_t hash = hash_of(&name);
		sum += hash;
		if (hash <= least) {
			least = hash;
			chosen = frame;
		}
	}
	if (!chosen || deepest < (has_address ? RUNAWAY_CALLS : RUNAWAY_CALLS_WITHOUT_ADDRESS))
		return NULL;
	ch_text_format(key, "cycle %" PRIx64, sum);
	return chosen;
}

static void add_cause(const struct ch_snapshot *snapshot, struct ch_text *text)
{
	static const char *const names[] = {
	    [SIGQUIT] = "QUIT", [SIGILL] = "ILL", [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT",
	    [SIGBUS] = "BUS",   [SIGFPE] = "FPE", [SIGSEGV] = "SEGV", [SIGXCPU] = "XCPU",
	    [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS"};
	if (snapshot->exception_name)
		ch_text_add(text, ch_snapshot_text(snapshot, snapshot->exception_name));
	else if (snapshot->exception_code)
		ch_text_format(text, "exception %#x", snapshot->exception_code);
	else if (snapshot->signal < CH_LENGTH(names) && names[snapshot->signal])
		ch_text_format(text, "SIG%s", names[snapshot->signal]);
	else
		ch_text_format(text, "signal %u", snapshot->signal);
}

bool ch_is_crash(const struct ch_snapshot *snapshot)
{
	return snapshot->exception_code || (snapshot->signal && snapshot->signal != SIGSTOP);
}

struct ch_signature ch_signature_of(const struct ch_snapshot *snapshot)
{
	struct stack stack = {.snapshot = snapshot};
	if (snapshot->threads.count && snapshot->threads.items[0].frames.count) {
		stack.top = snapshot->threads.items[0].frames.items;
		stack.end = stack.top + snapshot->threads.items[0].frames.count;
	}
	bool was_handled = false;
	while (skip_handler(&stack))
		was_handled = true;

	// A handler hides the first signal, which is then taken for the most common one.
	CH_AUTO_TEXT key = {0};
	bool is_abort = is_inside(stack, aborts);
	bool is_fault = !is_abort && (was_handled || snapshot->signal == SIGSEGV);
	if (is_abort)
		ch_text_add(&key, is_inside(stack, throws) ? "throw\n" : "abort\n");
	else if (is_fault)
		ch_text_add(&key, "fault\n");
	else
		add_cause(snapshot, &key);

	bool has_address = snapshot->has_fault_address && !was_handled;
	bool is_null = has_address && snapshot->fault_address < NULL_PAGES;
	frame_ref cycle = is_fault && !is_null ? add_cycle(stack, has_address, &key) : NULL;
	frame_ref place = cycle ? cycle : add_frames(stack, &key);

	struct ch_signature signature = {0};
	CH_AUTO_TEXT title = {0};
	add_cause(snapshot, &title);
	if (place) {
		snprintf(signature.id, sizeof(signature.id), "%016" PRIx64, hash_of(&key));
		ch_text_add(&title, cycle ? " in a deep recursion of " : " in ");
		add_place(stack, place, &title);
	}
	signature.title = ch_text_take(&title);
	return signature;
}
