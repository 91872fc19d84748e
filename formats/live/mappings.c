#include "formats/live/mappings.h"

#include "formats/live/proc.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// The kernel leaves out a mapping that was never written. Up to this size it is kept, as zeros, so
// that it is not taken for missing memory.
enum {
	LARGEST_UNTOUCHED = 1 << 30
};

// One record of smaps.
struct record {
	struct ch_live_mapping mapping;
	const char *name;
	bool is_written; // it has pages of its own, in memory or in swap
};

static void read_heading(const char *line, struct record *record)
{
	struct ch_live_mapping mapping = {0};
	char access[5];
	int name_at = 0;
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %*s %*s %n", &mapping.start,
	           &mapping.end, access, &mapping.file_offset, &name_at) != 4)
		return;
	mapping.flags = (access[0] == 'r' ? PF_R : 0) | (access[1] == 'w' ? PF_W : 0) |
	                (access[2] == 'x' ? PF_X : 0);
	const char *name = line + name_at;
	mapping.path = *name && *name != '[' ? name : NULL;
	mapping.is_shared = access[3] == 's';
	*record = (struct record){.mapping = mapping, .name = name};
}

// After vma_dump_size() in the kernel, with the default coredump_filter.
static enum ch_copy_scope scope_of(const struct record *record, const char *vm_flags)
{
	const struct ch_live_mapping *mapping = &record->mapping;
	if (strcmp(record->name, "[vdso]") == 0)
		return CH_COPY_WHOLE;
	if (strstr(vm_flags, " dd") || strstr(vm_flags, " io") || strstr(vm_flags, " pf"))
		return CH_COPY_NONE;
	bool is_nameless = !mapping->path || ch_ends_with(mapping->path, " (deleted)");
	bool is_huge = strstr(vm_flags, " ht");
	if (mapping->is_shared && (strstr(vm_flags, " sh") || is_huge))
		return is_nameless && !is_huge ? CH_COPY_SHARED : CH_COPY_NONE;
	if (is_huge)
		return CH_COPY_TOUCHED;
	if (!mapping->path || strcmp(mapping->path, "/dev/zero") == 0) {
		bool is_worth_zeros =
		    mapping->flags & PF_W && mapping->end - mapping->start <= LARGEST_UNTOUCHED;
		return record->is_written || is_worth_zeros ? CH_COPY_TOUCHED : CH_COPY_NONE;
	}
	if (record->is_written)
		return CH_COPY_WHOLE;
	return !mapping->file_offset && mapping->flags & PF_R ? CH_COPY_HEADER : CH_COPY_NONE;
}

static void read_flags(struct record *record, const char *vm_flags)
{
	struct ch_live_mapping *mapping = &record->mapping;
	mapping->scope = scope_of(record, vm_flags);
	mapping->has_guards = strstr(vm_flags, " gu");
	// A fork omits "dc" and wipes "wf". A child loses its huge page if the parent writes to it and
	// the pool has no other.
	mapping->is_forked = mapping->scope == CH_COPY_TOUCHED && !strstr(vm_flags, " dc") &&
	                     !strstr(vm_flags, " wf") && !strstr(vm_flags, " ht");
	mapping->has_userfaults =
	    strstr(vm_flags, " um") || strstr(vm_flags, " uw") || strstr(vm_flags, " ui");
}

struct ch_error *ch_live_mappings_read(pid_t thread, struct ch_live_mappings *mappings)
{
	CH_AUTO_TEXT text = {0};
	if (!ch_proc_read(thread, "smaps", &text))
		return ch_error_system("cannot read /proc/%d/smaps", thread);
	mappings->text = ch_text_take(&text);

	struct record record = {.name = ""};
	for (char *rest = mappings->text, *line; (line = strsep(&rest, "\n"));) {
		if (ch_starts_with(line, "Anonymous:") || ch_starts_with(line, "Swap:")) {
			record.is_written |= strtoull(strchr(line, ':') + 1, NULL, 10) != 0;
		} else if (ch_starts_with(line, "Rss:") || ch_starts_with(line, "Shared_Hugetlb:") ||
		           ch_starts_with(line, "Private_Hugetlb:")) {
			record.mapping.resident += strtoull(strchr(line, ':') + 1, NULL, 10) << 10;
		} else if (ch_starts_with(line, "VmFlags:")) {
			read_flags(&record, line);
			// That page is the kernel's, and lies outside the address space.
			if (strcmp(record.name, "[vsyscall]") != 0)
				CH_PUSH(&mappings->list, record.mapping);
		} else if (*line < 'A' || *line > 'Z') {
			read_heading(line, &record);
		}
	}
	if (!mappings->list.count)
		return ch_error_create(CH_ERROR_MISSING, "/proc/%d/smaps shows no memory", thread);
	return NULL;
}

void ch_live_mappings_release(struct ch_live_mappings *mappings)
{
	CH_ARRAY_RELEASE(&mappings->list);
	free(mappings->text);
}

char *ch_live_mapping_file(pid_t thread, uint64_t start, uint64_t end)
{
	return ch_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread, start, end);
}
