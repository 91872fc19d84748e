#include "metrics.h"
#include <pthread.h>

#define MANAGER "tsdb::AlertManager::instance()::manager"

namespace tsdb
{
AlertManager &AlertManager::instance()
{
	static AlertManager manager;
	return manager;
}

void AlertManager::raise(uint64_t *seed)
{
	int id = int(truth_random(seed, 100));
	if (routes_.size() < 30)
		routes_.push_back(std::make_shared<Route>(Route{"pager-rotation-of-the-storage-team"}));
	Alert &alert = firing_.emplace_back();
	alert.fingerprint = {id, "DiskWillFillInFourHours-" + std::to_string(id), {id, 1, 2}};
	alert.route = routes_[id % routes_.size()];
	if (id % 3 == 0)
		alert.annotation = Silence{"maintenance-window-scheduler", 0, 3600};
	else if (id % 3 == 1)
		alert.annotation = id;
	if (id % 10 == 0)
		escalated_.push_back(std::prev(firing_.end()));
	if (firing_.size() > 200) {
		if (!escalated_.empty() && escalated_.front() == firing_.begin())
			escalated_.erase(escalated_.begin());
		firing_.pop_front();
	}
	notes_.emplace(id, "acknowledged, and a ticket is open");
	durations_.insert(id * 0.25);
	seen_.insert(id);
	groups_.resize(12);
	groups_[id % 12].push_back("cluster-west/namespace-" + std::to_string(id));
	if (id % 4 == 0) {
		notes_.erase(id + 1);
		durations_.erase(durations_.begin());
		seen_.erase(id + 2);
		groups_[(id + 1) % 12].clear();
	}
}

void AlertManager::describe() const
{
	truth::vector(escalated_, "std::vector<std::list<tsdb::Alert>::iterator>",
	              MANAGER ".escalated_");
	truth::nodes(firing_, "std::list<tsdb::Alert>", MANAGER ".firing_");
	for (const Alert &alert : firing_) {
		truth::string(std::get<1>(alert.fingerprint), MANAGER " > fingerprint");
		truth::vector(std::get<2>(alert.fingerprint), "std::vector<int>", MANAGER " > fingerprint");
		if (const auto *silence = std::any_cast<Silence>(&alert.annotation)) {
			truth_label(silence, "tsdb::Silence", MANAGER " > annotation");
			truth::string(silence->author, MANAGER " > author");
		}
	}
	truth::hashed(notes_, "std::unordered_multimap<int, std::string>", MANAGER ".notes_");
	for (const auto &[id, note] : notes_)
		truth::string(note, MANAGER ".notes_");
	truth::nodes(durations_, "std::multiset<double>", MANAGER ".durations_");
	truth::hashed(seen_, "std::unordered_multiset<unsigned long>", MANAGER ".seen_");
	truth::vector(routes_, "std::vector<std::shared_ptr<tsdb::Route>>", MANAGER ".routes_");
	for (const auto &route : routes_) {
		truth_label(route.get(), "tsdb::Route", MANAGER ".routes_");
		truth::string(route->receiver, MANAGER " > receiver");
	}
	truth::vector(groups_, "std::vector<std::vector<std::string>>", MANAGER ".groups_");
	for (const auto &group : groups_) {
		truth::vector(group, "std::vector<std::string>", MANAGER ".groups_");
		for (const std::string &name : group)
			truth::string(name, MANAGER ".groups_");
	}
}

static void *scrape(void *)
{
	std::deque<std::string> targets;
	uint64_t seed = 21;
	for (int i = 0; i < 3000; i++) {
		ingest(&seed);
		targets.push_back("node-exporter.example.org:" + std::to_string(9000 + i));
		if (targets.size() > 100)
			targets.pop_front();
	}
	truth::deque(targets, "std::deque<std::string>", "tsdb::scrape()::targets");
	for (const std::string &target : targets)
		truth::string(target, "tsdb::scrape()::targets");
	truth_park();
	return nullptr;
}
} // namespace tsdb

int main()
{
	pthread_t scraper;
	pthread_create(&scraper, nullptr, tsdb::scrape, nullptr);
	uint64_t seed = 4;
	for (int i = 0; i < 600; i++)
		tsdb::AlertManager::instance().raise(&seed);
	truth_await(1);
	tsdb::describe_shards();
	tsdb::AlertManager::instance().describe();
	truth_dump();
	pthread_join(scraper, nullptr);
}
