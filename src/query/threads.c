#include "src/query/threads.h"

#include <string.h>

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !ch_starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool is_runtime(const char *function, const char *module)
{
	static const char *const modules[] = {"libc.so",   "libc-",  "libpthread", "ld-",
	                                      "libstdc++", "libc++", NULL};
	static const char *const functions[] = {"__",    "_start",     "start_thread",          "clone",
	                                        "std::", "operator()", "execute_native_thread", NULL};
	// A demangled template function starts with its return type.
	return starts_with_any(ch_base_name(module), modules) || starts_with_any(function, functions) ||
	       strstr(function, " std::__invoke") || strstr(function, "__thread_proxy");
}

static const char *entry_function(const struct ch_snapshot *snapshot,
                                  const struct ch_snapshot_thread *thread)
{
	if (snapshot->pid && thread->id == snapshot->pid)
		return "main";
	for (size_t i = thread->frames.count; i-- > 0;) {
		const struct ch_snapshot_frame *frame = &thread->frames.items[i];
		const char *function = ch_snapshot_text(snapshot, frame->function);
		if (*function && !is_runtime(function, ch_snapshot_text(snapshot, frame->module)))
			return function;
	}
	return "thread";
}

static int compare_keys(const void *a, const void *b)
{
	return CH_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

const char **ch_thread_names(const struct ch_snapshot *snapshot, struct ch_arena *arena)
{
	size_t count = snapshot->threads.count;
	CH_AUTO_FREE uint64_t *order = ch_alloc(count, sizeof(*order));
	// Ids wrap around, so they are counted from the process's own.
	for (size_t i = 0; i < count; i++)
		order[i] = ch_key_pair(snapshot->threads.items[i].id - snapshot->pid, i);
	qsort(order, count, sizeof(*order), compare_keys);

	const char **names = ch_arena_alloc(arena, count, sizeof(*names));
	CH_AUTO_MAP namesakes = {0};
	for (size_t i = 0; i < count; i++) {
		uint32_t thread = order[i];
		const char *function = entry_function(snapshot, &snapshot->threads.items[thread]);
		unsigned number =
		    ++ch_map_at(&namesakes, ch_hash_bytes(function, strlen(function)))->number;
		CH_AUTO_FREE char *numbered = ch_format("%s #%u", function, number);
		names[thread] = ch_arena_strdup(arena, number > 1 ? numbered : function);
	}
	return names;
}
