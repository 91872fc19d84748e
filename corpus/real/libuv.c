// A log shipper on libuv.
#include "causes.h"

#include <uv.h>

struct chunk {
	uv_write_t request;
	char *text;
};

struct heartbeat {
	int peer;
	uv_timer_t timer;
};

struct shipper {
	uv_loop_t loop;
	uv_pipe_t upstream;
} g_shipper;

static void on_written(uv_write_t *request, int status)
{
	struct chunk *chunk = (struct chunk *)request;
	free(chunk->text);
	free(chunk);
}

// Nothing reads the other end.
static void write_upstream(int number)
{
	struct chunk *chunk = malloc(sizeof(*chunk));
	require(chunk && asprintf(&chunk->text, "%0700d\n", number) > 0);
	uv_buf_t buffer = uv_buf_init(chunk->text, strlen(chunk->text));
	uv_write(&chunk->request, (uv_stream_t *)&g_shipper.upstream, &buffer, 1, on_written);
	uv_run(&g_shipper.loop, UV_RUN_NOWAIT);
}

static void on_heartbeat(uv_timer_t *timer)
{
}

// A stopped timer stays among the loop's handles until it is closed.
static void stop_without_closing(int number)
{
	struct heartbeat *heartbeat = malloc(sizeof(*heartbeat));
	require(heartbeat != NULL);
	heartbeat->peer = number;
	uv_timer_init(&g_shipper.loop, &heartbeat->timer);
	uv_timer_start(&heartbeat->timer, on_heartbeat, 5000, 5000);
	uv_timer_stop(&heartbeat->timer);
}

int main(void)
{
	uv_os_sock_t ends[2];
	require(uv_loop_init(&g_shipper.loop) == 0);
	require(uv_socketpair(SOCK_STREAM, 0, ends, UV_NONBLOCK_PIPE, 0) == 0);
	uv_pipe_init(&g_shipper.loop, &g_shipper.upstream, 0);
	require(uv_pipe_open(&g_shipper.upstream, ends[0]) == 0);
	static const struct cause causes[] = {
	    {"write-queue", 12000, write_upstream}, {"handles", 24000, stop_without_closing}, {0}};
	return grow_on_request(causes);
}
