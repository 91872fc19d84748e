// Abseil's containers. items.h explains the notes.
#include "libraries/items.h"

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <absl/strings/cord.h>

absl::flat_hash_map<int, Job *> g_flat, g_one, g_emptied, g_empty;
absl::flat_hash_map<std::string, Job *> g_named, g_lone;
absl::flat_hash_set<Job *> g_set;
absl::node_hash_map<int, Job *> g_nodes;
absl::btree_map<std::string, Job *> g_tree, g_leaf, g_no_tree;
absl::btree_set<Job *> g_tree_set;
absl::InlinedVector<Job *, 4> g_inside, g_outside, g_none;
absl::Cord g_cord, g_flat_cord, g_short_cord, g_part;

static void fill_tables()
{
	const char *flat = "absl::flat_hash_map<int, Job *> buffer";
	fill_map(g_flat, 100, number, flat, "g_flat");
	fill_map(g_one, 1, number, flat, "g_one");
	g_emptied[1] = lost_job();
	g_emptied.erase(1);
	const char *named = "absl::flat_hash_map<std::string, Job *> buffer";
	fill_map(g_named, 20, long_key, named, "g_named");
	note_keys(g_named, "g_named[key]");
	fill_map(g_lone, 1, long_key, named, "g_lone");
	fill_set(g_set, 30, "g_set");
	for (int i = 0; i < 20; i++)
		g_nodes[i] = job("g_nodes[].second");
}

static void fill_trees()
{
	const char *node = "absl::btree_map<std::string, Job *> node";
	fill_map(g_tree, 400, long_key, node, "g_tree");
	note_keys(g_tree, "g_tree[key]");
	fill_map(g_leaf, 2, long_key, node, "g_leaf");
	fill_set(g_tree_set, 200, "g_tree_set");
}

static void note_chunks(const absl::Cord &cord, const char *owner)
{
	for (absl::string_view chunk : cord.Chunks())
		known(chunk.data(), "absl::Cord buffer", owner);
}

static void fill_others()
{
	fill_sequence(g_inside, 2, "", "g_inside");
	fill_sequence(g_outside, 9, "absl::InlinedVector<Job *, 4> buffer", "g_outside");
	std::string text(3000, 'c');
	for (int i = 0; i < 200; i++)
		g_cord.Append(text);
	g_cord.Prepend(text);
	note_chunks(g_cord, "g_cord");
	g_flat_cord = text.substr(0, 100);
	note_chunks(g_flat_cord, "g_flat_cord");
	g_short_cord = "short";
	g_part = absl::Cord(text).Subcord(100, 2000);
	note_chunks(g_part, "g_part");
}

int main()
{
	for (auto fill : {fill_tables, fill_trees, fill_others})
		apart(fill);
	dump();
}
