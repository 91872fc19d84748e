#include "src/engine/describe/element_plan.h"

const struct ch_plan *ch_element_plan(struct ch_type_catalog *catalog,
                                      const struct ch_container *layout, bool is_key)
{
	const struct ch_plan *plain =
	    ch_plan_of(catalog, is_key ? layout->element.key : layout->element.value);
	if (is_key || !layout->is_owning || plain->count != 1 || plain->slots->kind != CH_SLOT_POINTER)
		return plain;
	struct ch_type_facts *facts = ch_catalog_facts(catalog, plain->type);
	if (!facts->owning_plan) {
		ch_will_change_shared();
		struct ch_plan *plan = ch_arena_copy(&catalog->arena, plain, 1, sizeof(*plain));
		plan->id = ++catalog->plan_count;
		plan->slots = ch_arena_copy(&catalog->arena, plain->slots, 1, sizeof(*plain->slots));
		plan->slots->rank = CH_RANK_UNIQUE;
		plan->slots->claim = CH_OWNS_ONE;
		facts->owning_plan = plan;
	}
	return facts->owning_plan;
}
