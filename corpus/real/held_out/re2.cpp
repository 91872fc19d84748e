// A scanner of requests, on RE2.
#include "../causes.h"

#include <memory>
#include <re2/re2.h>
#include <unordered_map>

struct Scanner {
	std::unique_ptr<RE2> signature;
	std::unordered_map<std::string, std::unique_ptr<RE2>> routes;
} g_scanner;

// RE2 builds its automaton as the input needs it, and this one has a million states.
static void scan_payload(int number)
{
	unsigned seed = number;
	std::string payload(200, 'a');
	for (char &letter : payload)
		letter = "ab"[rand_r(&seed) / 256 % 2];
	require(!RE2::FullMatch(payload, *g_scanner.signature));
}

static void cache_route(int number)
{
	std::string source = "/tenants/" + std::to_string(number) + "/(\\w+)/(\\d+)";
	g_scanner.routes[source] = std::make_unique<RE2>(source);
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end the driver
int main()
{
	RE2::Options options;
	options.set_max_mem(256 << 20);
	g_scanner.signature = std::make_unique<RE2>("[ab]*a[ab]{19}c", options);
	static const cause causes[] = {
	    {"automaton", 400, scan_payload}, {"route-cache", 6000, cache_route}, {}};
	return grow_on_request(causes);
}
