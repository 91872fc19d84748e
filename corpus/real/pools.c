// A web server on the pools of APR, with a directory on talloc.
#include "causes.h"

#include <apr_general.h>
#include <apr_strings.h>
#include <talloc.h>

struct dir_entry {
	char *name;
	unsigned groups[24];
};

struct server {
	apr_pool_t *configuration_pool, *connection_pool;
	const char *document_root;
	TALLOC_CTX *schema, *directory;
} g_server;

// A request's strings belong in a pool of its own.
static void handle_request(int number)
{
	apr_psprintf(g_server.connection_pool, "%s/%0400d.html", g_server.document_root, number);
}

// The entry is a temporary, but its parent lives on.
static void look_up_user(int number)
{
	struct dir_entry *entry = talloc_zero(g_server.directory, struct dir_entry);
	require(entry != NULL);
	entry->name = talloc_asprintf(entry, "uid=%d,ou=people,dc=example,dc=org", number);
}

int main(void)
{
	require(apr_initialize() == APR_SUCCESS);
	require(apr_pool_create(&g_server.configuration_pool, NULL) == APR_SUCCESS);
	require(apr_pool_create(&g_server.connection_pool, NULL) == APR_SUCCESS);
	g_server.document_root = apr_pstrdup(g_server.configuration_pool, "/srv/www");
	g_server.schema = talloc_new(NULL);
	g_server.directory = talloc_new(NULL);
	static const struct cause causes[] = {
	    {"apr", 16000, handle_request}, {"talloc", 16000, look_up_user}, {0}};
	return grow_on_request(causes);
}
