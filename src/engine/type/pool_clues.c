#include "src/engine/type/pool_clues.h"

#include "src/engine/type/described_pools.h"
#include "src/engine/type/edges.h"
#include "src/engine/type/identify/judge.h"
#include "src/engine/type/mappings.h"

enum {
	PAGE = 4096,
	LONGEST_MAPPED_HEADER = 64 << 10,
	LONGEST_PAGE_HEADER = 64, // an object this near a page's start may have a mapping of its own
	// For a pool that only untyped words show.
	FEWEST_WORDS = 1024,
	FEWEST_OUTER_WORDS = 64,
	MOST_BYTES_PER_WORD = 1024,
	MOST_WORDS = 1 << 24,
};

#define RAW_MEMORY (UINT64_C(1) << 63)

static const struct ch_pool unnamed_pool = {.name = "pool", .lifetime = CH_POOL_FREES_ALL};

// Many pointers to one place show no pool, and a false suspicion costs two more traces.
static bool adds_proof(struct ch_scanner *scanner, uint64_t proofs, uint64_t address)
{
	return proofs < CH_POOL_OBJECTS && ch_map_add(&scanner->pool_clues.objects, address);
}

static void count_clue(void *context, uint64_t block, uint64_t object)
{
	struct ch_scanner *scanner = context;
	union ch_value *clues = ch_map_at(&scanner->pool_clues.blocks, block);
	if (object)
		clues->number += adds_proof(scanner, clues->number & ~RAW_MEMORY, object);
	else
		clues->number |= RAW_MEMORY;
}

void ch_add_pool_clue(struct ch_scanner *scanner, const struct ch_hit *hit, enum ch_pool_clue clue)
{
	const struct ch_pieces *pieces = scanner->index->pieces;
	if (scanner->is_among_unreached || !scanner->options->looks_for_pools ||
	    (pieces && pieces->kinds[hit->block] != CH_PIECE_BLOCK))
		return;
	ch_have_effect((struct ch_effect){count_clue, scanner->leader, hit->block,
	                                  clue == CH_CLUE_OBJECT ? hit->start + hit->offset : 0});
}

// NULL unless the object lies in the mapping, which may be NULL.
static struct ch_mapping_clues *clues_of(struct ch_scanner *scanner, const struct ch_range *mapping,
                                         struct ch_range object)
{
	const ch_ranges *all = &scanner->roots->mappings;
	if (!mapping || object.end > mapping->end || object.end <= object.start)
		return NULL;
	if (!scanner->pool_clues.mappings)
		scanner->pool_clues.mappings = ch_alloc(all->count, sizeof(struct ch_mapping_clues));
	return &scanner->pool_clues.mappings[mapping - all->items];
}

static void widen(struct ch_range *span, struct ch_range part)
{
	span->start = span->end ? CH_MIN(span->start, part.start) : part.start;
	span->end = CH_MAX(span->end, part.end);
}

static void count_word(void *context, uint64_t address, uint64_t mapping_and_owner)
{
	struct ch_scanner *scanner = context;
	struct ch_range target = {address, address + scanner->word};
	struct ch_mapping_clues *clues =
	    clues_of(scanner, &scanner->roots->mappings.items[mapping_and_owner >> 32], target);
	if (!clues)
		return;
	if (address % scanner->word) {
		clues->tagged_words++;
		return;
	}
	clues->words++;
	clues->outer_words += address % PAGE > LONGEST_PAGE_HEADER && (uint32_t)mapping_and_owner;
	widen(&clues->word_span, target);
}

void ch_note_word_to_mapping(struct ch_scanner *scanner, const struct ch_range *mapping,
                             uint64_t address, uint8_t flags, bool has_owner)
{
	if (!scanner->is_among_unreached && scanner->options->looks_for_pools &&
	    !(flags & (CH_FROM_TEXT | CH_FROM_SPARE)))
		ch_have_effect(
		    (struct ch_effect){count_word, scanner->leader, address,
		                       ch_key_pair(mapping - scanner->roots->mappings.items, has_owner)});
}

static void count_object(void *context, uint64_t start, uint64_t end)
{
	struct ch_scanner *scanner = context;
	struct ch_variable variable;
	if (ch_is_large_static(scanner->catalog->process, start) &&
	    ch_symbols_variable_at(scanner->catalog->symbols, start, &variable)) {
		union ch_value *proofs = ch_map_at(&scanner->pool_clues.variables, variable.address);
		proofs->number += adds_proof(scanner, proofs->number, start);
		return;
	}
	struct ch_mapping_clues *clues =
	    clues_of(scanner, ch_mapping_at(scanner, start), (struct ch_range){start, end});
	if (clues) {
		clues->count +=
		    start % PAGE > LONGEST_PAGE_HEADER && adds_proof(scanner, clues->count, start);
		widen(&clues->span, (struct ch_range){start, end});
	}
}

void ch_note_object_in_mapping(struct ch_scanner *scanner, struct ch_range object)
{
	if (!scanner->is_among_unreached && scanner->options->looks_for_pools)
		ch_have_effect((struct ch_effect){count_object, scanner->leader, object.start, object.end});
}

// How many bytes of a struct come before those that objects may be carved from.
static uint64_t header_size(struct ch_scanner *scanner, const struct ch_type *type)
{
	struct ch_field last = ch_last_array(scanner->catalog, type);
	return last.type && ch_facts_of(scanner, ch_type_target(last.type))->is_bytes
	           ? last.offset
	           : ch_facts_of(scanner, type)->size;
}

// False if what the block is known as rules a pool out.
static bool read_as_slab(struct ch_scanner *scanner, ch_block block, uint64_t clues,
                         struct ch_cut_slab *slab)
{
	struct ch_hit hit = ch_index_block(scanner->index, block);
	const struct ch_reading *reading = ch_reading_at(scanner, block);
	const struct ch_identity *identity = &reading->identity;
	struct ch_range extent = {hit.start, hit.start + hit.size};
	*slab = (struct ch_cut_slab){.extent = extent,
	                             .unlisted = extent,
	                             .pool = &unnamed_pool,
	                             .is_inferred = true,
	                             .type_name = identity->name};
	// Objects of one type side by side read as an array, but its owner would point to it as one.
	if (identity->count && identity->type && ch_type_is_record(identity->type)) {
		slab->type_name = ch_catalog_part_name(scanner->catalog, identity->type, "pool");
		return identity->evidence == CH_EVIDENCE_ARRAY && reading->used == CH_ALL_ELEMENTS &&
		       clues & RAW_MEMORY;
	}
	if (clues == RAW_MEMORY)
		return false;
	if (reading->is_storage)
		return reading->is_raw;
	if (!identity->type || identity->evidence == CH_EVIDENCE_POOL)
		return identity->evidence != CH_EVIDENCE_VTABLE;
	if (identity->count)
		return ch_facts_of(scanner, identity->type)->is_bytes;
	// What was taken for its header is only one of the objects in it.
	if (identity->start ||
	    (clues & RAW_MEMORY && !ch_last_array(scanner->catalog, identity->type).type)) {
		slab->type_name = 0;
		return true;
	}
	uint64_t header = header_size(scanner, identity->type);
	slab->type = identity->type;
	slab->unlisted.start += header;
	return header && header <= hit.size / 2;
}

// A slab that was misread takes the header of another of its size, if its bytes allow that.
static void share_header(struct ch_scanner *scanner, const struct ch_cut_slab *model,
                         struct ch_cut_slab *slab)
{
	uint64_t size = slab->extent.end - slab->extent.start;
	const uint8_t *bytes = ch_index_bytes(scanner->index, slab->extent.start, size);
	if (slab->type_name || !model->type || !bytes ||
	    !ch_is_plausible(&scanner->typer, model->type, bytes))
		return;
	slab->type = model->type;
	slab->type_name = model->type_name;
	slab->unlisted.start += model->unlisted.start - model->extent.start;
}

// Blocks with few objects count only beside others of their size that have many.
static void suspect_blocks(struct ch_scanner *scanner, ch_cut_slabs *suspects)
{
	const struct ch_map *blocks = &scanner->pool_clues.blocks;
	ch_cut_slabs all = {0};
	CH_AUTO_MAP models = {0}; // by size: 1 + the index of the first with many, and with a header
	for (size_t i = 0; i < blocks->capacity; i++) {
		uint64_t clues = blocks->entries[i].value.number;
		struct ch_cut_slab slab;
		if (!clues || !read_as_slab(scanner, blocks->entries[i].key, clues, &slab))
			continue;
		CH_PUSH(&all, slab);
		if ((clues & ~RAW_MEMORY) < CH_POOL_OBJECTS)
			continue;
		union ch_value *model = ch_map_at(&models, slab.extent.end - slab.extent.start);
		if (!model->number || (slab.type && !all.items[model->number - 1].type))
			model->number = all.count;
	}
	CH_FOR_EACH (slab, &all) {
		uint64_t model = ch_map_get(&models, slab->extent.end - slab->extent.start).number;
		if (!model)
			continue;
		share_header(scanner, &all.items[model - 1], slab);
		CH_PUSH(suspects, *slab);
	}
	CH_ARRAY_RELEASE(&all);
}

static bool is_dense(const struct ch_mapping_clues *clues)
{
	return clues->words >= FEWEST_WORDS &&
	       clues->words >= (clues->word_span.end - clues->word_span.start) / MOST_BYTES_PER_WORD;
}

// Stacks and linked tables point into themselves too, but variables and blocks hold a pool's
// objects. A garbage-collected heap is left whole: its pointers have tags, or are too many to
// trace.
static bool words_show_pools(const struct ch_scanner *scanner)
{
	uint64_t words = 0, outer = 0, tagged = 0;
	for (size_t i = 0; i < scanner->roots->mappings.count; i++) {
		const struct ch_mapping_clues *clues = &scanner->pool_clues.mappings[i];
		words += is_dense(clues) ? clues->words : 0;
		tagged += clues->tagged_words;
		outer += is_dense(clues) ? clues->outer_words : 0;
	}
	return outer >= FEWEST_OUTER_WORDS && words > tagged && words <= MOST_WORDS;
}

// The larger side, where the kernel has joined a mapping to the one with a thread's own data.
static struct ch_range without_thread_data(const struct ch_process *process,
                                           struct ch_range mapping)
{
	CH_FOR_EACH (thread, &process->threads) {
		uint64_t middle = thread->thread_pointer;
		if (!ch_range_contains(mapping, middle))
			continue;
		uint64_t reach = ch_static_tls_size(process) + PAGE;
		uint64_t start = middle - CH_MIN(reach, middle - mapping.start);
		uint64_t end = middle + CH_MIN(reach, mapping.end - middle);
		if (start - mapping.start >= mapping.end - end)
			mapping.end = start - start % PAGE;
		else
			mapping.start = end + -end % PAGE;
	}
	return mapping;
}

// The kernel joins mappings that touch, so a slab is only the pages that its objects lie in.
static void suspect_mappings(struct ch_scanner *scanner, ch_cut_slabs *suspects)
{
	const ch_ranges *all = &scanner->roots->mappings;
	if (!scanner->pool_clues.mappings)
		return;
	const bool goes_by_words = words_show_pools(scanner);
	for (size_t i = 0; i < all->count; i++) {
		const struct ch_mapping_clues *clues = &scanner->pool_clues.mappings[i];
		struct ch_range span = clues->span, mapping = all->items[i];
		scanner->typing->pool_evidence.mapping_words += clues->words + clues->tagged_words;
		bool by_words = goes_by_words && is_dense(clues);
		if (!(by_words || clues->count >= CH_POOL_OBJECTS) ||
		    !(ch_memory_segment(scanner->index->memory, mapping.start)->access & CH_WRITE))
			continue;
		if (by_words)
			widen(&span, clues->word_span);
		mapping = without_thread_data(scanner->catalog->process, mapping);
		span = (struct ch_range){CH_MAX(span.start, mapping.start), CH_MIN(span.end, mapping.end)};
		if (span.start >= span.end)
			continue;
		span.start = span.start - mapping.start <= LONGEST_MAPPED_HEADER
		                 ? mapping.start
		                 : span.start - span.start % PAGE;
		span.end = CH_MIN(span.end + -span.end % PAGE, mapping.end);
		CH_PUSH(suspects, (struct ch_cut_slab){.extent = span,
		                                       .unlisted = span,
		                                       .pool = &unnamed_pool,
		                                       .is_inferred = true,
		                                       .is_dense = by_words});
	}
}

// An array of bytes, or a struct that ends with one.
static void suspect_variables(struct ch_scanner *scanner, ch_cut_slabs *suspects)
{
	const struct ch_map *all = &scanner->pool_clues.variables;
	struct ch_arena *arena = &scanner->catalog->arena;
	for (size_t i = 0; i < all->capacity; i++) {
		struct ch_variable variable;
		if (all->entries[i].value.number < CH_POOL_OBJECTS ||
		    !ch_symbols_variable_at(scanner->catalog->symbols, all->entries[i].key, &variable) ||
		    !variable.type)
			continue;
		const struct ch_type_facts *facts = ch_facts_of(scanner, variable.type);
		uint64_t header = facts->is_bytes ? 0 : header_size(scanner, variable.type);
		struct ch_range bytes = {variable.address + header, variable.address + facts->size};
		if (header > facts->size / 2 || facts->size < CH_SMALLEST_SLAB ||
		    !ch_is_large_static(scanner->catalog->process, bytes.end - 1))
			continue;
		const struct ch_pool pool = {.name = ch_arena_strdup(arena, variable.name),
		                             .lifetime = CH_POOL_FREES_ALL};
		CH_PUSH(suspects, (struct ch_cut_slab){.extent = bytes,
		                                       .unlisted = bytes,
		                                       .pool = ch_arena_copy(arena, &pool, 1, sizeof(pool)),
		                                       .is_inferred = true,
		                                       .is_static = true});
	}
}

void ch_suspect_pools(struct ch_scanner *scanner)
{
	ch_cut_slabs *suspects = &scanner->typing->pool_evidence.suspects, inferred = {0};
	ch_add_described_slabs(scanner, suspects);
	suspect_blocks(scanner, &inferred);
	suspect_mappings(scanner, &inferred);
	suspect_variables(scanner, &inferred);
	const size_t described = suspects->count;
	CH_FOR_EACH (slab, &inferred) {
		const struct ch_cut_slab *next = ch_slab_after(
		    &(ch_cut_slabs){.items = suspects->items, .count = described}, slab->extent.start);
		if (!next || next->extent.start >= slab->extent.end)
			CH_PUSH(suspects, *slab);
	}
	CH_ARRAY_RELEASE(&inferred);
	ch_forget_pool_clues(scanner);
}

void ch_forget_pool_clues(struct ch_scanner *scanner)
{
	ch_map_release(&scanner->pool_clues.blocks);
	ch_map_release(&scanner->pool_clues.variables);
	ch_map_release(&scanner->pool_clues.objects);
	free(CH_MOVE(scanner->pool_clues.mappings));
	CH_ARRAY_RELEASE(&scanner->pool_clues.described);
	ch_map_release(&scanner->pool_clues.freed_types);
}
