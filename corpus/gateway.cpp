// A gateway that forwards requests, and sends one again when the backend is busy. It grows, though
// every block stays reachable. Each line on standard input is a number of requests to serve.
// docs/investigation.md quotes its line numbers.
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <sys/prctl.h>
#include <vector>

struct Request {
	std::string path;
	std::vector<char> body;
};

struct Gateway {
	std::map<long, std::unique_ptr<Request>> pending; // until the reply comes
	std::map<std::string, std::string> cache;
	long next_id = 0;
};

Gateway *g_gateway;

static long forward(const std::string &path)
{
	auto request = std::make_unique<Request>();
	request->path = path;
	request->body.resize(2000);
	g_gateway->pending[g_gateway->next_id] = std::move(request);
	return g_gateway->next_id++;
}

static void retry(long id)
{
	auto copy = std::make_unique<Request>(*g_gateway->pending[id]);
	g_gateway->pending[g_gateway->next_id++] = std::move(copy);
}

static void serve(long number)
{
	std::string path = "/catalogue/items/" + std::to_string(number % 500);
	long id = forward(path);
	if (number % 20 == 0)
		retry(id);
	g_gateway->cache[path] = std::string(1000, 'r');
	g_gateway->pending.erase(id);
}

int main()
{
	// Where Yama restricts ptrace, this lets gcore attach.
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	g_gateway = new Gateway;
	long served = 0;
	for (char line[32]; std::fgets(line, sizeof(line), stdin);) {
		for (long count = std::stol(line); count > 0; count--)
			serve(served++);
		std::printf("served %ld\n", served);
		std::fflush(stdout);
	}
}
