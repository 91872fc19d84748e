// The rules that walkers share, on a made-up x86-64 process. Each test builds the situation whose
// answer it expects.
#include "heapwalk/common/calls_in_flight.h"
#include "heapwalk/common/report.h"
#include "heapwalk/common/search.h"

#include <criterion/criterion.h>
#include <elf.h>
#include <signal.h>

enum {
	PAGE = 4096,
	PROGRAM = 0x10000,
	LIBRARY = 0x20000, // a page of code, and one of variables
	LIBC = 0x30000,
	LOADER = 0x40000,
	STACK = 0x50000,
	TOP = STACK + PAGE / 2,
	HEAP = 0x60000, // two pages, of which the dump holds the first
	ABSENT = HEAP + PAGE,
	UNMAPPED = 0x70000,
	RECORD = HEAP + 0x100,
	RECORD_SIZE = 64,
	FRAME_WORDS = 64,
};

// DWARF numbers in the System V ABI. Of these, a call preserves only rbx and rsp.
enum {
	RDX = 1,
	RBX = 3,
	RSI = 4,
	RSP = 7
};

static uint64_t stack[PAGE / 8];
static struct ch_process process;
static struct ch_heap *heap;
static struct ch_walk walk;
static struct ch_call_rules rules;
static struct ch_calls calls;

static void add_module(const char *path, uint64_t start)
{
	struct ch_module module = {
	    .path = path, .extent = {start, start + 2 * PAGE}, .has_headers = true};
	ch_ranges_add(&module.data, start + PAGE, module.extent.end);
	CH_PUSH(&process.modules, module);
}

static void set_up(void)
{
	static const uint8_t zeros[PAGE];
	static const uint64_t auxv[] = {AT_BASE, LOADER, AT_NULL, 0};
	process = (struct ch_process){.cpu = ch_cpu_for_elf(EM_X86_64, 8),
	                              .memory.word_size = 8,
	                              .auxv = ch_cursor_over((const uint8_t *)auxv, sizeof(auxv))};
	CH_PUSH(&process.memory.segments,
	        (struct ch_segment){STACK, STACK + PAGE, (const uint8_t *)stack, .present = PAGE});
	CH_PUSH(&process.memory.segments,
	        (struct ch_segment){HEAP, HEAP + 2 * PAGE, zeros, .present = PAGE});
	add_module("/bin/program", PROGRAM);
	add_module("/lib/libtoy.so.1", LIBRARY);
	add_module("/lib/libc.so.6", LIBC);
	add_module("/lib/ld-linux-x86-64.so.2", LOADER);
	heap = CH_NEW(struct ch_heap);
	walk = (struct ch_walk){.process = &process,
	                        .allocator.name = "toy",
	                        .warnings = &heap->warnings,
	                        .findings = &heap->findings,
	                        .arena = &heap->arena};
	rules = (struct ch_call_rules){
	    .library = "libtoy", .least = CH_CALL_NEARBY, .frame_words = FRAME_WORDS};
}

static void tear_down(void)
{
	ch_calls_release(&calls);
	ch_heap_destroy(heap);
	CH_FOR_EACH (module, &process.modules)
		CH_ARRAY_RELEASE(&module->data);
	CH_ARRAY_RELEASE(&process.modules);
	CH_ARRAY_RELEASE(&process.threads);
	ch_memory_release(&process.memory);
}

TestSuite(walk_report, .init = set_up, .fini = tear_down);
TestSuite(walk_search, .init = set_up, .fini = tear_down);
TestSuite(calls_in_flight, .init = set_up, .fini = tear_down);

static void assert_only_warning(const char *code, const char *message)
{
	cr_assert_eq(heap->findings.count, 0);
	cr_assert_eq(heap->warnings.count, 1);
	cr_assert_str_eq(heap->warnings.items[0].code, code);
	cr_assert_str_eq(heap->warnings.items[0].message, message);
}

Test(walk_report, a_word_is_missing_only_if_it_was_mapped)
{
	cr_assert(!ch_walk_is_missing(&walk, ABSENT - 8));
	cr_assert(ch_walk_is_missing(&walk, ABSENT - 4));
	cr_assert(ch_walk_is_missing(&walk, ABSENT));
	cr_assert(!ch_walk_is_missing(&walk, UNMAPPED));
	cr_assert(!ch_walk_is_missing(&walk, 0));
}

Test(walk_report, a_structure_is_damaged_unless_the_dump_may_lack_it)
{
	static const struct {
		uint64_t address;
		bool lacks_memory, lacks_mappings, is_damage;
	} cases[] = {
	    {RECORD, .is_damage = true},
	    {UNMAPPED, .is_damage = true},
	    {0, .is_damage = true},
	    {ABSENT, .is_damage = false},
	    {RECORD, .lacks_memory = true},
	    {UNMAPPED, .lacks_memory = true},
	    {0, .lacks_memory = true},
	    {UNMAPPED, .lacks_mappings = true},
	    {RECORD, .lacks_mappings = true, .is_damage = true},
	    {0, .lacks_mappings = true, .is_damage = true},
	};
	for (size_t i = 0; i < CH_LENGTH(cases); i++) {
		walk.partial = false;
		walk.lacks_memory = cases[i].lacks_memory;
		process.lacks_mappings = cases[i].lacks_mappings;
		ch_walk_report_structure(&walk, cases[i].address, "table %d", 7);
		cr_assert(walk.partial);
		cr_assert_eq(heap->findings.count, cases[i].is_damage, "case %zu", i);
		if (cases[i].is_damage) {
			const struct ch_finding *finding = heap->findings.items;
			cr_assert(finding->kind == CH_DAMAGE_STRUCTURE && finding->address == cases[i].address);
			cr_assert_str_eq(finding->allocator, "toy");
			cr_assert_str_eq(finding->message, "table 7");
			cr_assert_eq(heap->warnings.count, 0);
		} else {
			assert_only_warning("missing-memory", "toy: table 7");
		}
		heap->findings.count = 0;
		ch_warnings_release(&heap->warnings);
	}
}

Test(walk_report, a_double_free_stands_in_a_partial_dump)
{
	process.partial = walk.lacks_memory = true;
	ch_walk_report(&walk, (struct ch_finding){.kind = CH_DAMAGE_DOUBLE_FREE}, "twice");
	cr_assert(walk.partial && heap->findings.count == 1 && !heap->warnings.count);
	cr_assert_eq(heap->findings.items[0].kind, CH_DAMAGE_DOUBLE_FREE);
}

Test(walk_report, findings_are_bounded)
{
	for (int i = 0; i < 2 * CH_MOST_FINDINGS; i++)
		ch_walk_report_structure(&walk, RECORD, "table %d", i);
	cr_assert_eq(heap->findings.count, CH_MOST_FINDINGS);
}

Test(walk_report, an_unknown_layout_is_no_corruption)
{
	ch_walk_warn_unreadable(&walk, "no root");
	cr_assert(walk.partial);
	assert_only_warning("unreadable-heap", "toy: no root");
	ch_warnings_release(&heap->warnings);
	process.partial = true;
	ch_walk_warn_unreadable(&walk, "no root");
	assert_only_warning("missing-memory", "toy: no root");
}

Test(walk_search, a_scan_gives_the_whole_words_that_are_not_zero)
{
	stack[0] = stack[1] = stack[3] = stack[5] = stack[CH_LENGTH(stack) - 1] = 9;
	ch_ranges more = {0};
	ch_ranges_add(&more, STACK + PAGE - 8, UNMAPPED);
	struct ch_scan scan = {&process.memory, {STACK + 1, STACK + 5 * 8 + 7}, .ranges = &more};
	const uint64_t expected[] = {STACK + 8, STACK + 3 * 8, STACK + PAGE - 8};
	for (size_t i = 0; i < CH_LENGTH(expected); i++)
		cr_assert(ch_scan_next(&scan) && scan.address == expected[i] && scan.value == 9);
	cr_assert(!ch_scan_next(&scan));
	CH_ARRAY_RELEASE(&more);
}

Test(walk_search, an_item_is_found_by_each_of_its_addresses)
{
	ch_ranges items = {0};
	cr_assert_null(CH_ITEM_AT(&items, 1));
	for (uint64_t start = 10; start < 100; start += 10)
		ch_ranges_add(&items, start, start + 7);
	for (uint64_t at = 0; at < 110; at++) {
		const struct ch_range *item = CH_ITEM_AT(&items, at);
		cr_assert_eq(item, at >= 10 && at < 100 && at % 10 < 7 ? &items.items[at / 10 - 1] : NULL);
	}
	CH_ARRAY_RELEASE(&items);
}

// Valid until the next one is added. All threads share one stack.
static struct ch_thread *add_thread(uint64_t pc)
{
	CH_PUSH(&process.threads, (struct ch_thread){.id = 1000 + process.threads.count,
	                                             .has_registers = true,
	                                             .pc = pc,
	                                             .registers[RSP] = TOP});
	return &process.threads.items[process.threads.count - 1];
}

static uint64_t *stack_word(int index)
{
	return &stack[(TOP - STACK) / 8 + index];
}

static void find_in(uint64_t module)
{
	ch_calls_release(&calls);
	calls = ch_calls_find(&process, ch_process_module(&process, module), &rules);
}

static enum ch_call_evidence evidence(void)
{
	find_in(LIBRARY);
	return calls.threads.count ? calls.threads.items[0].evidence : CH_CALL_NO_EVIDENCE;
}

static bool holds_record(void)
{
	find_in(LIBRARY);
	return ch_calls_may_hold(&calls, RECORD, RECORD_SIZE);
}

Test(calls_in_flight, evidence_grows_as_the_allocators_code_comes_nearer)
{
	struct ch_thread *thread = add_thread(LIBC);
	*stack_word(0) = LIBRARY + PAGE; // a variable, and so no return address
	*stack_word(32) = LIBRARY;
	cr_assert_eq(evidence(), CH_CALL_NO_EVIDENCE);
	thread->registers[RBX] = LIBRARY;
	cr_assert_eq(evidence(), CH_CALL_NEARBY);
	thread->registers[RBX] = 0;
	*stack_word(31) = LIBRARY;
	cr_assert_eq(evidence(), CH_CALL_NEARBY);
	thread->pc = LOADER;
	cr_assert_eq(evidence(), CH_CALL_BINDING);
	*stack_word(0) = LIBRARY;
	cr_assert_eq(evidence(), CH_CALL_CALLER);
	cr_assert(!calls.is_seen);
	thread->pc = LIBRARY;
	cr_assert_eq(evidence(), CH_CALL_RUNNING);
	cr_assert(calls.is_seen);
}

Test(calls_in_flight, a_loader_that_waits_binds_nothing)
{
	add_thread(LOADER)->is_in_system_call = true;
	cr_assert_eq(evidence(), CH_CALL_NO_EVIDENCE);
}

Test(calls_in_flight, a_thread_with_too_little_evidence_holds_nothing)
{
	add_thread(LIBC)->registers[RBX] = RECORD;
	cr_assert(!holds_record());
	*stack_word(5) = LIBRARY;
	cr_assert(holds_record());
	rules.least = CH_CALL_CALLER;
	cr_assert(!holds_record());
}

Test(calls_in_flight, a_call_holds_what_is_in_its_frames)
{
	struct ch_thread *thread = add_thread(LIBRARY);
	for (int i = -20; i < FRAME_WORDS + 4; i++) {
		*stack_word(i) = RECORD;
		cr_assert_eq(holds_record(), i >= -128 / 8 && i < FRAME_WORDS, "word %d", i);
		*stack_word(i) = 0;
	}
	// The red zone is now that of a function of the C library.
	thread->pc = LIBC;
	*stack_word(0) = LIBRARY;
	*stack_word(-1) = RECORD;
	cr_assert(!holds_record());
}

Test(calls_in_flight, only_an_address_inside_the_structure_counts)
{
	struct ch_thread *thread = add_thread(LIBRARY);
	for (int i = -2; i < RECORD_SIZE + 2; i++) {
		thread->registers[RDX] = RECORD + i;
		cr_assert_eq(holds_record(), i >= 0 && i < RECORD_SIZE, "offset %d", i);
	}
}

Test(calls_in_flight, a_system_call_leaves_only_preserved_registers)
{
	struct ch_thread *thread = add_thread(LIBC);
	*stack_word(0) = LIBRARY;
	thread->is_in_system_call = true;
	thread->registers[RDX] = RECORD;
	cr_assert(!holds_record());
	thread->registers[RBX] = RECORD;
	cr_assert(holds_record());
}

Test(calls_in_flight, where_any_thread_counts_the_frames_of_a_waiting_one_do_not)
{
	rules.least = CH_CALL_NO_EVIDENCE;
	struct ch_thread *thread = add_thread(LIBC);
	*stack_word(3) = RECORD;
	cr_assert(holds_record());
	thread->is_in_system_call = true;
	cr_assert(!holds_record());
	*stack_word(0) = LIBRARY;
	cr_assert(holds_record());
}

Test(calls_in_flight, a_thread_that_aborts_is_outside)
{
	process.signal = SIGABRT;
	struct ch_thread *thread = add_thread(LIBC);
	*stack_word(5) = LIBRARY;
	thread->registers[RBX] = RECORD;
	// The arguments of tgkill.
	thread->registers[RSI] = thread->id;
	thread->registers[RDX] = SIGABRT;
	cr_assert(holds_record());
	thread->is_in_system_call = true;
	cr_assert(!holds_record());
	thread->registers[RSI]++; // the signal came from elsewhere
	cr_assert(holds_record());
}

Test(calls_in_flight, a_fault_on_damage_excuses_nothing)
{
	process.signal = SIGSEGV;
	add_thread(LIBRARY)->registers[RBX] = RECORD;
	cr_assert(holds_record());
	rules.faults_on_damage = true;
	cr_assert(!holds_record() && calls.is_seen);
	add_thread(LIBRARY)->registers[RBX] = RECORD; // only the first thread took the signal
	cr_assert(holds_record());
}

Test(calls_in_flight, a_thread_that_the_dump_lacks_may_hold_anything)
{
	cr_assert(holds_record());
	add_thread(PROGRAM);
	cr_assert(!holds_record());
	add_thread(0)->has_registers = false;
	cr_assert(holds_record() && !calls.is_seen);
}

Test(calls_in_flight, so_may_calls_that_are_too_many_to_read)
{
	rules.frame_words = 1 << 19;
	add_thread(LIBRARY);
	add_thread(LIBRARY);
	cr_assert(!holds_record());
	add_thread(LIBRARY);
	cr_assert(holds_record());
}

Test(calls_in_flight, with_no_module_the_library_is_found_by_name)
{
	add_thread(PROGRAM);
	add_thread(LIBRARY);
	calls = ch_calls_find(&process, NULL, &rules);
	cr_assert(calls.is_seen && calls.threads.count == 1);
	cr_assert_eq(calls.threads.items[0].thread->pc, LIBRARY);
}

Test(calls_in_flight, a_linked_in_allocator_warns_only_once_it_has_excused_something)
{
	add_thread(PROGRAM)->registers[RBX] = RECORD;
	find_in(PROGRAM);
	cr_assert(ch_calls_may_hold(&calls, RECORD, RECORD_SIZE));
	cr_assert(!ch_calls_excuse(&calls, RECORD + RECORD_SIZE, RECORD_SIZE));
	ch_calls_warn(&calls, &walk, "one block may be wrong");
	cr_assert_eq(heap->warnings.count, 0);

	cr_assert(ch_calls_excuse(&calls, RECORD, RECORD_SIZE));
	ch_calls_warn(&calls, &walk, "one block may be wrong");
	assert_only_warning("heap-in-flux",
	                    "toy: a thread was inside malloc or free; one block may be wrong");
	cr_assert(!walk.partial);
}
