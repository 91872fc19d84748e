// A relay on libevent.
#include "causes.h"

#include <event2/buffer.h>
#include <event2/event.h>

struct retry {
	struct event *timer;
	char request[300];
};

struct relay {
	struct event_base *base;
	struct evbuffer *received, *unsent;
} g_relay;

static void outrun_the_peer(int number)
{
	evbuffer_add_printf(g_relay.received, "%0600d\n", number);
	evbuffer_add_buffer(g_relay.unsent, g_relay.received);
}

static void on_retry(evutil_socket_t socket, short events, void *retry)
{
	free(retry);
}

static void retry_tomorrow(int number)
{
	struct retry *retry = calloc(1, sizeof(*retry));
	require(retry != NULL);
	retry->timer = evtimer_new(g_relay.base, on_retry, retry);
	evtimer_add(retry->timer, &(struct timeval){.tv_sec = 86400 + number});
}

int main(void)
{
	g_relay = (struct relay){event_base_new(), evbuffer_new(), evbuffer_new()};
	static const struct cause causes[] = {
	    {"buffer", 8000, outrun_the_peer}, {"timers", 12000, retry_tomorrow}, {0}};
	return grow_on_request(causes);
}
