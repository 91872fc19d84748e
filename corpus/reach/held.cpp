// Holds blocks in every odd way that a program can, and leaks none.
#include "note.h"

#include <any>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <pthread.h>
#include <semaphore.h>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>
#include <unordered_set>
#include <variant>
#include <vector>

// NOLINTBEGIN(clang-analyzer-unix.Malloc): these ways of holding are meant to defeat an analysis
static char *held(const char *how, size_t size = 48)
{
	return note("held", static_cast<char *>(std::calloc(1, size)), how);
}

struct __attribute__((packed)) Packed {
	char kind;
	char *block;
};

struct Bits {
	uint64_t address : 48, flags : 16;
};

struct Short {
	long id;
};

// On i386 this is aligned to four bytes, and a lone uint64_t in a hash table's node to eight.
struct Wide {
	char *block;
	double weight;
};

struct Odd {
	uintptr_t integer, low_tag, high_tag;
	double boxed;
	Bits bits;
	Packed packed;
	char bytes[32];
	char *interior;
	int *wrong_type;
	Short *with_trailer;
	union {
		long number;
		char *text;
	} either;
	std::vector<unsigned char> serialised;
	std::vector<uintptr_t> integers;
	std::map<int, Wide> wide;
	std::unordered_set<uint64_t> wide_integers;
	std::optional<char *> maybe;
	std::variant<int, char *> variant;
	std::any any;
	std::function<void()> small, large;
	std::shared_ptr<void> erased;
	std::shared_ptr<char> aliased;
	std::string_view view;
	std::list<int>::iterator iterator;
};

Odd g_odd;
Odd *g_heap_odd;
union {
	struct Padded {
		int small;
		long large;
	} * wrong;
	void *right;
} g_punned;
double *g_one_based;
void *g_unaligned_chain;
thread_local char *t_block;
sem_t g_ready;

struct ByWeight {
	char *weights;
	bool operator()(int a, int b) const
	{
		return weights[a] < weights[b];
	}
};

std::map<int, int, ByWeight> *g_stateful;
std::pmr::map<int, char *> *g_pooled;

static void fill(Odd &odd)
{
	auto address = [](const char *how) { return reinterpret_cast<uintptr_t>(held(how)); };
	odd.integer = address("integer");
	odd.low_tag = address("low tag") | 3;
	odd.high_tag = address("high tag") | 0xabcdULL << 48;
	uint64_t boxed = address("NaN box") | 0xfffcULL << 48;
	std::memcpy(&odd.boxed, &boxed, sizeof(boxed));
	odd.bits = {address("bit-field"), 0x8001};
	odd.packed.block = held("packed struct");
	char *block = held("unaligned in a byte array");
	std::memcpy(odd.bytes + 3, &block, sizeof(block));
	odd.interior = held("interior") + 17;
	odd.wrong_type = reinterpret_cast<int *>(held("wrong type"));
	block = held("behind a wrong type");
	std::memcpy(odd.wrong_type + 2, &block, sizeof(block));
	odd.with_trailer = reinterpret_cast<Short *>(held("short struct", 16));
	block = held("after the end of a struct");
	std::memcpy(odd.with_trailer + 1, &block, sizeof(block));
	odd.either.text = held("union");
	odd.serialised.resize(40, 0xee);
	block = held("unaligned in a vector of bytes");
	std::memcpy(&odd.serialised[5], &block, sizeof(block));
	odd.integers.push_back(address("vector of integers"));
	odd.wide[1].block = held("map of wide structs");
	odd.wide_integers.insert(address("set of wide integers"));
	odd.maybe = held("optional");
	odd.variant = held("variant");
	odd.any = held("any");
	odd.small = [first = 1L, block = held("small closure")] { note("", block + first, ""); };
	odd.large = [pad = std::string(), block = held("large closure")] { note("", block, ""); };
	odd.erased = std::shared_ptr<void>(held("shared_ptr<void>"), std::free);
	odd.aliased = std::shared_ptr<char>(std::shared_ptr<void>(), held("aliasing shared_ptr"));
	odd.view = held("string_view");
	odd.iterator = note("held", new std::list<int>{1, 2}, "iterator")->begin();
}

static void hold_in_memory()
{
	fill(g_odd);
	fill(*(g_heap_odd = new Odd));
	for (int i = 0; i < 100; i++) {
		char *link = held("chain of unaligned pointers");
		std::memcpy(link + 9, &g_unaligned_chain, sizeof(void *));
		g_unaligned_chain = link;
	}
	for (int protection : {PROT_READ | PROT_WRITE, PROT_READ}) {
		void *page =
		    mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		static_cast<char **>(page)[9] = held("mapping");
		mprotect(page, 4096, protection);
	}
	g_one_based = reinterpret_cast<double *>(held("one-based array")) - 1;
	// Read as the wrong member, this has its one pointer in padding.
	auto *pair = reinterpret_cast<char **>(held("mistyped", 16));
	pair[0] = held("padding of a wrong type");
	g_punned.right = pair;
	keep(g_punned);
	g_stateful = new std::map<int, int, ByWeight>(ByWeight{held("comparator")});
	g_pooled = new std::pmr::map<int, char *>(new std::pmr::monotonic_buffer_resource);
	for (int i = 0; i < 100; i++)
		(*g_pooled)[i] = held("pmr map");
}

static void wait_for_ever()
{
	sem_post(&g_ready);
	for (;;)
		pause();
}

static void hold_on_stack()
{
	char *block = held("stack");
	keep(block);
	wait_for_ever();
	keep(block);
}

static void hold_in_thread()
{
	t_block = held("thread-local");
	pthread_key_t key;
	pthread_key_create(&key, nullptr);
	pthread_setspecific(key, held("pthread key"));
	hold_on_stack();
}

static void hold_under_signal_stack()
{
	char *block = held("stack under a signal stack");
	char room[64 << 10];
	stack_t stack = {room, 0, sizeof(room)};
	sigaltstack(&stack, nullptr);
	struct sigaction action = {};
	action.sa_handler = [](int) { hold_on_stack(); };
	action.sa_flags = SA_ONSTACK;
	sigaction(SIGUSR1, &action, nullptr);
	keep(block);
	apart([] {
		char *deeper = held("frame below a signal stack");
		keep(deeper);
		pthread_kill(pthread_self(), SIGUSR1);
		keep(deeper);
	});
	keep(block);
}

// Two coroutines share one mapping, and the thread runs on the upper one.
static void hold_in_coroutines()
{
	static ucontext_t contexts[3];
	const size_t size = 128 << 10;
	char *stacks = static_cast<char *>(
	    mmap(nullptr, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	for (int i = 0; i < 2; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = {stacks + i * size, 0, size};
	}
	makecontext(&contexts[1], hold_on_stack, 0);
	makecontext(
	    &contexts[0],
	    [] {
		    char *block = held("suspended coroutine");
		    keep(block);
		    swapcontext(&contexts[0], &contexts[1]);
		    keep(block);
	    },
	    0);
	char *block = held("stack under a coroutine");
	keep(block);
	swapcontext(&contexts[2], &contexts[0]);
	keep(block);
}

// NOLINTEND(clang-analyzer-unix.Malloc)

int main()
{
	sem_init(&g_ready, 0, 0);
	for (auto function : {hold_in_thread, hold_under_signal_stack, hold_in_coroutines}) {
		std::thread(function).detach();
		sem_wait(&g_ready);
	}
	pthread_t unjoined;
	auto finish = [](void *) -> void * { return held("result of a thread"); };
	pthread_create(&unjoined, nullptr, finish, nullptr);
	apart(hold_in_memory);
	usleep(50000);
	dump();
}
