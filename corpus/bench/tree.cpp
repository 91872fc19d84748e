// An expression tree: `tree N` builds N nodes of 40 classes in a random shape, and aborts.
#include <cstdlib>
#include <memory>
#include <random>
#include <utility>

struct Node {
	virtual ~Node() = default;
};
using Child = std::unique_ptr<Node>;

template <int N> struct Binary : Node {
	Binary(Child a, Child b) : left(std::move(a)), right(std::move(b))
	{
	}
	Child left, right;
};

Child g_root;

template <int N> static Child join(Child left, Child right)
{
	return std::make_unique<Binary<N>>(std::move(left), std::move(right));
}

template <int... N>
static Child grow(long count, std::mt19937 &random, std::integer_sequence<int, N...> classes)
{
	static Child (*const joins[])(Child, Child) = {join<N>...};
	if (count < 1)
		return nullptr;
	long on_left = long(random() % count);
	Child left = grow(on_left, random, classes);
	Child right = grow(count - 1 - on_left, random, classes);
	return joins[random() % sizeof...(N)](std::move(left), std::move(right));
}

int main(int argc, char **argv)
{
	std::mt19937 random(argc);
	g_root = grow(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1, random,
	              std::make_integer_sequence<int, 40>());
	std::abort();
}
