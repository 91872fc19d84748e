// Boost's containers and smart pointers. items.h explains the notes.
#include "libraries/items.h"

#include <boost/circular_buffer.hpp>
#include <boost/container/deque.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/container/list.hpp>
#include <boost/container/map.hpp>
#include <boost/container/set.hpp>
#include <boost/container/slist.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <boost/container/string.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>
#include <boost/intrusive/slist.hpp>
#include <boost/intrusive/unordered_set.hpp>
#include <boost/make_shared.hpp>
#include <boost/multi_index/hashed_index.hpp>
#include <boost/multi_index/member.hpp>
#include <boost/multi_index/ordered_index.hpp>
#include <boost/multi_index/random_access_index.hpp>
#include <boost/multi_index/sequenced_index.hpp>
#include <boost/multi_index_container.hpp>
#include <boost/optional.hpp>
#include <boost/scoped_ptr.hpp>
#include <boost/unordered_map.hpp>
#include <boost/unordered_set.hpp>
#include <boost/version.hpp>
#include <boost/weak_ptr.hpp>
#if BOOST_VERSION >= 108100
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#endif
#if BOOST_VERSION >= 108200
#include <boost/unordered/unordered_node_map.hpp>
#endif

namespace container = boost::container;
namespace intrusive = boost::intrusive;
namespace indexed = boost::multi_index;

boost::unordered_map<std::string, Job *> g_unordered, g_no_unordered;
boost::unordered_set<Job *> g_unordered_set;
#if BOOST_VERSION >= 108100
boost::unordered_flat_map<int, Job *> g_flat, g_small_flat, g_no_flat;
boost::unordered_flat_set<Job *> g_flat_set;
#endif
#if BOOST_VERSION >= 108200
boost::unordered_node_map<int, Job *> g_node_map;
#endif

static void fill_unordered()
{
	fill_map(g_unordered, 200, long_key, "boost::unordered::unordered_map<std::string, Job *> node",
	         "g_unordered");
	note_keys(g_unordered, "g_unordered[key]");
	fill_set(g_unordered_set, 9, "g_unordered_set");
#if BOOST_VERSION >= 108100
	const char *flat = "boost::unordered::unordered_flat_map<int, Job *> buffer";
	fill_map(g_flat, 200, number, flat, "g_flat");
	fill_map(g_small_flat, 2, number, flat, "g_small_flat");
	fill_set(g_flat_set, 40, "g_flat_set");
#endif
#if BOOST_VERSION >= 108200
	for (int i = 0; i < 20; i++)
		g_node_map[i] = job("g_node_map[].second");
#endif
}

container::vector<Job *> g_vector, g_no_vector;
container::small_vector<Job *, 4> g_inside, g_outside;
container::static_vector<Job *, 4> g_static;
container::deque<Job *> g_deque, g_no_deque;
container::list<Job *> g_list, g_no_list;
container::slist<Job *> g_slist;
container::map<int, Job *> g_map, g_no_map;
container::set<Job *> g_set;
container::flat_map<int, Job *> g_sorted;
container::string g_text, g_short_text;
boost::circular_buffer<Job *> g_ring(8), g_no_ring;

static void fill_containers()
{
	fill_sequence(g_vector, 9, "boost::container::vector<Job *> buffer", "g_vector");
	fill_sequence(g_inside, 2, "", "g_inside");
	fill_sequence(g_outside, 9, "boost::container::small_vector<Job *, 4> buffer", "g_outside");
	fill_sequence(g_static, 2, "", "g_static");
	g_deque.push_front(job("g_deque[]"));
	fill_sequence(g_deque, 300, "boost::container::deque<Job *> buffer", "g_deque");
	g_deque.push_front(lost_job());
	g_deque.pop_front();
	fill_sequence(g_list, 9, "boost::container::list<Job *> node", "g_list");
	for (int i = 0; i < 9; i++) {
		g_slist.push_front(job("g_slist[]"));
		known(&g_slist.front(), "boost::container::slist<Job *> node", "g_slist");
	}
	fill_map(g_map, 50, number, "boost::container::map<int, Job *> node", "g_map");
	fill_set(g_set, 9, "g_set");
	fill_map(g_sorted, 10, number, "boost::container::flat_map<int, Job *> buffer", "g_sorted");
	g_text.assign(100, 't');
	g_short_text = "short";
	known(g_text.data(), "boost::container::basic_string<char…> buffer", "g_text");
	for (int i = 0; i < 6; i++) {
		g_ring.push_back(lost_job());
		g_ring.pop_front();
	}
	fill_sequence(g_ring, 4, "boost::circular_buffer<Job *> buffer", "g_ring");
}

struct Quote {
	int id, group;
	Job *job;
};

template <class... Index>
using Book = indexed::multi_index_container<Quote, indexed::indexed_by<Index...>>;
using ById = indexed::member<Quote, int, &Quote::id>;
using ByGroup = indexed::member<Quote, int, &Quote::group>;

Book<indexed::hashed_unique<ById>, indexed::ordered_non_unique<ByGroup>> g_book, g_no_book;
Book<indexed::hashed_non_unique<ByGroup>> g_groups;
Book<indexed::sequenced<>, indexed::hashed_unique<ById>> g_recent;
Book<indexed::random_access<>> g_numbered;

template <class Indexed> static void fill_book(Indexed &book, const std::string &name)
{
	for (int i = 0; i < 90; i++)
		book.insert(book.end(), Quote{i, i % 2 ? i % 7 : i, job(name + " → Quote.job")});
	for (const Quote &quote : book)
		known(&quote, "boost::multi_index::multi_index_container<Quote, …> node", name);
}

static void fill_books()
{
	fill_book(g_book, "g_book");
	fill_book(g_groups, "g_groups");
	fill_book(g_recent, "g_recent");
	fill_book(g_numbered, "g_numbered");
}

struct Waiter : intrusive::list_base_hook<> {
	Job *job;
};

struct Entry {
	int id;
	Job *job;
	intrusive::list_member_hook<> in_list;
	intrusive::slist_member_hook<> in_stack;
	intrusive::set_member_hook<intrusive::optimize_size<true>> in_tree;
	intrusive::unordered_set_member_hook<> in_table;

	bool operator<(const Entry &other) const
	{
		return id < other.id;
	}
	bool operator==(const Entry &other) const
	{
		return id == other.id;
	}
	friend size_t hash_value(const Entry &entry)
	{
		return entry.id;
	}
};

#define HOOK(member) intrusive::member_hook<Entry, decltype(Entry::member), &Entry::member>
using Table = intrusive::unordered_set<Entry, HOOK(in_table)>;

intrusive::list<Waiter> g_waiters, g_no_waiters;
intrusive::list<Entry, HOOK(in_list)> g_entries;
intrusive::slist<Entry, HOOK(in_stack)> g_stack;
intrusive::set<Entry, HOOK(in_tree)> g_tree;
Table g_table(Table::bucket_traits(new Table::bucket_type[16], 16));

static Entry &entry(int id, const std::string &name)
{
	auto *made = new Entry();
	made->id = id;
	made->job = job(name + " → Entry.job");
	known(made, "Entry", name + (name == "g_table" ? "[]" : ""));
	return *made;
}

static void fill_intrusive()
{
	for (int i = 0; i < 40; i++) {
		g_waiters.push_back(*new Waiter{{}, job("g_waiters → Waiter.job")});
		known(&g_waiters.back(), "Waiter", "g_waiters");
		g_entries.push_back(entry(i, "g_entries"));
		g_stack.push_front(entry(i, "g_stack"));
		g_tree.insert(entry(i, "g_tree"));
		g_table.insert(entry(i, "g_table"));
	}
}

boost::shared_ptr<Order> g_made, g_adopted;
boost::weak_ptr<Order> g_watcher, g_expired, g_dangling;
boost::scoped_ptr<Order> g_scoped;
boost::optional<Job *> g_maybe, g_reset;

static void fill_pointers()
{
	g_watcher = g_made = boost::make_shared<Order>();
	g_adopted.reset(new Order);
	g_scoped.reset(new Order);
	known(g_made.get(), "Order", "g_made");
	known(g_adopted.get(), "Order", "g_adopted");
	known(g_scoped.get(), "Order", "g_scoped");
	fill(*g_made, "g_made → Order");
	fill(*g_adopted, "g_adopted → Order");
	auto gone = boost::make_shared<Order>();
	gone->job = lost_job();
	known(gone.get(), "Order (destroyed)", "g_expired");
	g_expired = gone;
	// The leaked order takes the block of the one that is deleted.
	g_dangling = boost::shared_ptr<Order>(new Order);
	note("leaked", new Order{"", nullptr}, "");
	// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the order above is leaked on purpose
	g_maybe = job("g_maybe");
	g_reset = lost_job();
	g_reset = boost::none;
}

int main()
{
	for (auto fill : {fill_unordered, fill_containers, fill_books, fill_intrusive, fill_pointers})
		apart(fill);
	dump();
}
