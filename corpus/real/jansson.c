// An agent that reports in JSON, on Jansson.
#include "causes.h"

#include <jansson.h>

struct agent {
	json_t *configuration;
	json_t *backlog;
} g_agent;

static json_t *take_reading(int number)
{
	return json_pack("{s:s, s:i, s:[f, f, f]}", "sensor", "boiler-room-north", "sequence", number,
	                 "values", 20.5, 21.0, 21.5);
}

static void add_to_backlog(int number)
{
	json_array_append_new(g_agent.backlog, take_reading(number));
}

// json_object_set takes a reference of its own, and the first is never dropped.
static void send_reading(int number)
{
	json_t *envelope = json_object();
	json_object_set(envelope, "reading", take_reading(number));
	json_decref(envelope);
}

int main(void)
{
	g_agent = (struct agent){take_reading(0), json_array()};
	static const struct cause causes[] = {
	    {"array", 8000, add_to_backlog}, {"reference", 8000, send_reading}, {0}};
	return grow_on_request(causes);
}
