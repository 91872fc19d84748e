// A time-series store that keeps everything by value, in containers nested inside each other.
#pragma once

#include "services/truth_std.h"
#include <any>
#include <array>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

namespace tsdb
{
struct Sample {
	int64_t time;
	double value;
};

struct Histogram {
	std::vector<uint32_t> counts;
	double sum = 0;
};

struct Exemplar {
	std::string trace_id;
	double value;
};

struct Series {
	std::vector<std::pair<std::string, std::string>> labels;
	std::deque<Sample> samples;
	std::variant<double, std::string, Histogram> latest;
	std::optional<std::vector<double>> quantiles;
	std::forward_list<Exemplar> exemplars;
	std::array<std::vector<float>, 2> rollups;
};

struct Shard {
	std::multimap<int64_t, Series *> expiry; // an index: `series` is the owner
	std::unordered_map<std::string, Series> series;
	std::map<std::string, std::map<int, std::vector<uint64_t>>> postings;
	std::unordered_set<std::string> tombstones;
};

void ingest(uint64_t *seed);
void describe_shards();

struct Silence {
	std::string author;
	int64_t from, until;
};

struct Route {
	std::string receiver;
};

struct Alert {
	std::tuple<int, std::string, std::vector<int>> fingerprint;
	std::any annotation;
	std::weak_ptr<Route> route;
};

class AlertManager
{
  public:
	static AlertManager &instance();
	void raise(uint64_t *seed);
	void describe() const;

  private:
	std::vector<std::list<Alert>::iterator> escalated_; // an index into `firing_`
	std::list<Alert> firing_;
	std::unordered_multimap<int, std::string> notes_;
	std::multiset<double> durations_;
	std::unordered_multiset<uint64_t> seen_;
	std::vector<std::shared_ptr<Route>> routes_;
	std::vector<std::vector<std::string>> groups_;
};
} // namespace tsdb
