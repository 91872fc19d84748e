// A few objects with known fields, sizes and spare capacity, for `show`, `why`, waste and hints.
#include "reach/note.h"

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

enum class Grade {
	New,
	Used
};

struct Supplier {
	long id;
	char *address;
};

struct Part {
	virtual ~Part() = default;
	int stock = -7;
	Grade grade = Grade::Used;
	unsigned flags : 3;
	double weight = 2.5;
	char code[8] = "A-\033[1m";
	std::string name = "a name that is too long to be short";
	Part *spare = nullptr;
	void *supplier = nullptr;
};

struct Inventory {
	std::map<int, std::unique_ptr<Part>> parts;
	std::vector<long> counts;
	std::string log;
	std::unordered_map<int, int> shelves;
};

Inventory g_inventory;

static void stock()
{
	Inventory &inventory = g_inventory;
	for (int i = 0; i < 100; i++) {
		Part *part = (inventory.parts[i] = std::make_unique<Part>()).get();
		part->flags = 5;
		part->spare = i ? inventory.parts[0].get() : nullptr;
		part->supplier = note("supplier", new Supplier{i, new char[300]()}, "");
		note("part", part, "");
		note("name", part->name.data(), "");
	}
	inventory.counts.reserve(1000);
	inventory.counts.resize(100);
	inventory.log.reserve(5000);
	inventory.log = "opened";
	inventory.shelves.reserve(500);
	inventory.shelves[1] = 1;
	std::printf("waste %zx counts\n", (inventory.counts.capacity() - 100) * sizeof(long));
	std::printf("waste %zx log\n", inventory.log.capacity() - inventory.log.size());
	std::printf("waste %zx shelves\n", (inventory.shelves.bucket_count() - 1) * sizeof(void *));
	note("variable", &g_inventory, "");
	long *freed = note("freed", new long[70], "");
	keep(freed);
	delete[] freed;
}

int main()
{
	apart(stock);
	dump();
}
