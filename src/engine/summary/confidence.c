#include "src/engine/summary/confidence.h"

struct votes {
	uint64_t all, ties, of[CH_CONFIDENCE_COUNT];
	ch_name library;
	uint64_t library_blocks;
	bool is_tied, has_twin_chain;
};

static void count_votes(const struct ch_ownership *ownership, const uint32_t *owner_of_node,
                        struct votes *votes)
{
	CH_FOR_EACH (class, &ownership->classes) {
		struct votes *own = &votes[owner_of_node[class->position.node->id]];
		own->all += class->count;
		own->of[class->confidence] += class->count;
		ch_name library = ownership->graph->types.items[class->type].library;
		if (library && class->count > own->library_blocks) {
			own->library = library;
			own->library_blocks = class->count;
		}
	}
	CH_FOR_EACH (mapping, &ownership->graph->mappings) {
		const struct ch_class *class = ch_class_of(ownership, mapping->vertex);
		struct votes *own = &votes[owner_of_node[class->position.node->id]];
		own->all++;
		own->of[class->confidence]++;
	}
	CH_FOR_EACH (each, &ownership->tree.nodes) {
		const struct ch_owner_node *node = *each;
		struct votes *own = &votes[owner_of_node[node->id]];
		own->ties += node->ties;
		own->has_twin_chain |= node->has_twin_chain;
		bool is_stripped_global =
		    node->depth == 1 && node->origin.band == CH_BAND_GLOBAL && !node->owner.declared_type;
		if (is_stripped_global && node->origin.module)
			own->library = node->origin.module;
	}
}

// The confidence that most of an owner's blocks have. One with no blocks of its own is as sure as
// the surest beneath it.
static void add_confidence(const struct votes *votes, struct ch_owner *owners, size_t count)
{
	for (size_t i = count; i-- > 1;) {
		if (votes[i].all) {
			owners[i].confidence = CH_CONFIDENCE_DECLARED;
			for (uint64_t sum = 0; 2 * (sum += votes[i].of[owners[i].confidence]) <= votes[i].all &&
			                       owners[i].confidence > CH_CONFIDENCE_GUESS;)
				owners[i].confidence--;
		}
		struct ch_owner *parent = &owners[owners[i].parent];
		parent->confidence = CH_MAX(parent->confidence, owners[i].confidence);
	}
	owners[0].confidence = CH_CONFIDENCE_DECLARED;
}

// No owner is surer than a tie above it.
static void add_doubts(struct votes *votes, struct ch_owner *owners, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		// Members hang beside the elements of what holds them.
		votes[i].is_tied |= votes[i].ties && 2 * votes[i].ties >= votes[i].all;
		if (votes[i].is_tied && owners[i].kind == CH_OWNER_ELEMENTS)
			votes[owners[i].parent].is_tied = true;
	}
	for (size_t i = 1; i < count; i++) {
		votes[i].is_tied |= votes[owners[i].parent].is_tied;
		votes[i].has_twin_chain |= votes[owners[i].parent].has_twin_chain;
		if (votes[i].is_tied || !owners[i].confidence)
			owners[i].confidence = CH_CONFIDENCE_GUESS;
		if (owners[i].confidence == CH_CONFIDENCE_GUESS)
			owners[i].doubt =
			    votes[i].is_tied || votes[i].has_twin_chain ? CH_DOUBT_TIE : CH_DOUBT_STALE_WORD;
	}
}

void ch_weigh_owners(const struct ch_ownership *ownership, const uint32_t *owner_of_node,
                     struct ch_snapshot *snapshot)
{
	size_t count = snapshot->owners.count;
	struct ch_owner *owners = snapshot->owners.items;
	CH_AUTO_FREE struct votes *votes = ch_alloc(count, sizeof(*votes));
	count_votes(ownership, owner_of_node, votes);
	votes[0] = (struct votes){0};
	add_confidence(votes, owners, count);
	add_doubts(votes, owners, count);
	for (size_t i = 1; i < count; i++) {
		if (!votes[i].library && !owners[i].declared_type)
			votes[i].library = votes[owners[i].parent].library;
		owners[i].library =
		    ch_names_add(&snapshot->names, ch_names_text(ownership->tree.names, votes[i].library));
	}
}
