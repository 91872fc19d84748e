// For each number on standard input, adds that many orders and prints their addresses on one line.
// Each time, it also puts a note where an order was.
#include <stdio.h>
#include <stdlib.h>

struct order {
	struct order *next;
	long price[4];
};

struct note {
	double figures[5];
};

struct order *g_orders;
struct note *g_note;

int main(void)
{
	char line[32];
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		if (g_orders) {
			struct order *first = g_orders;
			g_orders = first->next;
			free(first);
			printf("%p ", (void *)(g_note = malloc(sizeof(*g_note))));
		}
		for (long left = strtol(line, NULL, 10); left > 0; left--) {
			struct order *order = calloc(1, sizeof(*order));
			order->next = g_orders;
			printf("%p ", (void *)(g_orders = order));
		}
		putchar('\n');
	}
}
