// A server in a steady state: everything that it keeps comes and goes. It serves as many requests
// as its first argument says, from the seed that is the second, and then aborts. With a third, it
// also keeps that many audit records for good.
#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

struct Session {
	std::string user;
	std::vector<char> buffer;
};

struct Job {
	char payload[400];
};

struct Record {
	char text[100];
};

std::map<unsigned, std::unique_ptr<Session>> g_sessions;
std::unordered_map<unsigned, std::string> g_cache;
std::deque<std::unique_ptr<Job>> g_jobs;
std::vector<std::string> g_batch;
std::list<Record> g_audit;

static void serve(std::mt19937 &random)
{
	unsigned id = random() % 400;
	if (!g_sessions.erase(id))
		g_sessions[id] = std::make_unique<Session>(
		    Session{std::string(20 + random() % 40, 'u'), std::vector<char>(random() % 8000, 'b')});
	g_cache[random() % 3000] = std::string(20 + random() % 1000, 'c');
	if (random() % 50 == 0) {
		for (unsigned burst = random() % 100; burst && g_jobs.size() < 2000; burst--)
			g_jobs.push_back(std::make_unique<Job>(Job{"job"}));
	}
	if (!g_jobs.empty())
		g_jobs.pop_front();
	g_batch.emplace_back(100 + random() % 200, 'l');
	if (g_batch.size() == 1777)
		g_batch.clear();
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	std::mt19937 random(std::atol(argv[2]));
	for (long requests = std::atol(argv[1]); requests; requests--)
		serve(random);
	g_audit.resize(argc > 3 ? std::atol(argv[3]) : 0, Record{"record"});
	std::abort();
}
