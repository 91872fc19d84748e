#include "kvcache.h"

struct conn *conn_accept(struct listener *listener, int fd)
{
	char peer[32];
	snprintf(peer, sizeof(peer), "192.0.2.%d:%d", fd % 250, 30000 + fd);
	struct conn *conn = truth_calloc(1, sizeof(*conn), "conn", "g_server > conns");
	conn->fd = fd;
	conn->accepted_by = listener;
	conn->peer = truth_strdup(peer, "g_server > peer");
	conn->tls = listener->port == 11212 ? tls_handshake(fd) : NULL;
	STAILQ_INIT(&conn->replies);
	LIST_INSERT_HEAD(&listener->conns, conn, link);
	return conn;
}

void conn_receive(struct conn *conn, const char *request)
{
	buffer_t *input = &conn->input;
	size_t length = strlen(request);
	if (input->used + length >= input->capacity) {
		input->capacity = 2 * (input->used + length);
		input->data =
		    truth_realloc(input->data, input->capacity, "char[]", "g_server > input.data");
	}
	memcpy(input->data + input->used, request, length + 1);
	input->used += length;

	struct reply *reply = truth_malloc(sizeof(*reply), "reply", "g_server > replies");
	reply->status = (int)length;
	reply->line = truth_strdup(length % 2 ? "STORED" : "SERVER_ERROR out of memory storing object",
	                           "g_server > line");
	STAILQ_INSERT_TAIL(&conn->replies, reply, link);
	g_server->last_active = conn;
}

void conn_flush(struct conn *conn)
{
	while (!STAILQ_EMPTY(&conn->replies)) {
		struct reply *reply = STAILQ_FIRST(&conn->replies);
		STAILQ_REMOVE_HEAD(&conn->replies, link);
		truth_free(reply->line);
		truth_free(reply);
	}
	conn->input.used = 0;
}

void conn_close(struct conn *conn)
{
	conn_flush(conn);
	LIST_REMOVE(conn, link);
	if (g_server->last_active == conn)
		g_server->last_active = NULL;
	if (conn->tls)
		tls_shutdown(conn->tls);
	truth_free(conn->input.data);
	truth_free(conn->peer);
	truth_free(conn);
}
