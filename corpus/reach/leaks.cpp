// Plants leaks. Those noted "hidden" still have a stale pointer in a live container, where a
// checker that scans every word takes them for reachable.
#include "note.h"

#include <cstring>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <variant>
#include <vector>

enum {
	EACH = 200
};

struct Job {
	long id = 0;
	char payload[56] = {};
};

struct Node {
	Node *next = nullptr;
	long value[4] = {};
};

struct Handler {
	virtual ~Handler() = default;
	std::string name = std::string(90, 'n');
};

struct Peer {
	std::shared_ptr<Peer> other;
	char padding[100] = {};
};

std::vector<Job *> g_cleared, g_popped[EACH];
std::deque<Job *> g_queue;
std::optional<Job *> g_optionals[EACH];
std::variant<Job *, std::monostate> g_variants[EACH];
std::vector<std::unique_ptr<Job>> g_kept;

static Job *job(const char *kind, const char *how)
{
	return note(kind, new Job, how);
}

static void leave_stale_pointers()
{
	g_cleared.reserve(EACH);
	for (int i = 0; i < EACH; i++) {
		g_cleared.push_back(job("hidden", "cleared vector"));
		g_popped[i].push_back(job("hidden", "popped vector"));
		g_optionals[i] = job("hidden", "reset optional");
		g_variants[i] = job("hidden", "changed variant");
		keep(g_optionals);
		keep(g_variants);
		g_popped[i].pop_back();
		g_optionals[i].reset();
		g_variants[i] = std::monostate();
		g_kept.emplace_back(job("kept", "owned"));
	}
	g_cleared.clear();
	for (int i = 0; i < 20; i++)
		g_queue.push_back(job("hidden", "drained deque"));
	while (!g_queue.empty())
		g_queue.pop_front();
}

static void lose_plainly()
{
	for (int i = 0; i < EACH; i++) {
		job("direct", "dropped");
		note("indirect", note("direct", new Handler, "Handler")->name.data(), "its name");
	}
	Node *head = nullptr;
	for (int i = 0; i < EACH; i++)
		head = note(i == EACH - 1 ? "direct" : "indirect", new Node{head}, "list");
	for (int i = 0; i < EACH; i++) {
		auto first = std::make_shared<Peer>();
		first->other = std::make_shared<Peer>();
		first->other->other = first;
		note("cycle", first.get(), "Peer");
		note("cycle", first->other.get(), "Peer");
	}
}

static void lose_in_freed_memory()
{
	Job **table = new Job *[EACH];
	for (int i = 0; i < EACH; i++)
		table[i] = job("direct", "freed table");
	keep(table);
	delete[] table;
}

static void lose_on_dead_stack()
{
	Job *jobs[EACH];
	for (Job *&entry : jobs)
		entry = job("direct", "stack of an ended thread");
	keep(jobs);
}

int main()
{
	std::thread([] { apart(lose_on_dead_stack); }).join();
	apart(leave_stale_pointers);
	apart(lose_plainly);
	apart(lose_in_freed_memory);
	dump();
}
