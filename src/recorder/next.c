#include "src/recorder/next.h"

#include "src/recorder/loader.h"
#include "src/recorder/sampler.h"
#include "src/recorder/slots.h"
#include "src/recorder/step.h"
#include "src/recorder/store.h"

#include <errno.h>
#include <string.h>

struct ch_next ch_next;

static const struct {
	const char *name;
	ch_entry **next;
} entries[] = {
#define MAKES(name, ...) {#name, &ch_next.to_##name},
#define NEWS MAKES
#define STORES MAKES
#define RESIZES MAKES
#define FREES MAKES
#include "src/recorder/entries.def"
    {"dlopen", &ch_next.to_dlopen},
};

enum {
	ENTRY_COUNT = sizeof(entries) / sizeof(*entries)
};

// What nobody else defines is withdrawn. A program that asks for mallocx then learns the truth,
// and a library that is loaded later with an allocator or a C++ runtime of its own gets that.
static void find_entries(void)
{
	static const char *absent[ENTRY_COUNT];
	size_t count = 0;
	for (size_t i = 0; i < ENTRY_COUNT; i++) {
		*entries[i].next = (ch_entry *)ch_loader_next(entries[i].name).address;
		if (!*entries[i].next)
			absent[count++] = entries[i].name;
	}
	ch_loader_withdraw(absent, count);
}

static bool is_standard_operator(const char *name)
{
	const struct link_map *module = ch_loader_next(name).module;
	return module && !ch_loader_earlier(name).address &&
	       (strstr(module->l_name, "/libstdc++.so") || strstr(module->l_name, "/libc++"));
}

// The C++ library's operators would come back through malloc and free, and do the work twice.
static void shorten_operators(void)
{
	static const char *const names[] = {"_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"};
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		if (!is_standard_operator(names[i]))
			return;
	}
	ch_next.instead_of_new = ch_next.to_malloc;
	ch_next.to__ZdlPv = ch_next.to__ZdaPv = ch_next.to_free;
	ch_next.to__ZdlPvm = ch_next.to__ZdaPvm = ch_next.to_free;
}

static void find_allocator(void)
{
	struct ch_definition allocator = ch_loader_next("malloc");
	uintptr_t address = ch_header.allocator = (uintptr_t)allocator.address;
	struct ch_loaded loaded;
	if (allocator.module == ch_loader_next("__libc_start_main").module ||
	    !ch_loader_find(address, &loaded))
		return;
	const Elf64_Phdr *code = ch_segment_of(&loaded.info, address);
	ch_next.allocator_start = loaded.info.dlpi_addr + code->p_vaddr;
	ch_next.allocator_size = code->p_memsz;
}

static uintptr_t private_malloc(CH_PARAMETERS)
{
	return (uintptr_t)ch_store_add(a, &(uint32_t){0});
}

static uintptr_t private_calloc(CH_PARAMETERS)
{
	return private_malloc(a * b, 0, 0, 0, 0, 0);
}

// What libunwind allocates must not show among the program's blocks.
static void start_libunwind(void)
{
	ch_entry *real_malloc = ch_next.to_malloc, *real_calloc = ch_next.to_calloc;
	ch_next.to_malloc = private_malloc;
	ch_next.to_calloc = private_calloc;
	ch_step_start();
	ch_next.to_malloc = real_malloc;
	ch_next.to_calloc = real_calloc;
}

__attribute__((constructor)) void ch_start(void)
{
	if (ch_header.flags)
		return;
	ch_header_flag(CH_RECORDER_STARTING);
	int saved = errno;
	ch_loader_start();
	find_entries();
	void *earlier = ch_loader_earlier("malloc").address;
	if (earlier) {
		ch_header.allocator = (uintptr_t)earlier;
	} else {
		shorten_operators();
		find_allocator();
		start_libunwind();
	}
	ch_header.interval = ch_sampler_interval();
	ch_slots_start(ch_header.interval);
	ch_store_start();
	ch_header_flag(earlier ? CH_RECORDER_OUTRANKED : CH_RECORDER_RECORDING);
	errno = saved;
}
