#include "formats/live/copy_size.h"

#include "formats/live/mappings.h"
#include "formats/live/proc.h"

// Shared memory is copied too, whether or not this process has touched it.
uint64_t ch_likely_copy_size(pid_t thread)
{
	struct ch_proc_status status = {0};
	ch_proc_status(thread, &status);
	uint64_t size = status.resident;
	struct ch_live_mappings mappings = {0};
	ch_error_destroy(ch_live_mappings_read(thread, &mappings));
	CH_FOR_EACH (mapping, &mappings.list)
		size += mapping->scope == CH_COPY_SHARED ? mapping->end - mapping->start : 0;
	ch_live_mappings_release(&mappings);
	return size;
}
