// A server that keeps its keys in guarded memory, on libsodium.
#include "../causes.h"

#include <sodium.h>

struct session {
	int number;
	unsigned char *key;
	struct session *next;
};

struct vault {
	struct session *sessions;
} g_vault;

// Sessions never expire, and sodium_malloc maps four pages for each key.
static void open_session(int number)
{
	struct session *session = malloc(sizeof(*session));
	unsigned char *key = sodium_malloc(crypto_secretbox_KEYBYTES);
	require(session && key);
	crypto_secretbox_keygen(key);
	*session = (struct session){number, key, g_vault.sessions};
	g_vault.sessions = session;
}

// The key is wiped, but there is no sodium_free.
static void sign_token(int number)
{
	unsigned char *key = sodium_malloc(crypto_auth_KEYBYTES);
	require(key != NULL);
	crypto_auth_keygen(key);
	unsigned char tag[crypto_auth_BYTES];
	crypto_auth(tag, (unsigned char *)&number, sizeof(number), key);
	sodium_memzero(key, crypto_auth_KEYBYTES);
}

int main(void)
{
	require(sodium_init() >= 0);
	static const struct cause causes[] = {
	    {"guarded-keys", 800, open_session}, {"lost-keys", 800, sign_token}, {0}};
	return grow_on_request(causes);
}
