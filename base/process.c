#include "base/process.h"

#include <stdio.h>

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
	ch_warnings_release(&process->warnings);
	ch_arena_release(&process->arena);
	free(process);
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

static int compare_address(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct ch_module *module = item;
	return address < module->extent.start ? -1 : address >= module->extent.end;
}

const struct ch_module *ch_process_module(const struct ch_process *process, uint64_t address)
{
	if (!process->modules.count)
		return NULL;
	return bsearch(&address, process->modules.items, process->modules.count,
	               sizeof(struct ch_module), compare_address);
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
