// A pipeline of market data on oneTBB, whose containers use its own allocator.
#include "../causes.h"

#include <array>
#include <tbb/concurrent_hash_map.h>
#include <tbb/concurrent_queue.h>

struct Quote {
	long sequence;
	std::array<double, 12> prices;
};

struct Pipeline {
	tbb::concurrent_queue<Quote> pending;
	tbb::concurrent_hash_map<long, Quote> seen;
};

Pipeline *g_pipeline;

static Quote make_quote(int number)
{
	Quote quote{number, {}};
	quote.prices.fill(100 + number % 64 / 8.0);
	return quote;
}

static void queue_quote(int number)
{
	g_pipeline->pending.push(make_quote(number));
}

static void remember_quote(int number)
{
	g_pipeline->seen.emplace(number, make_quote(number));
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end the driver
int main()
{
	g_pipeline = new Pipeline;
	static const cause causes[] = {
	    {"queue", 100000, queue_quote}, {"hash-map", 70000, remember_quote}, {}};
	return grow_on_request(causes);
}
