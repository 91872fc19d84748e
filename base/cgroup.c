// A limit may be set on the process's own group or on any above it, and the lowest counts. Inside
// a container, the group's path often does not exist and the top of the mount is the group itself.
#include "base/cgroup.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

// Reads the limit of the group in a folder, or gives 0.
typedef uint64_t limit_reader(const char *folder);

// "max" and -1 mean no limit, and give 0.
static uint64_t number_in(const char *folder, const char *name, int field)
{
	CH_AUTO_FREE char *path = ch_format("%s/%s", folder, name);
	FILE *file = fopen(path, "re");
	char line[64] = "";
	if (file && !fgets(line, sizeof(line), file))
		*line = '\0';
	if (file)
		fclose(file);
	const char *start = field ? strchrnul(line, ' ') : line;
	long long number = strtoll(start, NULL, 10);
	return CH_MAX(number, 0);
}

static uint64_t cpus_in(const char *folder)
{
	uint64_t quota = number_in(folder, "cpu.max", 0), period = number_in(folder, "cpu.max", 1);
	if (!period) {
		quota = number_in(folder, "cpu.cfs_quota_us", 0);
		period = number_in(folder, "cpu.cfs_period_us", 0);
	}
	return period ? (quota + period - 1) / period : 0;
}

static uint64_t memory_in(const char *folder)
{
	// Version 1 spells "no limit" as a number close to 2^63.
	uint64_t limit = number_in(folder, "memory.limit_in_bytes", 0);
	return limit ? (limit >> 62 ? 0 : limit) : number_in(folder, "memory.max", 0);
}

static bool lists(const char *controllers, const char *wanted)
{
	CH_AUTO_FREE char *list = ch_format(",%s,", controllers);
	CH_AUTO_FREE char *item = ch_format(",%s,", wanted);
	return strstr(list, item);
}

static uint64_t lowest_limit(const char *root, const char *controller, limit_reader *read)
{
	CH_AUTO_FREE char *path = ch_format("%s/proc/self/cgroup", root);
	FILE *file = fopen(path, "re");
	if (!file)
		return 0;
	uint64_t lowest = 0;
	CH_AUTO_FREE char *line = NULL;
	for (size_t room = 0; getline(&line, &room, file) > 0;) {
		char *group = line;
		strsep(&group, ":");
		const char *controllers = strsep(&group, ":");
		if (!group || (*controllers && !lists(controllers, controller)))
			continue;
		for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
			*end = '\0';
			CH_AUTO_FREE char *folder =
			    ch_format("%s/sys/fs/cgroup/%s%s", root, *controllers ? controller : "", group);
			uint64_t limit = read(folder);
			lowest = limit && (!lowest || limit < lowest) ? limit : lowest;
		}
	}
	fclose(file);
	return lowest;
}

unsigned ch_cgroup_cpus(const char *root)
{
	uint64_t cpus = lowest_limit(root, "cpu", cpus_in);
	return CH_MIN(cpus, UINT16_MAX);
}

uint64_t ch_cgroup_memory(const char *root)
{
	return lowest_limit(root, "memory", memory_in);
}
