// Leaks from many functions, to be suppressed by their stacks. Every size is one that glibc does
// not round up, so that LeakSanitizer counts the same bytes. With an argument it ends in an abort.
#include <cstdlib>
#include <thread>

extern "C" void *plugin_open();

struct Node {
	Node *next, *other;
	long value;
};

static Node *node(Node *next, size_t size = sizeof(Node))
{
	Node *made = static_cast<Node *>(calloc(1, size));
	made->next = next;
	return made;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): the leaks are the point
extern "C" {

void make_logger()
{
	for (int i = 0; i < 10; i++)
		node(nullptr, 88);
}

void remake_logger_twice()
{
	node(nullptr, 88);
	node(nullptr, 88);
}

void open_open()
{
	node(nullptr, 120);
}

Node *make_child()
{
	return node(node(nullptr, 40), 56);
}

// The parents are alike, so only the references tell whose children are whose.
void first_parent(Node *child, Node *shared)
{
	node(child)->other = shared;
}

void second_parent(Node *child, Node *shared)
{
	node(child)->other = shared;
}

void only_parent(Node *child)
{
	node(child, 136);
}

Node *ring_small()
{
	return node(nullptr, 152);
}

Node *ring_large(Node *next)
{
	return node(next, 168);
}
}

namespace
{
void hidden(int)
{
	node(nullptr, 184);
}
} // namespace

namespace store
{
struct Cache {
	void fill(int, const char *) const
	{
		node(nullptr, 200);
	}
	void fill_all()
	{
		node(nullptr, 216);
	}
};

template <typename T> T *make(int)
{
	return reinterpret_cast<T *>(node(nullptr, 232));
}
} // namespace store

__attribute__((always_inline)) static inline void inlined_helper()
{
	node(nullptr, 248);
}

static void leak_all()
{
	make_logger();
	remake_logger_twice();
	open_open();
	Node *shared = make_child();
	first_parent(make_child(), shared);
	for (int i = 0; i < 3; i++)
		second_parent(make_child(), shared);
	only_parent(make_child());
	Node *small = ring_small();
	small->next = ring_large(small);
	hidden(0);
	store::Cache cache;
	cache.fill(0, "");
	cache.fill_all();
	store::make<long>(0);
	inlined_helper();
	plugin_open();
}

// NOLINTEND(clang-analyzer-unix.Malloc)

static void wipe_stack()
{
	volatile char bytes[16384];
	for (volatile char &byte : bytes)
		byte = 0;
}

int main(int argc, char **)
{
	// A thread takes its registers with it.
	std::thread([] {
		leak_all();
		wipe_stack();
	}).join();
	if (argc > 1)
		abort();
}
