#include "src/engine/type/counted.h"

#include "src/engine/describe/targets.h"
#include "src/engine/type/fit.h"
#include "src/engine/type/identify/validity.h"
#include "src/engine/type/readings.h"

static void add_instances(struct ch_type_catalog *catalog, const char *generic,
                          const char *condition, ch_counted_types *types)
{
	struct ch_types instances = ch_symbols_rust_instances(catalog->symbols, generic);
	for (size_t i = 0; i < instances.count; i++) {
		struct ch_binding binding = ch_binding_for(catalog, instances.items[i]);
		struct ch_counted_type counted = {binding.type, ch_expression_bind(&binding, condition)};
		if (!binding.problem)
			CH_PUSH(types, counted);
		free(binding.problem);
	}
	free((void *)instances.items);
}

static int by_size(const void *left, const void *right)
{
	const struct ch_counted_type *a = left, *b = right;
	return CH_COMPARE(a->type->size, b->type->size);
}

ch_counted_types ch_counted_types_find(struct ch_type_catalog *catalog)
{
	ch_counted_types types = {0};
	CH_FOR_EACH (section, &catalog->sections) {
		const struct ch_setting *leaked =
		    (*section)->kind == CH_SECTION_TYPE ? ch_setting_of(*section, "leaked") : NULL;
		for (const char *at = leaked ? (*section)->subject : ""; *at; at += *at == ' ') {
			CH_AUTO_FREE char *generic = ch_strndup(at, strcspn(at, " "));
			add_instances(catalog, generic, leaked->value, &types);
			at += strlen(generic);
		}
	}
	CH_SORT(&types, by_size);
	return types;
}

static size_t count_up_to(const ch_counted_types *types, uint64_t size)
{
	size_t low = 0, high = types->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (types->items[middle].type->size <= size)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct ch_identity ch_identify_counted(struct ch_scanner *scanner, const ch_counted_types *types,
                                       const struct ch_hit *hit)
{
	struct ch_view view = {hit->start, NULL};
	const struct ch_type *found = NULL;
	unsigned most_owned = 0;
	for (size_t i = count_up_to(types, hit->size); i-- > 0;) {
		const struct ch_counted_type *each = &types->items[i];
		if (!ch_index_is_block_of(scanner->index, hit, each->type->size))
			break;
		view.bytes = ch_index_bytes(scanner->index, hit->start, each->type->size);
		if (!view.bytes ||
		    !(each->condition
		          ? ch_evaluate(each->condition, view)
		          : ch_is_root(scanner->graph, scanner->graph->entries[hit->block].holder)))
			continue;
		// It reads the entries of the blocks that this one leads to.
		ch_will_change_shared();
		struct ch_validity validity =
		    ch_validate(&scanner->typer, scanner->graph, each->type, view);
		if (validity.is_invalid || validity.strays || validity.owned < most_owned)
			continue;
		found = validity.owned > most_owned ? each->type : NULL;
		most_owned = validity.owned;
	}
	return found ? ch_identity_object(&scanner->typer, found, 0, CH_EVIDENCE_FIT) : CH_UNKNOWN;
}

static void add_boxed(struct ch_type_catalog *catalog, const struct ch_plan *plan, unsigned depth,
                      struct ch_map *seen, ch_counted_types *types)
{
	enum {
		DEEPEST_ENUM = 2
	};
	for (const struct ch_slot *slot = plan->slots; slot < plan->slots + plan->count; slot++) {
		const struct ch_target_pointer *box = slot->layout ? slot->layout->target : NULL;
		if (box && !box->wide && slot->rank == CH_RANK_UNIQUE && ch_map_add(seen, box->type->id))
			CH_PUSH(types, (struct ch_counted_type){box->type, NULL});
		for (size_t i = 0; slot->choices && depth < DEEPEST_ENUM && i < slot->choices->count; i++)
			add_boxed(catalog, ch_alternative_plan(catalog, slot->choices, i), depth + 1, seen,
			          types);
	}
}

static void add_unlocated(struct ch_type_catalog *catalog, ch_counted_types *types)
{
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (type, types)
		ch_map_add(&seen, type->type->id);
	struct ch_types locals = ch_symbols_unlocated_types(catalog->symbols);
	for (size_t i = 0; i < locals.count; i++)
		add_boxed(catalog, ch_plan_of(catalog, locals.items[i]), 0, &seen, types);
	CH_SORT(types, by_size);
}

void ch_fit_counted(struct ch_scanner *scanner)
{
	const struct ch_graph *graph = scanner->graph;
	ch_counted_types types = ch_counted_types_find(scanner->catalog);
	add_unlocated(scanner->catalog, &types);
	for (ch_block block = 0; types.count && block < graph->blocks->count; block++) {
		if (!graph->entries[block].arrival || ch_arrival_of(graph, block).type ||
		    ch_verdict_of(scanner, block))
			continue;
		struct ch_hit hit = ch_index_block(scanner->index, block);
		const struct ch_type *type = ch_identify_counted(scanner, &types, &hit).type;
		if (type)
			ch_set_fit(scanner, block, type);
	}
	CH_ARRAY_RELEASE(&types);
}
