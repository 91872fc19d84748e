// An RPC server: services with methods, calls in flight, completion callbacks and a reply cache.
#include "services/truth_std.h"

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

namespace rpc
{
struct Message {
	virtual ~Message() = default;
};

struct Traced {
	virtual ~Traced() = default;
	std::string trace;
};

struct Lookup : Message {
	std::vector<std::string> keys;
};

struct Store : Traced, Message {
	std::unique_ptr<char[]> data;
};

struct Status {
	int code;
	std::string detail;
};

struct Method {
	std::vector<double> latencies;
	std::function<bool(const Message *)> accepts;
};

struct Service {
	std::map<std::string, Method> methods;
};

struct Peer {
	std::string address;
	std::deque<std::string> outbox;
};

struct Reply {
	std::weak_ptr<Peer> peer;
	std::string tag;
	void operator()(const Status &status) const
	{
		if (auto to = peer.lock()) {
			to->outbox.push_back(tag + status.detail);
			if (to->outbox.size() > 20)
				to->outbox.pop_front();
		}
	}
};

struct Call {
	Method *method = nullptr;
	std::unique_ptr<Message> request;
	std::map<std::string, std::string> metadata;
	std::optional<std::string> token;
	std::function<void(const Status &)> done;
};

struct Cached {
	int key;
	std::variant<Status, std::vector<int>> result;
};

struct Server {
	std::vector<std::unique_ptr<Service>> services;
	std::vector<std::shared_ptr<Peer>> peers;
	std::unordered_map<int, std::unique_ptr<Call>> calls;
	std::list<Cached> cache;
};
} // namespace rpc

using namespace rpc;

std::unique_ptr<Server> g_server;
static uint64_t seed = 3;

static std::string text(const char *prefix)
{
	return prefix + std::string(truth_random(&seed, 40), 'a') +
	       std::to_string(truth_random(&seed, 1000));
}

static void begin(int id)
{
	auto call = std::make_unique<Call>();
	call->method = &g_server->services[id % 8]->methods.begin()->second;
	if (id % 3) {
		auto lookup = std::make_unique<Lookup>();
		for (int i = 0; i <= id % 4; i++)
			lookup->keys.push_back(text("user/"));
		call->request = std::move(lookup);
	} else {
		auto store = std::make_unique<Store>();
		store->trace = text("00-");
		store->data = std::make_unique<char[]>(64 + id % 200);
		call->request = std::move(store);
	}
	call->metadata["user-agent"] = text("client/");
	call->metadata["x-request-deadline"] = text("");
	if (id % 2)
		call->token = text("Bearer ");
	call->done = Reply{g_server->peers[truth_random(&seed, 30)], text("reply ")};
	g_server->calls.emplace(id, std::move(call));
}

static void finish(int id)
{
	auto found = g_server->calls.find(id);
	if (found == g_server->calls.end())
		return;
	Call &call = *found->second;
	Status status{call.method->accepts(call.request.get()) ? id % 3 : 1, text("status ")};
	call.done(status);
	call.method->latencies.push_back(id / 3.0);
	if (status.code)
		g_server->cache.push_front({id, status});
	else
		g_server->cache.push_front({id, std::vector<int>(1 + id % 20, id)});
	if (g_server->cache.size() > 200)
		g_server->cache.pop_back();
	g_server->calls.erase(found);
}

static void label(const Call &call)
{
	truth_label(&call, "rpc::Call", "g_server > calls");
	if (const auto *lookup = dynamic_cast<const Lookup *>(call.request.get())) {
		truth_label(lookup, "rpc::Lookup", "g_server > request");
		truth::vector(lookup->keys, "std::vector<std::string>", "g_server > keys");
		for (const auto &key : lookup->keys)
			truth::string(key, "g_server > keys");
	} else if (const auto *store = dynamic_cast<const Store *>(call.request.get())) {
		truth_label(store, "rpc::Store", "g_server > request");
		truth::string(store->trace, "g_server > trace");
		truth_label(store->data.get(), "char[]", "g_server > data");
	}
	truth::nodes(call.metadata, "std::map<std::string, std::string>", "g_server > metadata");
	for (const auto &[key, value] : call.metadata) {
		truth::string(key, "g_server > metadata");
		truth::string(value, "g_server > metadata");
	}
	if (call.token)
		truth::string(*call.token, "g_server > token");
	truth_label(call.done.target<Reply>(), "rpc::Reply", "g_server > done");
	truth::string(call.done.target<Reply>()->tag, "g_server > tag");
}

static void label(const Server &server)
{
	truth_label(&server, "rpc::Server", "g_server");
	truth::vector(server.services, "std::vector<std::unique_ptr<rpc::Service>>",
	              "g_server > services");
	for (const auto &service : server.services) {
		truth_label(service.get(), "rpc::Service", "g_server > services");
		truth::nodes(service->methods, "std::map<std::string, rpc::Method>", "g_server > methods");
		for (const auto &[name, method] : service->methods) {
			truth::string(name, "g_server > methods");
			truth::vector(method.latencies, "std::vector<double>", "g_server > latencies");
		}
	}
	truth::vector(server.peers, "std::vector<std::shared_ptr<rpc::Peer>>", "g_server > peers");
	for (const auto &peer : server.peers) {
		truth_label(peer.get(), "rpc::Peer", "g_server > peers");
		truth::string(peer->address, "g_server > address");
		truth::deque(peer->outbox, "std::deque<std::string>", "g_server > outbox");
		for (const auto &frame : peer->outbox)
			truth::string(frame, "g_server > outbox");
	}
	truth::hashed(server.calls, "std::unordered_map<int, std::unique_ptr<rpc::Call>>",
	              "g_server > calls");
	for (const auto &entry : server.calls)
		label(*entry.second);
	truth::nodes(server.cache, "std::list<rpc::Cached>", "g_server > cache");
	for (const auto &cached : server.cache) {
		if (const auto *status = std::get_if<Status>(&cached.result))
			truth::string(status->detail, "g_server > result.detail");
		else if (const auto *rows = std::get_if<std::vector<int>>(&cached.result))
			truth::vector(*rows, "std::vector<int>", "g_server > result");
	}
}

int main()
{
	g_server = std::make_unique<Server>();
	for (int i = 0; i < 8; i++) {
		auto &service = g_server->services.emplace_back(std::make_unique<Service>());
		for (int j = 0; j < 6; j++)
			service->methods[text("Get")].accepts = [](const Message *m) { return m != nullptr; };
	}
	for (int i = 0; i < 30; i++)
		g_server->peers.emplace_back(std::make_shared<Peer>())->address = text("client-");
	for (int id = 0; id < 1200; id++) {
		begin(id);
		finish(id - int(truth_random(&seed, 20)));
		finish(id - 700);
	}
	label(*g_server);
	truth_dump();
	return 0;
}
