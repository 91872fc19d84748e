// Templates on classes that are only declared, for DWARF that gives those no arguments. The two
// holders then have one name and one layout.
#include "reach/note.h"

struct Order {
	long id, quantity, price;
};
struct User {
	long id, age, group;
};

template <class T> struct Declared;
template <class T> struct Argument;
template <class T> struct Argument<Declared<T>> {
	using type = T;
};
template <class T> struct Holder {
	typename Argument<T>::type *held;
};

Holder<Declared<Order>> *orders;
Holder<Declared<User>> *users;

int main()
{
	orders = note("known", new Holder<Declared<Order>>, "Holder<Declared<?>>|orders");
	users = note("known", new Holder<Declared<User>>, "Holder<Declared<?>>|users");
	orders->held = note("known", new Order(), "Order|orders → Holder<Declared<?>>.held");
	users->held = note("known", new User(), "User|users → Holder<Declared<?>>.held");
	dump();
}
