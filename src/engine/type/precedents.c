#include "src/engine/type/precedents.h"

#include "src/engine/type/identify/judge.h"
#include "src/engine/type/pointers.h"
#include "src/engine/type/stated.h"

enum {
	MOST_PRECEDENTS = 1 << 15
};

// All that the answer rests on. A later pointer has the reading and the offset for the first two.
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
	uint32_t arrival : 31;   // for the two
	uint32_t has_checks : 1; // the type has pointers, which could make it implausible
};

static inline struct key key_for(const struct ch_pointer *pointer, uint64_t vtable, uint64_t size)
{
	const struct ch_slot_place *place = pointer->place;
	return (struct key){.vtable = vtable,
	                    .size = size,
	                    .place = ch_key_pair(place->id, pointer->way << 8 | pointer->flags),
	                    .link = place->slot->link ? pointer->used : 0,
	                    .link_offset = pointer->spare};
}

// NULL if the block's bytes are missing.
static inline const uint8_t *make_key(const struct ch_scanner *scanner,
                                      const struct ch_pointer *pointer, const struct ch_hit *hit,
                                      struct key *key)
{
	const struct ch_slot_place *place = pointer->place;
	const uint8_t *bytes = ch_index_bytes(scanner->index, hit->start, hit->size);
	if (!bytes || hit->offset || hit->size < scanner->word)
		return NULL;
	*key = key_for(pointer, place->leads_to_vtables ? ch_load_word(bytes, scanner->word) : 0,
	               hit->size);
	return bytes;
}

// Where the key is, or else a free entry.
static inline struct ch_precedent *entry_for(const struct ch_precedents *all, const struct key *key)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t mixed =
	    (key->place + key->link + key->link_offset) * odd + key->vtable + (key->size << 20);
	for (size_t at = mixed * odd >> 40;; at++) {
		struct ch_precedent *entry = &all->items[at & (all->capacity - 1)];
		if (!entry->kind || (entry->key.vtable == key->vtable && entry->key.size == key->size &&
		                     entry->key.place == key->place && entry->key.link == key->link &&
		                     entry->key.link_offset == key->link_offset))
			return entry;
	}
}

static void add(struct ch_precedents *all, struct ch_precedent precedent)
{
	if (all->count == MOST_PRECEDENTS || (all->count && entry_for(all, &precedent.key)->kind))
		return;
	ch_will_change_shared();
	if (2 * ++all->count > all->capacity) {
		struct ch_precedents old = *all;
		all->capacity = CH_MAX(2 * old.capacity, 256);
		all->items = ch_alloc(all->capacity, sizeof(*all->items));
		for (size_t i = 0; i < old.capacity; i++) {
			if (old.items[i].kind)
				*entry_for(all, &old.items[i].key) = old.items[i];
		}
		free(old.items);
	}
	*entry_for(all, &precedent.key) = precedent;
}

bool ch_follow_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const struct ch_hit *hit)
{
	struct key key;
	const uint8_t *bytes = scanner->precedents.count ? make_key(scanner, pointer, hit, &key) : NULL;
	if (!bytes || ch_verdict_of(scanner, hit->block))
		return false;
	const struct ch_precedent *known = entry_for(&scanner->precedents, &key);
	if (!known->kind)
		return false;
	if (!key.vtable &&
	    (ch_typer_vtable(&scanner->typer, bytes) ||
	     (known->has_checks && !ch_is_plausible(&scanner->typer, pointer->place->target, bytes))))
		return false;
	if (ch_has_stated_objects(scanner)) {
		ch_arrive(scanner, pointer, hit, known->kind, known->reading);
		return true;
	}
	ch_add_confirmed_edge(scanner, pointer, hit->block, known->kind, known->arrival);
	ch_scan_block(scanner, hit);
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
	const struct ch_identity *identity = &scanner->readings.items[reading]->identity;
	if (hit->offset || !identity->type || identity->start || identity->count ||
	    place->slot->count_count || !scanner->index->sole_allocator ||
	    ch_verdict_of(scanner, hit->block))
		return;
	if (!place->leads_to_vtables && identity->evidence == CH_EVIDENCE_VTABLE) {
		ch_will_change_shared();
		place->leads_to_vtables = true;
	}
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
	add(&scanner->precedents,
	    (struct ch_precedent){key, kind, reading, ch_arrival_for(scanner, kind, reading),
	                          !place->leads_to_vtables &&
	                              ch_may_be_implausible(&scanner->typer, identity->type)});
}

// No new block has this size.
static struct key later_key(const struct ch_scanner *scanner, const struct ch_pointer *pointer,
                            const struct ch_hit *hit)
{
	return key_for(pointer, ch_arrival_of(scanner->graph, hit->block).type, ~hit->offset);
}

bool ch_follow_later_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                               const struct ch_hit *hit)
{
	struct key key = later_key(scanner, pointer, hit);
	uint32_t kind = scanner->precedents.count ? entry_for(&scanner->precedents, &key)->kind : 0;
	if (kind)
		ch_add_edge(scanner, pointer, hit->block, kind);
	return kind;
}

void ch_set_later_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                            const struct ch_hit *hit, uint32_t kind)
{
	if (!ch_reading_at(scanner, hit->block)->identity.count)
		add(&scanner->precedents,
		    (struct ch_precedent){later_key(scanner, pointer, hit), kind, 0, 0, false});
}
