// A program whose names show which of its files were found: the type of `orders` needs DWARF, and
// the name of the static function needs at least a symbol table.
#include <stdlib.h>

#ifndef ORDERS
#define ORDERS 3
#endif

struct order {
	struct order *next;
	long price, quantity;
};

struct order *orders;

static __attribute__((noinline)) void finish(void)
{
	if (orders)
		abort();
}

int main(void)
{
	for (int i = 0; i < ORDERS; i++) {
		struct order *order = calloc(1, sizeof(*order));
		order->next = orders;
		orders = order;
	}
	finish();
	return 1;
}
