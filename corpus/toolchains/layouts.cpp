// Stand-ins for containers of libraries that are not installed. Only names and members matter to a
// decoder, so no header of the real library is included.
#include "reach/note.h"

struct Job {
	long id, priority;
};
struct Undefined;

// NOLINTBEGIN(bugprone-reserved-identifier)
namespace std
{
// As libc++ 22 has it.
template <class T> struct deque {
	struct {
		T **__front_cap_, **__begin_, **__end_, **__back_cap_;
	} __map_;
	size_t __start_, __size_;
};

// As no library has it.
template <class T> struct list {
	T *ring;
};

// As libc++ has it.
template <class T> struct vector {
	T *__begin_, *__end_, *__cap_;
};

// As libstdc++ has it.
template <class T> struct basic_string {
	struct _Alloc_hider {
		_Alloc_hider(); // clang's DWARF defines a class only where its constructor is
		T *_M_p;
	} _M_dataplus;
	size_t _M_string_length, _M_allocated_capacity, rest;
};
} // namespace std
// NOLINTEND(bugprone-reserved-identifier)

std::deque<Job *> waiting;
std::list<Job> running;
std::list<long> empty;
std::vector<Undefined> opaque;
std::deque<Undefined> lost;
struct Page {
	std::basic_string<char> title;
} * page;

int main()
{
	Job ***map = note("known", new Job **[2](), "std::deque<Job *> map|waiting");
	map[1] = note("known", new Job *[512](), "std::deque<Job *> buffer|waiting");
	map[1][3] = note("known", new Job(), "Job|waiting[]");
	waiting = {{map, map + 1, map + 2, map + 2}, 3, 1};

	running.ring = note("known", new Job(), "?|running");
	lost.__map_.__front_cap_ = note("known", new Undefined *[2](), "?|lost");

	void **pair = note("known", new void *[2](), "std::vector<Undefined> buffer|opaque");
	auto *end = reinterpret_cast<Undefined *>(pair + 2);
	opaque = {reinterpret_cast<Undefined *>(pair), end, end};
	pair[1] = note("known", new Job(), "?|opaque");

	page = static_cast<Page *>(calloc(1, sizeof(Page)));
	page->title._M_dataplus._M_p =
	    note("known", new char[41](), "std::string buffer|page → Page.title");
	page->title._M_allocated_capacity = 40;
	dump();
}
