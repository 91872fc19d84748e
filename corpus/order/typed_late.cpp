// A word leads to each block before the pointer that gives its type does.
//   typed_late plain|stale
#include <cstdint>
#include <cstdlib>
#include <cstring>

struct Part {
	long weight;
	char *name;
};

struct Order {
	long id;
	Part *part;
	Part **spares;
	char note[24];
};

struct Desk {
	virtual ~Desk() = default;
	Order *order = new Order();
};

enum {
	SPARES = 16
};

// Whichever way these are read, the order comes before the desk.
volatile uintptr_t g_words[3];

static Part *new_part()
{
	return new Part{7, strdup("a part of the order")};
}

__attribute__((noinline)) static void fill(bool leaves_pointer)
{
	auto *desk = new Desk;
	Order *order = desk->order;
	order->part = new_part();
	order->spares = new Part *[SPARES];
	for (int i = 0; i < SPARES; i++)
		order->spares[i] = new_part();
	// What a note's buffer has after its text is stale, but an untyped block has no text.
	strcpy(order->note, "urgent, thanks");
	if (leaves_pointer) {
		void *left = calloc(1, 200);
		memcpy(order->note + 16, &left, sizeof(left));
	}
	auto *far = new uintptr_t *[2] { new uintptr_t(uintptr_t(desk)), nullptr };
	g_words[0] = g_words[2] = uintptr_t(order);
	g_words[1] = uintptr_t(far);
}

__attribute__((noinline)) static void clear_stack()
{
	volatile char junk[16384];
	for (volatile char &byte : junk)
		byte = 0;
}

int main(int argc, char **argv)
{
	fill(argc > 1 && strcmp(argv[1], "stale") == 0);
	clear_stack();
	abort();
}
