// The minidump reader, and what it promises the later stages. core.c goes on to those.
#include "formats/dump.h"
#include "tests/fuzz/input.h"

static void check_memory(const struct ch_memory *memory, size_t file_size)
{
	uint64_t covered = 0, held = 0;
	CH_FOR_EACH (segment, &memory->segments) {
		if (segment->start < covered || segment->end <= segment->start ||
		    segment->present > segment->end - segment->start ||
		    (segment->start | segment->end | segment->present) % memory->word_size)
			abort();
		uint64_t word;
		if (segment->present &&
		    !ch_memory_word(memory, segment->start + segment->present - memory->word_size, &word))
			abort();
		covered = segment->end;
		held += segment->present;
	}
	if (held > file_size)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct ch_file file = {.fd = -1, .bytes = bytes, .size = size};
	CH_AUTO(ch_process) *process = NULL;
	if (size < 4 || memcmp(bytes, "MDMP", 4) != 0 || !succeeded(ch_dump_read(&file, &process)))
		return 0;
	check_memory(&process->memory, size);
	CH_FOR_EACH (module, &process->modules) {
		if (!module->path || ch_process_module(process, module->extent.start) != module)
			abort();
	}
	return 0;
}
