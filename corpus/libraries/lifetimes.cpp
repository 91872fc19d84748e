// Suspended coroutines, and objects whose storage outlives them. items.h explains the notes.
#include "libraries/items.h"

#include <coroutine>
#include <memory>
#if __has_include(<memory_resource>)
#include <memory_resource>
#endif

struct Task {
	struct promise_type {
		Job *result = nullptr;

		Task get_return_object()
		{
			return {std::coroutine_handle<promise_type>::from_promise(*this)};
		}
		std::suspend_never initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		void return_value(Job *job)
		{
			result = job;
		}
		void unhandled_exception()
		{
		}
	};
	std::coroutine_handle<> handle;
};

namespace web
{
__attribute__((noinline)) Task fetch(const char *owner)
{
	Order order;
	if (owner)
		fill(order, std::string(owner) + " → <coroutine web::fetch>.order");
	else
		note("leaked", order.text.data(), "");
	co_await std::suspend_always{};
	keep(order);
	co_return nullptr;
}

__attribute__((noinline)) Task finish()
{
	co_return job("g_done.handle → <coroutine web::finish>.promise.result");
}
} // namespace web

Task g_waiting, g_done;
std::shared_ptr<Order> g_alive;
std::weak_ptr<Order> g_watchers[3];

static void fill_coroutines()
{
	g_waiting = web::fetch("g_waiting.handle");
	note("named", g_waiting.handle.address(), "<coroutine web::fetch>|g_waiting…");
	g_done = web::finish();
	note("named", g_done.handle.address(), "<coroutine web::finish>|g_done…");
	void *lost = note("leaked", web::fetch(nullptr).handle.address(), "");
	note("named", lost, "<coroutine web::fetch>|(leaked) → <coroutine web::fetch>");
}

static void fill_weak_pointers()
{
	for (auto &watcher : g_watchers) {
		watcher = g_alive = std::make_shared<Order>();
		bool is_last = &watcher == &g_watchers[2];
		g_alive->job = is_last ? job("g_alive → Order.job") : lost_job();
		note("named", g_alive.get(), is_last ? "Order|g_alive…" : "Order (destroyed)|g_watchers…");
	}
}

#if __has_include(<memory_resource>)
struct Server {
	std::pmr::monotonic_buffer_resource requests, replies;
} * g_server;
std::pmr::monotonic_buffer_resource g_arena;

// Nothing points to what is allocated here, so only the resource says whose the buffers are.
static void fill_arenas()
{
	g_server = new Server;
	const char *slab = "std::pmr::monotonic_buffer_resource slab";
	for (int i = 0; i < 100; i++) {
		known(g_server->requests.allocate(400), slab, "g_server → Server.requests");
		known(g_server->replies.allocate(400), slab, "g_server → Server.replies");
		known(g_arena.allocate(400), slab, "g_arena");
	}
}
#else
static void fill_arenas()
{
}
#endif

int main()
{
	for (auto fill : {fill_coroutines, fill_weak_pointers, fill_arenas})
		apart(fill);
	dump();
}
