// A block is known by its vtable or its tag, by a [leaked] description, or as the one struct that
// its bytes fit beyond doubt. Those blocks go first, and their pointers type what they hold.
#include "src/engine/type/unreached.h"

#include "src/engine/type/identify/judge.h"
#include "src/engine/type/objects.h"
#include "src/engine/type/pointers.h"
#include "src/engine/type/rescan.h"

// A struct must have this many fields that would hardly read so by chance.
enum {
	LEAST_GOOD = 12,
	MOST_CANDIDATES = 64 // of one size
};

struct candidate {
	const struct ch_type *type;
	const struct ch_section *section; // of a description, or NULL
	const struct ch_formula *valid;
};

struct candidates {
	size_t count;
	struct candidate items[];
};

typedef CH_ARRAY(struct candidate) candidate_list;

struct finder {
	struct ch_scanner *scanner;
	candidate_list all;
	struct ch_map by_size;
	struct ch_arena arena;
};

static void add_described(struct finder *finder)
{
	struct ch_type_catalog *catalog = finder->scanner->catalog;
	CH_FOR_EACH (each, &catalog->sections) {
		const struct ch_section *section = *each;
		if (section->kind != CH_SECTION_LEAKED)
			continue;
		const struct ch_type *type = ch_symbols_find_type(catalog->symbols, section->subject);
		struct ch_binding binding = {.catalog = catalog};
		if (type && ch_catalog_facts(catalog, type)->size)
			binding = ch_binding_for(catalog, type);
		else
			ch_binding_fail(&binding, "the debug information does not define it");
		const struct ch_setting *valid = ch_setting_of(section, "valid");
		struct candidate candidate = {type, section,
		                              valid ? ch_expression_bind(&binding, valid->value) : NULL};
		if (binding.problem)
			ch_catalog_note(&binding, section);
		else
			CH_PUSH(&finder->all, candidate);
	}
}

// The structs that the reached blocks are, or have pointers to.
static void add_known_structs(struct finder *finder)
{
	struct ch_scanner *scanner = finder->scanner;
	CH_AUTO_MAP seen = {0};
	for (size_t i = 1; i < scanner->places.count; i++) {
		const struct ch_type *type = scanner->places.items[i]->target;
		if (!type || type->kind != CH_TYPE_STRUCT || !type->bare_name[0] ||
		    !ch_map_add(&seen, type->id))
			continue;
		const struct ch_type_facts *facts = ch_facts_of(scanner, type);
		if (facts->size >= 4 * scanner->word && !facts->is_polymorphic && !facts->is_library)
			CH_PUSH(&finder->all, (struct candidate){.type = type});
	}
}

static const struct candidates *candidates_for(struct finder *finder, const struct ch_hit *hit)
{
	union ch_value *known = ch_map_at(&finder->by_size, hit->size);
	if (known->pointer)
		return known->pointer;
	struct candidates *fitting = known->pointer = ch_arena_alloc(
	    &finder->arena, 1, sizeof(*fitting) + MOST_CANDIDATES * sizeof(*fitting->items));
	CH_FOR_EACH (candidate, &finder->all) {
		const struct ch_type_facts *facts = ch_facts_of(finder->scanner, candidate->type);
		bool has_payload = candidate->section && (facts->is_flexible || facts->is_header);
		if (has_payload ? facts->size > hit->size
		                : !ch_index_is_block_of(finder->scanner->index, hit, facts->size))
			continue;
		// Among too many, none could be the only one that fits.
		if (fitting->count == MOST_CANDIDATES) {
			while (fitting->count && !fitting->items[fitting->count - 1].section)
				fitting->count--;
			break;
		}
		fitting->items[fitting->count++] = *candidate;
	}
	return fitting;
}

static struct ch_identity identify_by_fit(struct finder *finder, const struct ch_hit *hit)
{
	enum {
		LARGEST = 64 << 10
	};
	struct ch_scanner *scanner = finder->scanner;
	if (!finder->all.count || hit->size > LARGEST)
		return CH_UNKNOWN;
	const struct candidates *fitting = candidates_for(finder, hit);
	struct ch_view view = {hit->start, ch_index_bytes(scanner->index, hit->start, hit->size)};
	const struct ch_type *found = NULL;
	for (size_t i = 0; view.bytes && i < fitting->count; i++) {
		const struct candidate *candidate = &fitting->items[i];
		if (candidate->section) {
			if (candidate->valid && !ch_evaluate(candidate->valid, view))
				continue;
			struct ch_binding binding = ch_binding_for(scanner->catalog, candidate->type);
			if (ch_map_add(&scanner->noted_sections, (uintptr_t)candidate->section))
				ch_catalog_note(&binding, candidate->section);
			return ch_identity_object(&scanner->typer, candidate->type, 0, CH_EVIDENCE_DECLARED);
		}
		struct ch_score score = ch_judge(&scanner->typer, candidate->type, view.bytes, false);
		if (score.bad || score.odd || score.good < LEAST_GOOD / 3)
			continue;
		score = ch_judge(&scanner->typer, candidate->type, view.bytes, true);
		if (score.bad || 8 * score.odd > score.good || score.good < LEAST_GOOD)
			continue;
		if (found)
			return CH_UNKNOWN;
		found = candidate->type;
	}
	return found ? ch_identity_object(&scanner->typer, found, 0, CH_EVIDENCE_FIT) : CH_UNKNOWN;
}

static void start_at(struct ch_scanner *scanner, const struct ch_hit *hit, uint32_t reading,
                     const struct ch_identity *part)
{
	uint32_t verdict = ch_verdict_of(scanner, hit->block);
	ch_add_first_edge(scanner, NULL, hit->block, 0, verdict ? verdict : reading);
	if (ch_reading_at(scanner, hit->block)->is_storage)
		CH_PUSH(&scanner->awaited, hit->block);
	else
		ch_scan_block(scanner, hit);
	if (part->evidence == CH_EVIDENCE_PART && !verdict)
		ch_visit_own_part(scanner, hit, part);
}

void ch_scan_unreached(struct ch_scanner *scanner)
{
	enum {
		STARTS_AT_ONCE = 1024
	};
	const struct ch_graph *graph = scanner->graph;
	struct finder finder = {.scanner = scanner};
	add_described(&finder);
	add_known_structs(&finder);
	size_t starts = 0;
	for (ch_block block = 0; block < graph->blocks->count; block++) {
		if (graph->entries[block].arrival)
			continue;
		struct ch_hit hit = ch_index_block(scanner->index, block);
		struct ch_identity identity = ch_identify_alone(&scanner->typer, &hit);
		if (!identity.evidence)
			identity = identify_by_fit(&finder, &hit);
		if (!identity.name || identity.evidence == CH_EVIDENCE_TEXT)
			continue;
		start_at(scanner, &hit, ch_reading_for(scanner, NULL, &hit, identity, CH_ALL_ELEMENTS),
		         &identity);
		if (++starts % STARTS_AT_ONCE == 0)
			ch_worklist_run(scanner, CH_TURN_TYPED);
	}
	ch_worklist_run(scanner, CH_TURN_SPARE);
	for (ch_block block = 0; block < graph->blocks->count; block++) {
		if (graph->entries[block].arrival)
			continue;
		struct ch_hit hit = ch_index_block(scanner->index, block);
		struct ch_identity part;
		start_at(scanner, &hit, ch_reading_alone(scanner, &hit, &part), &part);
		if (++starts % STARTS_AT_ONCE == 0)
			ch_worklist_run(scanner, CH_TURN_SPARE);
	}
	ch_drain(scanner);
	CH_ARRAY_RELEASE(&finder.all);
	ch_map_release(&finder.by_size);
	ch_arena_release(&finder.arena);
}
