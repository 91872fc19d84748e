// Containers as a dump can catch them in the middle of an update, and pointers that dangle or are
// wild. Each noted block is reachable, and has the noted type if it has any.
#include "note.h"

#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct Order {
	long id;
	char *symbol;
	Order *parent;
	double price;
};

struct Invoice {
	double total, tax;
	long id, customer;
};

struct Twin {
	long a, b, c, d, e, f, g;
};

struct OtherTwin {
	long t, u, v, w, x, y, z;
};

// Named so that the dangling pointers come first in every order.
Order *g_a_dangling[50], *g_a_wild[4];
Twin *g_a_twins[50];
Invoice *g_invoices[50];
OtherTwin *g_other_twins[50];

std::vector<Order *> g_moving, g_overrun;
std::list<Order *> g_list, g_looped;
std::map<int, Order *> g_tree;
std::unordered_map<int, Order *> g_table;
std::deque<Order *> g_deque;
std::string g_string(100, 's');

template <class T> uintptr_t *words(T &object)
{
	keep(object);
	return reinterpret_cast<uintptr_t *>(&object);
}

static Order *order()
{
	return note("block",
	            new Order{1, note("block", strdup("ACME.EXAMPLE"), "char[]"), nullptr, 2.5},
	            "Order");
}

// Frees a block, and allocates until the allocator hands it out again.
template <class Old, class New> void reuse(Old *&stale, New *&owner, const char *type)
{
	stale = new Old();
	keep(stale);
	delete stale;
	keep(stale);
	owner = note("block", new New(), type);
}

static void dangle()
{
	for (int i = 0; i < 50; i++) {
		reuse(g_a_dangling[i], g_invoices[i], "Invoice");
		*g_invoices[i] = {99.5, 19.9, 1000000 + i, 77777};
		reuse(g_a_twins[i], g_other_twins[i], "OtherTwin");
	}
	uintptr_t *wild = words(g_a_wild);
	wild[0] = 0xdeadbeefdeadbeef;
	wild[1] = reinterpret_cast<uintptr_t>(&order);
	wild[2] = reinterpret_cast<uintptr_t>(g_invoices[0]) + 13;
	wild[3] = reinterpret_cast<uintptr_t>(note("block", g_string.data(), "std::string buffer"));
}

static void tear()
{
	for (int i = 0; i < 40; i++) {
		g_moving.push_back(order());
		g_overrun.push_back(order());
		g_list.push_back(order());
		g_looped.push_back(order());
		g_tree[i] = order();
		g_table[i] = order();
		g_deque.push_back(order());
	}
	// A vector whose start is already in its new buffer, and one with a wild end.
	note("block", g_moving.data(), "std::vector<Order *> buffer");
	note("block", g_overrun.data(), "std::vector<Order *> buffer");
	words(g_moving)[0] = reinterpret_cast<uintptr_t>(
	    note("block", new Order *[128](), "std::vector<Order *> buffer"));
	words(g_overrun)[1] += 1 << 20;

	// A list with a wild forward link, and one whose forward links loop.
	uintptr_t *node = words(*std::next(g_list.begin(), 10)) - 2;
	node[0] = 0x1234567890;
	node = words(*std::next(g_looped.begin(), 10)) - 2;
	node[0] = node[1];

	words(g_tree)[2] = 0;         // the root
	words(g_table)[1] += 1000;    // the bucket count
	words(g_deque)[2] ^= 1 << 20; // the first element
}

int main()
{
	apart(dangle);
	apart(tear);
	dump();
}
