// Keeps one block from each way of allocating, prints "function address" for each, and aborts.
// The arguments are two builds of plugin.c.
#include <alloca.h>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <malloc.h>
#include <map>
#include <new>
#include <string>
#include <thread>

#define SITE(name) extern "C" __attribute__((noinline)) void name()
#define KEEP(...) keep(__func__, __VA_ARGS__)

void *volatile kept[64];
size_t kept_count;
std::map<int, std::string> names;
volatile size_t too_much = SIZE_MAX / 2;

__attribute__((noinline)) static void keep(const char *function, void *block)
{
	kept[kept_count++] = block;
	printf("%s %ju\n", function, static_cast<uintmax_t>(reinterpret_cast<uintptr_t>(block)));
	asm volatile("");
}

// The empty statement keeps the last call from becoming a jump.
#define MAKE(name, ...)                                                                            \
	SITE(name)                                                                                     \
	{                                                                                              \
		KEEP(__VA_ARGS__);                                                                         \
		asm volatile("");                                                                          \
	}

template <typename Result = void *, typename... Arguments>
__attribute__((always_inline)) inline Result call(const char *name, Arguments... arguments)
{
	auto function = reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name));
	return function(arguments...);
}

struct alignas(256) Aligned {
	char bytes[256];
};

MAKE(by_malloc, malloc(100))
MAKE(by_tiny_malloc, malloc(8))
MAKE(by_next_tiny_malloc, malloc(8))
MAKE(by_huge_malloc, malloc(5 << 20))
MAKE(by_calloc, calloc(3, 50))
MAKE(by_realloc, realloc(kept[--kept_count], 9000))
MAKE(by_reallocarray, reallocarray(nullptr, 7, 100))
MAKE(by_aligned_alloc, aligned_alloc(64, 640))
MAKE(by_new, new long)
MAKE(by_new_array, new char[300])
MAKE(by_nothrow_new, new (std::nothrow) char[300])
MAKE(by_aligned_new, new Aligned)
MAKE(by_mallocx, call("rallocx", call("mallocx", 70L, 0), 700L, 0))
MAKE(by_tc_malloc, call("tc_malloc", 70L))
MAKE(by_mi_zalloc, call("mi_zalloc", 70L))
MAKE(by_mi_heap, call("mi_heap_malloc", call("mi_heap_get_default"), 70L))
MAKE(in_thread, malloc(200))
MAKE(in_handler, malloc(210))
MAKE(in_realigned, malloc(220))

SITE(by_posix_memalign)
{
	void *block;
	if (posix_memalign(&block, 128, 1024) == 0)
		KEEP(block);
}

SITE(before_failed_realloc)
{
	KEEP(malloc(120));
	asm volatile("");
}

// Blocks of every size come and go, so that those which stay lie where others did.
SITE(churn)
{
	for (size_t size = 8; size < 10000; size += size < 800 ? 8 : 1000) {
		void *volatile block = malloc(size);
		free(block);
		block = std::allocator<char>().allocate(size);
		std::allocator<char>().deallocate(static_cast<char *>(block), size);
	}
}

SITE(interrupted)
{
	signal(SIGUSR1, [](int) { in_handler(); });
	raise(SIGUSR1);
	asm volatile("");
}

// The second call goes by what was learnt from the first, in a frame of another size.
extern "C" __attribute__((noinline)) void realigned(size_t size)
{
	Aligned local;
	asm volatile("" : : "r"(&local), "r"(alloca(size)) : "memory");
	in_realigned();
	asm volatile("");
}

static void load(const char *path, const char *label, bool unloads)
{
	void *library = dlopen(path, RTLD_NOW);
	auto make = reinterpret_cast<void *(*)()>(dlsym(library, "make"));
	keep(label, make());
	if (unloads)
		dlclose(library);
}

int main(int, char **argv)
{
	churn();
	for (auto site : {by_malloc, by_tiny_malloc, by_next_tiny_malloc, by_huge_malloc, by_calloc,
	                  by_reallocarray, by_aligned_alloc, by_posix_memalign, by_new, by_new_array,
	                  by_nothrow_new, by_aligned_new, interrupted, before_failed_realloc})
		site();
	if (realloc(kept[kept_count - 1], too_much))
		return 1;
	kept[kept_count++] = malloc(30);
	by_realloc();
	if (dlsym(RTLD_DEFAULT, "mallocx"))
		by_mallocx();
	if (dlsym(RTLD_DEFAULT, "tc_malloc"))
		by_tc_malloc();
	if (dlsym(RTLD_DEFAULT, "mi_zalloc")) {
		by_mi_zalloc();
		by_mi_heap();
	}
	for (volatile size_t size = 16; size < 5000; size = size + 3000)
		realigned(size);
	std::thread(in_thread).join();
	load(argv[1], "unloaded", true);
	load(argv[2], "loaded", false);
	for (int i = 0; i < 50; i++)
		names[i] = std::string(40, 'n');
	fflush(stdout);
	abort();
}
