// A proxy for WebDAV on APR-util's buckets, XML parser and queue.
#include "../causes.h"

#include <apr_buckets.h>
#include <apr_general.h>
#include <apr_queue.h>
#include <apr_xml.h>

enum {
	QUEUE_CAPACITY = 32768
};

struct audit_record {
	int request;
	char *path;
	char client[200];
};

struct connection {
	apr_pool_t *pool;
	apr_bucket_alloc_t *allocator;
	apr_bucket_brigade *received, *unsent;
};

struct proxy {
	apr_pool_t *pool, *body_pool;
	struct connection *downstream;
	apr_xml_parser *body_parser;
	apr_queue_t *audit_queue;
} g_proxy;

// The client does not read, and nothing slows the origin down.
static void relay_chunk(int number)
{
	struct connection *connection = g_proxy.downstream;
	require(apr_brigade_printf(connection->received, NULL, NULL, "%01400d", number) == APR_SUCCESS);
	APR_BRIGADE_CONCAT(connection->unsent, connection->received);
}

static void feed(const char *text)
{
	require(apr_xml_parser_feed(g_proxy.body_parser, text, strlen(text)) == APR_SUCCESS);
}

static void read_property(int number)
{
	char text[128];
	snprintf(text, sizeof(text), "<set><prop name=\"tag-%d\">A value of some length</prop></set>",
	         number);
	feed(text);
}

// No thread takes from the queue.
static void audit_request(int number)
{
	struct audit_record *record = calloc(1, sizeof(*record));
	require(record != NULL);
	record->request = number;
	snprintf(record->client, sizeof(record->client), "workstation-%d", number % 50);
	require(asprintf(&record->path, "/shares/projects/reports/%d.odt", number) > 0);
	require(apr_queue_trypush(g_proxy.audit_queue, record) == APR_SUCCESS);
}

static apr_pool_t *create_pool(apr_pool_t *parent)
{
	apr_pool_t *pool;
	require(apr_pool_create(&pool, parent) == APR_SUCCESS);
	return pool;
}

static struct connection *open_connection(apr_pool_t *pool)
{
	struct connection *connection = apr_palloc(pool, sizeof(*connection));
	connection->pool = pool;
	connection->allocator = apr_bucket_alloc_create(pool);
	connection->received = apr_brigade_create(pool, connection->allocator);
	connection->unsent = apr_brigade_create(pool, connection->allocator);
	return connection;
}

int main(void)
{
	require(apr_initialize() == APR_SUCCESS);
	g_proxy.pool = create_pool(NULL);
	g_proxy.downstream = open_connection(create_pool(g_proxy.pool));
	g_proxy.body_pool = create_pool(g_proxy.pool);
	g_proxy.body_parser = apr_xml_parser_create(g_proxy.body_pool);
	feed("<propertyupdate xmlns=\"DAV:\">");
	require(apr_queue_create(&g_proxy.audit_queue, QUEUE_CAPACITY, g_proxy.pool) == APR_SUCCESS);
	static const struct cause causes[] = {{"brigade", 2000, relay_chunk},
	                                      {"xml-body", 20000, read_property},
	                                      {"queue", 28000, audit_request},
	                                      {0}};
	return grow_on_request(causes);
}
