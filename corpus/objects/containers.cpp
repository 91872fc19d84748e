// Each container has one element that is far larger than its others. The program prints the
// address of that element's bytes, under the container's name.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

using Bytes = std::vector<char>;

struct Job {
	int id;
	Bytes input;
};

// A hash chain as C has them.
struct entry {
	entry *next;
	void *key;
	char *value;
};

std::map<std::string, Bytes> g_map;
std::unordered_map<long, std::unique_ptr<Bytes>> g_hash;
std::vector<Bytes> g_vector;
std::deque<Bytes> g_deque;
std::list<Job> g_list;
std::map<int, std::shared_ptr<Bytes>> g_sharing;
Bytes *g_array[100];
entry *g_chain;
// A number that happens to be an address.
struct {
	double weight;
	long number;
} g_scrap;

static size_t size_of(int i, int large)
{
	return i == large ? 100000 : 100;
}

static void say(const char *name, const void *address)
{
	std::printf("%s %lu\n", name, reinterpret_cast<unsigned long>(address));
}

int main()
{
	auto shared = std::make_shared<Bytes>(100000);
	for (int i = 0; i < 100; i++) {
		g_map[i == 37 ? "large\033[2J\n" : "key " + std::to_string(i)].resize(size_of(i, 37));
		g_hash[-i] = std::make_unique<Bytes>(size_of(i, 41));
		g_vector.emplace_back(size_of(i, 43));
		g_deque.emplace_back(size_of(i, 77));
		g_list.push_back({i, Bytes(size_of(i, 53))});
		g_sharing[i] = i % 10 ? std::make_shared<Bytes>(100) : shared;
		g_array[i] = new Bytes(size_of(i, 59));
		g_chain = new entry{g_chain, strdup(("entry " + std::to_string(i)).c_str()),
		                    static_cast<char *>(std::calloc(size_of(i, 61), 1))};
		if (i == 61)
			say("chain", g_chain->value);
	}
	g_deque.erase(g_deque.begin(), g_deque.begin() + 30);
	g_scrap.number = reinterpret_cast<long>(g_hash[-41]->data() + 8);
	say("map", g_map["large\033[2J\n"].data());
	say("hash", g_hash[-41]->data());
	say("vector", g_vector[43].data());
	say("deque", g_deque[47].data());
	say("list", std::next(g_list.begin(), 53)->input.data());
	say("array", g_array[59]->data());
	say("shared", shared->data());
	shared.reset();
	std::fflush(stdout);
	std::abort();
}
