// A chat server with a leak that no leak checker reports: every message stays reachable from its
// room's history. Each line on standard input runs one more round of traffic.
#include <cstdio>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <sys/prctl.h>
#include <unordered_map>
#include <vector>

struct Message {
	std::string author;
	std::string text;
};

struct Room {
	std::vector<std::string> members;
	std::deque<Message> history; // meant to be trimmed
};

struct Session {
	std::string user;
	std::vector<char> input = std::vector<char>(4096);
};

struct Server {
	std::unordered_map<int, std::unique_ptr<Session>> sessions;
	std::map<std::string, Room> rooms;
};

Server g_server;

static void run_round()
{
	for (int id = 0; id < 2000; id++) {
		auto session = std::make_unique<Session>();
		session->user = "user-" + std::to_string(id) + "@example.org";
		Room &room = g_server.rooms["room-" + std::to_string(id % 40)];
		if (!g_server.sessions.count(id))
			room.members.push_back(session->user);
		for (int i = 0; i < 10; i++)
			room.history.push_back({session->user, std::string(100 + 20 * i, 'x')});
		g_server.sessions[id] = std::move(session);
	}
}

int main()
{
	// Where Yama restricts ptrace, this lets gcore attach.
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	while (std::getchar() != EOF) {
		run_round();
		std::puts("done");
		std::fflush(stdout);
	}
}
