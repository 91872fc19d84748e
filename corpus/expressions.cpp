// One block behind each kind of expression that a debugger can be given. It says where each is.
#include "say.h"

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

struct Order {
	int id = 0;
	long prices[3] = {};
	std::string note = std::string(40, 'n');
};

using Handle = std::shared_ptr<const Order>;

struct Desk {
	Order *best;
	std::vector<Order> history;
};

Order *g_pointer;
uintptr_t g_integer;
std::unique_ptr<Order> g_unique;
std::unique_ptr<Order, void (*)(Order *)> g_custom(nullptr, [](Order *order) { delete order; });
Handle g_shared;
std::weak_ptr<const Order> g_weak;
Desk g_desk;
void *g_nowhere;

static Order *named(const char *name, Order *order)
{
	static int count;
	order->id = 700 + ++count;
	say(name, reinterpret_cast<uintptr_t>(order));
	return order;
}

// It faults here, so that these are in the innermost frame.
static void stop(const Order &reference, const Handle &handle)
{
	if (reference.id && handle)
		*static_cast<volatile int *>(g_nowhere) = 0;
}

int main()
{
	g_pointer = named("pointer", new Order);
	g_integer = reinterpret_cast<uintptr_t>(named("integer", new Order));
	g_unique.reset(named("unique", new Order));
	g_custom.reset(named("custom", new Order));
	auto shared = std::make_shared<Order>();
	named("shared", shared.get());
	g_weak = g_shared = shared;
	g_desk.best = named("best", new Order);
	g_desk.history.resize(3);
	named("element", &g_desk.history[2]);
	say("desk", reinterpret_cast<uintptr_t>(&g_desk));
	stop(*g_desk.best, g_shared);
}
