// corpus/churn.c, after two functions have each kept a known amount for the sampler to see.
//
//     [KEPT_MIB=N] [GUARDED=OFFSETS] scenes SEED [quiet|busy] [STEPS]
//
// keep_most holds three quarters of it. GUARDED needs a host that exports the means, as mongod
// does.
#define main churn
#include "../churn.c" // NOLINT(bugprone-suspicious-include)
#undef main

#include <dlfcn.h>

enum {
	KEPT_SIZE = 4096,
	LARGE_BLOCKS = 6,
	LARGE_SIZE = 300000,
	MOST_KEPT = 1 << 18,
};

void *volatile g_kept[MOST_KEPT], *volatile g_large[LARGE_BLOCKS];
static size_t kept;

__attribute__((noinline)) static void keep_most(size_t count)
{
	for (size_t i = 0; i < count / 4 * 3; i++)
		g_kept[kept++] = malloc(KEPT_SIZE);
}

__attribute__((noinline)) static void keep_rest(size_t count)
{
	while (kept < count)
		g_kept[kept++] = malloc(KEPT_SIZE);
}

// The pool of guarded pages ends with two flags: that it is set up, and that it may be used.
static void guard_every_sample(const char *offsets)
{
	Dl_info host;
	char *second;
	if (!dladdr(dlsym(RTLD_DEFAULT, "malloc"), &host))
		exit(2);
	char *base = host.dli_fbase, *flags = base + strtoul(offsets, &second, 0);
	if (flags[0] != 1)
		exit(2);
	flags[1] = 1;
	memset(base + strtoul(second + 1, NULL, 0), 0, sizeof(int64_t));
}

int main(int argc, char **argv)
{
	const char *offsets = getenv("GUARDED");
	if (offsets)
		guard_every_sample(offsets);
	const char *mebibytes = getenv("KEPT_MIB");
	size_t count = mebibytes ? (strtoul(mebibytes, NULL, 0) << 20) / KEPT_SIZE : 0;
	if (count > MOST_KEPT)
		return 2;
	for (size_t i = 0; i < LARGE_BLOCKS; i++)
		g_large[i] = malloc(LARGE_SIZE + i * KEPT_SIZE * 40);
	keep_most(count);
	keep_rest(count);
	return churn(argc, argv);
}
