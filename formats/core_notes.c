#include "formats/core_notes.h"

#include "base/text.h"
#include "formats/elf.h"

#include <elf.h>
#include <signal.h>

enum {
	LONGEST_PATH = 16 << 10
};

static bool read_status(struct ch_cursor in, struct ch_process *process)
{
	const struct ch_cpu *cpu = process->cpu;
	unsigned word = cpu->word_size;
	struct ch_thread thread = {.has_registers = true};
	ch_cursor_bytes(&in, 12); // pr_info
	int signal = ch_cursor_uint(&in, 2);
	ch_cursor_bytes(&in, 2 + 2 * word); // padding, pr_sigpend, pr_sighold
	thread.id = ch_cursor_uint(&in, 4);
	ch_cursor_bytes(&in, 12 + 8 * word); // three more ids, four times
	const uint8_t *registers = ch_cursor_bytes(&in, cpu->prstatus_words * word);
	if (!registers)
		return false;

	for (unsigned i = 0; i < cpu->register_count; i++)
		thread.registers[i] = ch_load(registers + cpu->prstatus_register[i] * word, word);
	thread.pc = ch_load(registers + cpu->prstatus_pc * word, word);
	if (cpu->prstatus_system_call != CH_NO_REGISTER)
		thread.is_in_system_call =
		    (int32_t)ch_load(registers + cpu->prstatus_system_call * word, 4) >= 0;
	if (cpu->prstatus_thread_pointer != CH_NO_REGISTER)
		thread.thread_pointer = ch_load(registers + cpu->prstatus_thread_pointer * word, word);
	// A debugger stops a process with SIGSTOP to dump it. That is no news about the process.
	if (!process->threads.count && signal != SIGSTOP)
		process->signal = signal;
	CH_PUSH(&process->threads, thread);
	return true;
}

// A thread's other notes follow its status.
static struct ch_thread *last_thread(struct ch_process *process)
{
	return process->threads.count ? &process->threads.items[process->threads.count - 1] : NULL;
}

static bool read_vector_state(struct ch_cursor in, struct ch_process *process)
{
	struct ch_thread *thread = last_thread(process);
	if (thread)
		CH_PUSH(&thread->vector_state, (struct ch_run){.size = in.left, .bytes = in.next});
	return thread;
}

// Of the thread's segment descriptors, libc's is the one whose base holds its own address.
static bool read_i386_tls(struct ch_cursor in, struct ch_process *process)
{
	struct ch_thread *thread = last_thread(process);
	while (thread && !thread->thread_pointer && in.left >= 16) {
		uint64_t base = ch_load(ch_cursor_bytes(&in, 16) + 4, 4), self;
		if (ch_memory_word(&process->memory, base, &self) && self == base)
			thread->thread_pointer = base;
	}
	return thread;
}

static bool read_arm_tls(struct ch_cursor in, struct ch_process *process)
{
	struct ch_thread *thread = last_thread(process);
	if (thread)
		thread->thread_pointer = ch_cursor_uint(&in, process->cpu->word_size);
	return thread && !in.overrun;
}

static bool read_arm_system_call(struct ch_cursor in, struct ch_process *process)
{
	struct ch_thread *thread = last_thread(process);
	if (thread)
		thread->is_in_system_call = (int32_t)ch_cursor_uint(&in, 4) >= 0;
	return thread && !in.overrun;
}

static bool read_identity(struct ch_cursor in, struct ch_process *process)
{
	// The record ends with four ids, the name and the arguments on every CPU.
	enum {
		NAME = 16,
		ARGUMENTS = 80,
		TAIL = 4 * 4 + NAME + ARGUMENTS
	};
	if (in.left < TAIL)
		return false;
	ch_cursor_bytes(&in, in.left - TAIL);
	process->pid = ch_cursor_uint(&in, 4);
	ch_cursor_bytes(&in, 3 * 4);
	char *name = ch_arena_alloc(&process->arena, NAME + 1, 1);
	process->name = memcpy(name, in.next, NAME);
	return true;
}

static bool read_signal(struct ch_cursor in, struct ch_process *process)
{
	unsigned word = process->cpu->word_size;
	int signal = ch_cursor_uint(&in, 4);
	ch_cursor_bytes(&in, 4);
	int32_t code = ch_cursor_uint(&in, 4);
	ch_cursor_bytes(&in, word - 4);
	uint64_t address = ch_cursor_uint(&in, word);
	bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
	if (!in.overrun && is_fault && code > 0 && code != SI_KERNEL && process->threads.count <= 1) {
		process->has_fault_address = true;
		process->fault_address = address;
	}
	return !in.overrun;
}

static bool read_auxv(struct ch_cursor in, struct ch_process *process)
{
	process->auxv = in;
	return true;
}

static const char *keep_path(struct ch_process *process, const char *path)
{
	// gcore takes its paths from /proc/PID/maps, which writes a line break in octal.
	static const char deleted[] = " (deleted)", line_break[] = "\\012";
	if (!ch_ends_with(path, deleted) && !strstr(path, line_break))
		return path;
	char *copy = ch_arena_strdup(&process->arena, path), *out = copy;
	for (bool is_break; *path; path += is_break ? strlen(line_break) : 1) {
		is_break = ch_starts_with(path, line_break);
		*out++ = is_break ? '\n' : *path;
	}
	*out = '\0';
	if (ch_ends_with(copy, deleted))
		out[-(ptrdiff_t)strlen(deleted)] = '\0';
	return copy;
}

static bool read_files(struct ch_cursor in, struct ch_process *process)
{
	struct ch_memory *memory = &process->memory;
	unsigned word = memory->word_size;
	uint64_t count = ch_cursor_uint(&in, word), unit = ch_cursor_uint(&in, word);
	if (in.overrun || count > in.left / (3 * word))
		return false;
	struct ch_cursor paths = in;
	ch_cursor_bytes(&paths, count * 3 * word);

	bool intact = true;
	// gcore gives no segment to a mapping that it does not dump.
	CH_ARRAY(struct ch_segment) omitted = {0};
	for (uint64_t i = 0; i < count; i++) {
		struct ch_segment file = {.access = CH_READ};
		file.start = ch_cursor_uint(&in, word);
		file.end = ch_cursor_uint(&in, word);
		file.file_offset = ch_cursor_uint(&in, word) * unit;
		const char *path = ch_cursor_string(&paths);
		if (!path)
			break;
		if (strlen(path) > LONGEST_PATH || (file.start | file.end) % 8 ||
		    !ch_memory_is_addressable(memory, file.start, file.end - file.start)) {
			intact = false;
			continue;
		}
		file.path = keep_path(process, path);
		file.is_deleted = ch_ends_with(path, " (deleted)");
		struct ch_segment *segment = (struct ch_segment *)ch_memory_segment(memory, file.start);
		if (segment && segment->start == file.start) {
			segment->path = file.path;
			segment->is_deleted = file.is_deleted;
			segment->file_offset = file.file_offset;
		} else if (!segment) {
			CH_PUSH(&omitted, file);
		}
	}
	// A damaged entry must not displace memory that the dump holds.
	CH_FOR_EACH (file, &omitted) {
		const struct ch_segment *next = ch_memory_segment_after(memory, file->start);
		file->end = next ? CH_MIN(file->end, next->start) : file->end;
	}
	CH_FOR_EACH (file, &omitted)
		CH_PUSH(&memory->segments, *file);
	CH_ARRAY_RELEASE(&omitted);
	ch_memory_finish(memory);
	return intact && !paths.overrun;
}

static const struct {
	const char *name;
	uint32_t type;
	bool once;
	bool (*read)(struct ch_cursor content, struct ch_process *process);
} readers[] = {
    {"CORE", NT_PRSTATUS, false, read_status},
    {"CORE", NT_FPREGSET, false, read_vector_state},
    {"LINUX", NT_X86_XSTATE, false, read_vector_state},
    {"LINUX", NT_PRXFPREG, false, read_vector_state},
    {"LINUX", NT_ARM_SVE, false, read_vector_state},
    {"LINUX", NT_386_TLS, false, read_i386_tls},
    {"LINUX", NT_ARM_TLS, false, read_arm_tls},
    {"LINUX", NT_ARM_SYSTEM_CALL, false, read_arm_system_call},
    {"CORE", NT_PRPSINFO, true, read_identity},
    {"CORE", NT_SIGINFO, true, read_signal},
    {"CORE", NT_AUXV, true, read_auxv},
    {"CORE", NT_FILE, true, read_files},
};

bool ch_core_read_notes(struct ch_cursor notes, struct ch_process *process)
{
	bool intact = true, seen[CH_LENGTH(readers)] = {0};
	for (struct ch_elf_note note; ch_elf_next_note(&notes, 4, &note);) {
		for (size_t i = 0; i < CH_LENGTH(readers); i++) {
			if (!ch_elf_note_is(&note, readers[i].name, readers[i].type) ||
			    (readers[i].once && seen[i]))
				continue;
			seen[i] = true;
			intact &= readers[i].read(note.content, process);
		}
	}
	return intact && !notes.overrun;
}
