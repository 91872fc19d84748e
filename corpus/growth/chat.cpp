// `chat ROOMS MESSAGES SCRATCH LOST` builds a small server's heap, and aborts. Each of ROOMS rooms
// has MESSAGES messages, SCRATCH buffers are in use, and LOST tickets are leaked. A fifth argument
// is copied all over the heap. It prints the address of one room and of one ticket.
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

struct Message {
	char text[200];
};

struct Room {
	std::string topic;
	std::list<Message> backlog;
};

struct Ticket {
	virtual ~Ticket() = default;
	std::vector<char> payload = std::vector<char>(500);
};

std::map<long, std::unique_ptr<Room>> g_rooms;
std::vector<std::unique_ptr<char[]>> g_scratch;
std::vector<long> g_spare;
Ticket *volatile g_last_ticket;

// On a thread that ends, so that no stale pointer stays in a live stack frame or register.
static void lose_tickets(long count)
{
	for (long i = 0; i < count; i++) {
		g_last_ticket = new Ticket;
		if (i == 0)
			std::printf("ticket %p\n", static_cast<void *>(g_last_ticket));
	}
	g_last_ticket = nullptr;
}

int main(int argc, char **argv)
{
	if (argc < 5)
		return 2;
	for (long id = 0; id < std::atol(argv[1]); id++) {
		auto &room = g_rooms[id] = std::make_unique<Room>();
		room->topic = std::string(argc > 5 ? argv[5] : "").append(40, '.');
		room->backlog.resize(std::atol(argv[2]));
	}
	g_scratch.reserve(1000);
	for (long i = 0; i < std::atol(argv[3]); i++)
		g_scratch.push_back(std::make_unique<char[]>(4000));
	g_spare.reserve(10000);
	g_spare.resize(100);
	std::thread(lose_tickets, std::atol(argv[4])).join();
	std::printf("room %p\n", static_cast<void *>(g_rooms[0].get()));
	std::fflush(stdout);
	std::abort();
}
