// A routing daemon: a crit-bit trie whose leaves are tagged, an intrusive tree and circular lists.
#include "truth.h"
#include <stddef.h>

#define CONTAINER(link, type, member) ((type *)((char *)(link)-offsetof(type, member)))

struct ring {
	struct ring *next, *prev;
};
struct tree_link {
	struct tree_link *left, *right;
};
struct as_path {
	unsigned length;
	uint32_t hops[];
};
struct route {
	struct route *alternative;
	uint32_t next_hop, preference;
	struct as_path *path;
};
struct prefix {
	uint32_t network;
	uint8_t length;
	void *info;
};
// Bit 0 of a branch is set when it leads to a prefix.
typedef union {
	struct fork *fork;
	struct prefix *leaf;
	uintptr_t bits;
} branch;
struct fork {
	branch child[2];
	int bit;
};
struct update {
	uint64_t queued_at;
	size_t size;
	struct ring queue;
	unsigned char *message;
};
struct peer {
	uint32_t address, asn;
	char *description;
	struct tree_link by_address;
	struct ring outbox;
	unsigned pending;
};

branch g_rib;
struct tree_link *g_peers;
static uint64_t seed = 3;

static struct prefix *leaf_of(branch at)
{
	return (struct prefix *)((char *)at.leaf - 1);
}

static struct prefix *intern_prefix(uint32_t network)
{
	branch *at = &g_rib;
	int bit = -1;
	if (at->bits) {
		while (!(at->bits & 1))
			at = &at->fork->child[network >> at->fork->bit & 1];
		if (leaf_of(*at)->network == network)
			return leaf_of(*at);
		bit = 31 - __builtin_clz(leaf_of(*at)->network ^ network);
	}
	struct prefix *prefix = truth_calloc(1, sizeof(*prefix), "prefix", "g_rib > child.leaf");
	prefix->network = network;
	prefix->length = 24;
	branch leaf = {.bits = (uintptr_t)prefix | 1};
	if (bit < 0) {
		g_rib = leaf;
		return prefix;
	}
	for (at = &g_rib; !(at->bits & 1) && at->fork->bit > bit;)
		at = &at->fork->child[network >> at->fork->bit & 1];
	struct fork *fork = truth_malloc(sizeof(*fork), "fork", "g_rib > child.fork | g_rib.fork");
	fork->bit = bit;
	fork->child[network >> bit & 1] = leaf;
	fork->child[~network >> bit & 1] = *at;
	at->fork = fork;
	return prefix;
}

static struct peer *intern_peer(uint32_t address)
{
	struct tree_link **at = &g_peers;
	while (*at) {
		struct peer *peer = CONTAINER(*at, struct peer, by_address);
		if (peer->address == address)
			return peer;
		at = address < peer->address ? &(*at)->left : &(*at)->right;
	}
	struct peer *peer = truth_calloc(1, sizeof(*peer), "peer", "g_peers");
	peer->address = address;
	peer->asn = 64512 + address % 1000;
	peer->description = truth_strdup("exchange point, public peering", "g_peers > description");
	peer->outbox.next = peer->outbox.prev = &peer->outbox;
	*at = &peer->by_address;
	return peer;
}

static void advertise(struct peer *peer, uint64_t now)
{
	struct update *update = truth_malloc(sizeof(*update), "update", "g_peers > outbox");
	update->queued_at = now;
	update->size = 23 + truth_random(&seed, 90);
	update->message = truth_malloc(update->size, "unsigned char[]", "g_peers > message");
	memset(update->message, 0xff, update->size);
	update->queue = (struct ring){&peer->outbox, peer->outbox.prev};
	peer->outbox.prev->next = &update->queue;
	peer->outbox.prev = &update->queue;
	for (peer->pending++; peer->pending > 1 + peer->address % 5; peer->pending--) {
		struct update *sent = CONTAINER(peer->outbox.next, struct update, queue);
		peer->outbox.next = sent->queue.next;
		peer->outbox.next->prev = &peer->outbox;
		truth_free(sent->message);
		truth_free(sent);
	}
}

static void withdraw_all(struct prefix *prefix)
{
	while (prefix->info) {
		struct route *route = prefix->info;
		prefix->info = route->alternative;
		truth_free(route->path);
		truth_free(route);
	}
}

static void announce(struct prefix *prefix, const struct peer *peer)
{
	unsigned hops = 1 + truth_random(&seed, 9);
	struct as_path *path =
	    truth_malloc(sizeof(*path) + hops * sizeof(uint32_t), "as_path", "g_rib > path");
	path->length = hops;
	for (unsigned i = 0; i < hops; i++)
		path->hops[i] = peer->asn + i;
	struct route *route =
	    truth_malloc(sizeof(*route), "route", "g_rib > alternative | g_rib > info");
	*route = (struct route){prefix->info, peer->address, 100, path};
	prefix->info = route;
}

int main(void)
{
	for (unsigned now = 0; now < 4000; now++) {
		struct peer *peer = intern_peer(0x0a000000 + truth_random(&seed, 120));
		struct prefix *prefix = intern_prefix(0xc6120000 + (truth_random(&seed, 500) << 8));
		if (truth_random(&seed, 3))
			announce(prefix, peer);
		else
			withdraw_all(prefix);
		advertise(peer, now);
	}
	truth_dump();
}
