#include "heapwalk/tcmalloc/debug.h"

#include "base/text.h"
#include "heapwalk/tcmalloc/state.h"

enum {
	SAMPLES = 4096,
	HEADER_WORDS = 4,  // the size, an offset, the magic, and how it was allocated
	TRAILER_WORDS = 2, // the size and the magic again
};

static bool has_word(const struct ch_memory *memory, uint64_t address, uint64_t expected)
{
	uint64_t word;
	return ch_memory_word(memory, address, &word) && word == expected;
}

static bool is_wrapped(const struct ch_memory *memory, uint64_t object, uint64_t room)
{
	const uint64_t magic = 0xdeadbeef, word = memory->word_size;
	uint64_t size, data = object + HEADER_WORDS * word;
	return has_word(memory, object + 2 * word, magic) && ch_memory_word(memory, object, &size) &&
	       size < room && room - size >= (HEADER_WORDS + TRAILER_WORDS) * word &&
	       has_word(memory, data + size, size) && has_word(memory, data + size + word, magic);
}

bool ch_tc_is_debug_build(const struct ch_walk *walk)
{
	CH_FOR_EACH (module, &walk->process->modules) {
		if (ch_module_is_named(module, CH_TC_LIBRARY) &&
		    strstr(ch_base_name(module->path), "_debug"))
			return true;
	}
	size_t count = 0, next = 0, wrapped = 0;
	CH_FOR_EACH (stretch, &walk->stretches)
		count += stretch->live.count;
	CH_FOR_EACH (stretch, &walk->stretches) {
		const struct ch_blocks *live = &stretch->live;
		for (; next < live->count; next += count / SAMPLES + 1)
			wrapped +=
			    is_wrapped(&walk->process->memory, live->address[next], ch_blocks_size(live, next));
		next -= live->count;
	}
	return wrapped > 1;
}
