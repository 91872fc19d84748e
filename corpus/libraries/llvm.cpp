// LLVM's containers. items.h explains the notes.
#include "libraries/items.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>

llvm::SmallVector<Job *, 4> g_inside, g_outside, g_none;
llvm::SmallVector<Order, 0> g_orders;
llvm::SmallString<8> g_text;
llvm::DenseMap<int, Job *> g_by_int, g_empty;
llvm::DenseMap<unsigned long, Job *> g_by_size;
llvm::DenseMap<long, Job *> g_by_long;
llvm::DenseMap<const char *, Job *> g_by_pointer;
llvm::DenseMap<llvm::StringRef, Job *> g_by_name;
llvm::SmallDenseMap<unsigned, Job *, 8> g_small, g_grown;
llvm::DenseSet<Job *> g_set;
llvm::StringMap<Job *> g_strings, g_no_strings;
llvm::StringSet<> g_words;

static const char *letters(int i)
{
	return &"abcdefghijklmnopqrstuvwxyz"[i];
}

static void fill_all()
{
	fill_sequence(g_inside, 2, "", "g_inside");
	fill_sequence(g_outside, 9, "llvm::SmallVector<Job *, 4> buffer", "g_outside");
	g_orders.resize(3);
	for (Order &order : g_orders)
		fill(order, "g_orders → Order");
	g_text = "more than eight characters";
	known(g_text.data(), "llvm::SmallVector<char, 8> buffer", "g_text");
	fill_map(g_by_int, 100, number, "llvm::DenseMap<int, Job *> buffer", "g_by_int");
	fill_map(g_by_size, 9, number, "llvm::DenseMap<unsigned long, Job *> buffer", "g_by_size");
	fill_map(g_by_long, 9, number, "llvm::DenseMap<long, Job *> buffer", "g_by_long");
	fill_map(g_by_pointer, 9, letters, "llvm::DenseMap<…> buffer", "g_by_pointer");
	fill_map(g_by_name, 9, letters, "llvm::DenseMap<llvm::StringRef, Job *> buffer", "g_by_name");
	fill_map(g_small, 3, number, "", "g_small");
	fill_map(g_grown, 30, number, "llvm::SmallDenseMap<unsigned int, Job *, 8> buffer", "g_grown");
	fill_set(g_set, 20, "g_set");
	fill_map(g_strings, 50, long_key, "llvm::StringMap<Job *> node", "g_strings");
	for (int i = 0; i < 9; i++)
		known(&*g_words.insert(letters(i)).first, "llvm::StringSet<…> node", "g_words");
}

int main()
{
	apart(fill_all);
	dump();
}
