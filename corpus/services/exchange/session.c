#include "exchange.h"

static struct entry *dict_entry(struct dict *dict, const char *key)
{
	size_t hash = 5381;
	for (const char *c = key; *c; c++)
		hash = hash * 33 + *c;
	struct entry **slot = &dict->slots[hash % dict->size];
	for (struct entry *entry = *slot; entry; entry = entry->next) {
		if (strcmp(entry->key, key) == 0)
			return entry;
	}
	struct entry *entry = truth_malloc(sizeof(*entry), "entry", "g_engine.sessions.slots");
	*entry = (struct entry){.key = truth_strdup(key, "g_engine > key"), .next = *slot};
	return *slot = entry;
}

struct session *session_login(const char *trader)
{
	struct entry *entry = dict_entry(&g_engine.sessions, trader);
	if (entry->value)
		return entry->value;
	uint32_t products = strlen(trader) % 9 + 1;
	struct session *session = truth_malloc(sizeof(*session), "session", "g_engine > value");
	session->sequence = 1;
	session->trader = truth_strdup(trader, "g_engine > trader");
	session->limits = truth_calloc(1, sizeof(struct limits) + (products - 1) * sizeof(int64_t),
	                               "limits", "g_engine > limits");
	session->limits->count = products;
	return entry->value = session;
}
