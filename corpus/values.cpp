// Values that the tests know, and strings that the program counts itself. Each "name number" line
// is an address or a figure.
#include "say.h"

#include <any>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <forward_list>
#include <list>
#include <malloc.h>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

struct Point {
	int x, y;
};

struct Shape {
	virtual ~Shape() = default;
};

struct Circle : Shape {
	double radius = 2.5;
};

// tests/e2e/test_values.py describes these.
struct Ring {
	void *slots;
	unsigned head, used, room;
};

struct Name {
	void *letters;
	size_t used;
};

struct Blob : Name {
};

// Made at run time, so that only the heap has it.
static std::string secret(int number)
{
	return std::string("pass") + "word-" + std::to_string(7919 * number) + "-of-the-vault";
}

struct Values {
	std::vector<int> numbers{3, -1, 4}, none, many = std::vector<int>(1000, 7);
	std::list<std::string> names{"one", "two", "three"};
	std::list<int> couple{1, 2};
	std::forward_list<int> chain{5, 6, 7};
	std::deque<long> queue;
	std::set<int> sorted{50, 20, 80, 10, 30, 70, 90};
	std::map<std::string, Point> places{{"west", {-1, 0}}, {"east", {1, 0}}};
	std::map<int, int> squares;
	std::unordered_map<int, int> table;
	std::vector<std::vector<int>> rows{{1}, {2, 3}};
	std::optional<int> some = 42, nothing;
	std::optional<std::string> gone = std::string(100, 'g');
	std::optional<Point> corner = Point{8, 9};
	std::variant<int, std::string> word = "chosen", count = 17;
	std::any anything = 12;
	std::string small = "tiny", empty, zeros{"a\0b", 3}, essay = std::string(5000, 'e') + "END";
	std::string hostile = "=cmd()\033[2J\n\t\"\xff", hidden = secret(1);
	std::string_view view = "a literal";
	std::wstring wide = L"wide \u00e9\U0001f600", letter = L"w";
	std::u16string utf16 = u"sixteen \u00e9\U0001f600 bits, in a block";
	const wchar_t *wide_pointer = L"pointed";
	char16_t units[8] = u"units";
	char *plain = strdup("a C string");
	std::unique_ptr<Shape> shape = std::make_unique<Circle>();
	std::shared_ptr<Point> shared = std::make_shared<Point>(Point{5, 6});
	std::atomic<int> atomic{11};
	Values *null = nullptr;
	int negative : 5;
};

Values *g_values;
std::vector<std::string> g_labels;
std::vector<char *> g_copies;
std::vector<std::u16string> g_titles;
std::map<std::string, int> g_secrets;
std::list<int> g_broken{1, 2, 3};
struct {
	Ring ring;
	Name name;
	Blob blob;
} g_own;
long g_table[8];
void *g_untyped, *g_large;

// For each text: how many blocks hold it, and the bytes of all but the smallest.
static void count_copies(unsigned seed)
{
	enum {
		TEXTS = 40
	};
	size_t copies[TEXTS] = {}, bytes[TEXTS] = {}, least[TEXTS] = {};
	std::mt19937 random(seed);
	g_labels.reserve(1000);
	for (int i = 0; i < 1000; i++) {
		unsigned number = random() % TEXTS * (random() % TEXTS) / TEXTS;
		char text[64];
		snprintf(text, sizeof(text), "label %u, which is too long to lie in place", number);
		void *block;
		if (random() % 3) {
			// What follows the text in its block differs from copy to copy.
			g_labels.emplace_back(strlen(text) + random() % 50, char('A' + i % 26)) = text;
			block = g_labels.back().data();
		} else {
			block = g_copies.emplace_back(strdup(text));
		}
		size_t size = malloc_usable_size(block);
		least[number] = copies[number]++ ? std::min(least[number], size) : size;
		bytes[number] += size;
	}
	for (int i = 0; i < TEXTS; i++) {
		say("copies", copies[i]);
		say("wasted", bytes[i] - least[i]);
	}
	// These are alike only up to a zero byte.
	for (char end : {'1', '2'})
		g_labels.push_back(std::string("the same at first, but not later") + '\0' + end);
	g_titles.assign(3, u"a title that three blocks hold");
}

int main()
{
	Values &values = *(g_values = new Values);
	for (int i = 0; i < 2000; i++)
		values.queue.push_back(i);
	values.queue.erase(values.queue.begin(), values.queue.begin() + 700);
	for (int i = 0; i < 500; i++)
		values.squares[i * 37 % 500] = values.table[i] = (i * 37 % 500) * (i * 37 % 500);
	values.negative = -3;
	for (int i = 0; i < 20; i++)
		g_secrets[secret(i)] = i;
	count_copies(1);

	g_untyped = calloc(4, sizeof(void *));
	*(long **)g_untyped = &g_table[2];
	memcpy((char *)g_untyped + 8, "ab\1cd", 5);
	memcpy((char *)g_untyped + 16, &values.shared->x, sizeof(Point));
	g_large = calloc(1, 4 << 20);
	memcpy((char *)g_large + (3 << 20) - 3, "far inside", sizeof("far inside"));
	// The second node's link leads nowhere.
	((void **)&*++g_broken.begin())[-2] = (void *)0x10;
	g_own.ring = {new int[4]{30, -1, 10, 20}, 2, 3, 4};
	g_own.name = {strdup("Ada, and what is not hers"), 3};
	g_own.blob.letters = strdup("\1\2\3");
	g_own.blob.used = 3;
	values.gone.reset();

	say("values", (uintptr_t)&values);
	say("untyped", (uintptr_t)g_untyped);
	say("large", (uintptr_t)g_large);
	say("broken", (uintptr_t)&g_broken);
	say("own", (uintptr_t)&g_own);
	say("table", (uintptr_t)g_table);
	say("east", (uintptr_t) & *values.places.begin());
	say("essay", (uintptr_t)values.essay.data());
	say("utf16", (uintptr_t)values.utf16.data());
	say("small", (uintptr_t)&values.small);
	abort();
}
