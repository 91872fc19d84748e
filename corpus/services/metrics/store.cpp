#include "metrics.h"

namespace tsdb
{
std::array<Shard, 4> shards;

static void drop(Shard &shard, const std::string &name)
{
	auto found = shard.series.find(name);
	if (found == shard.series.end())
		return;
	for (auto entry = shard.expiry.begin(); entry != shard.expiry.end();)
		entry = entry->second == &found->second ? shard.expiry.erase(entry) : std::next(entry);
	shard.series.erase(found);
	shard.tombstones.insert(name);
}

static void update(Series &series, uint64_t *seed)
{
	for (int i = 0; i < 40; i++)
		series.samples.push_back({1700000000 + i, i * 0.5});
	while (series.samples.size() > 300)
		series.samples.pop_front();
	series.rollups[truth_random(seed, 2)].push_back(1.5f);
	switch (truth_random(seed, 6)) {
	case 0:
		series.latest = 0.75;
		break;
	case 1:
		series.latest = std::string("build 2f9c1e7 of the release branch");
		break;
	case 2:
		series.latest = Histogram{std::vector<uint32_t>(12, 3), 36};
		break;
	case 3:
		series.quantiles = std::vector<double>{0.5, 0.9, 0.99};
		break;
	case 4:
		series.quantiles.reset();
		break;
	default:
		series.exemplars.push_front({std::string(32, 'e'), 0.25});
	}
}

void ingest(uint64_t *seed)
{
	unsigned id = truth_random(seed, 400);
	Shard &shard = shards[id % shards.size()];
	std::string name = "http_request_duration_seconds_" + std::to_string(id);
	if (truth_random(seed, 12) == 0)
		return drop(shard, name);
	auto [entry, is_new] = shard.series.try_emplace(name);
	Series &series = entry->second;
	if (is_new) {
		series.labels = {{"job", "frontend-load-balancer-" + std::to_string(id)},
		                 {"kubernetes_pod_template_hash", "5d9c"}};
		shard.expiry.emplace(id % 50, &series);
		shard.postings["availability_zone_of_node_" + std::to_string(id % 11)][int(id % 7)]
		    .push_back(id);
	}
	update(series, seed);
}

static void describe(const Series &series)
{
	truth::vector(series.labels, "std::vector<std::pair<std::string, std::string>>",
	              "tsdb::shards > labels");
	for (const auto &label : series.labels) {
		truth::string(label.first, "tsdb::shards > labels.first");
		truth::string(label.second, "tsdb::shards > labels.second");
	}
	truth::deque(series.samples, "std::deque<tsdb::Sample>", "tsdb::shards > samples");
	if (const auto *text = std::get_if<std::string>(&series.latest))
		truth::string(*text, "tsdb::shards > latest");
	if (const auto *histogram = std::get_if<Histogram>(&series.latest))
		truth::vector(histogram->counts, "std::vector<unsigned int>",
		              "tsdb::shards > latest.counts");
	if (series.quantiles)
		truth::vector(*series.quantiles, "std::vector<double>", "tsdb::shards > quantiles");
	truth::nodes(series.exemplars, "std::forward_list<tsdb::Exemplar>", "tsdb::shards > exemplars");
	for (const Exemplar &exemplar : series.exemplars)
		truth::string(exemplar.trace_id, "tsdb::shards > trace_id");
	for (const auto &rollup : series.rollups)
		truth::vector(rollup, "std::vector<float>", "tsdb::shards > rollups");
}

void describe_shards()
{
	for (const Shard &shard : shards) {
		truth::nodes(shard.expiry, "std::multimap<long, tsdb::Series *>", "tsdb::shards.expiry");
		truth::hashed(shard.series, "std::unordered_map<std::string, tsdb::Series>",
		              "tsdb::shards.series");
		for (const auto &[name, series] : shard.series) {
			truth::string(name, "tsdb::shards.series");
			describe(series);
		}
		const char *owner = "tsdb::shards.postings";
		truth::nodes(shard.postings,
		             "std::map<std::string, std::map<int, std::vector<unsigned long>>>", owner);
		for (const auto &[label, by_value] : shard.postings) {
			truth::string(label, owner);
			truth::nodes(by_value, "std::map<int, std::vector<unsigned long>>", owner);
			for (const auto &[value, ids] : by_value)
				truth::vector(ids, "std::vector<unsigned long>", owner);
		}
		truth::hashed(shard.tombstones, "std::unordered_set<std::string>",
		              "tsdb::shards.tombstones");
		for (const std::string &name : shard.tombstones)
			truth::string(name, "tsdb::shards.tombstones");
	}
}
} // namespace tsdb
