// Single cases in which a plausible answer is the wrong one. Each note is "TYPE|OWNER", where the
// type may be one that coreheap is free to call unknown.
#include "reach/note.h"

#include <atomic>
#include <cstdint>
#include <cstring>
#include <future>
#include <list>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

void fill_other_cache();

static char *cache;

struct Header {
	uint16_t kind, length;
	uint32_t sequence;
};

struct Message {
	char *topic;
	long id;
};

struct Timer {
	void (*fire)();
	char *name;
	long deadline;
};

struct alignas(64) Line {
	long value;
};

struct Point {
	char *label;
	long x;
};

struct Refused : std::runtime_error {
	using std::runtime_error::runtime_error;
};

// It leaves most of a stale word in its padding.
struct Flag {
	bool is_set = true;
	long id = 0;
};

struct Letter {
	std::atomic<Letter *> next;
	long id;
};

// A path leaves out the members of the well-known libraries.
namespace boost
{
template <class T> struct optional {
	bool is_set;
	std::aligned_storage_t<sizeof(T), alignof(T)> storage;
};
} // namespace boost

namespace absl
{
template <class T> struct flat_hash_set {
	signed char *ctrl_;
	T *slots_;
	size_t size_, capacity_;
};
} // namespace absl

template <class T> struct Small {
	alignas(T) char room[2 * sizeof(T)];
};

struct App {
	Small<std::string> names;
	Letter *inbox;
	long far;
	absl::flat_hash_set<Message> seen;
	boost::optional<std::string> motto;
	std::vector<Header *> packets;
	std::vector<Message *> messages;
	std::vector<Timer *> timers;
	std::vector<char *> slabs;
	std::list<Line> list;
	std::map<int, Line> map;
	std::unordered_map<int, Line> table;
	std::ostringstream log;
	std::promise<std::string> promise;
	std::exception_ptr error;
	Point *points;
	std::vector<Flag *> flags;
	char *greeting;
} g_app;

static void carve_slab()
{
	char *slab = note("known", new char[4096](), "char[]|g_app.slabs[]");
	g_app.slabs.push_back(slab);
	g_app.messages.push_back(new (slab) Message{strdup("first in the slab"), 1});
	for (int i = 0; i < 50; i++) {
		char *name =
		    note("known", strdup("a timer in the slab"), "char[]|g_app.timers → Timer.name");
		g_app.timers.push_back(new (slab + 24 * (i + 1)) Timer{carve_slab, name, i});
	}
}

static void grow_points()
{
	size_t *header = static_cast<size_t *>(std::calloc(1, 2 * sizeof(size_t) + 8 * sizeof(Point)));
	header[0] = 5;
	header[1] = 8;
	g_app.points = note("known", reinterpret_cast<Point *>(header + 2), "Point[]|g_app.points");
	for (int i = 0; i < 5; i++)
		g_app.points[i].label = note("known", strdup("label"), "char[]|g_app.points → Point.label");
}

// Every other Flag is kept. Its first word once pointed to its neighbour.
static void leak_flags()
{
	std::vector<Flag *> all(100);
	for (Flag *&flag : all)
		flag = new Flag;
	for (int i = 0; i < 100; i += 2) {
		uintptr_t stale = reinterpret_cast<uintptr_t>(note("leaked", all[i + 1], "|"));
		std::memcpy(static_cast<void *>(all[i]), &stale, sizeof(stale));
		g_app.flags.push_back(all[i]);
	}
}

// The string ends in the low bytes of a stale pointer, and the rest of that still leads to a block.
static void leak_behind_text()
{
	char *lost = note("leaked", static_cast<char *>(std::calloc(1, 1 << 17)), "|");
	char *inside = lost + (1 << 16);
	g_app.greeting = static_cast<char *>(std::calloc(1, 32));
	std::memcpy(g_app.greeting + 16, &inside, sizeof(inside));
	std::memcpy(g_app.greeting, "seventeen letters", 18);
}

// A cycle, with a pointer to the next one left in its spare capacity.
struct Knot {
	virtual ~Knot() = default;
	std::vector<Knot *> ends;
};

static void leak_knots()
{
	Knot *last = nullptr;
	for (int i = 0; i < 12; i++) {
		Knot *knot = note("leaked", new Knot, "|");
		knot->ends = {knot, last};
		note("leaked", knot->ends.data(), "|");
		note("known", knot->ends.data(), "std::vector<Knot *> buffer|(leaked) → Knot → Knot.ends");
		knot->ends.pop_back();
		last = knot;
	}
}

static void fill_wrappers()
{
	for (int i = 0; i < 5; i++)
		g_app.inbox = note("known", new Letter{g_app.inbox, i}, "Letter|g_app.inbox");
	auto *name = new (g_app.names.room) std::string(50, 'n');
	note("known", name->data(), "std::string buffer|g_app.names.room");
	auto *motto = new (&g_app.motto.storage) std::string(50, 'm');
	note("known", motto->data(), "std::string buffer|g_app.motto");
	// A stale pointer after the text does not own what another word leads to, however far that is.
	void *held = note("known", std::calloc(1, 200), "?|g_app.far → +0x0");
	motto->resize(8);
	std::memcpy(motto->data() + 32, &held, sizeof(held));
	for (int i = 0; i < 4; i++)
		held = new void *(held);
	g_app.far = reinterpret_cast<long>(held);
}

// Every other slot was erased, and has kept its pointer.
static void fill_swiss_table()
{
	auto *control = new signed char[24 + 7 * sizeof(Message)]();
	note("known", control, "absl::flat_hash_set<Message> buffer|g_app.seen");
	g_app.seen = {control, reinterpret_cast<Message *>(control + 24), 4, 7};
	for (int i = 0; i < 7; i++) {
		control[i] = static_cast<signed char>(i % 2 ? -2 : i);
		g_app.seen.slots_[i].topic =
		    note(i % 2 ? "leaked" : "known", strdup("topic"), "char[]|g_app.seen → Message.topic");
	}
}

static void fill()
{
	cache = note("known", strdup("main's"), "char[]|main.cpp::cache");
	keep(cache);
	fill_other_cache();
	for (int i = 0; i < 10; i++) {
		auto *packet = static_cast<Header *>(std::calloc(1, sizeof(Header) + 200));
		g_app.packets.push_back(note("either", packet, "Header|g_app.packets[]"));
		note("known", &g_app.list.emplace_back(), "std::list<Line> node|g_app.list");
		note("known", &g_app.map[i], "std::map<int, Line> node|g_app.map");
		note("known", &g_app.table[i], "std::unordered_map<int, Line> node|g_app.table");
	}
	carve_slab();
	grow_points();
	fill_wrappers();
	fill_swiss_table();
	leak_flags();
	leak_knots();
	leak_behind_text();

	struct Peek : std::stringbuf {
		using std::stringbuf::pbase;
	};
	g_app.log << std::string(5000, 'l');
	note("either", (g_app.log.rdbuf()->*&Peek::pbase)(), "std::string buffer|g_app.log");
	std::string result(100, 'r');
	note("known", result.data(), "std::string buffer|g_app.promise");
	g_app.promise.set_value(std::move(result));
	try {
		throw Refused("no");
	} catch (const Refused &refused) {
		g_app.error = std::current_exception();
		note("known", &refused, "Refused|g_app.error");
	}
}

// The words of a std::string, in a block of which nothing else is known.
void *g_opaque_buffer;

static void fill_look_alike()
{
	char *bytes =
	    note("known", static_cast<char *>(std::calloc(1, 4001)), "char[]|g_opaque_buffer → +0x0");
	std::memset(bytes, 'b', 4000);
	g_opaque_buffer = new uintptr_t[4]{reinterpret_cast<uintptr_t>(bytes), 4000, 4000};
}

// Its frame lies where abort() will have variables that it never initialises.
__attribute__((noinline)) static void leak_near_abort()
{
	void *copies[64];
	void *lost = note("leaked", std::malloc(1000), "|");
	for (void *&copy : copies)
		copy = lost;
	keep(copies);
}

int main()
{
	std::setvbuf(stdout, nullptr, _IONBF, 0);
	apart(fill);
	apart(fill_look_alike);
	leak_near_abort();
	std::abort();
}
