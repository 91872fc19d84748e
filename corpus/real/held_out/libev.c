// A gateway with a deadline for each request, on libev.
#include "../causes.h"

#include <ev.h>

struct request {
	int number;
	char path[180];
	ev_timer deadline;
};

struct gateway {
	struct ev_loop *loop;
} g_gateway;

static void expire(struct ev_loop *loop, ev_timer *timer, int events)
{
	(void)loop;
	(void)events;
	free(timer->data);
}

// The timer is not stopped when the answer comes.
static void serve_request(int number)
{
	struct request *request = calloc(1, sizeof(*request));
	require(request != NULL);
	request->number = number;
	snprintf(request->path, sizeof(request->path), "/orders/%d", number);
	ev_timer_init(&request->deadline, expire, 86400, 0);
	request->deadline.data = request;
	ev_timer_start(g_gateway.loop, &request->deadline);
	ev_run(g_gateway.loop, EVRUN_NOWAIT);
}

int main(void)
{
	g_gateway.loop = ev_loop_new(EVFLAG_AUTO);
	static const struct cause causes[] = {{"deadlines", 36000, serve_request}, {0}};
	return grow_on_request(causes);
}
