#include "base/cpu.h"

#include "base/alloc.h"

#include <elf.h>
#include <string.h>

// x0 to x30, sp
#define AARCH64_REGISTERS                                                                          \
	{                                                                                              \
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,  \
		    25, 26, 27, 28, 29, 30, 31                                                             \
	}
#define I386_SIGCONTEXT                                                                            \
	{                                                                                              \
		11, 10, 9, 8, 7, 6, 5, 4, 14                                                               \
	}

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
        // The trampoline is libc's, and has call frame information. This is ucontext_t's gregs.
        .signal_returns =
            {{0, 0, 40, {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16}, 16}},
        .prstatus_words = 27,
        // rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip
        .prstatus_register = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16},
        .prstatus_pc = 16,
        .prstatus_system_call = 15,
        .prstatus_thread_pointer = 21,
    },
    {
        .name = "i386",
        .elf_machine = EM_386,
        .word_size = 4,
        .address_mask = UINT32_MAX,
        .tls_below_thread_pointer = true,
        .register_count = 9,
        .stack_pointer = 4,
        .callee_saved = 1 << 3 | 7 << 5, // ebx, ebp, esi, edi
        // pop %eax; mov $__NR_sigreturn, %eax; int $0x80. Then rt_sigreturn, with no pop.
        .signal_returns = {{0x80cd00000077b858, 8, 4, I386_SIGCONTEXT, 14},
                           {0x80cd000000adb8, 7, 160, I386_SIGCONTEXT, 14}},
        .prstatus_words = 17,
        // eax, ecx, edx, ebx, esp, ebp, esi, edi, eip
        .prstatus_register = {6, 1, 2, 0, 15, 5, 3, 4, 12},
        .prstatus_pc = 12,
        .prstatus_system_call = 11,
        .prstatus_thread_pointer = CH_NO_REGISTER,
    },
    {
        .name = "aarch64",
        .elf_machine = EM_AARCH64,
        .word_size = 8,
        .address_mask = (1ULL << 48) - 1,
        .register_count = 32,
        .stack_pointer = 31,
        .callee_saved = 0x7ff << 19, // x19 to x29
        .signs_return_addresses = true,
        // mov x8, #__NR_rt_sigreturn; svc #0
        .signal_returns = {{0xd4000001d2801168, 8, 312, AARCH64_REGISTERS, 32}},
        .prstatus_words = 34,
        .prstatus_register = AARCH64_REGISTERS,
        .prstatus_pc = 32,
        .prstatus_system_call = CH_NO_REGISTER,
        .prstatus_thread_pointer = CH_NO_REGISTER,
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

const struct ch_cpu *ch_cpu_named(const char *name)
{
	for (size_t i = 0; i < sizeof(cpus) / sizeof(*cpus); i++) {
		if (strcmp(cpus[i].name, name) == 0)
			return &cpus[i];
	}
	return NULL;
}
