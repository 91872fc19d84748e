// A server that compresses what it sends, on zlib.
#include "../causes.h"

#include <pthread.h>
#include <semaphore.h>
#include <zlib.h>

struct peer {
	struct peer *next;
	int number;
	z_stream deflater;
};

struct server {
	struct peer *peers;
	sem_t rotated;
} g_server;

static void send_greeting(z_stream *stream, int number, int flush)
{
	char text[64];
	unsigned char packed[256];
	require(deflateInit(stream, Z_DEFAULT_COMPRESSION) == Z_OK);
	stream->avail_in = snprintf(text, sizeof(text), "welcome, visitor %d", number);
	stream->next_in = (unsigned char *)text;
	stream->avail_out = sizeof(packed);
	stream->next_out = packed;
	require(deflate(stream, flush) >= Z_OK);
	stream->next_in = stream->next_out = NULL;
}

static void accept_peer(int number)
{
	struct peer *peer = calloc(1, sizeof(*peer));
	require(peer != NULL);
	*peer = (struct peer){.next = g_server.peers, .number = number};
	g_server.peers = peer;
	send_greeting(&peer->deflater, number, Z_SYNC_FLUSH);
}

// There is no deflateEnd.
static void answer_once(int number)
{
	z_stream stream = {0};
	send_greeting(&stream, number, Z_FINISH);
}

static void *compress_log(void *unused)
{
	unsigned char text[96 * 1024];
	unsigned char packed[4096];
	memset(text, 'l', sizeof(text));
	uLongf size = sizeof(packed);
	require(compress(packed, &size, text, sizeof(text)) == Z_OK);
	sem_post(&g_server.rotated);
	return unused;
}

// The thread is neither joined nor detached.
static void rotate_log(int number)
{
	(void)number;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 * 1024);
	pthread_t thread;
	require(pthread_create(&thread, &attributes, compress_log, NULL) == 0);
	pthread_attr_destroy(&attributes);
	sem_wait(&g_server.rotated);
}

int main(void)
{
	sem_init(&g_server.rotated, 0, 0);
	static const struct cause causes[] = {{"peers", 80, accept_peer},
	                                      {"streams", 80, answer_once},
	                                      {"threads", 100, rotate_log},
	                                      {0}};
	return grow_on_request(causes);
}
