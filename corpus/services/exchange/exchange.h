// A matching engine in the kernel's style: links in the middle of their structs, back pointers,
// cursors, and a table of `void *` that needs a hint.
#pragma once

#include "intrusive.h"
#include "truth.h"

struct fill {
	int64_t price;
	uint32_t quantity;
	uint32_t counterparty;
};

struct order {
	uint64_t id;
	uint32_t quantity;
	uint32_t fill_count;
	struct list_head queue_link;
	struct level *level;
	struct session *session;
	char *client_tag;
	struct fill *fills;
};

struct level {
	int64_t price;
	uint64_t volume;
	struct rb_node node;
	struct list_head orders;
	struct book *book;
};

struct quote {
	double mid;
	char *venue;
	uint64_t time;
};

struct book {
	char symbol[8];
	struct level *best; // a cursor into either side
	struct rb_root bids;
	struct rb_root asks;
	struct quote *quotes;
	size_t quote_count;
};

struct limits {
	uint32_t count;
	int64_t exposure[1]; // one for each product
};

struct session {
	uint64_t sequence;
	char *trader;
	struct limits *limits;
};

struct entry {
	char *key;
	void *value;
	struct entry *next;
};

struct dict {
	struct entry **slots;
	size_t size;
};

struct engine {
	struct book *books;
	size_t book_count;
	struct order **by_id;
	struct dict sessions;
};

#define ORDER_IDS 4096

extern struct engine g_engine;

struct session *session_login(const char *trader);
void order_place(struct book *book, uint64_t id, int64_t price, struct session *session);
void order_fill(struct order *order, uint32_t quantity);
void order_cancel(struct order *order);
