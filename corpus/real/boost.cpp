// A game server on Boost's Asio and MultiIndex.
#include "causes.h"

#include <utility> // Asio 1.74 forgets to include it

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/multi_index/hashed_index.hpp>
#include <boost/multi_index/member.hpp>
#include <boost/multi_index/ordered_index.hpp>
#include <boost/multi_index_container.hpp>
#include <vector>

namespace asio = boost::asio;
namespace multi = boost::multi_index;

struct Score {
	int points;
	std::string player;
	std::vector<int> rounds;
};

using Scores = multi::multi_index_container<
    Score,
    multi::indexed_by<multi::hashed_unique<multi::member<Score, std::string, &Score::player>>,
                      multi::ordered_non_unique<multi::member<Score, int, &Score::points>>>>;

struct Lobby {
	asio::io_context io;
	Scores scores;
};

Lobby *g_lobby;

struct Visitor {
	asio::steady_timer timeout{g_lobby->io, std::chrono::hours(24)};
	std::vector<char> input = std::vector<char>(900);
};

static void never_cancel_timer(int)
{
	auto visitor = std::make_shared<Visitor>();
	visitor->timeout.async_wait([visitor](boost::system::error_code) { visitor->input.clear(); });
}

static void never_run_handler(int)
{
	asio::post(g_lobby->io, [message = std::string(450, 'm')] { puts(message.c_str()); });
}

static void add_score(int number)
{
	g_lobby->scores.insert(
	    {number % 977, "a player who is called " + std::to_string(number), std::vector<int>(60)});
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end the driver
int main()
{
	g_lobby = new Lobby;
	static const cause causes[] = {{"timers", 12000, never_cancel_timer},
	                               {"posted", 12000, never_run_handler},
	                               {"multi-index", 12000, add_score},
	                               {}};
	return grow_on_request(causes);
}
