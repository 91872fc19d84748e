#include "kvcache.h"

typedef struct {
	uint32_t rounds;
	uint32_t schedule[15];
} cipher_t;

struct tls_session {
	uint64_t sequence;
	cipher_t *cipher;
	char *server_name;
};

struct tls_session *tls_handshake(int fd)
{
	struct tls_session *session = truth_malloc(sizeof(*session), "tls_session", "g_server > tls");
	session->sequence = fd;
	session->cipher = truth_calloc(1, sizeof(cipher_t), "cipher_t", "g_server > cipher");
	session->cipher->rounds = 14;
	session->server_name = truth_strdup("cache.example.org", "g_server > server_name");
	return session;
}

void tls_shutdown(struct tls_session *session)
{
	truth_free(session->server_name);
	truth_free(session->cipher);
	truth_free(session);
}
