// smaps settles the mappings that are resident wholly or not at all, and the page tables the rest.
#include "formats/live/resident.h"

#include "formats/live/pages.h"
#include "formats/live/proc.h"

#include <fcntl.h>
#include <unistd.h>

bool ch_resident_find(pid_t thread, const struct ch_live_mappings *mappings, ch_ranges *pages)
{
	int pagemap = ch_proc_open(thread, "pagemap", O_RDONLY);
	if (pagemap < 0)
		return false;
	bool is_known = true;
	CH_FOR_EACH (mapping, &mappings->list) {
		struct ch_range all = {mapping->start, mapping->end};
		if (mapping->resident == all.end - all.start)
			CH_PUSH(pages, all);
		else if (mapping->resident && is_known)
			is_known = ch_pages_find_resident(pagemap, all, pages);
	}
	close(pagemap);
	ch_ranges_normalize(pages);
	return is_known;
}
