// As names.c, for the names that come from RTTI, templates and namespaces, and those of leaks.
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace space_QQQQ
{

struct Base {
	virtual ~Base() = default;
};

struct Class_QQQQ : Base {
	std::string text_QQQQ = "a text that is too long for its object: QQQQ";
	std::vector<Class_QQQQ *> vector_QQQQ{nullptr, nullptr};
	std::map<int, Class_QQQQ *> map_QQQQ{{1, nullptr}};
	std::function<size_t()> function_QQQQ = [copy = text_QQQQ] { return copy.size(); };
};

Base *global_QQQQ;
Base *volatile last;

} // namespace space_QQQQ

int main()
{
	using namespace space_QQQQ;
	global_QQQQ = new Class_QQQQ;
	for (int i = 0; i < 5; i++)
		last = new Class_QQQQ;
	printf("%p %p\n", static_cast<void *>(global_QQQQ), static_cast<void *>(&global_QQQQ));
	fflush(stdout);
	abort();
}
