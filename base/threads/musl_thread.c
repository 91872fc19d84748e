// The descriptor starts with its own address, and has the same size and members on both CPUs. Where
// TLS lies below the thread pointer, that points at the descriptor, and the table of TLS blocks
// (dtv) and the canary come early. Elsewhere it points just past the descriptor, and they come
// last.
#include "base/threads/musl_thread.h"

#include <elf.h>

enum {
	SIZE = 200,
	LAST_DETACH_STATE = 3,
	MOST_TLS_MODULES = 1 << 16,
	MOST_THREAD_DATA = 1 << 30,
	SIGNAL_SET_SIZE = 8,
};

// From the thread's id on.
enum {
	DETACH_STATE_AT = 8,
	MAP_AT = 24,
	MAP_SIZE_AT = 32,
	STACK_TOP_AT = 40,
	STACK_SIZE_AT = 48,
	KEY_VALUES_AT = 80,
	ROBUST_LIST_AT = 88,
	LOCALE_AT = 120,
};

struct layout {
	unsigned dtv, links, id, thread_pointer;
};

static struct layout layout_of(const struct ch_cpu *cpu)
{
	return cpu->tls_below_thread_pointer ? (struct layout){8, 16, 48, 0}
	                                     : (struct layout){SIZE - 8, 8, 32, SIZE};
}

static bool is_pointer(uint64_t value)
{
	return value >= CH_LOWEST_ADDRESS && value % 8 == 0;
}

static bool read_bounds(const uint8_t *members, struct ch_musl_thread *thread)
{
	uint64_t address = thread->descriptor.address, keys = ch_load(members + KEY_VALUES_AT, 8);
	uint64_t map = ch_load(members + MAP_AT, 8), map_size = ch_load(members + MAP_SIZE_AT, 8);
	uint64_t top = ch_load(members + STACK_TOP_AT, 8), size = ch_load(members + STACK_SIZE_AT, 8);
	if (!top)
		return !map && !map_size && !size;
	if (size > top || keys - address > MOST_THREAD_DATA || map + map_size < map)
		return false;
	thread->stack = (struct ch_range){top - size, top};
	thread->is_mapped = map;
	thread->block =
	    map ? (struct ch_range){map, map + map_size} : (struct ch_range){thread->stack.start, keys};
	return ch_range_contains(thread->block, address) &&
	       thread->block.end - address <= MOST_THREAD_DATA;
}

bool ch_musl_thread_at(const struct ch_process *process, uint64_t address,
                       struct ch_musl_thread *ret)
{
	uint8_t bytes[SIZE];
	if (process->cpu->word_size != 8 || !ch_memory_read(&process->memory, address, SIZE, bytes) ||
	    ch_load(bytes, 8) != address)
		return false;
	struct layout layout = layout_of(process->cpu);
	const uint8_t *members = bytes + layout.id;
	int32_t id = (int32_t)ch_load(members, 4);
	*ret = (struct ch_musl_thread){.descriptor = {.address = address,
	                                              .thread_pointer = address + layout.thread_pointer,
	                                              .thread_id = id > 0 ? id : 0},
	                               .is_parents = id == -1};
	return id >= -1 && is_pointer(ch_load(bytes + layout.links, 8)) &&
	       is_pointer(ch_load(bytes + layout.links + 8, 8)) &&
	       ch_load(members + DETACH_STATE_AT, 4) <= LAST_DETACH_STATE &&
	       is_pointer(ch_load(members + ROBUST_LIST_AT, 8)) &&
	       is_pointer(ch_load(members + LOCALE_AT, 8)) &&
	       ch_memory_word(&process->memory, ch_load(bytes + layout.dtv, 8), &ret->tls_modules) &&
	       ret->tls_modules < MOST_TLS_MODULES && read_bounds(members, ret);
}

bool ch_musl_thread_of(const struct ch_process *process, uint64_t thread_pointer,
                       struct ch_musl_thread *ret)
{
	return ch_musl_thread_at(process, thread_pointer - layout_of(process->cpu).thread_pointer, ret);
}

bool ch_musl_thread_next(const struct ch_process *process, struct ch_run *run,
                         struct ch_musl_thread *ret)
{
	for (uint64_t at = -run->address % 8; at + 8 <= run->size; at += 8) {
		uint64_t address = run->address + at;
		if (ch_load(run->bytes + at, 8) == address && ch_musl_thread_at(process, address, ret)) {
			*run = (struct ch_run){address + 8, run->size - at - 8, run->bytes + at + 8};
			return true;
		}
	}
	return false;
}

// The first thread's descriptor may be what its crash has ruined, so the last is asked too.
bool ch_process_runs_on_musl(const struct ch_process *process)
{
	struct ch_musl_thread found;
	const struct ch_thread *threads = process->threads.items;
	size_t count = process->threads.count;
	return count && (ch_musl_thread_of(process, threads[0].thread_pointer, &found) ||
	                 ch_musl_thread_of(process, threads[count - 1].thread_pointer, &found));
}

// dlopen gives every thread its block at once, and no module is ever unloaded.
uint64_t ch_musl_tls_block(const struct ch_process *process, uint64_t thread_pointer, uint64_t id)
{
	struct ch_musl_thread thread;
	uint64_t dtv, block;
	return ch_musl_thread_of(process, thread_pointer, &thread) && id && id <= thread.tls_modules &&
	               ch_memory_word(&process->memory,
	                              thread.descriptor.address + layout_of(process->cpu).dtv, &dtv) &&
	               ch_memory_word(&process->memory, dtv + id * 8, &block)
	           ? block
	           : 0;
}

uint64_t ch_system_call_argument(const struct ch_process *process, const struct ch_thread *thread,
                                 unsigned index)
{
	static const uint8_t x86_64[] = {5, 4, 1, 10};
	return thread->registers[process->cpu->elf_machine == EM_X86_64 ? x86_64[index] : index];
}

// It is in rt_sigprocmask(SIG_SETMASK, set, NULL, size), and the set lies in its innermost frames.
bool ch_musl_thread_has_raised(const struct ch_process *process, const struct ch_thread *thread)
{
	enum {
		MOST_FRAME_BYTES = 256
	};
	uint64_t set = ch_system_call_argument(process, thread, 1);
	return thread == process->threads.items && process->signal &&
	       set - thread->registers[process->cpu->stack_pointer] < MOST_FRAME_BYTES &&
	       !ch_system_call_argument(process, thread, 2) &&
	       ch_system_call_argument(process, thread, 3) == SIGNAL_SET_SIZE &&
	       ch_process_runs_on_musl(process);
}
