#include "formats/minidump/context.h"

#include "formats/minidump/reader.h"

#include <elf.h>

enum {
	HAS_INTEGERS = 2,
	PART_FLAGS = 0xff,
	// LLDB ends an x86-64 context after the vector registers, and may then add fs_base and gs_base.
	LLDB_FS_BASE = 720,
	LLDB_CONTEXT_SIZE = 736,
	DWARF_RCX = 2,
};

#define LLDB_HAS_BASES 0x80000000

struct layout {
	uint16_t elf_machine;
	uint32_t cpu_flag; // tells two layouts of one CPU apart
	unsigned flags;    // this and the rest are offsets
	unsigned pc;
	unsigned end; // of the general registers
	unsigned first_register;
	const uint8_t *order; // by DWARF number, the words from the first register; NULL if the same
	uint32_t vector_flag;
	unsigned vectors, vector_size;
};

static const struct layout layouts[] = {
    {
        .elf_machine = EM_X86_64,
        .flags = 48,
        .pc = 248,
        .end = 256,
        .first_register = 120,
        .order = (const uint8_t[]){0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15, 16},
        .vector_flag = 8,
        .vectors = 416,
        .vector_size = 256,
    },
    {
        .elf_machine = EM_386,
        .pc = 184,
        .end = 200,
        .first_register = 156,
        .order = (const uint8_t[]){5, 4, 3, 2, 10, 6, 1, 0, 7},
        .vector_flag = 0x20,
        .vectors = 364,
        .vector_size = 128,
    },
    {
        // Breakpad's first layout, which LLDB still writes.
        .elf_machine = EM_AARCH64,
        .cpu_flag = 0x80000000,
        .pc = 264,
        .end = 272,
        .first_register = 8,
        .vector_flag = 4,
        .vectors = 284,
        .vector_size = 512,
    },
    {
        .elf_machine = EM_AARCH64,
        .pc = 264,
        .end = 272,
        .first_register = 8,
        .vector_flag = 4,
        .vectors = 272,
        .vector_size = 512,
    },
};

static const struct layout *layout_of(const struct ch_cpu *cpu, struct ch_cursor context)
{
	for (const struct layout *layout = layouts; layout < layouts + CH_LENGTH(layouts); layout++) {
		uint32_t flags = ch_minidump_field(context, layout->flags, 4);
		// Rust's minidump-writer fills in the registers on macOS, and sets no flag for them.
		bool has_integers = flags & HAS_INTEGERS || !(flags & PART_FLAGS);
		if (layout->elf_machine == cpu->elf_machine && context.left >= layout->end &&
		    (flags & layout->cpu_flag) == layout->cpu_flag && has_integers)
			return layout;
	}
	return NULL;
}

bool ch_minidump_read_context(const struct ch_process *process, struct ch_cursor context,
                              struct ch_thread *thread)
{
	const struct ch_cpu *cpu = process->cpu;
	const struct layout *layout = layout_of(cpu, context);
	if (!layout)
		return false;
	unsigned word = cpu->word_size;
	uint64_t registers[CH_MAX_REGISTERS] = {0};
	for (unsigned i = 0; i < cpu->register_count; i++) {
		unsigned position = layout->order ? layout->order[i] : i;
		registers[i] = ch_minidump_field(context, layout->first_register + position * word, word);
	}
	uint64_t pc = ch_minidump_field(context, layout->pc, word);
	if (!pc && !registers[cpu->stack_pointer])
		return false;
	thread->has_registers = true;
	thread->pc = pc;
	memcpy(thread->registers, registers, sizeof(registers));

	uint32_t flags = ch_minidump_field(context, layout->flags, 4);
	struct ch_cursor vectors = ch_cursor_slice(context, layout->vectors, layout->vector_size);
	thread->vector_state.count = 0;
	if (flags & layout->vector_flag && vectors.left)
		CH_PUSH(&thread->vector_state,
		        (struct ch_run){.size = vectors.left, .bytes = vectors.next});

	if (cpu->elf_machine == EM_X86_64 && process->os == CH_OS_LINUX) {
		// The syscall instruction leaves its return address in rcx.
		thread->is_in_system_call = registers[DWARF_RCX] == pc;
		if (flags & LLDB_HAS_BASES && context.left == LLDB_CONTEXT_SIZE)
			thread->thread_pointer = ch_minidump_field(context, LLDB_FS_BASE, 8);
	}
	return true;
}
