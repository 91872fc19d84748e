#include "symbols/symbols.h"

#include "symbols/dwarf/outline.h"
#include "symbols/files/context.h"
#include "symbols/frames/unwind.h"

#include <pthread.h>

static const char *keep(struct ch_symbols *symbols, const char *text)
{
	return text ? ch_arena_strdup(&symbols->arena, text) : NULL;
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

struct ch_symbols *ch_symbols_create(const struct ch_process *process,
                                     const struct ch_symbols_options *options)
{
	// Two dumps may be analysed at once.
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start_libelf);
	struct ch_symbols *symbols = CH_NEW(struct ch_symbols);
	symbols->process = process;
	symbols->images =
	    ch_arena_alloc(&symbols->arena, process->modules.count, sizeof(*symbols->images));
	const char **dirs = ch_arena_alloc(&symbols->arena, options->debug_dir_count, sizeof(*dirs));
	for (size_t i = 0; i < options->debug_dir_count; i++)
		dirs[i] = keep(symbols, options->debug_dirs[i]);
	symbols->options = *options;
	symbols->options.executable = keep(symbols, options->executable);
	symbols->options.sysroot = keep(symbols, options->sysroot);
	symbols->options.cache.folder = keep(symbols, options->cache.folder);
	symbols->options.debug_dirs = dirs;
	return symbols;
}

void ch_symbols_destroy(struct ch_symbols *symbols)
{
	if (!symbols)
		return;
	ch_unwinder_destroy(symbols->unwinder);
	for (size_t i = 0; i < symbols->process->modules.count; i++) {
		ch_image_release_units(&symbols->images[i]);
		ch_image_release(&symbols->images[i]);
	}
	struct ch_map *maps[] = {
	    &symbols->units,
	    &symbols->inline_namespaces,
	    &symbols->spellings,
	    &symbols->privacies,
	    &symbols->typedef_names,
	    &symbols->function_names,
	    &symbols->full_names,
	    &symbols->template_texts,
	    &symbols->die_types,
	    &symbols->types,
	    &symbols->declarations,
	    &symbols->vtables,
	    &symbols->function_classes,
	    &symbols->pc_infos,
	};
	for (size_t i = 0; i < CH_LENGTH(maps); i++)
		ch_map_release(maps[i]);
	CH_ARRAY_RELEASE(&symbols->unlocated);
	ch_debuginfod_release(&symbols->debuginfod);
	ch_arena_release(&symbols->arena);
	free(symbols);
}
