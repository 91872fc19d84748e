#include "src/engine/summary/facts.h"

#include "src/engine/summary/account.h"

static const char *module_name(const struct ch_process *process, const struct ch_module *module)
{
	const char *backslash = process->os == CH_OS_WINDOWS ? strrchr(module->path, '\\') : NULL;
	return backslash ? backslash + 1 : ch_base_name(module->path);
}

static void add_thread(const struct ch_process *process, struct ch_symbols *symbols,
                       const struct ch_thread *thread, struct ch_snapshot *snapshot)
{
	struct ch_names *names = &snapshot->names;
	struct ch_snapshot_thread copy = {.id = thread->id};
	struct ch_frames frames = ch_symbols_unwind(symbols, thread);
	for (size_t i = 0; i < frames.count; i++) {
		const struct ch_frame *frame = &frames.items[i];
		const char *module = frame->module ? module_name(process, frame->module) : NULL;
		CH_PUSH(&copy.frames, (struct ch_snapshot_frame){
		                          .pc = frame->pc,
		                          .function = ch_names_add_safe(names, frame->function),
		                          .file = ch_names_add_safe(names, frame->file),
		                          .module = ch_names_add_safe(names, module),
		                          .line = frame->line,
		                          .inlined = frame->inlined,
		                          .is_signal = frame->is_signal,
		                      });
	}
	CH_PUSH(&snapshot->threads, copy);
}

static void add_module(struct ch_symbols *symbols, const struct ch_module *module,
                       struct ch_snapshot *snapshot)
{
	char build_id[2 * CH_MAX_BUILD_ID + 1];
	ch_module_build_id(module, build_id);
	CH_PUSH(&snapshot->modules, (struct ch_snapshot_module){
	                                .path = ch_names_add_safe(&snapshot->names, module->path),
	                                .build_id = ch_names_add(&snapshot->names, build_id),
	                                .start = module->extent.start,
	                                .end = module->extent.end,
	                                .debug = ch_symbols_survey(symbols, module),
	                            });
}

void ch_describe_modules(const struct ch_process *process, struct ch_symbols *symbols,
                         struct ch_snapshot *snapshot)
{
	CH_FOR_EACH (module, &process->modules)
		add_module(symbols, module, snapshot);
}

void ch_describe_process(const struct ch_process *process, const struct ch_heap *heap,
                         const struct ch_pools *pools, struct ch_symbols *symbols,
                         const ch_held_ranges *held_ranges, const struct ch_used_pages *used,
                         struct ch_snapshot *snapshot)
{
	struct ch_names *names = &snapshot->names;
	snapshot->format = ch_names_add(names, process->format);
	snapshot->cpu = ch_names_add(names, process->cpu->name);
	snapshot->program =
	    ch_names_add_safe(names, process->executable ? process->executable->path : process->name);
	snapshot->pid = process->pid;
	snapshot->signal = process->signal;
	snapshot->exception_code = process->exception_code;
	snapshot->exception_name = ch_names_add_safe(names, process->exception_name);
	snapshot->has_fault_address = process->has_fault_address;
	snapshot->fault_address = process->fault_address;
	CH_FOR_EACH (allocator, &heap->allocators) {
		CH_PUSH(&snapshot->allocators,
		        (struct ch_snapshot_allocator){ch_names_add(names, allocator->name),
		                                       allocator->live, allocator->cached, allocator->free,
		                                       allocator->overhead});
	}
	CH_FOR_EACH (thread, &process->threads)
		add_thread(process, symbols, thread, snapshot);
	ch_describe_modules(process, symbols, snapshot);
	ch_account_memory(process, heap, pools, symbols, held_ranges, used, snapshot);
}
