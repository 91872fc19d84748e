// A cache server in the BSD style: queue macros, hash chains, flexible tails and worker threads.
#pragma once

#include "truth.h"
#include <pthread.h>
#include <sys/queue.h>

struct item {
	struct item *h_next;
	uint32_t hash;
	uint32_t expires;
	TAILQ_ENTRY(item) lru_link;
	unsigned char *value;
	uint32_t value_length;
	uint8_t key_length;
	char key[];
};

struct cache {
	pthread_mutex_t lock;
	struct item **buckets;
	size_t bucket_count;
	size_t item_count;
	TAILQ_HEAD(item_queue, item) lru;
	struct item *crawler; // where the expiry sweep goes on
};

typedef struct {
	char *data;
	size_t used;
	size_t capacity;
} buffer_t;

struct reply {
	int status;
	STAILQ_ENTRY(reply) link;
	char *line;
};

struct tls_session; // defined in tls.c alone

struct conn {
	int fd;
	struct listener *accepted_by;
	LIST_ENTRY(conn) link;
	char *peer;
	buffer_t input;
	STAILQ_HEAD(, reply) replies;
	struct tls_session *tls;
};

struct listener {
	uint16_t port;
	char *address;
	LIST_HEAD(, conn) conns;
	SLIST_ENTRY(listener) link;
};

struct server {
	SLIST_HEAD(, listener) listeners;
	char **arguments;
	int argument_count;
	struct conn *last_active;
};

extern struct cache g_cache;
extern struct server *g_server;

void cache_init(void);
void cache_set(const char *key, size_t value_length);
void cache_delete(const char *key);

struct conn *conn_accept(struct listener *listener, int fd);
void conn_receive(struct conn *conn, const char *request);
void conn_flush(struct conn *conn);
void conn_close(struct conn *conn);

struct tls_session *tls_handshake(int fd);
void tls_shutdown(struct tls_session *session);
