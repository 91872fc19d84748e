#include "src/engine/type/fit.h"

#include "src/engine/type/identify/judge.h"
#include "src/engine/type/readings.h"

// A struct must have this many fields that would hardly read so by chance.
enum {
	LEAST_GOOD = 12,
	SMALL_WORDS = 8,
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

struct ch_fitter {
	struct ch_scanner *scanner;
	candidate_list all;
	struct ch_map by_size;
	struct ch_arena arena;
};

static void add_described(struct ch_fitter *fitter)
{
	struct ch_type_catalog *catalog = fitter->scanner->catalog;
	CH_FOR_EACH (each, &catalog->sections) {
		const struct ch_section *section = *each;
		if (section->kind != CH_SECTION_LEAKED)
			continue;
		const struct ch_type *type = ch_symbols_probe_type(catalog->symbols, section->subject);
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
			CH_PUSH(&fitter->all, candidate);
	}
}

static void add_targets(struct ch_fitter *fitter, const struct ch_plan *plan, struct ch_map *seen)
{
	struct ch_scanner *scanner = fitter->scanner;
	for (size_t i = 0; i < plan->count; i++) {
		const struct ch_type *type = plan->slots[i].type;
		if (plan->slots[i].kind != CH_SLOT_POINTER || type->kind != CH_TYPE_STRUCT ||
		    !type->bare_name[0] || type->is_rust || !ch_map_add(seen, type->id))
			continue;
		const struct ch_type_facts *facts = ch_facts_of(scanner, type);
		if (facts->size >= CH_SMALLEST_FIT * scanner->word && !facts->is_polymorphic &&
		    !facts->is_library)
			CH_PUSH(&fitter->all, (struct candidate){.type = type});
	}
}

struct ch_fitter *ch_fitter_create(struct ch_scanner *scanner)
{
	struct ch_fitter *fitter = CH_NEW(struct ch_fitter);
	fitter->scanner = scanner;
	if (scanner->is_among_unreached)
		add_described(fitter);
	CH_AUTO_MAP seen = {0};
	for (size_t id = 0; id < scanner->catalog->facts.count; id++) {
		const struct ch_type_facts *facts = scanner->catalog->facts.items[id];
		if (facts && facts->plan)
			add_targets(fitter, facts->plan, &seen);
	}
	return fitter;
}

void ch_fitter_destroy(struct ch_fitter *fitter)
{
	if (!fitter)
		return;
	CH_ARRAY_RELEASE(&fitter->all);
	ch_map_release(&fitter->by_size);
	ch_arena_release(&fitter->arena);
	free(fitter);
}

static const struct candidates *candidates_for(struct ch_fitter *fitter, const struct ch_hit *hit)
{
	struct candidates *fitting = ch_map_get(&fitter->by_size, hit->size).pointer;
	if (fitting)
		return fitting;
	ch_will_change_shared();
	fitting = ch_map_at(&fitter->by_size, hit->size)->pointer = ch_arena_alloc(
	    &fitter->arena, 1, sizeof(*fitting) + MOST_CANDIDATES * sizeof(*fitting->items));
	CH_FOR_EACH (candidate, &fitter->all) {
		const struct ch_type_facts *facts = ch_facts_of(fitter->scanner, candidate->type);
		bool has_payload = candidate->section && (facts->is_flexible || facts->is_header);
		if (has_payload ? facts->size > hit->size
		                : !ch_index_is_block_of(fitter->scanner->index, hit, facts->size))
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

// A large struct often has a field or two that were never initialised.
static bool reads_well(struct ch_score score, unsigned least_good)
{
	return score.good >= least_good && 8 * (score.odd + score.bad) <= score.good;
}

// Small structs often start alike, with a list's links and a name. One whose last word is zero may
// be a shorter one that gets a block of the same size, and that no pointer is declared to lead to.
static bool may_be_shorter(struct ch_scanner *scanner, const struct ch_type *type,
                           const struct ch_hit *hit, const uint8_t *bytes)
{
	uint64_t size = ch_facts_of(scanner, type)->size, last = size - scanner->word;
	return size <= SMALL_WORDS * scanner->word && !ch_load(bytes + last, scanner->word) &&
	       ch_index_is_block_of(scanner->index, hit, last);
}

struct ch_identity ch_identify_by_fit(struct ch_fitter *fitter, const struct ch_hit *hit)
{
	enum {
		LARGEST = 64 << 10
	};
	struct ch_scanner *scanner = fitter->scanner;
	if (!fitter->all.count || hit->size > LARGEST)
		return CH_UNKNOWN;
	const struct candidates *fitting = candidates_for(fitter, hit);
	struct ch_view view = {hit->start, ch_index_bytes(scanner->index, hit->start, hit->size)};
	const struct ch_type *found = NULL;
	for (size_t i = 0; view.bytes && i < fitting->count; i++) {
		const struct candidate *candidate = &fitting->items[i];
		if (candidate->section) {
			if (candidate->valid && !ch_evaluate(candidate->valid, view))
				continue;
			if (!ch_map_get(&scanner->noted_sections, (uintptr_t)candidate->section).number) {
				struct ch_binding binding = ch_binding_for(scanner->catalog, candidate->type);
				ch_catalog_note(&binding, candidate->section);
				ch_map_add(&scanner->noted_sections, (uintptr_t)candidate->section);
			}
			return ch_identity_object(&scanner->typer, candidate->type, 0, CH_EVIDENCE_DECLARED);
		}
		struct ch_score score = ch_judge(&scanner->typer, candidate->type, view.bytes, false);
		if (!reads_well(score, LEAST_GOOD / 2))
			continue;
		score = ch_judge(&scanner->typer, candidate->type, view.bytes, true);
		if (!reads_well(score, LEAST_GOOD))
			continue;
		if (found || may_be_shorter(scanner, candidate->type, hit, view.bytes))
			return CH_UNKNOWN;
		found = candidate->type;
	}
	return found ? ch_identity_object(&scanner->typer, found, 0, CH_EVIDENCE_FIT) : CH_UNKNOWN;
}

static bool is_open(const struct ch_scanner *scanner, ch_block block)
{
	return !ch_arrival_of(scanner->graph, block).type && !ch_verdict_of(scanner, block);
}

void ch_set_fit(struct ch_scanner *scanner, ch_block block, const struct ch_type *type)
{
	struct ch_hit hit = ch_index_block(scanner->index, block);
	struct ch_identity identity = ch_identity_object(&scanner->typer, type, 0, CH_EVIDENCE_FIT);
	ch_set_verdict(scanner, block, ch_reading_for(scanner, NULL, &hit, identity, CH_ALL_ELEMENTS));
	CH_PUSH(&scanner->fitted, block);
}

static uint64_t key_of(const struct ch_scanner *scanner, struct ch_opaque_target target)
{
	return ch_key_pair(target.member, ch_blocks_size(scanner->graph->blocks, target.block));
}

// A block may have more odd fields where the same member leads to another of its size that fits.
static void fit_by_siblings(struct ch_scanner *scanner, const struct ch_map *fitted)
{
	CH_FOR_EACH (target, &scanner->opaque_targets) {
		const void *type = ch_map_get(fitted, key_of(scanner, *target)).constant;
		struct ch_hit hit = ch_index_block(scanner->index, target->block);
		const uint8_t *bytes = ch_index_bytes(scanner->index, hit.start, hit.size);
		if (!type || type == scanner || !bytes || !is_open(scanner, target->block))
			continue;
		struct ch_score score = ch_judge(&scanner->typer, type, bytes, true);
		if (score.good >= LEAST_GOOD && 3 * (score.odd + score.bad) <= score.good)
			ch_set_fit(scanner, target->block, type);
	}
}

void ch_fit_opaque_targets(struct ch_scanner *scanner)
{
	CH_AUTO(ch_fitter) *fitter = scanner->opaque_targets.count ? ch_fitter_create(scanner) : NULL;
	CH_AUTO_MAP fitted = {0}; // the scanner stands for several types
	CH_FOR_EACH (target, &scanner->opaque_targets) {
		struct ch_hit hit = ch_index_block(scanner->index, target->block);
		const struct ch_type *type =
		    is_open(scanner, target->block) ? ch_identify_by_fit(fitter, &hit).type : NULL;
		if (type)
			ch_set_fit(scanner, target->block, type);
	}
	CH_FOR_EACH (target, &scanner->opaque_targets) {
		uint32_t verdict = ch_verdict_of(scanner, target->block);
		const struct ch_identity *identity = &scanner->readings.items[verdict]->identity;
		if (identity->evidence != CH_EVIDENCE_FIT)
			continue;
		union ch_value *known = ch_map_at(&fitted, key_of(scanner, *target));
		known->constant = !known->constant || known->constant == identity->type
		                      ? (const void *)identity->type
		                      : scanner;
	}
	if (fitted.count)
		fit_by_siblings(scanner, &fitted);
}
