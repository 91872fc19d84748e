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

static uint64_t page_cache_in(const char *folder, bool is_version_1)
{
	CH_AUTO_FREE char *path = ch_format("%s/memory.stat", folder);
	FILE *file = fopen(path, "re");
	if (!file)
		return 0;
	const char *active = is_version_1 ? "total_active_file" : "active_file";
	const char *inactive = is_version_1 ? "total_inactive_file" : "inactive_file";
	uint64_t sum = 0, bytes;
	for (char key[64]; fscanf(file, "%63s %" SCNu64, key, &bytes) == 2;)
		sum += strcmp(key, active) == 0 || strcmp(key, inactive) == 0 ? bytes : 0;
	fclose(file);
	return sum;
}

// One more than is left, since 0 stands for no limit.
static uint64_t left_plus_one(uint64_t limit, uint64_t used)
{
	return limit ? limit - CH_MIN(used, limit) + 1 : 0;
}

static uint64_t memory_left_in(const char *folder)
{
	uint64_t version_1 = number_in(folder, "memory.usage_in_bytes", 0);
	uint64_t used = version_1 ?: number_in(folder, "memory.current", 0);
	uint64_t cache = page_cache_in(folder, version_1);
	return left_plus_one(memory_in(folder), used - CH_MIN(cache, used));
}

static uint64_t tasks_left_in(const char *folder)
{
	return left_plus_one(number_in(folder, "pids.max", 0), number_in(folder, "pids.current", 0));
}

static bool lists(const char *controllers, const char *wanted)
{
	CH_AUTO_FREE char *list = ch_format(",%s,", controllers);
	CH_AUTO_FREE char *item = ch_format(",%s,", wanted);
	return strstr(list, item);
}

static uint64_t lowest_limit(const char *root, const char *process, const char *controller,
                             limit_reader *read)
{
	CH_AUTO_FREE char *path = ch_format("%s/proc/%s/cgroup", root, process);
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
	uint64_t cpus = lowest_limit(root, "self", "cpu", cpus_in);
	return CH_MIN(cpus, UINT16_MAX);
}

uint64_t ch_cgroup_memory(const char *root)
{
	return lowest_limit(root, "self", "memory", memory_in);
}

uint64_t ch_cgroup_memory_left(const char *root, pid_t process)
{
	CH_AUTO_FREE char *name = ch_format("%d", process);
	return lowest_limit(root, name, "memory", memory_left_in) - 1;
}

uint64_t ch_cgroup_tasks_left(const char *root, pid_t process)
{
	CH_AUTO_FREE char *name = ch_format("%d", process);
	return lowest_limit(root, name, "pids", tasks_left_in) - 1;
}
