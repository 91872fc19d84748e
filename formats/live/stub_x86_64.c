#include "formats/live/stub.h"

#ifdef __x86_64__

#include <string.h>
#include <sys/syscall.h>

// The results by which an interrupted call asks the kernel to restart it.
enum {
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
	SYSCALL_SIZE = 2
};

struct saved {
	uint64_t mask, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rip;
};

// The last jump is not a `ret`, which a shadow stack would refuse.
__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "stub_call:\n"
        "	syscall\n"
        "1:	mov $61, %eax\n" // wait4(-1, NULL, __WALL | __WNOTHREAD, NULL)
        "	mov $-1, %edi\n"
        "	xor %esi, %esi\n"
        "	mov $0x60000000, %edx\n"
        "	xor %r10d, %r10d\n"
        "	syscall\n"
        "	mov $60, %eax\n" // exit(0)
        "	xor %edi, %edi\n"
        "	syscall\n"
        ".balign 8\n"
        "stub_clone:\n"
        "	syscall\n"
        "	mov %rax, %rcx\n"
        "	jrcxz 1b\n"
        "stub_restore:\n"
        "	mov $14, %eax\n" // rt_sigprocmask(SIG_SETMASK, &saved.mask, NULL, 8)
        "	mov $2, %edi\n"
        "	lea stub_saved(%rip), %rsi\n"
        "	mov $0, %edx\n"
        "	mov $8, %r10d\n"
        "	syscall\n"
        "	mov 8(%rsi), %rax\n"
        "	mov 16(%rsi), %rcx\n"
        "	mov 24(%rsi), %rdx\n"
        "	mov 40(%rsi), %rdi\n"
        "	mov 48(%rsi), %r8\n"
        "	mov 56(%rsi), %r9\n"
        "	mov 64(%rsi), %r10\n"
        "	mov 72(%rsi), %r11\n"
        "	mov 32(%rsi), %rsi\n"
        "	jmp *stub_saved+80(%rip)\n"
        ".balign 8\n"
        "stub_saved:\n"
        ".org stub_call + 256 - 88\n" // fails if the saved values do not fit
        ".popsection");

__attribute__((visibility("hidden"))) extern const uint8_t stub_call[], stub_clone[],
    stub_restore[], stub_saved[];

static uint64_t offset_of(const uint8_t *label)
{
	return (uintptr_t)label - (uintptr_t)stub_call;
}

bool ch_stub_make(uint64_t address, const ch_registers *registers, uint64_t mask,
                  struct ch_stub *ret)
{
	const ch_registers *r = registers;
	struct saved saved = {mask,  r->rax, r->rcx, r->rdx, r->rsi, r->rdi,
	                      r->r8, r->r9,  r->r10, r->r11, r->rip};
	// What the kernel would do on the way out of the stop.
	int64_t error = (int64_t)r->orig_rax >= 0 ? (int64_t)-r->rax : 0;
	if ((error >= ERESTARTSYS && error <= ERESTARTNOHAND) || error == ERESTART_RESTARTBLOCK) {
		saved.rax = error == ERESTART_RESTARTBLOCK ? SYS_restart_syscall : r->orig_rax;
		saved.rip -= SYSCALL_SIZE;
	}
	*ret = (struct ch_stub){.call = address,
	                        .clone = address + offset_of(stub_clone),
	                        .restore = address + offset_of(stub_restore)};
	memcpy(ret->words, stub_call, offset_of(stub_saved));
	memcpy((uint8_t *)ret->words + offset_of(stub_saved), &saved, sizeof(saved));
	return true;
}

bool ch_stub_suits(pid_t thread, const ch_registers *registers)
{
	(void)thread, (void)registers;
	return true;
}

bool ch_stub_must_reenter(pid_t thread, const ch_registers *registers)
{
	(void)thread, (void)registers;
	return false;
}

void ch_registers_set_call(ch_registers *registers, uint64_t pc, const struct ch_system_call *call)
{
	registers->rip = pc;
	registers->orig_rax = -1; // nothing is to be restarted
	registers->rax = call->number;
	registers->rdi = call->arguments[0];
	registers->rsi = call->arguments[1];
	registers->rdx = call->arguments[2];
	registers->r10 = call->arguments[3];
	registers->r8 = call->arguments[4];
	registers->r9 = call->arguments[5];
}

int64_t ch_registers_result(const ch_registers *registers)
{
	return registers->rax;
}

uint64_t ch_registers_pc(const ch_registers *registers)
{
	return registers->rip;
}

#endif
