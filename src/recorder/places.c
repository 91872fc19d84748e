// This is the only part of the recorder that locks, and it runs about once for each return address.
//
// The loader frees a library's link_map when it unloads the library, and before it can load
// another. Watching that block catches every unloading, libc's own too. The library's places then
// stop matching, so that another at the same address gets places and stacks of its own.
#include "src/recorder/places.h"

#include "src/recorder/slots.h"
#include "src/recorder/store.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	NAP_NANOSECONDS = 20000,
	NAPS_FOR_A_STRANGER = 1000,
};

struct module {
	struct ch_recorded_module recorded;
	uint32_t id;
	uint64_t fingerprint; // of its build-id; 0 when it has none
	const struct link_map *map;
	struct ch_place *places;
	struct module *next;
};

struct ch_place *ch_places[1 << 15];
static struct module *modules;
static pid_t holder; // the process whose thread has the lock

struct guard {
	uint64_t signals;
	int saved_errno;
};

// No handler can run under the lock, to allocate or to jump away. Nothing is held across a fork,
// which could deadlock with the program's own handlers: all is consistent at every instant, so a
// child takes over a lock that its parent held. It waits a little first, in case it is of vfork.
// These are system calls because nanosleep would be a cancellation point.
static struct guard lock(void)
{
	struct guard guard = {.saved_errno = errno};
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &guard.signals,
	        sizeof(guard.signals));
	pid_t self = getpid(), seen = 0;
	for (unsigned naps = 0; !__atomic_compare_exchange_n(&holder, &seen, self, false,
	                                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
	     naps++) {
		syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
		if (seen == self || naps < NAPS_FOR_A_STRANGER)
			seen = 0;
	}
	if (seen) { // libunwind's own lock may have been left held too
		ch_step_stop();
		ch_header_flag(CH_RECORDER_CUT_SHORT);
	}
	return guard;
}

static void unlock(const struct guard *guard)
{
	__atomic_store_n(&holder, 0, __ATOMIC_RELEASE);
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &guard->signals, NULL, sizeof(guard->signals));
	errno = guard->saved_errno;
}

#define LOCKED __attribute__((cleanup(unlock), unused)) struct guard guard = lock()

static uint64_t fingerprint_of(const struct dl_phdr_info *info)
{
	for (unsigned i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		// NOLINTNEXTLINE(performance-no-int-to-ptr)
		const char *notes = (const char *)(info->dlpi_addr + segment->p_vaddr);
		uint64_t fingerprint, size = segment->p_type == PT_NOTE ? segment->p_memsz : 0;
		for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) + 4 + sizeof(fingerprint) <= size;) {
			const Elf64_Nhdr *note = (const void *)(notes + at);
			at += sizeof(*note) + (note->n_namesz + 3ul) / 4 * 4;
			if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4) {
				memcpy(&fingerprint, notes + at, sizeof(fingerprint));
				return fingerprint;
			}
			at += (note->n_descsz + 3ul) / 4 * 4;
		}
	}
	return 0;
}

// A library that comes back to its old address gets its old record, or a program that reloads one
// all day would fill the store.
static struct module *module_for(const struct ch_loaded *loaded)
{
	const struct dl_phdr_info *info = &loaded->info;
	const char *slash = strrchr(info->dlpi_name, '/'), *name = slash ? slash + 1 : info->dlpi_name;
	size_t length = strnlen(name, sizeof(modules->recorded.name) - 1);
	uint64_t fingerprint = fingerprint_of(info);
	struct module *module = modules;
	for (; module; module = module->next) {
		if (module->recorded.bias != info->dlpi_addr)
			continue;
		if (module->recorded.is_loaded && module->map == loaded->map)
			return module;
		if (fingerprint && module->fingerprint == fingerprint &&
		    strncmp(module->recorded.name, name, length + 1) == 0)
			break;
	}
	if (!module) {
		uint32_t id;
		if (!(module = ch_store_add(sizeof(*module), &id)))
			return NULL;
		module->recorded.bias = info->dlpi_addr;
		memcpy(module->recorded.name, name, length);
		module->id = id;
		module->fingerprint = fingerprint;
		module->next = modules;
		__atomic_store_n(&modules, module, __ATOMIC_RELEASE);
	}
	uintptr_t block = (uintptr_t)(module->map = loaded->map);
	ch_slot_set(block, ch_slot_take(block) | CH_RECORDER_WATCHED);
	__atomic_store_n(&module->recorded.is_loaded, true, __ATOMIC_RELEASE);
	return module;
}

const struct ch_place *ch_place_add(struct ch_registers frame)
{
	struct ch_loaded loaded;
	if (!ch_loader_find(frame.pc - 1, &loaded))
		return NULL;
	LOCKED;
	struct module *module = module_for(&loaded);
	if (!module)
		return NULL;
	struct ch_place **bucket = ch_place_bucket(frame.pc), *place = *bucket;
	while (place && (place->recorded.pc != frame.pc || place->recorded.module != module->id))
		place = place->next_in_bucket;
	if (!place) {
		uint32_t id;
		if (!(place = ch_store_add(sizeof(*place), &id)))
			return NULL;
		*place = (struct ch_place){.recorded = {frame.pc, module->id},
		                           .rule = ch_step_learn(&loaded, frame),
		                           .id = id,
		                           .is_own = loaded.map && loaded.map->l_ld == _DYNAMIC,
		                           .next_in_bucket = *bucket,
		                           .next_in_module = module->places};
		__atomic_store_n(&module->places, place, __ATOMIC_RELEASE);
		__atomic_store_n(bucket, place, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&place->key, frame.pc, __ATOMIC_RELEASE);
	return place;
}

struct ch_registers ch_place_step(struct ch_registers frame)
{
	struct ch_loaded loaded;
	if (!ch_loader_find(frame.pc - 1, &loaded))
		return (struct ch_registers){0};
	LOCKED;
	return ch_step(&loaded, frame);
}

void ch_places_unload(uintptr_t link_map)
{
	LOCKED;
	for (struct module *module = modules; module; module = module->next) {
		if ((uintptr_t)module->map != link_map)
			continue;
		for (struct ch_place *place = module->places; place; place = place->next_in_module)
			__atomic_store_n(&place->key, 0, __ATOMIC_RELAXED);
		module->recorded.is_loaded = false;
		module->map = NULL;
	}
}
