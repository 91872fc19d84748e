// A few objects of every shape that the tracer decodes, for the fuzzers to damage. With
// -DWITHOUT_STD the containers are left out, and its DWARF is a few kilobytes.
#include <stddef.h>

extern "C" void *calloc(size_t count, size_t size) noexcept;
extern "C" [[noreturn]] void abort() noexcept;

struct Link {
	Link *next, *previous;
};

struct Value {
	enum Kind {
		Number,
		Text,
		Pair
	} kind;
	union {
		long number;
		char *text;
		Value *pair[2];
	};
	unsigned flags : 3;
	Link link;
};

struct Table {
	size_t count;
	void *context;
	Value *slots[1];
};

namespace shapes
{
struct Base {
	virtual ~Base() = default;
	Value *value = nullptr;
};

struct Left : virtual Base {
	long left[2][2] = {};
};

template <class T, int N> struct Both : Left, Link {
	T items[N] = {};
	long Left::*member = nullptr;
};
} // namespace shapes

Link g_values = {&g_values, &g_values};
Table *g_table;
shapes::Base *g_shapes[3];
thread_local Value *t_current;

template <class T> static T *make(size_t extra = 0)
{
	return static_cast<T *>(calloc(1, sizeof(T) + extra));
}

static Value *make_value(unsigned number)
{
	static Value *last;
	Value *value = make<Value>();
	value->kind = static_cast<Value::Kind>(number % 3);
	if (value->kind == Value::Text)
		*(value->text = make<char>(30)) = 'a';
	else if (value->kind == Value::Pair)
		value->pair[0] = last;
	else
		value->number = number;
	value->link = {g_values.next, &g_values};
	g_values.next = g_values.next->previous = &value->link;
	return last = value;
}

#ifndef WITHOUT_STD
#include <any>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

struct Containers {
	std::vector<std::string> strings;
	std::vector<bool> bits;
	std::deque<std::unique_ptr<long[]>> queue;
	std::list<std::shared_ptr<shapes::Left>> shared;
	std::forward_list<std::weak_ptr<shapes::Left>> weak;
	std::map<int, std::variant<int, std::string, Value *>> tree;
	std::unordered_map<std::string, std::optional<std::string>> table;
	std::function<long()> function;
	std::any any;

	Containers()
	{
		std::string text(40, 't');
		for (int i = 0; i < 4; i++, text += '+') {
			strings.push_back(text);
			bits.push_back(true);
			queue.push_front(std::make_unique<long[]>(4));
			shared.push_back(i % 2 ? std::make_shared<shapes::Left>()
			                       : std::shared_ptr<shapes::Left>(new shapes::Left));
			weak.push_front(shared.back());
			tree[i] = text;
			table[text] = text;
		}
		function = [text, this] { return static_cast<long>(text.size() + bits.size()); };
		any = strings;
	}
};

Containers g_containers, *g_more = new Containers;
#endif

__attribute__((noinline)) static void stop(Value *held, unsigned count)
{
	Value *volatile locals[2] = {held, make_value(count)};
	if (locals[0])
		abort();
}

int main(int argc, char **)
{
	g_table = make<Table>(8 * sizeof(void *));
	g_table->context = make<Link>();
	for (; g_table->count < 9; g_table->count++)
		g_table->slots[g_table->count] = make_value(g_table->count);
	for (shapes::Base *&shape : g_shapes)
		(shape = new shapes::Both<Value *, 2>)->value = make_value(1);
	t_current = make_value(2);
	stop(make_value(argc), argc);
}
