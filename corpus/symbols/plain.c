// C types and variables, across two units and a library.
#include "plain.h"

// plain_other.c has the same tags. Its holder differs only in the node that it points at.
struct node {
	struct node *next;
	long key;
};
struct holder {
	struct node *first;
};

enum colour {
	RED = -1,
	GREEN = 200
};

struct secret;
struct nobody;

static const int orders_line = __LINE__ + 1;
struct order *orders[4];
struct holder holder;
struct secret *secret;
struct nobody *nobody;
struct engine *engine;
enum colour colour;
const volatile unsigned long long counter;
char (*rows)[8];
struct {
	int a;
} nameless;

// clang keeps each member of this as a variable of its own.
static struct {
	char *name;
	long count;
} split;

__attribute__((noinline)) char *swap_name(char *name)
{
	char *old = split.count++ ? split.name : NULL;
	split.name = name;
	return old;
}

static void tick(void)
{
	static point last;
	VARIABLE(last, "tick()::last", "point");
}

int main(void)
{
	engine = engine_start();
	tick();
	swap_name(swap_name((char *)rows));
	VARIABLE(orders, "orders", "order *[4]");
	DECLARED(orders, orders_line);
	VARIABLE(counter, "counter", "unsigned long long");
	VARIABLE(rows, "rows", "char (*)[8]");
	VARIABLE(nameless, "nameless", "<anonymous struct>");
	VARIABLE(library_list, "library_list", "link");

	const char *order = OF(orders, "*|*");
	TYPE(order, "order", sizeof(struct order));
	SAME(order, OF(other_order, "*"));
	SAME(OF(orders, "*|*|.link"), OF(library_list, ""));
	ASPECT(order, "members",
	       "id@0 urgent@4.0:1 level@4.1:11 link@%zu @%zu corners@%zu compare@%zu tail@%zu",
	       offsetof(order_t, link), offsetof(order_t, code), offsetof(order_t, corners),
	       offsetof(order_t, compare), offsetof(order_t, tail));
	ASPECT(order, "alias", "%s", "an_order");
	ASPECT(order, "traits", "%s", "complete");
	TYPE(OF(orders, "*|*|.id"), "uint32_t", 4);
	TYPE(OF(orders, "*|*|.corners"), "point[2][3]", sizeof(point[2][3]));
	TYPE(OF(orders, "*|*|.corners|*"), "point[3]", sizeof(point[3]));
	TYPE(OF(orders, "*|*|.compare"), "int (*)(order *, long)", sizeof(void *));
	TYPE(OF(orders, "*|*|.tail"), "short[]", 0);
	ASPECT(OF(library_list, ""), "embedders", "%s", "engine order");
	ASPECT(OF(orders, "*|*|.corners|*|*"), "embedders", "%s", "order");
	ASPECT(OF(colour, ""), "enumerators", "RED=%u GREEN=%u", (unsigned)RED, (unsigned)GREEN);

	const char *other_node, *other_holder;
	other_facts(&other_node, &other_holder);
#ifndef GCC_TYPE_UNITS // gcc itself gives the two holders one signature
	DIFFERENT(OF(holder, ".first|*"), other_node);
	DIFFERENT(OF(holder, ""), other_holder);
#endif
	TYPE(OF(holder, ".first|*|.key"), "long", sizeof(long));
	NO_TYPE(NAMED("node"));

	TYPE(OF(secret, "*"), "secret", sizeof(long[5]));
	TYPE(OF(engine, "*"), "engine", engine_size());
	TYPE(OF(nobody, "*"), "nobody", 0);
	ASPECT(OF(nobody, "*"), "traits", "%s", "");

	SAME(NAMED("  struct   order*"), OF(orders, "*"));
	SAME(NAMED("order_t"), order);
	SAME(NAMED("long long unsigned int"), OF(counter, ""));
	SAME(NAMED("const uint32_t"), OF(orders, "*|*|.id"));
	TYPE(NAMED("point * *"), "point **", sizeof(void *));
	NO_TYPE(NAMED("struct absent"));
	NO_TYPE(NAMED("order<"));
	NO_VTABLE(&orders[2]);
	NO_VTABLE("0123456789abcdef0123456789abcdef");
	FACT("note\t%p", (const void *)"text");
	finish();
}
