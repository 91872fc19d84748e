// A job runner that logs, on spdlog as a header-only library.
#include "../causes.h"

#include <spdlog/async.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/null_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

struct StalledSink : spdlog::sinks::base_sink<std::mutex> {
	void sink_it_(const spdlog::details::log_msg &) override
	{
		for (;;)
			pause();
	}

	void flush_() override
	{
	}
};

struct Runner {
	std::shared_ptr<spdlog::details::thread_pool> writers =
	    std::make_shared<spdlog::details::thread_pool>(8192, 1);
	std::shared_ptr<spdlog::logger> audit =
	    std::make_shared<spdlog::async_logger>("audit", std::make_shared<StalledSink>(), writers);
};

Runner *g_runner;

// The factory registers the logger, and nothing calls spdlog::drop.
static void log_job(int number)
{
	spdlog::null_logger_mt("nightly-export-job-" + std::to_string(number))->info("started");
}

static void audit_request(int number)
{
	g_runner->audit->info("request {}: {}", number, std::string(1500, 'r'));
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end the driver
int main()
{
	g_runner = new Runner;
	static const cause causes[] = {
	    {"loggers", 12000, log_job}, {"async-queue", 7000, audit_request}, {}};
	return grow_on_request(causes);
}
