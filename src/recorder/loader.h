// Questions to the dynamic loader that neither allocate nor disturb dlerror(), as dlsym would.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct ch_definition {
	void *address; // NULL when there is none
	const struct link_map *module;
};

// These three are for start-up, when the list of modules is the order in which they are searched.

// The function that the program would call without the recorder, as with RTLD_NEXT.
struct ch_definition ch_loader_next(const char *name);
// The function of a module that is searched before the recorder.
struct ch_definition ch_loader_earlier(const char *name);
// Hides the recorder's own functions of these names from all later look-ups.
void ch_loader_withdraw(const char *const *names, size_t count);

struct ch_loaded {
	struct dl_phdr_info info;
	const struct link_map *map; // NULL when the loader does not tell
};

// The module that holds the address. From glibc 2.35 on, it takes no lock.
bool ch_loader_find(uintptr_t address, struct ch_loaded *ret);

// The segment that holds the address, or NULL.
const Elf64_Phdr *ch_segment_of(const struct dl_phdr_info *module, uintptr_t address);

void ch_loader_start(void);
