// C++ names, templates, lambdas and vtables.
#include "classes.h"

#include <any>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

namespace
{
struct Hidden {
	virtual ~Hidden() = default;
	virtual int number()
	{
		return puts("own");
	}
	long value = 0;
};
Hidden *hidden;
} // namespace

struct Job {
	int id;
	~Job()
	{
		puts("");
	}
};

struct Base {
	virtual ~Base() = default;
	long base = 0;
};
struct Left : virtual Base {
	long left = 0;
};
struct Deep {
	long deep = 0;
};
struct Right : virtual Base, virtual Deep {
	long right = 0;
};
struct Diamond : Left, Right {
	long own = 0;
};
struct Derived : mq::Keyed {
	mq::Topic topic = {};
};

enum class Mode {
	Slow,
	Fast
};
template <class T, Mode mode, char letter, unsigned long count> struct Box : Base {
	T value = {};
};

struct Program {
	static std::vector<std::string> names;
	void run(int number);
};
std::vector<std::string> Program::names;

std::map<int, Job> jobs;
std::unordered_map<const char *, std::unique_ptr<unsigned short[]>> buffers;
std::map<long, mq::Topic, std::greater<long>> topics;
std::variant<int, Job *, mq::Topic> choice;
std::optional<mq::Topic> maybe;
std::function<void()> first, second, third;
std::any anything;
Box<const char *const *, Mode::Fast, 'x', 4> box;
Diamond diamond;
Left left;
Derived derived;
mq::Topic topic;
std::array<long, 6> six;

static void *word_of(const void *object, int index)
{
	return static_cast<void *const *>(object)[index];
}

// The lambda that a std::function holds on the heap.
static const char *lambda_of(const std::function<void()> &function)
{
#ifdef _LIBCPP_VERSION
	return DYNAMIC(word_of(&function, 4), "<0");
#else
	return CLASS_OF(word_of(&function, 2), "<1");
#endif
}

void Program::run(int number)
{
	struct Local : Base {
		char bytes[24] = {};
	};
	static auto local = std::make_shared<Local>();
	VARIABLE(local, "Program::run()::local", "std::shared_ptr<Local>");
	VTABLE(local.get(), "Local", local.get());
	SAME(DYNAMIC(local.get(), ""), OF(local, "<0"));
	SAME(DYNAMIC(word_of(&local, 1), "<0"), OF(local, "<0"));

	std::array<long, 5> wide = {number};
	std::array<long, 6> wider = {number};
	auto one = [wide, this] { printf("%ld %p", wide[0], static_cast<void *>(this)); };
	auto two = [wider, number] { printf("%ld %d", wider[0], number); };
	first = one;
	second = two;
	TYPE(lambda_of(first), "<lambda in Program::run>", sizeof(one));
	TYPE(lambda_of(second), "<lambda in Program::run>", sizeof(two));
	ASPECT(lambda_of(first), "members", "wide@0 this@%zu", sizeof(wide));
	ASPECT(lambda_of(second), "traits", "%s", "complete c++ lambda");

	static auto shared_one = std::make_shared<decltype(one)>(one);
	static auto shared_two = std::make_shared<decltype(two)>(two);
	VARIABLE(shared_one, "Program::run()::shared_one", "std::shared_ptr<<lambda in Program::run>>");
	DIFFERENT(OF(shared_one, ""), OF(shared_two, ""));
	SAME(OF(shared_two, "<0"), lambda_of(second));
	SAME(DYNAMIC(word_of(&shared_one, 1), "<0"), lambda_of(first));
	SAME(DYNAMIC(word_of(&shared_two, 1), "<0"), lambda_of(second));
	static std::shared_ptr<Local> adopted(new Local);
	SAME(DYNAMIC(word_of(&adopted, 1), "<0|*"), OF(local, "<0"));
#ifndef _LIBCPP_VERSION
	// The state of a thread, whose vtable pointer comes just before the function that it runs.
	std::thread([wider] {
		SAME(DYNAMIC(wider.data() - 1, "<0|<0|<0|.wider"), OF(six, ""));
	}).join();
#endif
}

static void container_facts()
{
	VARIABLE(Program::names, "Program::names", "std::vector<std::string>");
	VARIABLE(jobs, "jobs", "std::map<int, Job>");
	VARIABLE(buffers, "buffers",
	         "std::unordered_map<const char *, std::unique_ptr<unsigned short[]>>");
	VARIABLE(topics, "topics", "std::map<long, mq::Topic, std::greater<long>>");
	VARIABLE(first, "first", "std::function<void()>");
	VARIABLE(box, "box", "Box<const char *const *, Mode::Fast, 'x', 4>");
	ASPECT(OF(Program::names, "<0"), "bare", "%s", "std::basic_string");
	SAME(NAMED("std::string"), OF(Program::names, "<0"));
	SAME(NAMED("std::map< int,Job >"), OF(jobs, ""));
	TYPE(OF(jobs, "<1"), "Job", sizeof(Job));
	TYPE(OF(buffers, "<1|<0"), "unsigned short[]", 0);
	TYPE(OF(choice, "<1"), "Job *", sizeof(Job *));
	SAME(OF(choice, "<2"), OF(topic, ""));
	NO_TYPE(OF(choice, "<3"));
	SAME(OF(maybe, "<0"), OF(topic, ""));
	NO_TYPE(OF(box, "<1"));
#ifndef _LIBCPP_VERSION
	TYPE(OF(jobs, "._M_t|<1"), "std::pair<const int, Job>", sizeof(*jobs.begin()));
	SAME(OF(buffers, "._M_h|<1|<1"), OF(buffers, "<1"));
#endif
	anything = Diamond();
	SAME(CLASS_OF(word_of(&anything, 0), "<0"), OF(diamond, ""));
}

// It is inlined, and leaves no function of its own. Its lambda has a size that no other has, or a
// linker could fold the functions that copy them into one.
static void fleeting(long number)
{
	std::array<long, 9> wide = {number};
	auto lambda = [wide] { printf("%ld", wide[0]); };
	third = lambda;
	TYPE(lambda_of(third), "<lambda in fleeting>", sizeof(lambda));
}

static void class_facts()
{
	Right *right = &diamond;
	Base *base = &diamond;
	Deep *deep = &diamond;
	VTABLE(&box, "Box<const char *const *, Mode::Fast, 'x', 4>", &box);
	VTABLE(right, "Diamond", &diamond);
	VTABLE(base, "Diamond", &diamond);
	SAME(DYNAMIC(base, ""), OF(diamond, ""));
	NO_VTABLE(static_cast<char *>(word_of(&box, 0)) + sizeof(void *));
	auto offset = [](void *part, void *whole) { return (char *)part - (char *)whole; };
	ASPECT(OF(diamond, ""), "virtual", "Base@%td Deep@%td", offset(base, &diamond),
	       offset(deep, &diamond));
	ASPECT(OF(left, ""), "virtual", "Base@%td", offset(static_cast<Base *>(&left), &left));
	ASPECT(OF(diamond, ""), "members", ":Left@0 :Right@%td own@%td", offset(right, &diamond),
	       offset(&diamond.own, &diamond));

	ASPECT(OF(derived, ""), "traits", "%s", "complete c++ polymorphic nontrivial");
	ASPECT(OF(jobs, "<1"), "traits", "%s", "complete c++ nontrivial");
	ASPECT(OF(topic, ""), "traits", "%s", "complete c++");
	ASPECT(NAMED("mq::Keyed"), "members", "(vptr)@0 key@%zu", sizeof(void *));
	ASPECT(NAMED("mq::Keyed"), "embedders", "%s", "Derived");
	ASPECT(OF(topic, ""), "embedders", "%s", "Derived");
	SAME(OF(topic, ""), OF(other_topic, "*"));

	hidden = new Hidden;
	VARIABLE(hidden, "hidden", "Hidden *");
	SAME(DYNAMIC(hidden, ""), OF(hidden, "*"));
	DIFFERENT(OF(hidden, "*"), other_hidden());
}

int main(int count, char **)
{
	Program().run(count);
	fleeting(count);
	container_facts();
	class_facts();
	finish();
}
