// Uses one pool of a C++ library, says what it took, and aborts: arenas SCENE [COUNT]
#include "record.h"

#include <memory_resource>
#include <thread>

static size_t count = 3000;

#ifndef WITHOUT_PROTOBUF
#include <google/protobuf/arena.h>
#include <google/protobuf/stubs/common.h>

using google::protobuf::Arena;

static void fill(Arena *arena)
{
	for (size_t i = 0; i < count; i++) {
		size_t size = i % 1000 == 500 ? 20000 : varied_size(i, 300);
		keep_filled(Arena::CreateArray<char>(arena, size), size);
	}
}

static void use_protobuf()
{
	static Arena *volatile arena = new Arena;
	fill(arena);
	std::thread(fill, arena).join();
	say("used", arena->SpaceUsed());
	auto *owned = new long[5]();
	arena->OwnCustomDestructor(owned, [](void *array) { delete[] static_cast<long *>(array); });
	say("owned", reinterpret_cast<uintptr_t>(owned));
	// The first object in a new block follows the link to the older ones.
	static char *volatile large = Arena::CreateArray<char>(arena, 100000);
	note_link(large - (GOOGLE_PROTOBUF_VERSION < 5028000 ? 24 : 16));
	say("total", arena->SpaceAllocated());
}
#endif

static void **word_of(const void *resource, size_t index)
{
	void **word;
	memcpy(&word, static_cast<const char *>(resource) + index * sizeof(word), sizeof(word));
	return word;
}

// The words of a resource that lead to its newest footer and to its table, and the footer's link.
#ifdef _LIBCPP_VERSION
constexpr size_t FOOTER_WORD = 4, LINK_WORD = 0, TABLE_WORD = 3;
#else
constexpr size_t FOOTER_WORD = 7, LINK_WORD = 1, TABLE_WORD = 8;
#endif

static void use_monotonic()
{
	static char initial[200];
	static std::pmr::monotonic_buffer_resource global(initial, sizeof(initial));
	static auto *volatile member = new std::pmr::monotonic_buffer_resource;
	static void *volatile filler = global.allocate(sizeof(initial), 1);
	(void)filler;
	for (size_t i = 0; i < count; i++) {
		size_t size = varied_size(i, 300);
		keep_filled((i % 2 ? &global : member)->allocate(size, i % 100 ? 8 : 64), size);
	}
	note_link(word_of(&global, FOOTER_WORD) + LINK_WORD);
}

static void churn(std::pmr::memory_resource *resource, void **taken)
{
	for (size_t i = 0; i < count; i++)
		taken[i] = resource->allocate(varied_size(i, 900), 8);
}

static void use_pool_resources()
{
	static std::pmr::unsynchronized_pool_resource plain;
	static std::pmr::synchronized_pool_resource shared({0, 9000});
	static void *taken[3][MOST_KEPT];
	std::pmr::memory_resource *resources[] = {&plain, &shared, &shared};
	churn(&plain, taken[0]);
	churn(&shared, taken[1]);
	std::thread(churn, &shared, taken[2]).join();
	for (size_t user = 0; user < 3; user++) {
		for (size_t i = 0; i < count; i++) {
			if (i % 3) {
				keep_filled(taken[user][i], varied_size(i, 900));
			} else {
				note_freed(taken[user][i]);
				resources[user]->deallocate(taken[user][i], varied_size(i, 900), 8);
			}
		}
	}
	note_link(word_of(&plain, TABLE_WORD));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*use)();
	} scenes[] = {
#ifndef WITHOUT_PROTOBUF
	    {"protobuf", use_protobuf},
#endif
	    {"monotonic", use_monotonic},
	    {"pool-resources", use_pool_resources},
	};
	if (argc > 2)
		count = strtoul(argv[2], nullptr, 10);
	for (auto scene : scenes) {
		if (argc > 1 && strcmp(argv[1], scene.name) == 0) {
			scene.use();
			abort();
		}
	}
	return 2;
}
