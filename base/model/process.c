#include "base/model/process.h"

#include "base/text.h"

#include <stdio.h>

void ch_residency_release(struct ch_residency *residency)
{
	CH_ARRAY_RELEASE(&residency->pages);
	CH_ARRAY_RELEASE(&residency->forced);
}

void ch_process_destroy(struct ch_process *process)
{
	if (!process)
		return;
	CH_FOR_EACH (thread, &process->threads)
		CH_ARRAY_RELEASE(&thread->vector_state);
	CH_FOR_EACH (module, &process->modules)
		CH_ARRAY_RELEASE(&module->data);
	CH_ARRAY_RELEASE(&process->threads);
	CH_ARRAY_RELEASE(&process->modules);
	ch_memory_release(&process->memory);
	ch_residency_release(&process->residency);
	ch_warnings_release(&process->warnings);
	ch_arena_release(&process->arena);
	free(process);
}

void ch_process_drop_null_page(struct ch_process *process)
{
	if (ch_memory_drop_null_page(&process->memory))
		return;
	process->partial = true;
	ch_warn(&process->warnings, CH_WARNING_CORRUPT_DUMP,
	        "the dump has memory at address 0, which nearly always means that it is damaged; that "
	        "page was not read");
}

uint64_t ch_process_auxv(const struct ch_process *process, uint64_t type)
{
	for (struct ch_cursor in = process->auxv; in.left;) {
		uint64_t key = ch_cursor_uint(&in, process->cpu->word_size);
		uint64_t value = ch_cursor_uint(&in, process->cpu->word_size);
		if (key == type)
			return value;
	}
	return 0;
}

const struct ch_module *ch_process_module(const struct ch_process *process, uint64_t address)
{
	const struct ch_module *modules = process->modules.items;
	size_t low = 0, high = process->modules.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (modules[middle].extent.start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	// The nearest may be the vdso, inside the one that is wanted.
	for (size_t back = 1; back <= CH_MIN(low, 2); back++) {
		if (address < modules[low - back].extent.end)
			return &modules[low - back];
	}
	return NULL;
}

// Without its headers, take the module's writable mappings and the anonymous one that follows.
void ch_module_variables(const struct ch_process *process, const struct ch_module *module,
                         ch_ranges *ranges)
{
	CH_FOR_EACH (range, &module->data)
		ch_ranges_add(ranges, range->start, range->end);
	for (uint64_t at = module->extent.start; !module->has_headers && at <= module->extent.end;) {
		const struct ch_segment *segment = ch_memory_segment(&process->memory, at);
		if (!segment)
			break;
		if (segment->access & CH_WRITE && (at < module->extent.end || !segment->path))
			ch_ranges_add(ranges, segment->start, segment->end);
		at = segment->end;
	}
	ch_ranges_normalize(ranges);
}

void ch_module_build_id(const struct ch_module *module, char hex[2 * CH_MAX_BUILD_ID + 1])
{
	hex[0] = '\0';
	for (size_t i = 0; i < module->build_id_size; i++)
		snprintf(hex + 2 * i, 3, "%02x", module->build_id[i]);
	size_t length = 2 * module->build_id_size;
	if (module->pdb_age)
		snprintf(hex + length, 2 * CH_MAX_BUILD_ID + 1 - length, "%x", module->pdb_age);
}

bool ch_module_is_c_library(const struct ch_module *module)
{
	static const char *const names[] = {"libc.so",  "libc-2.",   "libm.so",       "libm-2.",
	                                    "ld-linux", "ld-2.",     "libpthread.so", "libpthread-2.",
	                                    "ld-musl-", "libc.musl-"};
	for (size_t i = 0; module->path && i < CH_LENGTH(names); i++) {
		if (ch_starts_with(ch_base_name(module->path), names[i]))
			return true;
	}
	return false;
}
