// A word leads to each block before the pointer that gives its type does.
//   typed_late plain|stale|spare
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

// A label now lies where a part was, and the shelf still points there from beyond its count.
struct Label {
	long width;
	char *text;
};

struct Shelf {
	virtual ~Shelf() = default;
	Part **parts = new Part *[4];
	size_t part_count = 3;
};

struct Printer {
	virtual ~Printer() = default;
	Label *label = new Label{7, strdup("the text of a label")};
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

__attribute__((noinline)) static void fill_shelf()
{
	auto *shelf = new Shelf;
	auto *printer = new Printer;
	for (size_t i = 0; i < shelf->part_count; i++)
		shelf->parts[i] = new_part();
	shelf->parts[shelf->part_count] = reinterpret_cast<Part *>(printer->label);
	g_words[0] = uintptr_t(shelf);
	g_words[1] = uintptr_t(new uintptr_t *[2] { new uintptr_t(uintptr_t(printer)), nullptr });
}

__attribute__((noinline)) static void clear_stack()
{
	volatile char junk[16384];
	for (volatile char &byte : junk)
		byte = 0;
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";
	if (strcmp(how, "spare") == 0)
		fill_shelf();
	else
		fill(strcmp(how, "stale") == 0);
	clear_stack();
	abort();
}
