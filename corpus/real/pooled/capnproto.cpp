// A gateway on Cap'n Proto's arenas, and on the containers and promises of its library KJ.
#include "../causes.h"

#include <capnp/any.h>
#include <capnp/message.h>
#include <kj/async.h>
#include <kj/map.h>

struct Peer {
	kj::String address;
	kj::Array<kj::byte> ticket;
};

struct Gateway final : kj::TaskSet::ErrorHandler {
	void taskFailed(kj::Exception &&) override
	{
		exit(EXIT_FAILURE);
	}

	kj::EventLoop loop;
	kj::WaitScope scope{loop};
	capnp::MallocMessageBuilder status;
	kj::HashMap<kj::String, kj::Own<Peer>> peers;
	kj::TaskSet calls{*this};
};

Gateway *g_gateway;

// A message never reuses the room of a value that was overwritten.
static void update_status(int number)
{
	kj::String text = kj::str("Served ", number, " calls ", kj::repeat('.', 300));
	g_gateway->status.getRoot<capnp::AnyPointer>().setAs<capnp::Text>(text);
}

static void greet_peer(int number)
{
	auto peer = kj::heap<Peer>();
	peer->address = kj::str("unix:/run/peers/", number);
	peer->ticket = kj::heapArray<kj::byte>(256);
	memset(peer->ticket.begin(), 't', peer->ticket.size());
	g_gateway->peers.insert(kj::str("peer-", number), kj::mv(peer));
}

// No answer comes, and the call has no timeout.
static void forward_call(int number)
{
	kj::String request = kj::str("call ", number, kj::repeat(' ', 200));
	g_gateway->calls.add(kj::Promise<void>(kj::NEVER_DONE).attach(kj::mv(request)));
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end the driver
int main()
{
	g_gateway = new Gateway;
	static const cause causes[] = {{"message", 24000, update_status},
	                               {"hash-map", 18000, greet_peer},
	                               {"tasks", 18000, forward_call},
	                               {}};
	return grow_on_request(causes);
}
