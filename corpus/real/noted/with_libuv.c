// Handles and requests that only libuv's queues hold.
#include "noted.h"

#include <uv.h>

struct chunk {
	uv_write_t request;
	char *text;
};

struct heartbeat {
	char *peer;
	uv_timer_t timer;
};

uv_loop_t g_loop;
uv_pipe_t g_pipe;

static void on_beat(uv_timer_t *timer)
{
}

static void on_written(uv_write_t *request, int status)
{
}

static void fill(void)
{
	enum {
		TOO_MUCH = 1 << 20 // for a socket that nothing reads
	};
	uv_os_sock_t ends[2];
	if (uv_loop_init(&g_loop) || uv_socketpair(SOCK_STREAM, 0, ends, UV_NONBLOCK_PIPE, 0) ||
	    uv_pipe_init(&g_loop, &g_pipe, 0) || uv_pipe_open(&g_pipe, ends[0]))
		exit(1);
	for (int i = 0; i < COUNT; i++) {
		struct heartbeat *beat =
		    note("handle", calloc(1, sizeof(*beat)), "heartbeat|g_loop.handle_queue");
		beat->peer =
		    note("handle", strdup("a peer"), "char[]|g_loop.handle_queue → heartbeat.peer");
		uv_timer_init(&g_loop, &beat->timer);
		if (i % 2)
			uv_timer_start(&beat->timer, on_beat, 5000 + i, 0);
		uv_idle_t *idle = note("handle", calloc(1, sizeof(*idle)), "uv_idle_s|g_loop.handle_queue");
		uv_idle_init(&g_loop, idle);

		struct chunk *chunk = note("write", calloc(1, sizeof(*chunk)), "chunk|g_pipe.write_queue");
		size_t size = i ? 100 : TOO_MUCH;
		chunk->text = note("write", calloc(1, size), "char[]|g_pipe.write_queue → chunk.");
		uv_buf_t buffer = uv_buf_init(chunk->text, size);
		uv_write(&chunk->request, (uv_stream_t *)&g_pipe, &buffer, 1, on_written);
	}
}

int main(void)
{
	dump_after(fill);
}
