// `handlers COUNT` subscribes COUNT handlers that are never removed, and aborts.
#include <cstdlib>
#include <functional>
#include <vector>

struct Publisher {
	static std::vector<std::function<long(long)>> handlers;
};

std::vector<std::function<long(long)>> Publisher::handlers;

// The captures are too large for std::function to hold in place, so each takes a block.
static void subscribe(long id)
{
	long low = id * 3, high = id * 7, step = id % 11;
	Publisher::handlers.emplace_back(
	    [id, low, high, step](long event) { return id + low + high + step * event; });
}

int main(int argc, char **argv)
{
	for (long id = argc > 1 ? std::atol(argv[1]) : 0; id > 0; id--)
		subscribe(id);
	std::abort();
}
