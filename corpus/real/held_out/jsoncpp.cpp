// A server of remote calls, on JsonCpp.
#include "../causes.h"

#include <deque>
#include <functional>
#include <jsoncpp/json/json.h>
#include <memory>

struct Call {
	Json::Value request;
	std::function<void()> finish;
};

struct Broker {
	Json::Value presence;
	std::deque<Json::Value> retries;
};

static Broker &broker()
{
	static Broker instance;
	return instance;
}

static Json::Value make_request(int number)
{
	Json::Value request;
	request["id"] = number;
	request["method"] = "inventory.reserve";
	request["params"].append("article-" + std::to_string(number));
	return request;
}

// A lookup with operator[] adds the member.
static void check_presence(int number)
{
	require(broker().presence["visitor-" + std::to_string(number)].isNull());
}

static void defer_request(int number)
{
	broker().retries.push_back(make_request(number));
}

// The call's callback owns the call.
static void start_call(int number)
{
	auto call = std::make_shared<Call>();
	call->request = make_request(number);
	call->finish = [call] { call->request["done"] = true; };
	call->finish();
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end the driver
int main()
{
	static const cause causes[] = {{"lookups", 70000, check_presence},
	                               {"retries", 13000, defer_request},
	                               {"cycles", 11000, start_call},
	                               {}};
	return grow_on_request(causes);
}
