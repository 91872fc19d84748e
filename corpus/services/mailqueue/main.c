// A mail queue: messages with MIME trees, deliveries queued by domain, aliases and retry timers.
#include <stddef.h>
#include <sys/queue.h>

#include "truth.h"

#define NEW(tag, owner) ((struct tag *)truth_calloc(1, sizeof(struct tag), #tag, owner))
#define MAIL(member) "g_spool > " member

struct header {
	STAILQ_ENTRY(header) link;
	char *value;
	char name[];
};

enum part_kind {
	PART_TEXT,
	PART_BINARY,
	PART_MULTI
};

struct part {
	struct part *parent;
	enum part_kind kind;
	STAILQ_HEAD(, header) headers;
	union {
		struct {
			char *chars;
			size_t length;
		} text;
		struct {
			size_t size;
			uint8_t *bytes;
		} binary;
		struct {
			struct part **children;
			unsigned count;
			char *boundary;
		} multi;
	} u;
};

struct message {
	uint64_t id;
	TAILQ_ENTRY(message) link;
	char *sender;
	char **recipients; // Ends with NULL.
	struct part *body;
	int pending;
};

struct delivery {
	struct message *message;
	const char *recipient;
	TAILQ_ENTRY(delivery) link;
	char *last_error;
};

struct domain {
	char *name;
	uint32_t *exchangers;
	int exchanger_count;
	TAILQ_HEAD(, delivery) ready;
};

struct alias {
	int hits;
	char *target;
};

struct map_entry {
	struct map_entry *next;
	char *key;
	void *value;
};

struct map {
	struct map_entry **slots;
	size_t mask;
};

struct timer {
	LIST_ENTRY(timer) link;
	void (*fire)(void *);
	void *arg;
};

TAILQ_HEAD(, message) g_spool = TAILQ_HEAD_INITIALIZER(g_spool);
LIST_HEAD(timer_list, timer) g_wheel[32];
struct map g_domains, g_aliases;
static uint64_t seed = 41;

static unsigned roll(unsigned limit)
{
	return truth_random(&seed, limit);
}

static char *numbered(const char *stem, unsigned number, const char *owner)
{
	char text[96];
	snprintf(text, sizeof(text), "%s%u", stem, number);
	return truth_strdup(text, owner);
}

static struct map_entry **map_find(struct map *map, const char *key)
{
	size_t hash = 5381;
	for (const char *at = key; *at; at++)
		hash = hash * 33 + *at;
	struct map_entry **slot = &map->slots[hash & map->mask];
	while (*slot && strcmp((*slot)->key, key) != 0)
		slot = &(*slot)->next;
	return slot;
}

static struct domain *domain_of(const char *address)
{
	const char *name = strchr(address, '@') + 1;
	struct map_entry **slot = map_find(&g_domains, name);
	if (!*slot) {
		struct domain *domain = NEW(domain, "g_domains > value");
		domain->name = truth_strdup(name, "g_domains > name");
		domain->exchanger_count = 1 + roll(5);
		domain->exchangers = truth_malloc(domain->exchanger_count * sizeof(uint32_t), "uint32_t[]",
		                                  "g_domains > exchangers");
		for (int i = 0; i < domain->exchanger_count; i++)
			domain->exchangers[i] = 0xc0000200 + roll(255);
		TAILQ_INIT(&domain->ready);
		*slot = NEW(map_entry, "g_domains.slots");
		(*slot)->key = truth_strdup(name, "g_domains > key");
		(*slot)->value = domain;
	}
	return (*slot)->value;
}

static void add_header(struct part *part, const char *name)
{
	struct header *header =
	    truth_malloc(sizeof(*header) + strlen(name) + 1, "header", MAIL("headers"));
	memcpy(header->name, name, strlen(name) + 1);
	header->value = numbered("token=", roll(100000), MAIL("value"));
	STAILQ_INSERT_TAIL(&part->headers, header, link);
}

static struct part *parse_part(struct part *parent, int depth)
{
	struct part *part = truth_malloc(
	    sizeof(*part), "part", parent ? MAIL("u.multi.children") " | " MAIL("body") : MAIL("body"));
	part->parent = parent;
	part->kind = roll(depth < 3 ? 3 : 2);
	STAILQ_INIT(&part->headers);
	add_header(part, "Content-Type");
	if (!parent)
		add_header(part, "Subject");
	if (part->kind == PART_TEXT) {
		part->u.text.chars =
		    numbered("Please find attached invoice ", roll(9999), MAIL("u.text.chars"));
		part->u.text.length = strlen(part->u.text.chars);
	} else if (part->kind == PART_BINARY) {
		part->u.binary.size = 32 + roll(900);
		part->u.binary.bytes =
		    truth_malloc(part->u.binary.size, "uint8_t[]", MAIL("u.binary.bytes"));
		for (size_t i = 0; i < part->u.binary.size; i++)
			part->u.binary.bytes[i] = roll(256);
	} else {
		part->u.multi.boundary = numbered("----=_Part_", roll(9999), MAIL("u.multi.boundary"));
		part->u.multi.children =
		    truth_malloc(4 * sizeof(part), "part *[]", MAIL("u.multi.children"));
		part->u.multi.count = 2 + roll(3);
		for (unsigned i = 0; i < part->u.multi.count; i++)
			part->u.multi.children[i] = parse_part(part, depth + 1);
	}
	return part;
}

static void free_part(struct part *part)
{
	for (struct header *header = STAILQ_FIRST(&part->headers), *next; header; header = next) {
		next = STAILQ_NEXT(header, link);
		truth_free(header->value);
		truth_free(header);
	}
	if (part->kind == PART_TEXT) {
		truth_free(part->u.text.chars);
	} else if (part->kind == PART_BINARY) {
		truth_free(part->u.binary.bytes);
	} else {
		for (unsigned i = 0; i < part->u.multi.count; i++)
			free_part(part->u.multi.children[i]);
		truth_free(part->u.multi.children);
		truth_free(part->u.multi.boundary);
	}
	truth_free(part);
}

static void enqueue(void *arg)
{
	struct delivery *delivery = arg;
	struct domain *domain = domain_of(delivery->recipient);
	TAILQ_INSERT_TAIL(&domain->ready, delivery, link);
	truth_label(delivery, "delivery", "g_domains > ready");
	if (delivery->last_error)
		truth_label(delivery->last_error, "char[]", "g_domains > last_error");
}

static void accept_message(uint64_t id)
{
	struct message *message = NEW(message, "g_spool");
	message->id = id;
	message->sender = numbered("billing@shop", roll(50), MAIL("sender"));
	message->body = parse_part(NULL, 0);
	message->pending = 1 + roll(3);
	message->recipients =
	    truth_calloc(message->pending + 1, sizeof(char *), "char *[]", MAIL("recipients"));
	TAILQ_INSERT_TAIL(&g_spool, message, link);
	for (int i = 0; i < message->pending; i++) {
		struct delivery *delivery = NEW(delivery, "g_domains > ready");
		delivery->message = message;
		delivery->recipient = message->recipients[i] =
		    numbered("user@host", roll(90), MAIL("recipients"));
		enqueue(delivery);
	}
}

static void attempt(struct delivery *delivery, unsigned now)
{
	truth_free(delivery->last_error);
	if (roll(3) == 0) {
		delivery->last_error = numbered("451 try again in ", roll(600), "g_wheel > last_error");
		struct timer *timer = NEW(timer, "g_wheel");
		timer->fire = enqueue;
		timer->arg = delivery;
		unsigned due = now + 1 + roll(30);
		LIST_INSERT_HEAD(&g_wheel[due % 32], timer, link);
		truth_label(delivery, "delivery", "g_wheel > arg");
		return;
	}
	struct message *message = delivery->message;
	truth_free(delivery);
	if (--message->pending)
		return;
	TAILQ_REMOVE(&g_spool, message, link);
	for (char **recipient = message->recipients; *recipient; recipient++)
		truth_free(*recipient);
	truth_free(message->recipients);
	truth_free(message->sender);
	free_part(message->body);
	truth_free(message);
}

static void tick(unsigned now)
{
	for (struct timer *timer = LIST_FIRST(&g_wheel[now % 32]), *next; timer; timer = next) {
		next = LIST_NEXT(timer, link);
		timer->fire(timer->arg);
		truth_free(timer);
	}
	LIST_INIT(&g_wheel[now % 32]);
	for (int i = 0; i < 12; i++) {
		for (struct map_entry *entry = g_domains.slots[roll(64)]; entry; entry = entry->next) {
			struct domain *domain = entry->value;
			struct delivery *delivery = TAILQ_FIRST(&domain->ready);
			if (!delivery)
				continue;
			TAILQ_REMOVE(&domain->ready, delivery, link);
			attempt(delivery, now);
		}
	}
}

int main(void)
{
	g_domains =
	    (struct map){truth_calloc(64, sizeof(void *), "map_entry *[]", "g_domains.slots"), 63};
	g_aliases =
	    (struct map){truth_calloc(32, sizeof(void *), "map_entry *[]", "g_aliases.slots"), 31};
	for (unsigned i = 0; i < 80; i++) {
		struct map_entry *entry = NEW(map_entry, "g_aliases.slots");
		struct alias *alias = NEW(alias, "g_aliases > value");
		alias->target = numbered("staff@host", i, "g_aliases > target");
		entry->key = numbered("team", i, "g_aliases > key");
		entry->value = alias;
		*map_find(&g_aliases, entry->key) = entry;
	}
	for (unsigned now = 0; now < 120; now++) {
		for (unsigned i = 0; i < 6; i++)
			accept_message(now * 6 + i);
		tick(now);
	}
	truth_dump();
}
