// The thread list, and the exception streams that say which thread stopped the process and why.
#include "base/text.h"
#include "formats/minidump/context.h"
#include "formats/minidump/reader.h"

#include <signal.h>

enum {
	THREAD_SIZE = 48,
	EXCEPTION_SIZE = 168,
	PARAMETERS = 40, // their offset in an exception stream
	PARAMETERS_SIZE = 120,
	LLDB_FLAGS = 0x4c4c4442, // the parameters hold LLDB's description of the stop
	LAST_SIGNAL = 64,
	MACH_BAD_ACCESS = 1,
};

#define WINDOWS_ACCESS_VIOLATION 0xc0000005
#define WINDOWS_IN_PAGE_ERROR 0xc0000006

static const struct {
	enum ch_os os;
	uint32_t code;
	const char *name;
} exception_names[] = {
    {CH_OS_WINDOWS, 0x80000003, "breakpoint"},
    {CH_OS_WINDOWS, WINDOWS_ACCESS_VIOLATION, "access violation"},
    {CH_OS_WINDOWS, WINDOWS_IN_PAGE_ERROR, "in-page error"},
    {CH_OS_WINDOWS, 0xc000001d, "illegal instruction"},
    {CH_OS_WINDOWS, 0xc0000094, "integer division by zero"},
    {CH_OS_WINDOWS, 0xc00000fd, "stack overflow"},
    {CH_OS_WINDOWS, 0xc0000374, "heap corruption"},
    {CH_OS_WINDOWS, 0xc0000409, "stack buffer overrun, or fail-fast"},
    {CH_OS_WINDOWS, 0xe06d7363, "C++ exception"},
    {CH_OS_MACOS, MACH_BAD_ACCESS, "EXC_BAD_ACCESS"},
    {CH_OS_MACOS, 2, "EXC_BAD_INSTRUCTION"},
    {CH_OS_MACOS, 3, "EXC_ARITHMETIC"},
    {CH_OS_MACOS, 5, "EXC_SOFTWARE"},
    {CH_OS_MACOS, 6, "EXC_BREAKPOINT"},
    {CH_OS_MACOS, 11, "EXC_RESOURCE"},
    {CH_OS_MACOS, 12, "EXC_GUARD"},
};

struct exception {
	uint32_t thread, code, flags;
	uint64_t address;
	bool is_from_crashpad;
	struct ch_cursor parameters, context;
	char description[PARAMETERS_SIZE + 1];
};

static struct exception parse_exception(struct ch_minidump *dump, struct ch_cursor in)
{
	struct exception exception = {
	    .thread = ch_minidump_field(in, 0, 4),
	    .code = ch_minidump_field(in, 8, 4),
	    .flags = ch_minidump_field(in, 12, 4),
	    .address = ch_minidump_field(in, 24, 8),
	    .is_from_crashpad = ch_minidump_stream(dump, CH_STREAM_CRASHPAD).left,
	    .parameters = ch_cursor_slice(in, PARAMETERS, PARAMETERS_SIZE),
	    .context = ch_minidump_location(dump, in, PARAMETERS + PARAMETERS_SIZE),
	};
	if (exception.flags == LLDB_FLAGS)
		memcpy(exception.description, exception.parameters.next, PARAMETERS_SIZE);
	return exception;
}

// A dump that was merely asked for has a code that is no signal, or the SIGSTOP of a debugger. At a
// breakpoint, LLDB's code is the breakpoint's number.
static bool is_news(const struct ch_process *process, const struct exception *exception)
{
	if (process->os != CH_OS_LINUX)
		return true;
	if (exception->flags == LLDB_FLAGS && !ch_starts_with(exception->description, "signal"))
		return false;
	return exception->code && exception->code <= LAST_SIGNAL && exception->code != SIGSTOP;
}

static bool linux_fault(const struct exception *exception, uint64_t pc, uint64_t *address)
{
	uint32_t signal = exception->code;
	if (signal != SIGSEGV && signal != SIGBUS && signal != SIGILL && signal != SIGFPE)
		return false;
	if (exception->flags == LLDB_FLAGS) {
		const char *words = strstr(exception->description, "fault address");
		const char *number = words ? strstr(words, "0x") : NULL;
		char *end = NULL;
		*address = number ? strtoull(number, &end, 16) : 0;
		return end && *end == ')';
	}
	// The flags are si_code. Older writers leave it 0, and LLDB then gives the pc as the address.
	// From Crashpad, 0 is truly SI_USER, and the address is the sender's pid.
	int32_t code = exception->flags;
	*address = exception->address;
	return code || exception->is_from_crashpad ? code > 0 && code != SI_KERNEL
	                                           : exception->address != pc;
}

static bool find_fault(const struct ch_process *process, const struct exception *exception,
                       uint64_t pc, uint64_t *address)
{
	switch (process->os) {
	case CH_OS_LINUX:
		return linux_fault(exception, pc, address);
	case CH_OS_WINDOWS:
		*address = ch_minidump_field(exception->parameters, 8, 8);
		return exception->code == WINDOWS_ACCESS_VIOLATION ||
		       exception->code == WINDOWS_IN_PAGE_ERROR;
	case CH_OS_MACOS:
		*address = exception->address;
		return exception->code == MACH_BAD_ACCESS;
	default:
		return false;
	}
}

// Moves the thread to the front. One that the list lacks is added.
static struct ch_thread *put_first(struct ch_process *process, uint32_t id)
{
	size_t at = 0;
	while (at < process->threads.count && process->threads.items[at].id != id)
		at++;
	if (at == process->threads.count)
		CH_PUSH(&process->threads, (struct ch_thread){.id = id});
	struct ch_thread *threads = process->threads.items, thread = threads[at];
	memmove(threads + 1, threads, at * sizeof(*threads));
	threads[0] = thread;
	return threads;
}

static void take_exception(struct ch_process *process, const struct exception *exception)
{
	struct ch_thread *thread = put_first(process, exception->thread);
	// The list may show the thread inside the crash handler. This is where it crashed.
	ch_minidump_read_context(process, exception->context, thread);
	if (process->os == CH_OS_LINUX)
		process->signal = exception->code;
	else
		process->exception_code = exception->code;
	for (size_t i = 0; i < CH_LENGTH(exception_names); i++) {
		if (exception_names[i].os == process->os && exception_names[i].code == exception->code)
			process->exception_name = exception_names[i].name;
	}
	uint64_t address;
	process->has_fault_address = find_fault(process, exception, thread->pc, &address);
	// 32-bit Windows extends the sign.
	if (process->has_fault_address)
		process->fault_address = process->cpu->word_size == 4 ? (uint32_t)address : address;
}

// LLDB writes a stream for every thread that has a reason to be stopped.
static void read_exceptions(struct ch_minidump *dump)
{
	CH_FOR_EACH (stream, &dump->streams) {
		if (stream->type != CH_STREAM_EXCEPTION)
			continue;
		if (stream->content.left < EXCEPTION_SIZE) {
			dump->damaged = true;
			continue;
		}
		struct exception exception = parse_exception(dump, stream->content);
		if (is_news(dump->process, &exception)) {
			take_exception(dump->process, &exception);
			return;
		}
	}
}

void ch_minidump_read_threads(struct ch_minidump *dump)
{
	struct ch_process *process = dump->process;
	struct ch_cursor list = ch_minidump_list(dump, CH_STREAM_THREADS, THREAD_SIZE);
	uint64_t context_bytes = 0;
	for (struct ch_cursor record; ch_minidump_next(&list, THREAD_SIZE, &record);) {
		struct ch_thread thread = {.id = ch_minidump_field(record, 0, 4)};
		struct ch_cursor context = ch_minidump_location(dump, record, 40);
		// Threads that share a context would let a small file ask for endless unwinding.
		context_bytes += context.left;
		if (context_bytes > dump->file.left) {
			dump->damaged = true;
			break;
		}
		ch_minidump_read_context(process, context, &thread);
		CH_PUSH(&process->threads, thread);
		ch_minidump_capture(dump, ch_minidump_address(dump, record, 24),
		                    ch_minidump_location(dump, record, 32));
	}
	read_exceptions(dump);
}
