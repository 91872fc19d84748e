#include "src/engine/type/precedents.h"

#include "src/engine/type/identify/judge.h"
#include "src/engine/type/pointers.h"

enum {
	TABLE_BITS = 12
};

// All that the answer rests on.
struct key {
	uint64_t vtable; // 0 for a plain struct
	uint64_t size;
	uint64_t place; // with the pointer's way and flags
	uint64_t link;  // the type that a link lies in
	uint32_t link_offset;
};

struct ch_precedent {
	struct key key;
	uint32_t kind, reading;
};

// NULL if the block's bytes are missing.
static inline const uint8_t *make_key(const struct ch_scanner *scanner,
                                      const struct ch_pointer *pointer, const struct ch_hit *hit,
                                      struct key *key)
{
	const struct ch_slot_place *place = pointer->place;
	const uint8_t *bytes = ch_index_bytes(scanner->index, hit->start, hit->size);
	if (!bytes || hit->offset || hit->size < scanner->word)
		return NULL;
	*key = (struct key){.vtable = place->leads_to_vtables ? ch_load(bytes, scanner->word) : 0,
	                    .size = hit->size,
	                    .place = ch_key_pair(place->id, pointer->way << 8 | pointer->flags),
	                    .link = place->slot->link ? pointer->used : 0,
	                    .link_offset = pointer->spare};
	return bytes;
}

static struct ch_precedent *entry_for(const struct ch_scanner *scanner, const struct key *key)
{
	uint64_t mixed = key->vtable + (key->size << 40) + (key->place >> 32) + key->link;
	return &scanner->precedents[mixed * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS)];
}

bool ch_follow_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const struct ch_hit *hit)
{
	struct key key;
	const uint8_t *bytes = scanner->precedents ? make_key(scanner, pointer, hit, &key) : NULL;
	if (!bytes || ch_verdict_of(scanner, hit->block))
		return false;
	const struct ch_precedent *known = entry_for(scanner, &key);
	if (known->key.vtable != key.vtable || known->key.size != key.size ||
	    known->key.place != key.place || known->key.link != key.link ||
	    known->key.link_offset != key.link_offset)
		return false;
	if (!key.vtable && (ch_typer_vtable(&scanner->typer, bytes) ||
	                    !ch_is_plausible(&scanner->typer, pointer->place->target, bytes)))
		return false;
	ch_arrive(scanner, pointer, hit, known->kind, known->reading);
	return true;
}

// Nothing that starts with the struct could be taken for it.
static bool is_plain_struct(struct ch_scanner *scanner, const struct ch_slot_place *place,
                            const struct ch_identity *identity)
{
	return (identity->evidence == CH_EVIDENCE_POINTER || identity->evidence == CH_EVIDENCE_OWNED) &&
	       identity->type == place->target && identity->type->kind == CH_TYPE_STRUCT &&
	       !ch_facts_of(scanner, identity->type)->dispatch &&
	       !ch_type_is_prefix(&scanner->typer, identity->type);
}

void ch_set_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_hit *hit, uint32_t kind, uint32_t reading)
{
	struct ch_slot_place *place = pointer->place;
	const struct ch_identity *identity = &scanner->readings.items[reading].identity;
	if (hit->offset || !identity->type || identity->start || identity->count ||
	    place->slot->count_count || !scanner->index->sole_allocator ||
	    ch_verdict_of(scanner, hit->block))
		return;
	place->leads_to_vtables |= identity->evidence == CH_EVIDENCE_VTABLE;
	uint64_t size = ch_facts_of(scanner, identity->type)->size;
	bool is_decided = place->leads_to_vtables ? identity->evidence == CH_EVIDENCE_VTABLE
	                                          : is_plain_struct(scanner, place, identity);
	struct key key;
	const uint8_t *bytes = make_key(scanner, pointer, hit, &key);
	if (!is_decided || !bytes || !size || ch_index_fit(scanner->index, hit, size) != CH_FIT_EXACT)
		return;
	// A class with no DWARF goes by the pointer's type, and is judged by more than its first word.
	const struct ch_vtable *vtable = ch_typer_vtable(&scanner->typer, bytes);
	if (place->leads_to_vtables ? !vtable || vtable->type != identity->type : vtable != NULL)
		return;
	if (!scanner->precedents)
		scanner->precedents = ch_alloc(1 << TABLE_BITS, sizeof(*scanner->precedents));
	*entry_for(scanner, &key) = (struct ch_precedent){key, kind, reading};
}
