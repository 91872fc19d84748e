#include "heapwalk/unsupported.h"

#include "base/text.h"

static const struct {
	const char *name;
	const char *modules[2]; // how the file's name starts
	// A runtime that is linked into the executable shows by a mapping of its shadow memory,
	// which has a fixed place on x86-64.
	struct ch_range shadow;
} allocators[] = {
    {.name = "musl's malloc", .modules = {"ld-musl-", "libc.musl-"}},
    {.name = "oneTBB's malloc", .modules = {"libtbbmalloc_proxy"}},
    {.name = "snmalloc", .modules = {"libsnmallocshim"}},
    {.name = "Hoard", .modules = {"libhoard"}},
    {.name = "hardened_malloc", .modules = {"libhardened_malloc"}},
    {.name = "Scudo", .modules = {"libclang_rt.scudo"}},
    {.name = "Valgrind's malloc", .modules = {"vgpreload_memcheck", "vgpreload_massif"}},
    {.name = "AddressSanitizer's allocator",
     .modules = {"libasan.", "libclang_rt.asan"},
     .shadow = {0x8fff7000, 0x2008fff7000}},
    {.name = "HWAddressSanitizer's allocator", .modules = {"libhwasan.", "libclang_rt.hwasan"}},
    {.name = "LeakSanitizer's allocator", .modules = {"liblsan."}},
    {.name = "MemorySanitizer's allocator", .shadow = {0x10000000000, 0x100000000000}},
    {.name = "ThreadSanitizer's allocator",
     .modules = {"libtsan.", "libclang_rt.tsan"},
     .shadow = {0x8000000000, 0x10000000000}},
};

static bool has_module(const struct ch_process *process, const char *prefix)
{
	CH_FOR_EACH (module, &process->modules) {
		if (prefix && module->path && ch_starts_with(ch_base_name(module->path), prefix))
			return true;
	}
	return false;
}

static bool has_mapping(const struct ch_process *process, struct ch_range range)
{
	const struct ch_segment *segment = ch_memory_segment(&process->memory, range.start);
	return segment && segment->start == range.start && segment->end == range.end;
}

void ch_warn_of_unsupported(const char *allocator, ch_warnings *warnings)
{
	ch_warn(warnings, CH_WARNING_UNSUPPORTED_ALLOCATOR,
	        "the process uses %s, which coreheap cannot walk; its blocks are left out", allocator);
}

bool ch_warn_of_unsupported_allocators(const struct ch_process *process, ch_warnings *warnings)
{
	static const char *const system_heaps[] = {
	    [CH_OS_WINDOWS] = "the Windows heap",
	    [CH_OS_MACOS] = "macOS's malloc",
	    [CH_OS_OTHER] = "the allocator of a system other than Linux",
	};
	if (process->os != CH_OS_LINUX) {
		ch_warn_of_unsupported(system_heaps[process->os], warnings);
		return true;
	}
	bool found = false;
	for (size_t i = 0; i < CH_LENGTH(allocators); i++) {
		if (!has_module(process, allocators[i].modules[0]) &&
		    !has_module(process, allocators[i].modules[1]) &&
		    !has_mapping(process, allocators[i].shadow))
			continue;
		ch_warn_of_unsupported(allocators[i].name, warnings);
		found = true;
	}
	return found;
}
