// A TLS front end on OpenSSL.
#include "causes.h"

#include <openssl/ssl.h>

struct front_end {
	SSL_CTX *context;
	X509_STORE *trusted;
} g_front_end;

// SSL_free is missing.
static void drop_connection(int number)
{
	SSL *connection = SSL_new(g_front_end.context);
	require(connection != NULL);
	SSL_set_accept_state(connection);
}

static void cache_session(int number)
{
	SSL_SESSION *session = SSL_SESSION_new();
	unsigned char id[SSL_MAX_SSL_SESSION_ID_LENGTH] = {0};
	memcpy(id, &number, sizeof(number));
	require(session && SSL_SESSION_set1_id(session, id, sizeof(id)));
	require(SSL_CTX_add_session(g_front_end.context, session));
	SSL_SESSION_free(session);
}

int main(void)
{
	g_front_end = (struct front_end){SSL_CTX_new(TLS_server_method()), X509_STORE_new()};
	SSL_CTX_sess_set_cache_size(g_front_end.context, 0); // no limit
	static const struct cause causes[] = {
	    {"sessions", 8000, cache_session}, {"connections", 1200, drop_connection}, {0}};
	return grow_on_request(causes);
}
