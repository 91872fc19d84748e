// A message broker in modern C++: smart pointers, callbacks, and indexes beside the owners.
#pragma once

#include "services/truth_std.h"
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace mq
{
struct Header {
	std::string name;
	std::string value;
};

struct Message {
	uint64_t offset = 0;
	std::vector<Header> headers;
	std::vector<uint8_t> payload;
	std::optional<std::string> reply_to;
};

struct Session;

struct Subscription {
	std::weak_ptr<Session> subscriber;
	std::function<bool(const Message &)> filter;
};

class Topic
{
  public:
	void publish(std::shared_ptr<Message> message);
	void subscribe(const std::shared_ptr<Session> &session, std::string prefix);
	void describe() const;

  private:
	std::deque<std::shared_ptr<Message>> backlog_;
	std::list<Subscription> subscriptions_;
	const Message *newest_ = nullptr;
	uint64_t delivered_ = 0;
};

struct Delivery {
	Topic *topic;
	std::string receipt;
};

struct Session : std::enable_shared_from_this<Session> {
	std::string client_id;
	std::map<uint64_t, Delivery> unacked;
	std::set<std::string> roles;
};

class Broker
{
  public:
	Topic &topic(const std::string &name);
	std::shared_ptr<Session> connect(int fd);
	void disconnect(int fd);
	void describe() const;

	static std::vector<std::string> audit_log;

  private:
	std::unordered_map<std::string, Session *> by_client_id_;
	std::vector<Topic *> flush_order_;
	std::unordered_map<std::string, std::unique_ptr<Topic>> topics_;
	std::map<int, std::shared_ptr<Session>> sessions_;
};
} // namespace mq
