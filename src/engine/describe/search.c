#include "src/engine/describe/search.h"

enum {
	MOST_BYTES = 64 << 20
};

static uint64_t search_range(const struct ch_type_catalog *catalog, struct ch_range range,
                             const struct ch_formula *condition, uint64_t *budget)
{
	unsigned word = catalog->word;
	for (struct ch_run run; ch_memory_next_run(&catalog->process->memory, &range, &run);) {
		struct ch_view view = {run.address, run.bytes};
		for (uint64_t at = -run.address % word; at + word <= run.size && *budget; at += word) {
			*budget -= word;
			if (ch_evaluate(condition, ch_view_at(view, at)))
				return run.address + at;
		}
	}
	return 0;
}

uint64_t ch_search_variables(struct ch_type_catalog *catalog, const char *modules,
                             const struct ch_formula *condition, uint64_t key)
{
	uint64_t known = ch_map_get(&catalog->searches, key).number, found = 0, budget = MOST_BYTES;
	if (known)
		return known - 1;
	CH_FOR_EACH (module, &catalog->process->modules) {
		if (!ch_patterns_match(modules, ch_base_name(module->path)))
			continue;
		CH_FOR_EACH (range, &module->data)
			found = found ? found : search_range(catalog, *range, condition, &budget);
	}
	ch_map_at(&catalog->searches, key)->number = found + 1;
	return found;
}
