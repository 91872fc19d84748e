// A heap of many distinct types: `types N` keeps N objects of each of 1,000 classes, and aborts.
#include <cstdlib>
#include <utility>

struct Base {
	virtual ~Base() = default;
	Base *next = nullptr;
};

template <int N> struct Detail {
	long values[1 + N % 7];
};

template <int N> struct Record : Base {
	Detail<N> *detail = new Detail<N>();
	Base *related = nullptr;
};

template <int N> Base *g_table;

template <int N> __attribute__((noinline)) static Base *add(Base *related)
{
	auto *record = new Record<N>;
	record->next = std::exchange(g_table<N>, record);
	record->related = related;
	return record;
}

template <int... N> static void fill(long count, std::integer_sequence<int, N...>)
{
	static Base *(*const adders[])(Base *) = {add<N>...};
	Base *last = nullptr;
	for (long i = 0; i < count * long(sizeof...(N)); i++)
		last = adders[i * 7 % sizeof...(N)](last);
}

int main(int argc, char **argv)
{
	fill(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1, std::make_integer_sequence<int, 1000>());
	std::abort();
}
