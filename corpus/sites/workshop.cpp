// Allocates in many ways, for comparing reports by site. Link it with -ltcmalloc. With an argument,
// it writes tcmalloc's sample of the heap to that file.
#include <gperftools/malloc_extension.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define APART __attribute__((noinline))

void *volatile kept;
std::vector<std::string> *names;
std::map<int, long> *prices;

__attribute__((always_inline)) inline void keep_inlined(size_t size)
{
	kept = malloc(size); // line: inlined
}

APART static void two_lines()
{
	for (int i = 0; i < 300; i++) {
		kept = malloc(1000);     // line: small
		kept = calloc(30, 1000); // line: large
		keep_inlined(7000);
	}
}

APART static void recurse(int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		recurse(depth - 1);
	kept = new char[200000];
}

APART static void churn()
{
	for (int i = 0; i < 500; i++) {
		kept = malloc(4000);
		free(kept);
	}
}

APART static void fill_names()
{
	names = new std::vector<std::string>;
	for (int i = 0; i < 2000; i++)
		names->emplace_back(499, 'x');
}

APART static void fill_prices()
{
	prices = new std::map<int, long>;
	for (int i = 0; i < 20000; i++)
		(*prices)[i] = i;
}

// Its name starts as those of tcmalloc's entry points do.
extern "C" APART void tc_handler(int)
{
	kept = malloc(900000); // NOLINT(*-signal-handler, cert-*): the signal is raised on purpose
}

int main(int argc, char **argv)
{
	// tcmalloc learns its sampling period only after the first 16 MiB.
	kept = malloc(17 << 20);
	free(kept);
	two_lines();
	recurse(9);
	churn();
	fill_names();
	std::thread(fill_prices).join();
	signal(SIGUSR1, tc_handler);
	raise(SIGUSR1);
	if (argc > 1) {
		std::string sample;
		MallocExtension::instance()->GetHeapSample(&sample);
		std::ofstream(argv[1]) << sample;
	}
}
