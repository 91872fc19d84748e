#include "base/spare_memory.h"

#include "base/alloc.h"
#include "base/cgroup.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static bool is_limited(int resource)
{
	struct rlimit limit;
	return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

static uint64_t available(const char *root)
{
	static const char key[] = "MemAvailable:";
	CH_AUTO_FREE char *path = ch_format("%s/proc/meminfo", root);
	FILE *file = fopen(path, "re");
	if (!file)
		return 0;
	uint64_t kibibytes = 0;
	for (char line[128]; !kibibytes && fgets(line, sizeof(line), file);)
		kibibytes = ch_starts_with(line, key) ? strtoull(line + strlen(key), NULL, 10) : 0;
	fclose(file);
	return kibibytes << 10;
}

uint64_t ch_spare_memory(const char *root)
{
	if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA))
		return 0;
	uint64_t machine = available(root), group = ch_cgroup_memory_left(root, getpid());
	return CH_MIN(machine, group);
}
