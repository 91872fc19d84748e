#include "src/cli/account.h"
#include "src/cli/frag.h"
#include "src/cli/input.h"
#include "src/cli/print.h"
#include "src/cli/results.h"

#include <inttypes.h>
#include <string.h>

enum {
	USUAL_FRAMES = 64
};

static json_t *json_name(const struct ch_snapshot *snapshot, ch_name name)
{
	return ch_json_text(ch_snapshot_text(snapshot, name));
}

static json_t *json_unless_zero(uint32_t number)
{
	return number ? json_integer(number) : json_null();
}

static json_t *json_thread(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                           const struct ch_snapshot_thread *thread)
{
	json_t *frames = json_array();
	for (size_t i = 0; i < ch_cli_rows(cli, thread->frames.count, USUAL_FRAMES); i++) {
		const struct ch_snapshot_frame *frame = &thread->frames.items[i];
		json_t *row =
		    json_pack("{so sb}", "pc", ch_json_address(frame->pc), "inlined", (int)frame->inlined);
		json_object_set_new(row, "function", json_name(snapshot, frame->function));
		json_object_set_new(row, "file", json_name(snapshot, frame->file));
		json_object_set_new(row, "line", json_unless_zero(frame->line));
		json_object_set_new(row, "module", json_name(snapshot, frame->module));
		json_array_append_new(frames, row);
	}
	return json_pack("{so so}", "id", json_unless_zero(thread->id), "frames", frames);
}

static json_t *json_module(const struct ch_snapshot *snapshot,
                           const struct ch_snapshot_module *module)
{
	return json_pack("{so so so so ss?}", "path", json_name(snapshot, module->path), "build_id",
	                 json_name(snapshot, module->build_id), "start", ch_json_address(module->start),
	                 "end", ch_json_address(module->end), "debug", ch_debug_names[module->debug]);
}

json_t *ch_json_info(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	json_t *result = ch_json_totals(cli, snapshot);
	json_object_set_new(result, "format", json_name(snapshot, snapshot->format));
	json_object_set_new(result, "cpu", json_name(snapshot, snapshot->cpu));
	json_object_set_new(result, "program", json_name(snapshot, snapshot->program));
	json_object_set_new(result, "pid", json_unless_zero(snapshot->pid));
	json_object_set_new(result, "signal", json_unless_zero(snapshot->signal));
	json_object_set_new(result, "exception_code", json_unless_zero(snapshot->exception_code));
	json_object_set_new(result, "exception", json_name(snapshot, snapshot->exception_name));
	json_object_set_new(result, "fault_address",
	                    snapshot->has_fault_address ? ch_json_address(snapshot->fault_address)
	                                                : json_null());
	json_object_set_new(result, "memory", ch_json_account(snapshot));
	json_t *threads = json_array(), *modules = json_array();
	CH_FOR_EACH (thread, &snapshot->threads)
		json_array_append_new(threads, json_thread(cli, snapshot, thread));
	CH_FOR_EACH (module, &snapshot->modules)
		json_array_append_new(modules, json_module(snapshot, module));
	json_object_update_new(result, json_pack("{so so}", "threads", threads, "modules", modules));
	return result;
}

static const char *text_or(const struct ch_snapshot *snapshot, ch_name name, const char *otherwise)
{
	return name ? ch_snapshot_text(snapshot, name) : otherwise;
}

static void print_process(const struct ch_snapshot *snapshot)
{
	printf("process    %s", text_or(snapshot, snapshot->program, "unknown"));
	if (snapshot->pid)
		printf(", pid %u", snapshot->pid);
	printf(", %s%s%s", ch_snapshot_text(snapshot, snapshot->cpu), snapshot->cpu ? " " : "",
	       ch_snapshot_text(snapshot, snapshot->format));
	CH_FOR_EACH (allocator, &snapshot->allocators)
		printf(", %s", ch_snapshot_text(snapshot, allocator->name));
	if (snapshot->signal)
		printf("\nsignal     %u (%s)", snapshot->signal, strsignal(snapshot->signal));
	if (snapshot->exception_code)
		printf("\nexception  %#x", snapshot->exception_code);
	if (snapshot->exception_name)
		printf(" (%s)", ch_snapshot_text(snapshot, snapshot->exception_name));
	if (snapshot->has_fault_address)
		printf("%s 0x%" PRIx64,
		       snapshot->signal || snapshot->exception_code ? " at address" : "\nfault at  ",
		       snapshot->fault_address);
	putchar('\n');
}

static void print_frames(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                         const struct ch_snapshot_thread *thread)
{
	size_t shown = ch_cli_rows(cli, thread->frames.count, USUAL_FRAMES);
	for (size_t i = 0; i < shown; i++) {
		const struct ch_snapshot_frame *frame = &thread->frames.items[i];
		printf("  #%-3zu 0x%012" PRIx64 "  %s%s", i, frame->pc,
		       text_or(snapshot, frame->function, "?"), frame->inlined ? " (inlined)" : "");
		if (frame->file)
			ch_print(cli, CH_DIM, "  %s:%u", ch_base_name(ch_snapshot_text(snapshot, frame->file)),
			         frame->line);
		else if (frame->module)
			ch_print(cli, CH_DIM, "  in %s", ch_snapshot_text(snapshot, frame->module));
		putchar('\n');
	}
	if (shown < thread->frames.count)
		ch_print(cli, CH_DIM, "  (%s more)\n", ch_count_figure(thread->frames.count - shown).text);
	if (!thread->frames.count)
		puts("  its stack is not known");
}

static int compare_stacks(const struct ch_snapshot_thread *a, const struct ch_snapshot_thread *b)
{
	int order = CH_COMPARE(a->frames.count, b->frames.count);
	for (size_t i = 0; !order && i < a->frames.count; i++)
		order = CH_COMPARE(a->frames.items[i].pc, b->frames.items[i].pc);
	return order;
}

static int by_stack(const void *left, const void *right, void *context)
{
	const struct ch_snapshot_thread *threads = context;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	int order = compare_stacks(&threads[a], &threads[b]);
	return order ? order : CH_COMPARE(a, b);
}

// Gives each thread the index of the next with the same stack, or 0. The caller frees the result.
static size_t *link_equal_stacks(const struct ch_snapshot *snapshot, size_t first)
{
	struct ch_snapshot_thread *threads = snapshot->threads.items;
	size_t count = snapshot->threads.count, *next = ch_alloc(count, sizeof(*next));
	CH_AUTO_FREE size_t *sorted = ch_alloc(count, sizeof(*sorted));
	for (size_t i = first; i < count; i++)
		sorted[i - first] = i;
	qsort_r(sorted, count - first, sizeof(*sorted), by_stack, threads);
	for (size_t i = 1; i < count - first; i++) {
		if (compare_stacks(&threads[sorted[i - 1]], &threads[sorted[i]]) == 0)
			next[sorted[i - 1]] = sorted[i];
	}
	return next;
}

static void print_threads(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	const struct ch_snapshot_thread *threads = snapshot->threads.items;
	size_t count = snapshot->threads.count;
	// The thread that took the signal comes first, and stands alone.
	bool has_culprit = count && (snapshot->signal || snapshot->exception_code);
	const char *took = snapshot->signal ? ", which took the signal" : ", which took the exception";
	CH_AUTO_FREE size_t *next = link_equal_stacks(snapshot, has_culprit);
	CH_AUTO_FREE bool *is_shown = ch_alloc(count, sizeof(*is_shown));
	for (size_t i = 0; i < count; i++) {
		if (is_shown[i])
			continue;
		CH_AUTO_TEXT ids = {0};
		size_t alike = 1;
		ch_text_format(&ids, "%u", threads[i].id);
		for (size_t other = next[i]; other; other = next[other], alike++) {
			is_shown[other] = true;
			ch_text_format(&ids, ", %u", threads[other].id);
		}
		if (alike > 1)
			ch_print(cli, CH_BOLD, "\n%zu threads: %s\n", alike, ch_text_string(&ids));
		else
			ch_print(cli, CH_BOLD, "\nthread %s%s\n", ch_text_string(&ids),
			         !i && has_culprit ? took : "");
		print_frames(cli, snapshot, &threads[i]);
	}
}

static void print_modules(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	if (snapshot->modules.count)
		ch_print(cli, CH_DIM, "\n%-14s  %-8s  %-40s  module\n", "start", "debug", "build-id");
	CH_FOR_EACH (module, &snapshot->modules) {
		const char *debug = ch_debug_names[module->debug];
		printf("0x%012" PRIx64 "  %-8s  %-40s  %s\n", module->start, debug ? debug : "?",
		       text_or(snapshot, module->build_id, "-"), text_or(snapshot, module->path, "?"));
	}
}

struct ch_error *ch_run_info(struct ch_cli *cli)
{
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(ch_input_load(cli, cli->operands.items[0], CH_DETAIL_TOTALS, &snapshot));
	if (cli->options.json) {
		ch_json_print(ch_json_info(cli, snapshot));
		return NULL;
	}
	print_process(snapshot);
	ch_print_headline(cli, snapshot);
	ch_print_fragmentation_hint(snapshot);
	ch_print_account(cli, snapshot);
	print_threads(cli, snapshot);
	print_modules(cli, snapshot);
	return NULL;
}
