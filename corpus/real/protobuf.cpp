// A collector of traces on Protocol Buffers.
#include "causes.h"
#include "trace.pb.h"

struct Collector {
	trace::Export unsent;
	google::protobuf::Arena arena;
	trace::Span *newest = nullptr;
};

Collector *g_collector;

static void record(trace::Span *span, int number)
{
	span->set_id(number);
	span->set_operation("GET /api/v2/customers/" + std::to_string(number));
	(*span->mutable_tags())["deployment"] = "production-canary-7";
	for (int i = 0; i < 3; i++) {
		trace::Event *event = span->add_events();
		event->set_name("a retry of the upstream request");
		event->mutable_detail()->assign(180, 'e');
		span->add_ticks(number + i);
	}
}

static void never_send(int number)
{
	record(g_collector->unsent.add_spans(), number);
}

static void never_reset(int number)
{
	g_collector->newest = google::protobuf::Arena::CreateMessage<trace::Span>(&g_collector->arena);
	record(g_collector->newest, number);
}

static void release_and_forget(int number)
{
	never_send(number);
	require(g_collector->unsent.mutable_spans()->ReleaseLast() != nullptr);
}

int main()
{
	g_collector = new Collector;
	static const cause causes[] = {{"repeated-field", 8000, never_send},
	                               {"arena", 8000, never_reset},
	                               {"released", 8000, release_and_forget},
	                               {}};
	return grow_on_request(causes);
}
