#include "formats/live/stub.h"

#ifdef __aarch64__

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define SVC UINT32_C(0xd4000001)
#define BRANCH UINT32_C(0x14000000)

enum {
	BRANCH_REACH = 1 << 27,
	BRANCH_OFFSET_MASK = (1 << 26) - 1,
	PSTATE_BTYPE = 3 << 10,
	NOTE_STREAMING_SVE = 0x40b,
	SVE_IS_LIVE = 1
};

struct saved {
	uint64_t mask, x8, arguments[6];
};

// No register is free to hold the address of the last jump, so it is a direct branch.
__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "stub_call:\n"
        "	svc #0\n"
        "1:	mov x8, #260\n" // wait4(-1, NULL, __WALL | __WNOTHREAD, NULL)
        "	mov x0, #-1\n"
        "	mov x1, #0\n"
        "	mov x2, #0x60000000\n"
        "	mov x3, #0\n"
        "	svc #0\n"
        "	mov x8, #93\n" // exit(0)
        "	mov x0, #0\n"
        "	svc #0\n"
        ".balign 8\n"
        "stub_clone:\n"
        "	svc #0\n"
        "	cbz x0, 1b\n"
        "stub_restore:\n"
        "	mov x8, #135\n" // rt_sigprocmask(SIG_SETMASK, &saved.mask, NULL, 8)
        "	mov x0, #2\n"
        "	adr x1, stub_saved\n"
        "	mov x2, #0\n"
        "	mov x3, #8\n"
        "	svc #0\n"
        "	ldr x8, [x1, #8]\n"
        "	ldp x4, x5, [x1, #48]\n"
        "	ldp x2, x3, [x1, #32]\n"
        "	ldp x0, x1, [x1, #16]\n"
        "stub_branch:\n"
        "	.word 0\n"
        ".balign 8\n"
        "stub_saved:\n"
        ".org stub_call + 256 - 64\n" // fails if the saved values do not fit
        ".popsection");

__attribute__((visibility("hidden"))) extern const uint8_t stub_call[], stub_clone[],
    stub_restore[], stub_branch[], stub_saved[];

static uint64_t offset_of(const uint8_t *label)
{
	return (uintptr_t)label - (uintptr_t)stub_call;
}

bool ch_stub_make(uint64_t address, const ch_registers *registers, uint64_t mask,
                  struct ch_stub *ret)
{
	struct saved saved = {.mask = mask, .x8 = registers->regs[8]};
	memcpy(saved.arguments, registers->regs, sizeof(saved.arguments));
	int64_t distance = registers->pc - (address + offset_of(stub_branch));
	uint32_t branch = BRANCH | (distance / 4 & BRANCH_OFFSET_MASK);
	*ret = (struct ch_stub){.call = address,
	                        .clone = address + offset_of(stub_clone),
	                        .restore = address + offset_of(stub_restore)};
	memcpy(ret->words, stub_call, offset_of(stub_saved));
	memcpy((uint8_t *)ret->words + offset_of(stub_branch), &branch, sizeof(branch));
	memcpy((uint8_t *)ret->words + offset_of(stub_saved), &saved, sizeof(saved));
	return distance >= -BRANCH_REACH && distance < BRANCH_REACH;
}

static bool is_at_call(pid_t thread, const ch_registers *registers)
{
	return (uint32_t)ptrace(PTRACE_PEEKTEXT, thread, registers->pc, NULL) == SVC;
}

static bool has_live_vectors(pid_t thread, long note)
{
	struct {
		uint32_t size, most_size;
		uint16_t length, most_length, flags, reserved;
	} header = {0};
	ptrace(PTRACE_GETREGSET, thread, note, &(struct iovec){&header, sizeof(header)});
	return header.flags & SVE_IS_LIVE && header.size > sizeof(header);
}

// A system call clears the part of the SVE registers that lies beyond the ordinary vectors.
bool ch_stub_suits(pid_t thread, const ch_registers *registers)
{
	return is_at_call(thread, registers) ||
	       !(has_live_vectors(thread, NT_ARM_SVE) || has_live_vectors(thread, NOTE_STREAMING_SVE));
}

// do_signal() winds the thread back to the call before it stops, and keeps to itself whether a
// sleep goes on with the time that is left, and whether a handler ends the call with EINTR.
bool ch_stub_must_reenter(pid_t thread, const ch_registers *registers)
{
	static const uint64_t waits[] = {
	    SYS_nanosleep, SYS_clock_nanosleep, SYS_futex,   SYS_restart_syscall, SYS_ppoll,
	    SYS_pselect6,  SYS_rt_sigsuspend,   SYS_read,    SYS_readv,           SYS_recvfrom,
	    SYS_recvmsg,   SYS_accept,          SYS_accept4, SYS_wait4,           SYS_waitid};
	for (size_t i = 0; i < sizeof(waits) / sizeof(*waits); i++) {
		if (registers->regs[8] == waits[i])
			return is_at_call(thread, registers);
	}
	return false;
}

void ch_registers_set_call(ch_registers *registers, uint64_t pc, const struct ch_system_call *call)
{
	registers->pc = pc;
	registers->pstate &= ~(uint64_t)PSTATE_BTYPE; // the stub is no target of an indirect branch
	registers->regs[8] = call->number;
	memcpy(registers->regs, call->arguments, sizeof(call->arguments));
}

int64_t ch_registers_result(const ch_registers *registers)
{
	return registers->regs[0];
}

uint64_t ch_registers_pc(const ch_registers *registers)
{
	return registers->pc;
}

#endif
