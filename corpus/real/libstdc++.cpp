// A crawler on the standard library's coroutines and memory resources.
#include "causes.h"

#include <coroutine>
#include <memory_resource>
#include <string>
#include <unordered_map>
#include <vector>

struct Gate {
	std::vector<std::coroutine_handle<>> waiting;

	bool await_ready()
	{
		return false;
	}
	void await_suspend(std::coroutine_handle<> coroutine)
	{
		waiting.push_back(coroutine);
	}
	void await_resume()
	{
	}
};

struct Detached {
	struct promise_type {
		Detached get_return_object()
		{
			return {};
		}
		std::suspend_never initial_suspend()
		{
			return {};
		}
		std::suspend_never final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
};

struct Crawler {
	Gate throttle;
	std::pmr::unsynchronized_pool_resource pool;
	std::pmr::unordered_map<int, std::pmr::string> titles{&pool};
	std::pmr::monotonic_buffer_resource arena;
	std::pmr::vector<std::pmr::string> seeds{&arena};
};

Crawler *g_crawler;

static Detached visit(int number)
{
	std::string request(650, 'r');
	std::vector<int> redirects(16, number);
	co_await g_crawler->throttle;
	printf("%s %d\n", request.c_str(), redirects.back());
}

static void never_resume(int number)
{
	visit(number);
}

static void keep_title(int number)
{
	g_crawler->titles[number].assign(280, 't');
}

// The arena takes nothing back, so every temporary stays.
static void normalize_address(int number)
{
	std::pmr::string address(360, 'a', &g_crawler->arena);
	if (number < 400)
		g_crawler->seeds.push_back(address);
}

int main()
{
	g_crawler = new Crawler;
	static const cause causes[] = {{"coroutines", 16000, never_resume},
	                               {"pmr-pool", 16000, keep_title},
	                               {"pmr-arena", 16000, normalize_address},
	                               {}};
	return grow_on_request(causes);
}
