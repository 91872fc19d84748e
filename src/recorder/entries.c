// The functions that the program calls. Two rules keep a block from getting another's stack: its
// slot is emptied before it is freed, and every allocation writes the slot of its result, if only
// to empty it. The second also settles nested calls, such as operator new to malloc: the outermost
// has the last word. So no thread has a state that an exception or a signal could leave wrong.
//
// The stack is captured before the allocator is called, so that the new block's address is not
// left lying in dead frames, where it could later hide a leak.
#include "src/recorder/next.h"
#include "src/recorder/places.h"
#include "src/recorder/sampler.h"
#include "src/recorder/slots.h"
#include "src/recorder/stacks.h"
#include "src/recorder/store.h"

#include <dlfcn.h>
#include <errno.h>

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, performance-no-int-to-ptr)
extern const char __ehdr_start[], __etext[];

static inline void start_once(void)
{
	if (__builtin_expect(!ch_header.flags, 0))
		ch_start();
}

static bool is_nested(uintptr_t caller)
{
	return caller - ch_next.allocator_start < ch_next.allocator_size ||
	       (caller >= (uintptr_t)__ehdr_start && caller < (uintptr_t)__etext);
}

// `frame` is the entry point's: the caller's frame pointer, then the return address.
static uint32_t stack_for(uint64_t size, const uintptr_t *frame)
{
	start_once();
	uint64_t charge = 0;
	if (ch_header.interval && !ch_sampler_takes(size, ch_header.interval, &charge))
		return 0;
	if (!(ch_header.flags & CH_RECORDER_RECORDING) || is_nested(frame[1]))
		return 0;
	return ch_stack_capture((struct ch_registers){frame[1], (uintptr_t)(frame + 2), frame[0]},
	                        charge);
}

static inline uintptr_t unrecorded(uintptr_t block)
{
	return ch_slot_is_surely_empty(block) ? block : ch_slot_set(block, 0);
}

// A weak reference is bound before an entry can be withdrawn, so it may be called although no
// module defines it. BoringSSL does so with sdallocx. The C library's functions then stand in.
#define CALL(name, ...) ch_next.to_##name(__VA_ARGS__)
#define STAND_IN(name, first, second) CALL(name, first, second, 0, 0, 0, 0)

#define EXPORT(name)                                                                               \
	__attribute__((visibility("default"))) ch_entry entry_##name __asm__(#name);                   \
	uintptr_t entry_##name(CH_PARAMETERS)

// The slow half is reached by a jump, so its caller is the program.
#define SLOW(name) __attribute__((noinline)) static uintptr_t slow_##name(CH_PARAMETERS)
#define STACK(size) stack_for(size, __builtin_frame_address(0))

#define ALLOCATES(name, size, call)                                                                \
	SLOW(name)                                                                                     \
	{                                                                                              \
		uint32_t stack = STACK(size);                                                              \
		return ch_slot_set(ch_next.to_##name ? (call) : STAND_IN(calloc, 1, size), stack);         \
	}                                                                                              \
	EXPORT(name)                                                                                   \
	{                                                                                              \
		if (ch_next.to_##name && ch_sampler_passes(size))                                          \
			return unrecorded(call);                                                               \
		return slow_##name(CH_ARGUMENTS);                                                          \
	}

#define MAKES(name, size) ALLOCATES(name, size, CALL(name, CH_ARGUMENTS))

// When malloc fails, the real operator tries again, calls the new_handler and throws.
static inline uintptr_t call_new(ch_entry *const *next, uintptr_t size)
{
	typedef uintptr_t by_size(uintptr_t);
	by_size *shortcut = (void *)ch_next.instead_of_new;
	uintptr_t block = shortcut ? shortcut(size) : 0;
	return block ? block : ((by_size *)(void *)*next)(size);
}

#define NEWS(name) ALLOCATES(name, a, call_new(&ch_next.to_##name, a))

#define STORES(name, size)                                                                         \
	EXPORT(name)                                                                                   \
	{                                                                                              \
		uint32_t stack = ch_sampler_passes(size) ? 0 : STACK(size);                                \
		int error = ch_next.to_##name ? (int)CALL(name, CH_ARGUMENTS) : ENOMEM;                    \
		if (!error)                                                                                \
			ch_slot_set(*(uintptr_t *)a, stack);                                                   \
		return error;                                                                              \
	}

// A null result leaves the old block as it was, unless the size was 0.
#define RESIZES(name, old, size)                                                                   \
	EXPORT(name)                                                                                   \
	{                                                                                              \
		uint32_t stack = ch_sampler_passes(size) ? 0 : STACK(size);                                \
		uint32_t before = ch_slot_is_surely_empty(old) ? 0 : ch_slot_take(old);                    \
		uintptr_t block =                                                                          \
		    ch_next.to_##name ? CALL(name, CH_ARGUMENTS) : STAND_IN(realloc, old, size);           \
		if (!block && (size) != 0 && !__builtin_strstr(#name, "reallocf"))                         \
			ch_slot_set(old, before);                                                              \
		return stack ? ch_slot_set(block, stack) : unrecorded(block);                              \
	}

static void forget(uintptr_t block)
{
	start_once();
	if (ch_slot_take(block) & CH_RECORDER_WATCHED)
		ch_places_unload(block);
}

// No function that frees takes more than three arguments.
#define FREES(name)                                                                                \
	SLOW(name)                                                                                     \
	{                                                                                              \
		forget(a);                                                                                 \
		return (ch_next.to_##name ? ch_next.to_##name : ch_next.to_free)(a, b, c, 0, 0, 0);        \
	}                                                                                              \
	EXPORT(name)                                                                                   \
	{                                                                                              \
		if (ch_slot_is_surely_empty(a) && ch_next.to_##name)                                       \
			return CALL(name, CH_ARGUMENTS);                                                       \
		return slow_##name(CH_ARGUMENTS);                                                          \
	}

#include "src/recorder/entries.def"

// It must end in a jump: dlopen searches the run path of whoever it returns to.
EXPORT(dlopen)
{
	start_once();
	if (b & RTLD_DEEPBIND)
		ch_header_flag(CH_RECORDER_BYPASSED);
	return CALL(dlopen, CH_ARGUMENTS);
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, performance-no-int-to-ptr)
