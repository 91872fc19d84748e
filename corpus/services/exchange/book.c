#include "exchange.h"

#define LAST_PRICE 1000

static struct level *find_level(struct book *book, int64_t price)
{
	struct rb_root *side = price < LAST_PRICE ? &book->bids : &book->asks;
	struct rb_node **slot = &side->top, *parent = NULL;
	while (*slot) {
		parent = *slot;
		struct level *level = container_of(parent, struct level, node);
		if (level->price == price)
			return level;
		slot = price < level->price ? &parent->left : &parent->right;
	}
	struct level *level = truth_malloc(sizeof(*level), "level",
	                                   price < LAST_PRICE ? "g_engine > bids" : "g_engine > asks");
	*level = (struct level){.price = price, .book = book};
	list_init(&level->orders);
	rb_insert(side, parent, slot, &level->node);
	return book->best = level;
}

void order_place(struct book *book, uint64_t id, int64_t price, struct session *session)
{
	char tag[48];
	snprintf(tag, sizeof(tag), "%s/%llu", session->trader, (unsigned long long)session->sequence++);
	struct order *order =
	    truth_malloc(sizeof(*order), "order", "g_engine > orders | g_engine.by_id");
	*order = (struct order){
	    .id = id,
	    .quantity = 500,
	    .level = find_level(book, price),
	    .session = session,
	    .client_tag = truth_strdup(tag, "g_engine > client_tag"),
	};
	list_append(&order->level->orders, &order->queue_link);
	order->level->volume += order->quantity;
	g_engine.by_id[id] = order;
}

// Fills come in pairs: one for each leg.
void order_fill(struct order *order, uint32_t quantity)
{
	order->fills = truth_realloc(order->fills, (order->fill_count + 2) * sizeof(struct fill),
	                             "fill[]", "g_engine > fills");
	for (uint32_t leg = 0; leg < 2; leg++)
		order->fills[order->fill_count++] = (struct fill){order->level->price, quantity, leg};
	order->quantity -= quantity;
	order->level->volume -= quantity;
}

void order_cancel(struct order *order)
{
	list_remove(&order->queue_link);
	order->level->volume -= order->quantity;
	g_engine.by_id[order->id] = NULL;
	truth_free(order->fills);
	truth_free(order->client_tag);
	truth_free(order);
}
