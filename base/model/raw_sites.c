#include "base/model/raw_sites.h"

#include <math.h>

struct ch_raw_stack *ch_raw_sites_add(struct ch_raw_sites *sites, const uint64_t *addresses,
                                      size_t depth)
{
	CH_PUSH(&sites->stacks, (struct ch_raw_stack){.first = sites->addresses.count, .depth = depth});
	for (size_t i = 0; i < depth; i++)
		CH_PUSH(&sites->addresses, addresses[i]);
	return &sites->stacks.items[sites->stacks.count - 1];
}

#define FIRST_UNLOADED (UINT64_C(1) << 63)

uint64_t ch_raw_sites_add_unloaded(struct ch_raw_sites *sites, const char *name)
{
	uint64_t start = FIRST_UNLOADED + ((uint64_t)sites->unloaded.count << 32);
	CH_PUSH(&sites->unloaded,
	        (struct ch_module){.path = ch_format("(unloaded) %s", name), .extent.start = start});
	return start;
}

const struct ch_module *ch_raw_sites_unloaded(const struct ch_raw_sites *sites, uint64_t address)
{
	uint64_t index = (address - FIRST_UNLOADED) >> 32;
	return index < sites->unloaded.count ? &sites->unloaded.items[index] : NULL;
}

void ch_raw_sites_release(struct ch_raw_sites *sites)
{
	CH_FOR_EACH (module, &sites->unloaded)
		free((char *)module->path);
	CH_ARRAY_RELEASE(&sites->unloaded);
	CH_ARRAY_RELEASE(&sites->addresses);
	CH_ARRAY_RELEASE(&sites->stacks);
	free(CH_MOVE(sites->stack_of_block));
}

double ch_sample_weight(double size, uint64_t period)
{
	return period && size > 0 ? -1 / expm1(-size / (double)period) : 1;
}
