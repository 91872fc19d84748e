// A planner of routes on Boost's Graph and Pool, which are all headers.
#include "../causes.h"

#include <array>
#include <boost/graph/adjacency_list.hpp>
#include <boost/pool/object_pool.hpp>
#include <string>

struct Stop {
	std::string name;
};

struct Leg {
	std::string operator_name;
	int minutes;
};

struct Itinerary {
	std::array<int, 24> stops;
	std::string traveller;
};

using Network = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Stop, Leg>;

struct Planner {
	Network network;
	boost::object_pool<Itinerary> itineraries;
};

constexpr int STOPS = 500;

Planner *g_planner;

// The graph allows parallel edges, so an update adds a leg and replaces none.
static void update_timetable(int number)
{
	add_edge(number % STOPS, (number + 1) % STOPS, Leg{"The regional railway company", number % 60},
	         g_planner->network);
}

// The itinerary is never given back to its pool.
static void plan_journey(int number)
{
	Itinerary *itinerary = g_planner->itineraries.construct();
	require(itinerary != nullptr);
	itinerary->stops.fill(number % STOPS);
	itinerary->traveller = "The holder of ticket " + std::to_string(number);
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end the driver
int main()
{
	g_planner = new Planner;
	for (int i = 0; i < STOPS; i++)
		add_vertex(Stop{"Stop " + std::to_string(i)}, g_planner->network);
	static const cause causes[] = {
	    {"parallel-edges", 45000, update_timetable}, {"object-pool", 45000, plan_journey}, {}};
	return grow_on_request(causes);
}
