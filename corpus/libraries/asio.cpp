// Handlers that wait in Asio's queues. items.h explains the notes.
#include "libraries/items.h"

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace asio = boost::asio;

// Only the handler of its own timer holds it.
struct Connection {
	asio::steady_timer idle;
	Job *job;
};

asio::io_context g_queue, g_timers, g_idle;

static void fill_queues()
{
	for (int i = 0; i < 20; i++) {
		asio::post(g_queue, [waiting = job("g_queue → <lambda in fill_queues>.waiting")] {
			std::printf("%ld", waiting->id);
		});
		std::string holder = "g_timers → <lambda in fill_queues>.self";
		std::shared_ptr<Connection> self(
		    new Connection{asio::steady_timer(g_timers, std::chrono::hours(1)),
		                   job(holder + " → Connection.job")});
		known(self.get(), "Connection", holder);
		self->idle.async_wait([self](const boost::system::error_code &) {});
	}
}

int main()
{
	apart(fill_queues);
	dump();
}
