#include "tests/fuzz/common/checks.h"

#include "formats/dump.h"
#include "formats/snapshot.h"
#include "src/engine/contents.h"
#include "src/engine/inspect.h"
#include "tests/fuzz/input.h"

static void check_memory(const struct ch_memory *memory, size_t file_size)
{
	uint64_t covered = CH_LOWEST_ADDRESS, held = 0;
	CH_FOR_EACH (segment, &memory->segments) {
		REQUIRE(segment->start >= covered && segment->end > segment->start);
		REQUIRE(ch_memory_is_addressable(memory, segment->start, segment->end - segment->start));
		REQUIRE(segment->present <= segment->end - segment->start);
		uint8_t last;
		REQUIRE(!segment->present ||
		        (segment->start % memory->word_size == 0 &&
		         ch_memory_read(memory, segment->start + segment->present - 1, 1, &last)));
		covered = segment->end;
		held += segment->present;
	}
	REQUIRE(held <= file_size);
}

void fuzz_check_dump(const uint8_t *bytes, size_t size)
{
	const struct ch_file file = {.fd = -1, .bytes = bytes, .size = size};
	CH_AUTO(ch_process) *process = NULL;
	if (!size || !succeeded(ch_dump_read(&file, &process)))
		return;
	check_memory(&process->memory, size);
	// Only a core may be cut in the middle of a word.
	bool is_core = strcmp(process->format, "core") == 0;
	CH_FOR_EACH (segment, &process->memory.segments)
		REQUIRE((segment->start | segment->end | (is_core ? 0 : segment->present)) %
		                process->memory.word_size ==
		            0 ||
		        (is_core && !segment->present));
	CH_FOR_EACH (module, &process->modules) {
		REQUIRE(module->path && module->build_id_size <= CH_MAX_BUILD_ID);
		REQUIRE(module->extent.start >= CH_LOWEST_ADDRESS);
		REQUIRE(ch_process_module(process, module->extent.start) == module);
	}
	REQUIRE(!process->partial || process->warnings.count || process->has_only_stacks);
}

void fuzz_check_analysis(const struct ch_process *process, const char *executable, uint64_t watch)
{
	const struct ch_analysis_options options = {.symbols.executable = executable,
	                                            .detail = CH_DETAIL_GRAPH,
	                                            .jobs = 1,
	                                            .names_damage = watch / 8 % 2,
	                                            .watch = watch};
	CH_AUTO(ch_analysis) *analysis = NULL;
	if (!succeeded(ch_analysis_create(process, &options, &analysis)))
		return;
	// `check` adds damaged blocks to the live ones, and never saves or sums its snapshot.
	struct ch_error *error = options.names_damage ? NULL : ch_snapshot_check(analysis->snapshot);
	if (error)
		fprintf(stderr, "%s\n", error->message);
	REQUIRE(!error);
	ch_inspection_destroy(ch_inspect(analysis, watch, 100));
	if (!watch)
		return;
	struct ch_duplicates duplicates;
	ch_duplicates_find(analysis, &duplicates);
	ch_duplicates_release(&duplicates);
}

void fuzz_check_stages(const struct ch_file *file)
{
	CH_AUTO(ch_process) *process = NULL;
	if (!succeeded(ch_dump_read(file, &process)))
		return;
	check_memory(&process->memory, file->size);
	CH_FOR_EACH (module, &process->modules) {
		module->path = "";
		module->build_id_size = 0;
	}
	fuzz_check_analysis(process, NULL, 0);
}
