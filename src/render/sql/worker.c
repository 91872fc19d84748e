#include "src/render/sql/worker.h"

#include "base/text.h"
#include "src/render/sql/wire.h"
#include "src/render/sql/worker_main.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	READ_SIZE = 64 << 10
};

// One query, from its request to its end.
struct exchange {
	struct ch_sql_worker *worker;
	struct ch_sql_watch watch;
	struct ch_text received;
	size_t taken; // of `received`
	struct ch_sql_value *values;
	bool has_ended;
};

static struct ch_error *start(struct ch_sql_worker *worker, struct ch_sql_connection *connection)
{
	int sockets[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
		return ch_error_system("cannot make a socket for the query");
	pid_t pid = fork();
	if (pid == 0)
		ch_sql_worker_main(connection, sockets[1]);
	struct ch_error *error =
	    pid < 0 ? ch_error_system("cannot start a process for the query") : NULL;
	close(sockets[1]);
	if (error)
		close(sockets[0]);
	else
		*worker = (struct ch_sql_worker){pid, sockets[0], worker->start_lock};
	return error;
}

// The wait for the lock counts against the query's time.
static struct ch_error *start_in_turn(struct ch_sql_worker *worker,
                                      struct ch_sql_connection *connection,
                                      struct ch_sql_watch watch)
{
	if (!worker->start_lock)
		return start(worker, connection);
	while (pthread_mutex_trylock(worker->start_lock) != 0) {
		CH_TRY(watch.check(watch.context));
		poll(NULL, 0, CH_SQL_CHECK_MILLISECONDS);
	}
	struct ch_error *error = start(worker, connection);
	pthread_mutex_unlock(worker->start_lock);
	return error;
}

void ch_sql_worker_release(struct ch_sql_worker *worker)
{
	if (!worker->pid)
		return;
	kill(worker->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, 0));
	close(worker->socket);
	worker->pid = 0;
}

// An idle worker sends nothing, so there is something to read only if it has died.
static bool has_died(const struct ch_sql_worker *worker)
{
	return poll(&(struct pollfd){.fd = worker->socket, .events = POLLIN}, 1, 0) > 0;
}

static struct ch_error *lost_worker(void)
{
	return ch_error_create(CH_ERROR_SYSTEM, "the process that ran the query has died; the system "
	                                        "may have run out of memory");
}

static struct ch_error *wait_for(const struct exchange *exchange, short events)
{
	struct pollfd socket = {.fd = exchange->worker->socket, .events = events};
	do
		CH_TRY(exchange->watch.check(exchange->watch.context));
	while (poll(&socket, 1, CH_SQL_CHECK_MILLISECONDS) <= 0);
	return NULL;
}

static struct ch_error *send_request(const struct exchange *exchange,
                                     const struct ch_sql_query *query)
{
	struct ch_sql_request request = {query->most_rows, strlen(query->text)};
	CH_AUTO_TEXT message = {0};
	ch_text_add_bytes(&message, &request, sizeof(request));
	ch_text_add(&message, query->text);
	for (size_t sent = 0; sent < message.length;) {
		CH_TRY(wait_for(exchange, POLLOUT));
		ssize_t count = send(exchange->worker->socket, message.bytes + sent, message.length - sent,
		                     MSG_NOSIGNAL | MSG_DONTWAIT);
		if (count < 0 && errno != EAGAIN)
			return lost_worker();
		sent += CH_MAX(count, 0);
	}
	return NULL;
}

// The bytes last until the next call.
static struct ch_error *receive(struct exchange *exchange, size_t size, const char **ret)
{
	struct ch_text *received = &exchange->received;
	size_t left = received->length - exchange->taken;
	if (left < size && exchange->taken) {
		memmove(received->bytes, received->bytes + exchange->taken, left);
		ch_text_truncate(received, left);
		exchange->taken = 0;
	}
	while (received->length - exchange->taken < size) {
		CH_TRY(wait_for(exchange, POLLIN));
		char bytes[READ_SIZE];
		ssize_t count = read(exchange->worker->socket, bytes, sizeof(bytes));
		if (count <= 0)
			return lost_worker();
		ch_text_add_bytes(received, bytes, count);
	}
	*ret = ch_text_string(received) + exchange->taken;
	exchange->taken += size;
	return NULL;
}

static void take_columns(struct exchange *exchange, const struct ch_sql_query *query,
                         const char *body, size_t count)
{
	exchange->values = ch_realloc(exchange->values, count, sizeof(*exchange->values));
	CH_AUTO_FREE const char **names = ch_alloc(count, sizeof(*names));
	for (size_t i = 0; i < count; i++, body += strlen(body) + 1)
		names[i] = body;
	if (query->on_columns)
		query->on_columns(query->context, names, count);
}

static bool take_row(const struct exchange *exchange, const struct ch_sql_query *query,
                     const char *body, size_t count)
{
	struct ch_sql_value *values = exchange->values;
	const char *text = body + count * sizeof(*values);
	for (size_t i = 0; i < count; i++, text += strlen(text) + 1) {
		memcpy(&values[i], body + i * sizeof(*values), sizeof(*values));
		values[i].text = text;
	}
	return query->on_row(query->context, values, count);
}

static struct ch_error *take_end(struct exchange *exchange, const char *body,
                                 struct ch_sql_result *result)
{
	struct ch_sql_end end;
	memcpy(&end, body, sizeof(end));
	exchange->has_ended = true;
	*result = end.result;
	return end.has_failed ? ch_error_create(end.error_kind, "%s", body + sizeof(end)) : NULL;
}

static struct ch_error *run_exchange(struct exchange *exchange, const struct ch_sql_query *query,
                                     struct ch_sql_result *result)
{
	CH_TRY(send_request(exchange, query));
	for (bool wants_more = true;;) {
		struct ch_sql_reply reply;
		const char *bytes;
		CH_TRY(receive(exchange, sizeof(reply), &bytes));
		memcpy(&reply, bytes, sizeof(reply));
		if (reply.kind == CH_SQL_REPLY_ROW && !wants_more) {
			result->is_cut = true;
			return NULL;
		}
		CH_TRY(receive(exchange, reply.length, &bytes));
		if (reply.kind == CH_SQL_REPLY_END)
			return take_end(exchange, bytes, result);
		if (reply.kind == CH_SQL_REPLY_COLUMNS) {
			take_columns(exchange, query, bytes, reply.columns);
		} else {
			result->rows++;
			wants_more = take_row(exchange, query, bytes, reply.columns);
		}
	}
}

struct ch_error *ch_sql_worker_run(struct ch_sql_worker *worker,
                                   struct ch_sql_connection *connection,
                                   const struct ch_sql_query *query, struct ch_sql_watch watch,
                                   struct ch_sql_result *ret)
{
	*ret = (struct ch_sql_result){0};
	if (worker->pid && has_died(worker))
		ch_sql_worker_release(worker);
	if (!worker->pid)
		CH_TRY(start_in_turn(worker, connection, watch));
	struct exchange exchange = {.worker = worker, .watch = watch};
	struct ch_error *error = run_exchange(&exchange, query, ret);
	if (!exchange.has_ended)
		ch_sql_worker_release(worker);
	ch_text_release(&exchange.received);
	free(exchange.values);
	return error;
}
