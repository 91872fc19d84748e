// What differs between CPUs. All are little-endian.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	CH_MAX_REGISTERS = 34,
	CH_NO_REGISTER = 0xff
};

struct ch_cpu {
	const char *name;
	uint16_t elf_machine;
	unsigned word_size;
	uint64_t address_mask; // the bits of a pointer that are not free for tags
	unsigned red_zone;     // bytes below the stack pointer that a function may use
	// Static TLS lies below the thread pointer, which points at a word that holds its own address.
	bool tls_below_thread_pointer;

	// Registers go by their DWARF numbers.
	unsigned register_count;
	unsigned stack_pointer;
	uint64_t callee_saved;       // a bit for each register that a call preserves
	bool signs_return_addresses; // in the bits above the address space

	// For a return from a signal handler that has no call frame information: its code, or 0, and
	// how far above the stack pointer the interrupted registers lie, in the order of pr_reg.
	uint64_t signal_return_code;
	unsigned signal_registers;

	// Positions among the words of elf_prstatus.pr_reg.
	unsigned prstatus_words;
	uint8_t prstatus_register[CH_MAX_REGISTERS];
	uint8_t prstatus_pc;
	uint8_t prstatus_system_call;    // its number, or -1; CH_NO_REGISTER when another note holds it
	uint8_t prstatus_thread_pointer; // CH_NO_REGISTER when another note holds it
};

// NULL for a CPU that coreheap does not read.
const struct ch_cpu *ch_cpu_for_elf(uint16_t machine, unsigned word_size);
