// Stand-ins for containers of libraries that are not installed. Only names and members matter to a
// decoder, so no header of the real library is included.
#include "reach/note.h"

struct Job {
	long id, priority;
};
struct Undefined;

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
} // namespace std

std::deque<Job *> waiting;
std::list<Job> running;
std::list<long> empty;
std::vector<Undefined> opaque;

int main()
{
	Job ***map = note("known", new Job **[2](), "std::deque<Job *> map|waiting");
	map[1] = note("known", new Job *[512](), "std::deque<Job *> buffer|waiting");
	map[1][3] = note("known", new Job(), "Job|waiting[]");
	waiting = {{map, map + 1, map + 2, map + 2}, 3, 1};

	running.ring = note("known", new Job(), "?|running");
	opaque.__begin_ = reinterpret_cast<Undefined *>(note("known", new Job(), "?|opaque"));
	dump();
}
