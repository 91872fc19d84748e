#include "src/engine/type/identify/identity.h"

#include "src/engine/type/identify/judge.h"

struct ch_identity ch_identity_object(struct ch_typer *typer, const struct ch_type *type,
                                      uint64_t start, enum ch_evidence evidence)
{
	ch_name name = evidence == CH_EVIDENCE_PART ? 0 : ch_catalog_name(typer->catalog, type);
	return (struct ch_identity){.name = name, .type = type, .start = start, .evidence = evidence};
}

struct ch_identity ch_identity_array(struct ch_typer *typer, const struct ch_type *type,
                                     uint64_t start, uint64_t count, enum ch_evidence evidence)
{
	return (struct ch_identity){.name = ch_catalog_array_name(typer->catalog, type),
	                            .type = type,
	                            .start = start,
	                            .count = count,
	                            .evidence = evidence};
}

struct ch_identity ch_identity_of_pool(struct ch_typer *typer, const struct ch_type *type)
{
	struct ch_type_notes *notes = ch_notes(typer, type);
	if (!notes->pool_name) {
		ch_will_change_shared();
		notes->pool_name = ch_catalog_part_name(typer->catalog, type, "pool");
	}
	return (struct ch_identity){.name = notes->pool_name, .evidence = CH_EVIDENCE_POOL};
}

bool ch_identity_holds(struct ch_typer *typer, const struct ch_identity *identity, uint64_t offset,
                       const struct ch_type *target)
{
	if (!identity->type || !target || offset < identity->start)
		return false;
	offset -= identity->start;
	uint64_t size = ch_facts(typer, identity->type)->size;
	if (identity->count && size)
		offset %= size;
	return ch_type_holds_at(identity->type, offset, target);
}

// Whatever follows a header that ends with an open array is part of it, as a slab's slots are.
static bool heads(struct ch_typer *typer, const struct ch_identity *outer,
                  const struct ch_identity *inner)
{
	const struct ch_type_facts *facts = outer->type ? ch_facts(typer, outer->type) : NULL;
	return facts && facts->is_flexible && !outer->count && inner->count &&
	       inner->evidence == CH_EVIDENCE_DECLARED && inner->start >= outer->start + facts->size;
}

static bool includes(struct ch_typer *typer, const struct ch_identity *outer,
                     const struct ch_identity *inner)
{
	return outer->name && (ch_identity_holds(typer, outer, inner->start, inner->type) ||
	                       heads(typer, outer, inner));
}

static int compare_readings(struct ch_typer *typer, const struct ch_hit *hit,
                            const struct ch_identity *a, const struct ch_identity *b)
{
	const uint8_t *bytes = ch_index_bytes(typer->index, hit->start, hit->size);
	struct ch_score scores[2] = {0};
	const struct ch_identity *both[] = {a, b};
	for (int i = 0; i < 2; i++) {
		if (both[i]->evidence == CH_EVIDENCE_TEXT)
			scores[i].good = 1;
		else if (both[i]->type && bytes)
			scores[i] = ch_judge(typer, both[i]->type, bytes + both[i]->start, true);
	}
	return ch_score_compare(scores[0], scores[1]);
}

static bool is_text_over(struct ch_typer *typer, const struct ch_hit *hit,
                         const struct ch_identity *text, const struct ch_identity *record)
{
	return text->type && record->type && !text->start && !record->start &&
	       ch_facts(typer, text->type)->is_plain_char && ch_type_is_record(record->type) &&
	       ch_is_overlaid_by_text(record->type, ch_index_bytes(typer->index, hit->start, hit->size),
	                              hit->size);
}

struct ch_identity ch_identity_reconcile(struct ch_typer *typer, const struct ch_hit *hit,
                                         struct ch_identity first, struct ch_identity second)
{
	if (!second.name || first.name == second.name || includes(typer, &first, &second))
		return first;
	if (!first.name || includes(typer, &second, &first))
		return second;
	if (first.evidence >= CH_EVIDENCE_SHAPE || second.evidence >= CH_EVIDENCE_SHAPE)
		return first.evidence >= second.evidence ? first : second;

	if (is_text_over(typer, hit, &first, &second))
		return first;
	if (is_text_over(typer, hit, &second, &first))
		return second;

	// Bytes are what anything is made of, so a pointer to them contradicts nothing.
	bool is_bytes[] = {!first.type || ch_facts(typer, first.type)->is_bytes,
	                   !second.type || ch_facts(typer, second.type)->is_bytes};
	if (is_bytes[0] && is_bytes[1])
		return second.evidence > first.evidence ? second : first;
	if (is_bytes[0] && first.evidence != CH_EVIDENCE_TEXT)
		return second;
	if (is_bytes[1] && second.evidence != CH_EVIDENCE_TEXT)
		return first;

	int order = compare_readings(typer, hit, &first, &second);
	if (!order)
		order =
		    (second.evidence == CH_EVIDENCE_DECLARED) - (first.evidence == CH_EVIDENCE_DECLARED);
	return order > 0 ? first : order < 0 ? second : CH_UNKNOWN;
}
