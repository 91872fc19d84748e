#include "src/web/server.h"

#include "src/web/httpd.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum {
	PREFIX_LENGTH = 34,         // a slash, 128 bits in hexadecimal, and a slash
	LARGEST_REQUEST = 64 << 10, // its line and headers; libmicrohttpd refuses more
	IDLE_SECONDS = 30,
	HTTP_PORT = 80,
	HTTP_TOO_LARGE = 413, // its name differs between releases of the library
};

struct ch_request {
	const struct ch_httpd *httpd;
	struct MHD_Connection *connection;
};

struct ch_server {
	struct ch_server_options options;
	struct ch_httpd httpd;
	struct MHD_Daemon *daemon;
	char prefix[PREFIX_LENGTH + 1];
	char *url;
};

const char *ch_request_parameter(const struct ch_request *request, const char *name)
{
	return request->httpd->lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND,
	                                               name);
}

bool ch_request_has_hung_up(const struct ch_request *request)
{
	const union MHD_ConnectionInfo *info =
	    request->httpd->get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
	return poll(&(struct pollfd){.fd = info->connect_fd, .events = POLLRDHUP}, 1, 0) > 0;
}

static const char *header(const struct ch_request *request, const char *name)
{
	return request->httpd->lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

// A name that an outsider's DNS points at loopback must not pass.
static bool is_own(const struct ch_server *server, const char *scheme, const char *value)
{
	static const char *const hosts[] = {"127.0.0.1", "localhost"};
	for (size_t i = 0; value && i < CH_LENGTH(hosts); i++) {
		CH_AUTO_FREE char *bare = ch_format("%s%s", scheme, hosts[i]);
		CH_AUTO_FREE char *whole = ch_format("%s:%u", bare, server->options.port);
		if (strcasecmp(value, whole) == 0 ||
		    (server->options.port == HTTP_PORT && strcasecmp(value, bare) == 0))
			return true;
	}
	return false;
}

// Takes as long whichever character is wrong.
static bool has_token(const struct ch_server *server, const char *path)
{
	if (strlen(path) < PREFIX_LENGTH)
		return false;
	volatile unsigned difference = 0;
	for (size_t i = 0; i < PREFIX_LENGTH; i++)
		difference |= (unsigned)(path[i] ^ server->prefix[i]);
	return !difference;
}

// The status with which to refuse the request, or 0.
static unsigned refusal(const struct ch_server *server, const struct ch_request *request,
                        const char *path, const char *method)
{
	const char *origin = header(request, "Origin"), *length = header(request, "Content-Length");
	if (!is_own(server, "", header(request, "Host")) ||
	    (origin && !is_own(server, "http://", origin)) || !has_token(server, path))
		return MHD_HTTP_FORBIDDEN;
	if ((length && strcmp(length, "0") != 0) || header(request, "Transfer-Encoding"))
		return HTTP_TOO_LARGE;
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return MHD_HTTP_METHOD_NOT_ALLOWED;
	return 0;
}

static enum MHD_Result reply(const struct ch_request *request, unsigned status, const char *type,
                             char *body, size_t size, enum MHD_ResponseMemoryMode mode)
{
	const char *const headers[][2] = {
	    {"Content-Type", type},
	    {"Allow", "GET, HEAD"},
	    {"Cache-Control", "no-store"},
	    {"Content-Security-Policy", "frame-ancestors 'none'"}, // the page states the rest
	    {"Cross-Origin-Opener-Policy", "same-origin"},
	    {"Cross-Origin-Resource-Policy", "same-origin"},
	    {"Referrer-Policy", "no-referrer"},
	    {"X-Content-Type-Options", "nosniff"},
	};
	const struct ch_httpd *httpd = request->httpd;
	struct MHD_Response *response = httpd->create_response_from_buffer(size, body, mode);
	if (!response)
		return MHD_NO;
	for (size_t i = 0; i < CH_LENGTH(headers); i++)
		httpd->add_response_header(response, headers[i][0], headers[i][1]);
	enum MHD_Result result = httpd->queue_response(request->connection, status, response);
	httpd->destroy_response(response);
	return result;
}

static struct ch_error *follow_route(struct ch_server *server, const struct ch_request *request,
                                     const char *path, json_t **ret)
{
	for (const struct ch_route *route = server->options.routes; route->path; route++) {
		if (strcmp(route->path, path) != 0)
			continue;
		if (route->is_concurrent)
			return route->answer(server->options.context, request, ret);
		pthread_mutex_lock(server->options.route_lock);
		struct ch_error *error = route->answer(server->options.context, request, ret);
		pthread_mutex_unlock(server->options.route_lock);
		return error;
	}
	return ch_error_create(CH_ERROR_MISSING, "there is no such route");
}

static enum MHD_Result reply_with_json(struct ch_server *server, const struct ch_request *request,
                                       const char *path)
{
	json_t *result = NULL;
	unsigned status = MHD_HTTP_OK;
	struct ch_error *error = follow_route(server, request, path, &result);
	if (error) {
		status = error->kind == CH_ERROR_USAGE     ? MHD_HTTP_BAD_REQUEST
		         : error->kind == CH_ERROR_MISSING ? MHD_HTTP_NOT_FOUND
		                                           : MHD_HTTP_INTERNAL_SERVER_ERROR;
		CH_AUTO_TEXT safe = {0};
		ch_text_add_safe(&safe, error->message, strlen(error->message));
		result = json_pack("{ss}", "error", ch_text_string(&safe));
		ch_error_destroy(error);
	}
	char *body = json_dumps(result, JSON_COMPACT);
	json_decref(result);
	if (!body)
		return MHD_NO;
	return reply(request, status, "application/json", body, strlen(body), MHD_RESPMEM_MUST_FREE);
}

// It answers as soon as the headers are in, so that no body is ever read.
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload,
                                  size_t *upload_size, // NOLINT(readability-non-const-parameter)
                                  void **state)
{
	(void)version, (void)upload, (void)upload_size, (void)state;
	struct ch_server *server = context;
	struct ch_request request = {&server->httpd, connection};
	unsigned status = refusal(server, &request, path, method);
	if (status)
		return reply(&request, status, "text/plain", NULL, 0, MHD_RESPMEM_PERSISTENT);
	if (path[PREFIX_LENGTH])
		return reply_with_json(server, &request, path + PREFIX_LENGTH);
	const struct ch_text *page = server->options.page;
	return reply(&request, MHD_HTTP_OK, "text/html; charset=utf-8", page->bytes, page->length,
	             MHD_RESPMEM_PERSISTENT);
}

// Replaces a port of 0 with the one that was given.
static struct ch_error *listen_on(uint16_t *port, int *ret)
{
	struct sockaddr_in address = {
	    .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), yes = 1;
	if (fd < 0)
		return ch_error_system("cannot make a socket");
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0 ||
	    bind(fd, (struct sockaddr *)&address, size) != 0 ||
	    listen(fd, CH_SERVER_CONNECTIONS) != 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) != 0) {
		struct ch_error *error =
		    errno == EADDRINUSE
		        ? ch_error_create(CH_ERROR_SYSTEM,
		                          "port %u is already in use; choose another, or leave out --port",
		                          *port)
		        : ch_error_system("cannot listen on port %u", *port);
		close(fd);
		return error;
	}
	*port = ntohs(address.sin_port);
	*ret = fd;
	return NULL;
}

struct ch_error *ch_server_check(uint16_t port)
{
	struct ch_httpd httpd;
	CH_TRY(ch_httpd_load(&httpd));
	int fd = -1;
	CH_TRY(listen_on(&port, &fd));
	close(fd);
	return NULL;
}

struct ch_error *ch_server_create(struct ch_server_options options, struct ch_server **ret)
{
	uint64_t token[2];
	if (getrandom(token, sizeof(token), 0) != sizeof(token))
		return ch_error_system("cannot make a random token");
	CH_AUTO(ch_server) *server = CH_NEW(struct ch_server);
	CH_TRY(ch_httpd_load(&server->httpd));
	int fd = -1;
	CH_TRY(listen_on(&options.port, &fd));
	server->options = options;
	snprintf(server->prefix, sizeof(server->prefix), "/%016" PRIx64 "%016" PRIx64 "/", token[0],
	         token[1]);
	server->url = ch_format("http://127.0.0.1:%u%s", options.port, server->prefix);
	// clang-format off
	server->daemon = server->httpd.start_daemon(
	    MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC,
	    0, NULL, NULL, on_request, server,
	    MHD_OPTION_LISTEN_SOCKET, fd,
	    MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)LARGEST_REQUEST,
	    MHD_OPTION_CONNECTION_LIMIT, (unsigned)CH_SERVER_CONNECTIONS,
	    MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
	    MHD_OPTION_END);
	// clang-format on
	if (!server->daemon)
		return ch_error_system("cannot start the server");
	*ret = CH_MOVE(server);
	return NULL;
}

void ch_server_destroy(struct ch_server *server)
{
	if (!server)
		return;
	if (server->daemon)
		server->httpd.stop_daemon(server->daemon);
	free(server->url);
	free(server);
}

const char *ch_server_url(const struct ch_server *server)
{
	return server->url;
}
