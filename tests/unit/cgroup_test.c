#include "base/alloc.h"
#include "base/cgroup.h"
#include "base/spare_memory.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[] = "/tmp/coreheap-cgroup-XXXXXX";

static void make_root(void)
{
	cr_assert(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static void remove_root(void)
{
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(cgroup, .init = make_root, .fini = remove_root);

static void put(const char *name, const char *content)
{
	CH_AUTO_FREE char *path = ch_format("%s%s", root, name);
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	FILE *file = fopen(path, "w");
	cr_assert(file && fputs(content, file) >= 0 && fclose(file) == 0);
}

Test(cgroup, the_lowest_limit_above_the_process_counts)
{
	put("/proc/self/cgroup", "0::/ci.slice/job\n");
	put("/sys/fs/cgroup/ci.slice/job/cpu.max", "max 100000\n");
	put("/sys/fs/cgroup/ci.slice/job/memory.max", "max\n");
	cr_assert(!ch_cgroup_cpus(root) && !ch_cgroup_memory(root));
	put("/sys/fs/cgroup/ci.slice/cpu.max", "250000 100000\n");
	put("/sys/fs/cgroup/ci.slice/memory.max", "1048576\n");
	put("/sys/fs/cgroup/cpu.max", "800000 100000\n");
	cr_assert_eq(ch_cgroup_cpus(root), 3);
	cr_assert_eq(ch_cgroup_memory(root), 1048576);
}

Test(cgroup, version_1_in_a_container)
{
	put("/proc/self/cgroup", "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n");
	put("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
	put("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
	put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
	cr_assert(!ch_cgroup_cpus(root) && !ch_cgroup_memory(root));
	put("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
	put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
	cr_assert_eq(ch_cgroup_cpus(root), 1);
	cr_assert_eq(ch_cgroup_memory(root), 4096);
}

Test(cgroup, spare_memory_is_within_what_the_machine_and_the_group_have)
{
	cr_assert_eq(ch_spare_memory(root), 0);
	put("/proc/meminfo", "MemTotal:    9000 kB\nMemFree:    10 kB\nMemAvailable:    4096 kB\n");
	cr_assert_eq(ch_spare_memory(root), 4 << 20);
	CH_AUTO_FREE char *groups = ch_format("/proc/%d/cgroup", getpid());
	put(groups, "0::/job\n");
	put("/sys/fs/cgroup/job/memory.max", "3145728\n");
	put("/sys/fs/cgroup/job/memory.current", "2097152\n");
	cr_assert_eq(ch_spare_memory(root), 1 << 20);
}
