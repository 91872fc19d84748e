// For benchmarks: builds and drops maps of short strings, and so does little but allocate.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

using Index = std::map<std::string, std::vector<std::string>>;

__attribute__((noinline)) static void add(Index &index, unsigned number, int depth)
{
	if (depth)
		add(index, number, depth - 1);
	else
		index["a key that is not short " + std::to_string(number % 500)].emplace_back(
		    16 + number % 100, 'v');
	asm volatile("");
}

int main(int argc, char **argv)
{
	size_t keys = 0;
	unsigned number = 1;
	for (long round = argc > 1 ? atol(argv[1]) : 1; round > 0; round--) {
		Index index;
		for (int i = 0; i < 2000; i++) {
			number = number * 1103515245 + 12345;
			add(index, number >> 8, i % 8);
		}
		keys += index.size();
	}
	printf("%zu\n", keys);
}
