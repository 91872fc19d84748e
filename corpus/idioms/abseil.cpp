// Abseil's own hash tables. Notes are as in main.cpp.
#include "reach/note.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

struct Job {
	long id;
};

absl::flat_hash_map<int, Job *> g_flat;
absl::node_hash_map<int, Job *> g_nodes;

// An erased slot keeps its pointer.
static void fill()
{
	g_flat.reserve(40);
	for (int i = 0; i < 40; i++) {
		g_flat[i] = note(i % 4 ? "known" : "leaked", new Job{i}, "Job|g_flat[]");
		g_nodes[i] = note("known", new Job{i}, "Job|g_nodes[].second");
	}
	for (int i = 0; i < 40; i += 4)
		g_flat.erase(i);
	note("known", &g_flat[1], "absl::flat_hash_map<int, Job *> buffer|g_flat");
}

int main()
{
	apart(fill);
	dump();
}
