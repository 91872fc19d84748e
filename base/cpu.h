// What differs between CPUs. All are little-endian.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	CH_MAX_REGISTERS = 34,
	CH_NO_REGISTER = 0xff
};

// Code that a signal handler returns to, and that may have no call frame information.
struct ch_signal_return {
	uint64_t code;
	unsigned code_size; // 0 for an entry that is not matched by code
	unsigned offset;    // from the stack pointer to the words of the interrupted state
	// Positions among those words.
	uint8_t registers[CH_MAX_REGISTERS];
	uint8_t pc;
};

struct ch_cpu {
	const char *name;
	uint64_t address_mask; // the bits of a pointer that are not free for tags
	unsigned word_size;
	unsigned red_zone; // bytes below the stack pointer that a function may use
	uint16_t elf_machine;
	// Static TLS lies below the thread pointer, which points at a word that holds its own address.
	bool tls_below_thread_pointer;
	bool signs_return_addresses; // in the bits above the address space

	// Registers go by their DWARF numbers.
	unsigned register_count;
	unsigned stack_pointer;
	uint64_t callee_saved; // a bit for each register that a call preserves

	struct ch_signal_return signal_returns[2];

	// Positions among the words of elf_prstatus.pr_reg.
	unsigned prstatus_words;
	uint8_t prstatus_register[CH_MAX_REGISTERS];
	uint8_t prstatus_pc;
	uint8_t prstatus_system_call;    // its number, or -1; CH_NO_REGISTER when another note holds it
	uint8_t prstatus_thread_pointer; // CH_NO_REGISTER when another note holds it
};

// NULL for a CPU that coreheap does not read.
const struct ch_cpu *ch_cpu_for_elf(uint16_t machine, unsigned word_size);
const struct ch_cpu *ch_cpu_named(const char *name);
