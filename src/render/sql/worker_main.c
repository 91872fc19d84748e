#include "src/render/sql/worker_main.h"

#include "base/text.h"
#include "src/render/sql/wire.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	SOCKET = STDERR_FILENO + 1,
	// The first rows are sent as they come, so that they are shown even if the query then stalls.
	UNBUFFERED_ROWS = 1000,
	BUFFER_SIZE = 64 << 10,
};

struct sender {
	struct ch_text buffer;
	uint64_t rows;
};

static void flush(struct sender *sender)
{
	for (size_t sent = 0; sent < sender->buffer.length;) {
		ssize_t count = TEMP_FAILURE_RETRY(
		    send(SOCKET, sender->buffer.bytes + sent, sender->buffer.length - sent, MSG_NOSIGNAL));
		if (count < 0)
			_exit(0);
		sent += count;
	}
	ch_text_truncate(&sender->buffer, 0);
}

static void add_text(struct sender *sender, const char *text)
{
	ch_text_add_bytes(&sender->buffer, text, strlen(text) + 1);
}

static void send_columns(void *context, const char *const *names, size_t count)
{
	struct sender *sender = context;
	struct ch_sql_reply reply = {CH_SQL_REPLY_COLUMNS, count, 0};
	for (size_t i = 0; i < count; i++)
		reply.length += strlen(names[i]) + 1;
	ch_text_add_bytes(&sender->buffer, &reply, sizeof(reply));
	for (size_t i = 0; i < count; i++)
		add_text(sender, names[i]);
}

static bool send_row(void *context, const struct ch_sql_value *values, size_t count)
{
	struct sender *sender = context;
	struct ch_sql_reply reply = {CH_SQL_REPLY_ROW, count, count * sizeof(*values)};
	for (size_t i = 0; i < count; i++)
		reply.length += strlen(values[i].text) + 1;
	ch_text_add_bytes(&sender->buffer, &reply, sizeof(reply));
	ch_text_add_bytes(&sender->buffer, values, count * sizeof(*values));
	for (size_t i = 0; i < count; i++)
		add_text(sender, values[i].text);
	if (++sender->rows <= UNBUFFERED_ROWS || sender->buffer.length >= BUFFER_SIZE)
		flush(sender);
	return true;
}

static void receive(void *bytes, size_t size)
{
	for (size_t received = 0; received < size;) {
		ssize_t count = TEMP_FAILURE_RETRY(read(SOCKET, (char *)bytes + received, size - received));
		if (count <= 0)
			_exit(0);
		received += count;
	}
}

static void answer_request(struct ch_sql_connection *connection)
{
	struct ch_sql_request request;
	receive(&request, sizeof(request));
	CH_AUTO_FREE char *text = ch_alloc(request.length + 1, 1);
	receive(text, request.length);

	struct sender sender = {0};
	struct ch_sql_query query = {.text = text,
	                             .most_rows = request.most_rows,
	                             .on_columns = send_columns,
	                             .on_row = send_row,
	                             .context = &sender};
	struct ch_sql_end end = {0};
	struct ch_error *error = ch_sql_connection_run(connection, &query, &end.result);
	if (error) {
		end.has_failed = true;
		end.error_kind = error->kind;
	}
	const char *message = error ? error->message : "";
	struct ch_sql_reply reply = {CH_SQL_REPLY_END, 0, sizeof(end) + strlen(message) + 1};
	ch_text_add_bytes(&sender.buffer, &reply, sizeof(reply));
	ch_text_add_bytes(&sender.buffer, &end, sizeof(end));
	add_text(&sender, message);
	flush(&sender);
	ch_text_release(&sender.buffer);
	ch_error_destroy(error);
}

// PR_SET_PDEATHSIG would not do: it follows the thread that forked, which a worker outlives.
static void *exit_with_parent(void *unused)
{
	(void)unused;
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = SOCKET, .events = POLLRDHUP}, 1, -1));
	_exit(0);
}

void ch_sql_worker_main(struct ch_sql_connection *connection, int socket)
{
	// Ctrl-C reaches the whole process group, and is the parent's to act on.
	signal(SIGINT, SIG_IGN);
	// A copy of a client's socket, or of another worker's, would keep it open.
	dup2(socket, SOCKET);
	closefrom(SOCKET + 1);
	pthread_t watcher;
	if (pthread_create(&watcher, NULL, exit_with_parent, NULL) != 0)
		_exit(1);
	for (;;)
		answer_request(connection);
}
