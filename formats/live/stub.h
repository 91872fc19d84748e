// The few instructions that coreheap puts into a process to fork it. coreheap steps each thread
// through them, but may die at any step, so they also lead by themselves to a harmless end:
//
//     call:     a system call, for the threads and processes that coreheap makes
//               wait for this thread's own child, if it has one; exit
//     clone:    a system call, for the thread that is borrowed; its new thread goes to the wait
//     restore:  put back the signal mask and the registers, and jump to where the thread was
//     saved:    those values
//
// They write no memory, not even the stack, and leave the condition flags alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

typedef struct user_regs_struct ch_registers;

struct ch_system_call {
	long number;
	uint64_t arguments[6];
};

enum {
	CH_STUB_WORDS = 32
};

struct ch_stub {
	uint64_t words[CH_STUB_WORDS];
	uint64_t call, clone, restore; // addresses; the first two are multiples of 8
};

// Fills in a stub that is to lie at `address`, for a thread that is stopped with these registers
// and this signal mask. False if it could not jump back from there.
bool ch_stub_make(uint64_t address, const ch_registers *registers, uint64_t mask,
                  struct ch_stub *ret);

// False if a system call would destroy some of the thread's state.
bool ch_stub_suits(pid_t thread, const ch_registers *registers);

// Whether the kernel knows something about the thread's interrupted call that its registers do not
// show, and that is lost once it runs. It must then enter the call again before and after the stub.
bool ch_stub_must_reenter(pid_t thread, const ch_registers *registers);

void ch_registers_set_call(ch_registers *registers, uint64_t pc, const struct ch_system_call *call);
int64_t ch_registers_result(const ch_registers *registers);
uint64_t ch_registers_pc(const ch_registers *registers);
