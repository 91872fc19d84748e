// Abseil's own hash tables. Notes are as in main.cpp.
#include "reach/note.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>

struct Job {
	long id;
};

absl::flat_hash_map<int, Job *> g_flat, g_one, g_emptied;
absl::node_hash_map<int, Job *> g_nodes;
absl::flat_hash_set<Job *> g_set;
absl::node_hash_set<std::pair<int, Job *>> g_node_set;

// An erased slot keeps its pointer.
static void fill()
{
	g_flat.reserve(40);
	for (int i = 0; i < 40; i++) {
		g_flat[i] = note(i % 4 ? "known" : "leaked", new Job{i}, "Job|g_flat[]");
		g_nodes[i] = note("known", new Job{i}, "Job|g_nodes[].second");
		g_set.insert(note("known", new Job{i}, "Job|g_set[]"));
		g_node_set.emplace(i, note("known", new Job{i}, "Job|g_node_set[].second"));
	}
	for (int i = 0; i < 40; i += 4)
		g_flat.erase(i);
	note("known", &g_flat[1], "absl::flat_hash_map<int, Job *> buffer|g_flat");
	// Newer releases keep a lone element in the table itself.
	g_one[1] = note("known", new Job{1}, "Job|g_one[]");
	g_emptied[1] = note("leaked", new Job{1}, "Job|");
	g_emptied.erase(1);
}

int main()
{
	apart(fill);
	dump();
}
