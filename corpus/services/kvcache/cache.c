#include "kvcache.h"

#define ITEM_LIMIT 1500

struct cache g_cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

static uint32_t hash_key(const char *key)
{
	uint32_t hash = 2166136261u;
	while (*key)
		hash = (hash ^ (unsigned char)*key++) * 16777619u;
	return hash;
}

static void rehash(size_t count)
{
	struct item **buckets = truth_calloc(count, sizeof(*buckets), "item *[]", "g_cache.buckets");
	for (struct item *item = TAILQ_FIRST(&g_cache.lru); item; item = TAILQ_NEXT(item, lru_link)) {
		item->h_next = buckets[item->hash % count];
		buckets[item->hash % count] = item;
	}
	truth_free(g_cache.buckets);
	g_cache.buckets = buckets;
	g_cache.bucket_count = count;
}

void cache_init(void)
{
	TAILQ_INIT(&g_cache.lru);
	rehash(16);
}

static void drop(const char *key)
{
	struct item **link = &g_cache.buckets[hash_key(key) % g_cache.bucket_count];
	while (*link && strcmp((*link)->key, key) != 0)
		link = &(*link)->h_next;
	struct item *item = *link;
	if (!item)
		return;
	*link = item->h_next;
	if (g_cache.crawler == item)
		g_cache.crawler = TAILQ_NEXT(item, lru_link);
	TAILQ_REMOVE(&g_cache.lru, item, lru_link);
	g_cache.item_count--;
	truth_free(item->value);
	truth_free(item);
}

void cache_delete(const char *key)
{
	pthread_mutex_lock(&g_cache.lock);
	drop(key);
	pthread_mutex_unlock(&g_cache.lock);
}

void cache_set(const char *key, size_t value_length)
{
	pthread_mutex_lock(&g_cache.lock);
	drop(key);
	if (g_cache.item_count == ITEM_LIMIT)
		drop(TAILQ_LAST(&g_cache.lru, item_queue)->key);
	if (g_cache.item_count > 2 * g_cache.bucket_count)
		rehash(2 * g_cache.bucket_count);

	size_t length = strlen(key);
	struct item *item =
	    truth_malloc(sizeof(*item) + length + 1, "item", "g_cache.buckets | g_cache.lru");
	memcpy(item->key, key, length + 1);
	item->key_length = length;
	item->hash = hash_key(key);
	item->expires = 1700000000 + item->hash % 3600;
	item->value = truth_malloc(value_length, "unsigned char[]", "g_cache > value");
	item->value_length = value_length;
	memset(item->value, (int)(item->hash & 0xff), value_length);

	struct item **bucket = &g_cache.buckets[item->hash % g_cache.bucket_count];
	item->h_next = *bucket;
	*bucket = item;
	TAILQ_INSERT_HEAD(&g_cache.lru, item, lru_link);
	if (++g_cache.item_count % 100 == 0)
		g_cache.crawler = item;
	pthread_mutex_unlock(&g_cache.lock);
}
