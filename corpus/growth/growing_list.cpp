// `growing_list COUNT` keeps COUNT long strings in a class-static vector, and aborts.
#include <cstdlib>
#include <string>
#include <vector>

class Program
{
  public:
	static void run(long count)
	{
		for (long i = 0; i < count; i++)
			my_big_list.emplace_back(1000, static_cast<char>('a' + i % 26));
	}

  private:
	static std::vector<std::string> my_big_list;
};

std::vector<std::string> Program::my_big_list;

// Larger than the list, but it does not grow.
std::vector<char> g_ballast;

int main(int argc, char **argv)
{
	g_ballast.reserve(16 << 20);
	Program::run(argc > 1 ? std::atol(argv[1]) : 0);
	std::abort();
}
