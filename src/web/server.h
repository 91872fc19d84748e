// An HTTP server for one user on this machine. A request reaches a route only if it is a GET with
// no body, its Host and Origin are the server's own, and its path begins with the random token.
#pragma once

#include "base/alloc.h"
#include "base/error.h"
#include "base/text.h"

#include <jansson.h>
#include <pthread.h>
#include <stdint.h>

enum {
	CH_SERVER_CONNECTIONS = 128 // at most, at once
};

struct ch_request;

// A parameter of the query string, decoded; NULL if it is absent.
const char *ch_request_parameter(const struct ch_request *request, const char *name);
// True once the client has closed the connection, or its own side of it.
bool ch_request_has_hung_up(const struct ch_request *request);

// A list of routes ends with one that has no path. An error of usage is sent as 400, one of
// something missing as 404, and any other as 500.
struct ch_route {
	const char *path; // after the token and its slash
	struct ch_error *(*answer)(void *context, const struct ch_request *request, json_t **ret);
	bool is_concurrent; // it may be called while any route runs; the others take turns
};

// All of it must outlive the server.
struct ch_server_options {
	uint16_t port; // 0 for any that is free
	const struct ch_text *page;
	const struct ch_route *routes;
	void *context;
	pthread_mutex_t *route_lock; // held by a route that is not concurrent
};

struct ch_server;

// Routes are called on a thread for each connection, which has the caller's signal mask.
struct ch_error *ch_server_create(struct ch_server_options options, struct ch_server **ret);
// Waits for the requests that are being answered.
void ch_server_destroy(struct ch_server *server);
CH_DEFINE_AUTO(ch_server)

// Fails as ch_server_create would without the library or the port, so that a long analysis is not
// wasted.
struct ch_error *ch_server_check(uint16_t port);
// "http://127.0.0.1:PORT/TOKEN/"
const char *ch_server_url(const struct ch_server *server);
