#include "base/cpu.h"

#include "base/alloc.h"

#include <elf.h>

static const struct ch_cpu cpus[] = {
    {
        .name = "x86-64",
        .elf_machine = EM_X86_64,
        .word_size = 8,
        .address_mask = (1ULL << 47) - 1,
        .red_zone = 128,
        .tls_below_thread_pointer = true,
        .register_count = 17,
        .stack_pointer = 7,
        .callee_saved = 1 << 3 | 1 << 6 | 0xf << 12, // rbx, rbp, r12 to r15
        .prstatus_words = 27,
        // rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip
        .prstatus_register = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16},
        .prstatus_pc = 16,
        .prstatus_system_call = 15,
        .prstatus_thread_pointer = 21,
    },
};

const struct ch_cpu *ch_cpu_for_elf(uint16_t machine, unsigned word_size)
{
	for (size_t i = 0; i < CH_LENGTH(cpus); i++) {
		if (cpus[i].elf_machine == machine && cpus[i].word_size == word_size)
			return &cpus[i];
	}
	return NULL;
}
