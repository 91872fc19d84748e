#include "heapwalk/common/unsupported.h"

#include "heapwalk/common/signatures.h"
#include "heapwalk/common/walker.h"

#include <elf.h>

enum {
	HEAP_SPAN = 2 // how far from its place, in the same unit, the first regions of a heap lie
};

typedef bool signature(const struct ch_memory *memory, struct ch_run at);

static const struct {
	const char *name;
	const char *modules[2]; // how the file's name starts
	// A runtime that is linked into the executable shows by a mapping of its shadow memory,
	// which has a fixed place on x86-64.
	struct ch_range shadow;
	uint16_t heaps[2]; // and so has its heap, in some release: the bits above the lowest 40
	signature *signatures[2];
} allocators[] = {
    {.name = "the malloc of musl before 1.2.1", .signatures = {ch_is_musl_bins}},
    {.name = "oneTBB's malloc", .modules = {"libtbbmalloc_proxy"}},
    {.name = "snmalloc", .modules = {"libsnmallocshim"}},
    {.name = "Hoard", .modules = {"libhoard"}},
    {.name = "hardened_malloc", .modules = {"libhardened_malloc"}},
    {.name = "the sanitizers' old Scudo",
     .modules = {"libclang_rt.scudo-", "libclang_rt.scudo_minimal"}},
    {.name = "Valgrind's malloc", .modules = {"vgpreload_memcheck", "vgpreload_massif"}},
    {.name = "AddressSanitizer's allocator",
     .modules = {"libasan.", "libclang_rt.asan"},
     .shadow = {0x8fff7000, 0x2008fff7000}},
    {.name = "HWAddressSanitizer's allocator", .modules = {"libhwasan.", "libclang_rt.hwasan"}},
    {.name = "LeakSanitizer's allocator", .modules = {"liblsan."}, .heaps = {0x50, 0x60}},
    {.name = "MemorySanitizer's allocator",
     .shadow = {0x10000000000, 0x100000000000},
     .heaps = {0x70}},
    {.name = "ThreadSanitizer's allocator",
     .modules = {"libtsan.", "libclang_rt.tsan"},
     .shadow = {0x8000000000, 0x10000000000},
     .heaps = {0x72, 0x7b}},
};

static bool has_mapping(const struct ch_process *process, struct ch_range range)
{
	const struct ch_segment *segment = ch_memory_segment(&process->memory, range.start);
	return segment && segment->start == range.start && segment->end == range.end;
}

// Sets the flag of each allocator whose signature lies in the run.
static void search_run(const struct ch_memory *memory, struct ch_run run, bool *found)
{
	signature *tests[2 * CH_LENGTH(allocators)];
	size_t owners[CH_LENGTH(tests)], count = 0;
	for (size_t i = 0; i < CH_LENGTH(tests); i++) {
		tests[count] = allocators[i / 2].signatures[i % 2];
		owners[count] = i / 2;
		count += tests[count] != NULL;
	}
	unsigned word = memory->word_size;
	for (uint64_t at = -run.address % word; at + CH_SIGNATURE_SIZE <= run.size; at += word) {
		if (!ch_load(run.bytes + at, 8))
			continue;
		struct ch_run rest = {run.address + at, run.size - at, run.bytes + at};
		for (size_t i = 0; i < count; i++)
			found[owners[i]] |= tests[i](memory, rest);
	}
}

// Holes do not end a run here, since a signature may have zeros in it.
static void search_variables(const struct ch_memory *memory, struct ch_range rest, bool *found)
{
	uint64_t end = rest.end;
	for (struct ch_run run; ch_memory_next_run(memory, &rest, &run);) {
		uint64_t longer =
		    CH_MIN(run.size + CH_SIGNATURE_REACH, end + CH_SIGNATURE_SIZE - run.address);
		if (ch_memory_bytes(memory, run.address, longer))
			run.size = longer;
		search_run(memory, run, found);
	}
}

// Returns a name for a sanitizer that only its allocator shows, if its place gives none.
static const char *place_sanitizer(const struct ch_process *process, bool *found)
{
	uint64_t region = ch_find_sanitizer_region(&process->memory);
	if (!region)
		return NULL;
	for (size_t i = 0; i < CH_LENGTH(allocators); i++)
		if (found[i] && strstr(allocators[i].name, "Sanitizer"))
			return NULL;
	bool is_fixed = region % (1 << 30) == 0;
	for (size_t i = 0;
	     is_fixed && process->cpu->elf_machine == EM_X86_64 && i < CH_LENGTH(allocators); i++) {
		for (size_t j = 0; j < CH_LENGTH(allocators[i].heaps); j++) {
			if (allocators[i].heaps[j] && (region >> 40) - allocators[i].heaps[j] < HEAP_SPAN) {
				found[i] = true;
				return NULL;
			}
		}
	}
	return is_fixed ? "a sanitizer's allocator" : "Scudo or a sanitizer's allocator";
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
	bool found[CH_LENGTH(allocators)];
	for (size_t i = 0; i < CH_LENGTH(allocators); i++)
		found[i] = ch_find_named_module(process, allocators[i].modules[0]) ||
		           ch_find_named_module(process, allocators[i].modules[1]) ||
		           has_mapping(process, allocators[i].shadow);
	CH_FOR_EACH (module, &process->modules) {
		ch_ranges variables = {0};
		ch_module_variables(process, module, &variables);
		CH_FOR_EACH (range, &variables)
			search_variables(&process->memory, *range, found);
		CH_ARRAY_RELEASE(&variables);
	}
	const char *unplaced = place_sanitizer(process, found);
	bool any = false;
	for (size_t i = 0; i < CH_LENGTH(allocators); i++) {
		if (found[i])
			ch_warn_of_unsupported(allocators[i].name, warnings);
		any |= found[i];
	}
	if (unplaced && !any)
		ch_warn_of_unsupported(unplaced, warnings);
	return any || unplaced;
}
