// A caching DNS resolver: BSD queues, records in a tagged union, and a timer wheel.
#include "truth.h"
#include <pthread.h>
#include <sys/queue.h>

enum rr_kind {
	RR_A,
	RR_MX,
	RR_TXT,
	RR_SOA
};
struct soa {
	char *primary;
	uint32_t serial, refresh, retry;
};
struct record {
	uint32_t ttl;
	enum rr_kind kind;
	union {
		uint8_t address[4];
		struct {
			uint16_t preference;
			char *host;
		} mx;
		char *text;
		struct soa *soa;
	} data;
	STAILQ_ENTRY(record) sibling;
};
struct domain {
	uint32_t hash;
	LIST_ENTRY(domain) chain;
	STAILQ_HEAD(, record) records;
	char name[];
};
LIST_HEAD(domain_list, domain);
struct timer {
	struct timer *next, **previous;
	unsigned expires;
};
struct packet {
	uint16_t length;
	uint8_t wire[1];
};
struct query {
	uint16_t id;
	char *question;
	struct packet *packet;
	struct timer timeout;
	uint32_t *servers;
};
struct trace {
	unsigned count;
	char *lines[32];
};

struct {
	struct domain_list *buckets;
	unsigned size, count;
} g_cache;
struct timer *g_wheel[64];
__thread struct trace *t_trace;
static uint64_t seed = 7;

static void add_record(struct domain *domain)
{
	struct record *record = truth_malloc(sizeof(*record), "record", "g_cache > records");
	record->ttl = 300;
	record->kind = truth_random(&seed, 4);
	switch (record->kind) {
	case RR_A:
		memset(record->data.address, 10, 4);
		break;
	case RR_MX:
		record->data.mx.preference = 10;
		record->data.mx.host = truth_strdup("mx1.mail.example", "g_cache > data.mx.host");
		break;
	case RR_TXT:
		record->data.text = truth_strdup("v=spf1 include:mail.example -all", "g_cache > data.text");
		break;
	case RR_SOA:
		record->data.soa = truth_calloc(1, sizeof(struct soa), "soa", "g_cache > data.soa");
		record->data.soa->primary = truth_strdup("ns1.example", "g_cache > primary");
		record->data.soa->serial = 2024010100;
	}
	STAILQ_INSERT_TAIL(&domain->records, record, sibling);
}

static void evict(struct domain *domain)
{
	for (struct record *record = STAILQ_FIRST(&domain->records), *next; record; record = next) {
		next = STAILQ_NEXT(record, sibling);
		if (record->kind == RR_MX)
			truth_free(record->data.mx.host);
		if (record->kind == RR_TXT)
			truth_free(record->data.text);
		if (record->kind == RR_SOA) {
			truth_free(record->data.soa->primary);
			truth_free(record->data.soa);
		}
		truth_free(record);
	}
	LIST_REMOVE(domain, chain);
	truth_free(domain);
	g_cache.count--;
}

static void answer(const char *name)
{
	uint32_t hash = 5381;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + *at;
	struct domain_list *bucket = &g_cache.buckets[hash % g_cache.size];
	struct domain *domain = LIST_FIRST(bucket);
	while (domain && strcmp(domain->name, name) != 0)
		domain = LIST_NEXT(domain, chain);
	if (domain)
		evict(domain);
	domain = truth_malloc(sizeof(*domain) + strlen(name) + 1, "domain", "g_cache.buckets");
	domain->hash = hash;
	memcpy(domain->name, name, strlen(name) + 1);
	STAILQ_INIT(&domain->records);
	for (unsigned left = 1 + truth_random(&seed, 3); left; left--)
		add_record(domain);
	LIST_INSERT_HEAD(bucket, domain, chain);
	g_cache.count++;
}

static void ask(unsigned now)
{
	char name[64];
	unsigned host = truth_random(&seed, 700);
	int length =
	    snprintf(name, sizeof(name), "%s%u.example", host % 3 ? "www" : "static.cdn-edge", host);
	struct query *query = truth_malloc(sizeof(*query), "query", "g_wheel");
	query->id = truth_random(&seed, 65536);
	query->question = truth_strdup(name, "g_wheel > question");
	query->packet =
	    truth_calloc(1, sizeof(struct packet) + 16 + length, "packet", "g_wheel > packet");
	query->packet->length = 16 + length;
	memcpy(query->packet->wire, name, length);
	query->servers = truth_calloc(8, sizeof(uint32_t), "uint32_t[]", "g_wheel > servers");
	query->servers[0] = 0x0a000001;
	struct timer *timer = &query->timeout;
	timer->expires = now + 1 + truth_random(&seed, 60);
	timer->previous = &g_wheel[timer->expires % 64];
	timer->next = *timer->previous;
	if (timer->next)
		timer->next->previous = &timer->next;
	*timer->previous = timer;
}

static void expire(unsigned now)
{
	struct timer *timer = g_wheel[now % 64];
	g_wheel[now % 64] = NULL;
	while (timer) {
		struct query *query = (void *)((char *)timer - __builtin_offsetof(struct query, timeout));
		timer = timer->next;
		answer(query->question);
		truth_free(query->question);
		truth_free(query->packet);
		truth_free(query->servers);
		truth_free(query);
	}
}

static void *listen_for_clients(void *unused)
{
	t_trace = truth_calloc(1, sizeof(*t_trace), "trace", "t_trace");
	for (unsigned i = 0; i < 100; i++) {
		char **slot = &t_trace->lines[t_trace->count++ % 32];
		truth_free(*slot);
		*slot = truth_strdup("refused a recursive query", "t_trace > lines");
	}
	truth_park();
	return unused;
}

int main(void)
{
	g_cache.size = 256;
	g_cache.buckets =
	    truth_calloc(256, sizeof(*g_cache.buckets), "domain_list[]", "g_cache.buckets");
	for (unsigned now = 0; now < 400; now++) {
		expire(now);
		for (int i = 0; i < 6; i++)
			ask(now);
	}
	for (int i = 0; i < 2; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, listen_for_clients, NULL);
		truth_await(i + 1);
	}
	truth_dump();
}
