#include "broker.h"
#include <mutex>
#include <thread>

std::unique_ptr<mq::Broker> g_broker;
static std::mutex g_lock;
static thread_local std::vector<std::string> t_recent_errors;

namespace mq
{
static const std::string &topic_name(unsigned number)
{
	static std::map<unsigned, std::string> cache;
	std::string &name = cache[number];
	if (name.empty()) {
		name = "orders.region-" + std::to_string(number) + ".confirmations";
		truth::part(&name, "std::map<unsigned int, std::string>", " node",
		            "mq::topic_name()::cache");
		truth::string(name, "mq::topic_name()::cache");
	}
	return name;
}

static std::shared_ptr<Message> compose(uint64_t *seed)
{
	auto message = std::make_shared<Message>();
	message->offset = *seed >> 40;
	for (unsigned i = truth_random(seed, 4); i > 0; i--)
		message->headers.push_back({i == 1 ? "x-correlation-identifier" : "ttl",
		                            std::string(truth_random(seed, 70), 'v')});
	message->payload.assign(truth_random(seed, 200), 0x5a);
	if (truth_random(seed, 3) == 0)
		message->reply_to = "replies.temporary-queue." + std::to_string(message->offset);
	return message;
}

static void handle_request(uint64_t *seed)
{
	std::lock_guard<std::mutex> guard(g_lock);
	Topic &topic = g_broker->topic(topic_name(truth_random(seed, 30)));
	int fd = int(truth_random(seed, 200));
	unsigned request = truth_random(seed, 20);
	if (request < 12) {
		topic.publish(compose(seed));
	} else if (request < 16) {
		g_broker->connect(fd)->unacked[*seed >> 50] = {&topic, std::string(20 + fd % 30, 'r')};
	} else if (request < 19) {
		topic.subscribe(g_broker->connect(fd), "replies.temporary-queue." + std::to_string(fd));
	} else {
		g_broker->disconnect(fd);
		t_recent_errors.push_back("connection reset by peer on " + std::to_string(fd));
	}
}

static void run_worker(uint64_t seed)
{
	for (int i = 0; i < 1500; i++)
		handle_request(&seed);
	truth::vector(t_recent_errors, "std::vector<std::string>", "t_recent_errors");
	for (const std::string &error : t_recent_errors)
		truth::string(error, "t_recent_errors");
	truth_park();
}
} // namespace mq

int main()
{
	g_broker = std::make_unique<mq::Broker>();
	std::thread workers[3];
	uint64_t seed = 0;
	for (std::thread &worker : workers) {
		truth::Unrecorded runtime;
		worker = std::thread(mq::run_worker, ++seed);
	}
	truth_await(3);
	g_broker->describe();
	truth_dump();
	for (std::thread &worker : workers)
		worker.join();
}
