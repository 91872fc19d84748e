#include "plain.h"

struct node {
	struct node *next;
	char *key;
};
struct holder {
	struct node *first;
};

struct secret {
	long words[5];
} the_secret;

struct order *other_order;
an_order *spare_order;
order_t *last_order;
static struct holder holder;

void other_facts(const char **node, const char **own_holder)
{
	*node = OF(holder, ".first|*");
	*own_holder = OF(holder, "");
#ifndef GCC_TYPE_UNITS
	TYPE(OF(holder, ".first|*|.key"), "char *", sizeof(char *));
#endif
	SAME(OF(spare_order, ""), OF(other_order, ""));
	VARIABLE(the_secret, "the_secret", "secret");
}
