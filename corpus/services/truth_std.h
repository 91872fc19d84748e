// Names the blocks behind standard containers, from the addresses of their elements.
//
// `type` is the container's name as a programmer writes it. Bucket arrays, deque maps and control
// blocks hold no element, so they are read from the object's words, which libstdc++ and libc++
// order alike. The scorer rejects a run in which a label misses or a block has none.
#pragma once

#include "truth.h"

namespace truth
{
extern thread_local const char *scope_type;
extern thread_local const char *scope_owner;
extern thread_local bool unrecorded;

// Names whatever this thread allocates while the object lives.
struct Scope {
	Scope(const char *type, const char *owner)
	{
		scope_type = type;
		scope_owner = owner;
	}
	~Scope()
	{
		scope_type = nullptr;
	}
};

// Leaves out what the runtime allocates for itself, such as the state of a std::thread.
struct Unrecorded {
	Unrecorded()
	{
		unrecorded = true;
	}
	~Unrecorded()
	{
		unrecorded = false;
	}
};

template <class T> void *const *word(const T &object, size_t index)
{
	void *const *value;
	memcpy(&value, reinterpret_cast<const char *>(&object) + index * sizeof(value), sizeof(value));
	return value;
}

inline void part(const void *address, const char *type, const char *suffix, const char *owner)
{
	truth_print("=\t%p\t%s%s\t%s\n", address, type, suffix, owner);
}

// Names the storage at `address`, unless there is none or it lies in the object itself.
template <class T>
void outside(const T &object, const void *address, const char *type, const char *suffix,
             const char *owner)
{
	if (address && uintptr_t(address) - uintptr_t(&object) >= sizeof(object))
		part(address, type, suffix, owner);
}

template <class String> void string(const String &text, const char *owner)
{
	outside(text, text.data(), "std::string", " buffer", owner);
}

template <class Vector> void vector(const Vector &items, const char *type, const char *owner)
{
	outside(items, items.data(), type, " buffer", owner);
}

// Lists, maps and sets.
template <class Nodes> void nodes(const Nodes &items, const char *type, const char *owner)
{
	for (const auto &item : items)
		part(&item, type, " node", owner);
}

template <class Table> void hashed(const Table &table, const char *type, const char *owner)
{
	nodes(table, type, owner);
	outside(table, word(table, 0), type, " buckets", owner);
}

// Goes by the map, since a deque also keeps buffers that hold no element.
template <class Deque> void deque(const Deque &items, const char *type, const char *owner)
{
	outside(items, word(items, 0), type, " map", owner);
#ifdef _LIBCPP_VERSION
	void *const *first = word(items, 1), *const *end = word(items, 2);
#else
	void *const *first = word(items, 5), *const *end = word(items, 9) + 1;
#endif
	for (; first != end; first++)
		part(*first, type, " buffer", owner);
}

// For a shared_ptr or weak_ptr that did not come from make_shared.
template <class Pointer> void control(const Pointer &pointer, const char *type, const char *owner)
{
	outside(pointer, word(pointer, 1), type, " control block", owner);
}
} // namespace truth
