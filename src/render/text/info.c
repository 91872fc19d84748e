#include "src/render/text/info.h"

#include "base/units.h"
#include "src/query/folded_stack.h"
#include "src/render/text/account.h"
#include "src/render/text/frag.h"
#include "src/render/text/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
	USUAL_FRAMES = 64
};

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

static void print_frame(const struct ch_display *display, const struct ch_snapshot *snapshot,
                        const struct ch_snapshot_thread *thread, size_t number)
{
	const struct ch_snapshot_frame *frame = &thread->frames.items[number];
	printf("  #%-3zu 0x%012" PRIx64 "  %s%s", number, frame->pc,
	       text_or(snapshot, frame->function, "?"), frame->inlined ? " (inlined)" : "");
	if (frame->file)
		ch_print(display, CH_DIM, "  %s:%u", ch_base_name(ch_snapshot_text(snapshot, frame->file)),
		         frame->line);
	else if (frame->module)
		ch_print(display, CH_DIM, "  in %s", ch_snapshot_text(snapshot, frame->module));
	putchar('\n');
}

static void print_repeats(const struct ch_display *display, const struct ch_frame_run *run)
{
	CH_AUTO_FREE char *frames =
	    run->length > 1 ? ch_format("#%zu to #%zu repeat", run->first, run->first + run->length - 1)
	                    : ch_format("#%zu repeats", run->first);
	ch_print(display, CH_DIM, "  (%s %s more time%s)\n", frames,
	         ch_count_figure(run->times - 1).text, run->times > 2 ? "s" : "");
}

static void print_frames(const struct ch_display *display, const struct ch_snapshot *snapshot,
                         const struct ch_snapshot_thread *thread)
{
	CH_AUTO(ch_folded_stack) *stack = ch_folded_stack_create(thread);
	size_t room = ch_display_rows(display, thread->frames.count, USUAL_FRAMES), next = 0;
	CH_FOR_EACH (run, &stack->runs) {
		for (; room && next < run->first + run->length; room--)
			print_frame(display, snapshot, thread, next++);
		if (next < run->first + run->length)
			break;
		if (run->times > 1)
			print_repeats(display, run);
		next = run->first + run->length * run->times;
	}
	if (next < thread->frames.count)
		ch_print(display, CH_DIM, "  (%s more)\n",
		         ch_count_figure(thread->frames.count - next).text);
	if (stack->is_cut)
		puts("  the stack goes on, but is too deep to unwind further");
	if (!thread->frames.count)
		puts("  its stack is not known");
}

static void print_threads(const struct ch_display *display, const struct ch_snapshot *snapshot,
                          const struct ch_thread_group *group)
{
	const char *took = snapshot->signal ? ", which took the signal" : ", which took the exception";
	CH_AUTO_TEXT ids = {0};
	CH_FOR_EACH (id, &group->ids)
		ch_text_format(&ids, "%s%u", ids.length ? ", " : "", *id);
	if (group->ids.count > 1)
		ch_print(display, CH_BOLD, "\n%zu threads: %s\n", group->ids.count, ch_text_string(&ids));
	else
		ch_print(display, CH_BOLD, "\nthread %s%s\n", ch_text_string(&ids),
		         group->has_faulted ? took : "");
	print_frames(display, snapshot, group->first);
}

static void print_modules(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	if (snapshot->modules.count)
		ch_print(display, CH_DIM, "\n%-14s  %-8s  %-40s  module\n", "start", "debug", "build-id");
	CH_FOR_EACH (module, &snapshot->modules) {
		const char *debug = ch_debug_names[module->debug];
		printf("0x%012" PRIx64 "  %-8s  %-40s  %s\n", module->start, debug ? debug : "?",
		       text_or(snapshot, module->build_id, "-"), text_or(snapshot, module->path, "?"));
	}
}

void ch_print_info(const struct ch_display *display, const struct ch_snapshot *snapshot,
                   const struct ch_thread_groups *threads)
{
	print_process(snapshot);
	ch_print_headline(display, snapshot);
	ch_print_fragmentation_hint(snapshot);
	ch_print_account(display, snapshot);
	CH_FOR_EACH (group, &threads->list)
		print_threads(display, snapshot, group);
	print_modules(display, snapshot);
}
