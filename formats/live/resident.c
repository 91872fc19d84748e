// smaps settles the mappings that are resident wholly or not at all, and the page tables the rest.
#include "formats/live/resident.h"

#include "formats/live/pages.h"
#include "formats/live/proc.h"

#include <fcntl.h>
#include <unistd.h>

// Its figure in smaps dates from before the copy.
static bool may_be_resident(const struct ch_live_mapping *mapping)
{
	return mapping->resident ||
	       (mapping->scope != CH_COPY_NONE && mapping->scope != CH_COPY_TOUCHED);
}

void ch_resident_find(pid_t thread, const struct ch_live_mappings *mappings,
                      struct ch_residency *residency)
{
	int pagemap = ch_proc_open(thread, "pagemap", O_RDONLY);
	residency->is_known &= pagemap >= 0;
	if (pagemap < 0)
		return;
	CH_FOR_EACH (mapping, &mappings->list) {
		struct ch_range all = {mapping->start, mapping->end};
		if (ch_pages_are_forced(thread, mapping))
			CH_PUSH(&residency->forced, all);
		else if (mapping->resident == all.end - all.start)
			CH_PUSH(&residency->pages, all);
		else if (may_be_resident(mapping) && residency->is_known)
			residency->is_known = ch_pages_find_resident(pagemap, all, &residency->pages);
	}
	close(pagemap);
	ch_ranges_normalize(&residency->pages);
	ch_ranges_normalize(&residency->forced);
}
