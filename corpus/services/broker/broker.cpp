#include "broker.h"

namespace mq
{
std::vector<std::string> Broker::audit_log;

void Topic::publish(std::shared_ptr<Message> message)
{
	for (const Subscription &subscription : subscriptions_)
		delivered_ += !subscription.subscriber.expired() && subscription.filter(*message);
	newest_ = message.get();
	backlog_.push_back(std::move(message));
	if (backlog_.size() > 40)
		backlog_.pop_front();
}

void Topic::subscribe(const std::shared_ptr<Session> &session, std::string prefix)
{
	subscriptions_.remove_if([](const Subscription &old) { return old.subscriber.expired(); });
	Subscription &subscription = subscriptions_.emplace_back();
	subscription.subscriber = session;
	truth::string(prefix, "g_broker > wanted");
	truth::Scope scope("<lambda in mq::Topic::subscribe>", "g_broker > filter");
	subscription.filter = [wanted = std::move(prefix), this](const Message &message) {
		return &message != newest_ && message.reply_to == wanted;
	};
}

void Topic::describe() const
{
	truth_label(this, "mq::Topic", "g_broker > topics_");
	truth::deque(backlog_, "std::deque<std::shared_ptr<mq::Message>>", "g_broker > backlog_");
	for (const auto &message : backlog_) {
		truth_label(message.get(), "mq::Message", "g_broker > backlog_");
		truth::vector(message->headers, "std::vector<mq::Header>", "g_broker > headers");
		for (const Header &header : message->headers) {
			truth::string(header.name, "g_broker > name");
			truth::string(header.value, "g_broker > value");
		}
		truth::vector(message->payload, "std::vector<unsigned char>", "g_broker > payload");
		if (message->reply_to)
			truth::string(*message->reply_to, "g_broker > reply_to");
	}
	truth::nodes(subscriptions_, "std::list<mq::Subscription>", "g_broker > subscriptions_");
	for (const Subscription &subscription : subscriptions_) {
		if (subscription.subscriber.expired())
			truth::control(subscription.subscriber, "std::shared_ptr<mq::Session>",
			               "g_broker > subscriber");
	}
}

Topic &Broker::topic(const std::string &name)
{
	std::unique_ptr<Topic> &topic = topics_[name];
	if (!topic) {
		topic = std::make_unique<Topic>();
		flush_order_.push_back(topic.get());
	}
	return *topic;
}

std::shared_ptr<Session> Broker::connect(int fd)
{
	std::shared_ptr<Session> &session = sessions_[fd];
	if (!session) {
		session.reset(new Session);
		session->client_id = "consumer-group-a-member-" + std::to_string(fd);
		session->roles = {"read", "write-to-topics-of-tenant-" + std::to_string(fd % 7)};
		by_client_id_[session->client_id] = session.get();
	}
	return session;
}

void Broker::disconnect(int fd)
{
	auto found = sessions_.find(fd);
	if (found == sessions_.end())
		return;
	audit_log.push_back("disconnected " + found->second->client_id);
	by_client_id_.erase(found->second->client_id);
	sessions_.erase(found);
}

static void describe_session(const std::shared_ptr<Session> &session)
{
	truth_label(session.get(), "mq::Session", "g_broker > sessions_");
	truth::control(session, "std::shared_ptr<mq::Session>", "g_broker > sessions_");
	truth::string(session->client_id, "g_broker > client_id");
	truth::nodes(session->unacked, "std::map<unsigned long, mq::Delivery>", "g_broker > unacked");
	for (const auto &[tag, delivery] : session->unacked)
		truth::string(delivery.receipt, "g_broker > receipt");
	truth::nodes(session->roles, "std::set<std::string>", "g_broker > roles");
	for (const std::string &role : session->roles)
		truth::string(role, "g_broker > roles");
}

void Broker::describe() const
{
	truth_label(this, "mq::Broker", "g_broker");
	truth::hashed(by_client_id_, "std::unordered_map<std::string, mq::Session *>",
	              "g_broker > by_client_id_");
	for (const auto &[id, session] : by_client_id_)
		truth::string(id, "g_broker > by_client_id_");
	truth::vector(flush_order_, "std::vector<mq::Topic *>", "g_broker > flush_order_");
	truth::hashed(topics_, "std::unordered_map<std::string, std::unique_ptr<mq::Topic>>",
	              "g_broker > topics_");
	for (const auto &[name, topic] : topics_) {
		truth::string(name, "g_broker > topics_");
		topic->describe();
	}
	truth::nodes(sessions_, "std::map<int, std::shared_ptr<mq::Session>>", "g_broker > sessions_");
	for (const auto &[fd, session] : sessions_)
		describe_session(session);
	truth::vector(audit_log, "std::vector<std::string>", "mq::Broker::audit_log");
	for (const std::string &line : audit_log)
		truth::string(line, "mq::Broker::audit_log");
}
} // namespace mq
