// The context is a variable of the C library, which is the loader too. It starts with a secret, as
// does each area on its list. Areas also follow one another from the start of a mapping, behind a
// guard page, so they are found even where the context is lost.
#include "heapwalk/common/search.h"
#include "heapwalk/musl/state.h"

#include <elf.h>
#include <inttypes.h>

// In words, from the context's flag that it is set up. Where the size of a page is not fixed, that
// comes between the secret and the flag.
enum {
	FIRST_AREA_WORD = 6,
	LAST_AREA_WORD = 7,
	USAGE_WORD = 9 + CH_MUSL_CLASSES,
	CONTEXT_WORDS = USAGE_WORD + CH_MUSL_CLASSES + 10,
};

struct finder {
	struct ch_musl *musl;
	uint64_t secret;
	uint64_t flag; // its address
	struct ch_map known;
};

static uint64_t load(const struct ch_memory *memory, uint64_t address, unsigned size)
{
	uint64_t value = 0;
	return ch_memory_read(memory, address, size, &value) ? value : 0;
}

static bool is_area(const struct ch_memory *memory, uint64_t address, uint64_t secret)
{
	uint64_t word = memory->word_size, count = (CH_MUSL_PAGE - 8 - 2 * word) / (4 * word + 8);
	return address % CH_MUSL_PAGE == 0 && load(memory, address, 8) == secret &&
	       load(memory, address + 8 + word, 4) == count;
}

static bool try_context(struct finder *finder, uint64_t flag, uint64_t context)
{
	const struct ch_memory *memory = finder->musl->memory;
	uint64_t word = memory->word_size, secret = load(memory, context, 8);
	uint64_t areas = flag + 8 + (FIRST_AREA_WORD - 1) * word;
	if (!(secret >> 16) || (!is_area(memory, load(memory, areas, word), secret) &&
	                        !is_area(memory, load(memory, areas + word, word), secret)))
		return false;
	finder->secret = secret;
	finder->flag = flag;
	finder->musl->context = context;
	return true;
}

static bool search_module(struct finder *finder, const struct ch_module *module)
{
	const struct ch_memory *memory = finder->musl->memory;
	ch_ranges variables = {0};
	ch_module_variables(finder->musl->walk->process, module, &variables);
	bool found = false;
	for (struct ch_scan scan = {.memory = memory, .ranges = &variables};
	     !found && ch_scan_next(&scan);) {
		found = (uint32_t)scan.value == 1 &&
		        (try_context(finder, scan.address, scan.address - 8) ||
		         try_context(finder, scan.address, scan.address - 8 - memory->word_size));
	}
	CH_ARRAY_RELEASE(&variables);
	return found;
}

static void find_context(struct finder *finder)
{
	struct ch_musl *musl = finder->musl;
	const struct ch_process *process = musl->walk->process;
	uint64_t loader = ch_process_auxv(process, AT_BASE);
	musl->module = ch_process_module(process, loader ? loader : ch_process_auxv(process, AT_ENTRY));
	if (musl->module) {
		search_module(finder, musl->module);
		return;
	}
	CH_FOR_EACH (module, &process->modules) {
		if (search_module(finder, module)) {
			musl->module = module;
			return;
		}
	}
}

static bool add_area(struct finder *finder, uint64_t address)
{
	if (!ch_map_add(&finder->known, address))
		return false;
	CH_PUSH(&finder->musl->areas, address);
	return true;
}

static void follow_list(struct finder *finder)
{
	struct ch_musl *musl = finder->musl;
	uint64_t last = load(musl->memory, finder->flag + LAST_AREA_WORD * 8, 8);
	uint64_t link = finder->flag + FIRST_AREA_WORD * 8;
	for (uint64_t area; (area = load(musl->memory, link, 8)); link = area + 8) {
		bool is_sound = is_area(musl->memory, area, finder->secret);
		// A new area is put on the list before it is filled in.
		if (!is_sound && (area == last || link == last + 8) &&
		    ch_calls_excuse(&musl->calls, area, CH_MUSL_PAGE))
			return;
		if (!is_sound || !add_area(finder, area)) {
			ch_walk_report_structure(musl->walk, ch_walk_is_missing(musl->walk, area) ? area : link,
			                         "the list of its pages of records breaks off at %#" PRIx64
			                         "; blocks may be missing",
			                         area);
			return;
		}
	}
	if (!ch_map_get(&finder->known, last).number)
		ch_walk_report_structure(musl->walk, link,
		                         "the list of its pages of records ends early, at %#" PRIx64
		                         "; blocks may be missing",
		                         link);
}

// With no context, an area is proved by a group that points back at one of its records.
static uint64_t secret_of(const struct ch_memory *memory, uint64_t area)
{
	uint64_t secret = load(memory, area, 8);
	if (!secret || !is_area(memory, area, secret))
		return 0;
	for (uint64_t i = 0; i < CH_MUSL_RECORDS; i++) {
		uint64_t record = area + CH_MUSL_AREA_HEADER + i * CH_MUSL_RECORD;
		uint64_t group = load(memory, record + 16, 8);
		if (group % CH_MUSL_UNIT == 0 && group - area >= CH_MUSL_PAGE &&
		    load(memory, group, 8) == record)
			return secret;
	}
	return 0;
}

static bool may_hold_areas(const struct ch_segment *segment)
{
	return !segment->path && segment->access & CH_WRITE && segment->present;
}

static void search_mappings(struct finder *finder)
{
	const struct ch_memory *memory = finder->musl->memory;
	CH_FOR_EACH (segment, &memory->segments) {
		if (!finder->secret && may_hold_areas(segment))
			finder->secret = secret_of(memory, segment->start);
	}
	CH_FOR_EACH (segment, &memory->segments) {
		// One area that is overwritten does not hide those after it.
		for (uint64_t at = segment->start, misses = 0;
		     finder->secret && may_hold_areas(segment) && at < segment->end && misses < 2;
		     at += CH_MUSL_PAGE) {
			misses = is_area(memory, at, finder->secret) ? 0 : misses + 1;
			if (!misses)
				add_area(finder, at);
		}
	}
}

static bool is_named_musl(const struct ch_module *module)
{
	return module &&
	       (ch_module_is_named(module, "ld-musl-") || ch_module_is_named(module, "libc.musl-") ||
	        strstr(module->path, "-linux-musl/"));
}

bool ch_musl_find_areas(struct ch_musl *musl)
{
	struct ch_walk *walk = musl->walk;
	struct finder finder = {.musl = musl};
	find_context(&finder);
	if (musl->memory->word_size != 8) {
		if (musl->context)
			ch_walk_warn_unsupported(walk, "32-bit musl's malloc");
		return false;
	}
	if (musl->context) {
		musl->usage = finder.flag + USAGE_WORD * 8;
		ch_ranges_add(&walk->allocator.managed, musl->context, finder.flag + CONTEXT_WORDS * 8);
		ch_musl_find_calls(musl);
		follow_list(&finder);
	}
	if (!musl->context || walk->partial)
		search_mappings(&finder);
	ch_map_release(&finder.known);

	if (!musl->context && musl->areas.count) {
		ch_musl_find_calls(musl);
		ch_walk_warn_unreadable(walk, "its context cannot be found; blocks may be missing");
	} else if (!musl->context && is_named_musl(musl->module) &&
	           !ch_warnings_have(walk->warnings, CH_WARNING_UNSUPPORTED_ALLOCATOR)) {
		ch_walk_warn_unreadable(walk, "its records cannot be found, so no block of it is listed");
	}
	return musl->areas.count;
}
