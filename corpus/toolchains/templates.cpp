// Instances of templates that differ in nothing but their arguments. Each block is noted as
// "TYPE|OWNER".
#include "reach/note.h"

#include <memory>
#include <vector>

struct Order {
	long id, quantity, price;
};
struct User {
	long id, age, group;
	int rank(char) const;
};
enum class Mode {
	Slow,
	Fast
};
enum Level {
	Low = -1,
	High = 7
};

namespace
{
struct Hidden {
	long id;
};
} // namespace

namespace shop
{
template <class T> struct Shelf {
	struct Slot {
		long id;
	};
	template <class U> struct Tag {
		long id;
	};
	static T *spare;
	long id;
};
template <class T> T *Shelf<T>::spare;
} // namespace shop

template <class... Types> struct Box {
	long id;
};
template <auto... values> struct Fixed {
	long id;
};
template <template <class> class Holder> struct Kind {
	long id;
};
template <class T> struct Declared;

template <class T> struct Dynamic {
	virtual ~Dynamic() = default;
	T *held = new T();
};

// NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration
#define KNOWN(variable, name, ...)                                                                 \
	__attribute__((used)) auto *variable = note("known", new __VA_ARGS__(), name "|" #variable)
// NOLINTEND(bugprone-macro-parentheses)

KNOWN(empty, "Box<>", Box<>);
KNOWN(pack, "Box<Order, User, unsigned long>", Box<Order, User, unsigned long>);
KNOWN(nested, "Box<Box<Order>, Box<Box<>>>", Box<Box<Order>, Box<Box<>>>);
KNOWN(qualified, "Box<const volatile int, const char *const *, void>",
      Box<const volatile int, const char *const *, void>);
KNOWN(references, "Box<Order &, Order &&>", Box<Order &, Order &&>);
KNOWN(arrays, "Box<int[2][3], const char[], User *[4], int (*)[5]>",
      Box<int[2][3], const char[], User *[4], int (*)[5]>);
KNOWN(functions, "Box<void(), int (*)(Order &, ...), Order *(*(int))(char)>",
      Box<void(), int (*)(Order &, ...), Order *(*(int))(char)>);
KNOWN(members, "Box<long User::*, int (User::*)(char) const>",
      Box<long User::*, int (User::*)(char) const>);
KNOWN(null, "Box<std::nullptr_t>", Box<std::nullptr_t>);
KNOWN(hidden, "Box<Hidden>", Box<Hidden>);
KNOWN(declared_order, "Box<Declared<Order> *>", Box<Declared<Order> *>);
KNOWN(declared_user, "Box<Declared<User> *>", Box<Declared<User> *>);
KNOWN(numbers, "Fixed<-3, 4, 18446744073709551615>", Fixed<-3, 4U, ~0UL>);
KNOWN(flags, "Fixed<true, false>", Fixed<true, false>);
KNOWN(letters, "Fixed<'x', 10, -2, 200, 120>",
      Fixed<'x', '\n', (signed char)-2, (unsigned char)200, L'x'>);
KNOWN(enumerators, "Fixed<Mode::Fast, Low, High>", Fixed<Mode::Fast, Low, High>);
KNOWN(kind, "Kind<shop::Shelf>", Kind<shop::Shelf>);
KNOWN(order_slot, "shop::Shelf<Order>::Slot", shop::Shelf<Order>::Slot);
KNOWN(user_slot, "shop::Shelf<User>::Slot", shop::Shelf<User>::Slot);
KNOWN(tag, "shop::Shelf<Order>::Tag<User>", shop::Shelf<Order>::Tag<User>);

std::vector<std::unique_ptr<Order>> orders;
std::vector<std::unique_ptr<User>> users;
void *dynamic_order, *dynamic_user;

template <class T> __attribute__((noinline)) void fill_cache(const char *what)
{
	static T *cache;
	cache = note("known", new T(), what);
	keep(cache);
}

// Two classes of one name and layout, which hold different things.
template <class T> __attribute__((noinline)) void fill_local(const char *box, const char *held)
{
	struct Local {
		T *held;
	};
	static std::vector<Local> locals(1);
	note("known", locals.data(), box);
	locals[0].held = note("known", new T(), held);
}

template <class T, int count> struct Finisher {
	template <class U> __attribute__((noinline)) static void finish()
	{
		dump();
	}
};

static thread_local std::unique_ptr<User> t_current;

int main()
{
	t_current.reset(note("known", new User(), "User|t_current"));
	for (int i = 0; i < 10; i++)
		orders.emplace_back(note("known", new Order(), "Order|orders[]"));
	for (int i = 0; i < 5; i++)
		users.emplace_back(note("known", new User(), "User|users[]"));
	note("known", orders.data(), "std::vector<std::unique_ptr<Order>> buffer|orders");
	note("known", users.data(), "std::vector<std::unique_ptr<User>> buffer|users");
	shop::Shelf<Order>::spare = note("known", new Order(), "Order|shop::Shelf<Order>::spare");
	shop::Shelf<User>::spare = note("known", new User(), "User|shop::Shelf<User>::spare");
	dynamic_order = note("known", new Dynamic<Order>, "Dynamic<Order>|dynamic_order");
	dynamic_user = note("known", new Dynamic<User>, "Dynamic<User>|dynamic_user");
	note("known", static_cast<Dynamic<Order> *>(dynamic_order)->held,
	     "Order|dynamic_order → Dynamic<Order>.held");
	note("known", static_cast<Dynamic<User> *>(dynamic_user)->held,
	     "User|dynamic_user → Dynamic<User>.held");
	fill_cache<Order>("Order|fill_cache<Order>()::cache");
	fill_cache<User>("User|fill_cache<User>()::cache");
	fill_local<Order>("std::vector<Local> buffer|fill_local<Order>()::locals",
	                  "Order|fill_local<Order>()::locals → Local.held");
	fill_local<User>("std::vector<Local> buffer|fill_local<User>()::locals",
	                 "User|fill_local<User>()::locals → Local.held");
	Finisher<Order, 2>::finish<User>();
}
