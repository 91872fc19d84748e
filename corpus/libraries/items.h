// Fills containers of any library, and notes "TYPE|OWNER" for their blocks and what their elements
// hold. `…` stands for any text. An element is a plain pointer, so an erased one stays in its slot
// and must not keep its job from being leaked.
#pragma once

#include "reach/note.h"

#include <cstdint>
#include <string>

// Zeroed, so that no word of a block's last use is left in it.
void *operator new(size_t size)
{
	return std::calloc(1, size);
}

void operator delete(void *block) noexcept
{
	std::free(block);
}

void operator delete(void *block, size_t) noexcept
{
	std::free(block);
}

struct Job {
	long id;
};

// It owns a block, and has a pointer that its destructor leaves in place.
struct Order {
	std::string text = std::string(40, 'o');
	Job *job = nullptr;
};

inline void known(const void *address, const std::string &type, const std::string &owner)
{
	note("known", address, (type + "|" + owner).c_str());
}

inline Job *job(const std::string &owner)
{
	Job *made = new Job{1};
	known(made, "Job", owner);
	return made;
}

inline Job *lost_job()
{
	return note("leaked", new Job{0}, "");
}

// Notes the block that an element lies in, unless that is the container itself.
template <class Container>
void storage(const Container &container, const void *element, const std::string &type,
             const std::string &owner)
{
	if (uintptr_t(element) - uintptr_t(&container) >= sizeof(container))
		known(element, type, owner);
}

// `step` leads from an order to its members, such as " → Order" or "[]".
inline void fill(Order &order, const std::string &step)
{
	order.job = job(step + ".job");
	known(order.text.data(), "std::string buffer", step + ".text");
}

template <class Sequence>
void fill_sequence(Sequence &jobs, int count, const std::string &type, const std::string &name)
{
	for (int i = 0; i < count; i++)
		jobs.push_back(job(name + "[]"));
	jobs.push_back(lost_job());
	jobs.pop_back();
	for (Job *const &element : static_cast<const Sequence &>(jobs))
		storage(jobs, &element, type, name);
}

// Every fourth of the first elements is erased again.
template <class Map, class Key>
void fill_map(Map &jobs, int count, Key key, const std::string &type, const std::string &name,
              const char *element = "[]")
{
	for (int i = 0; i < count; i++)
		jobs[key(i)] = i % 4 == 1 ? lost_job() : job(name + element);
	for (int i = 1; i < count; i += 4)
		jobs.erase(jobs.find(key(i)));
	for (int i = 0; i < count; i += 2)
		storage(jobs, &jobs[key(i)], type, name);
}

template <class Set> void fill_set(Set &jobs, int count, const std::string &name)
{
	for (int i = 0; i < count; i++)
		jobs.insert(job(name + "[]"));
	Job *lost = lost_job();
	jobs.insert(lost);
	jobs.erase(jobs.find(lost));
}

inline int number(int i)
{
	return i;
}

inline std::string long_key(int i)
{
	return "a key that needs a block of its own " + std::to_string(i);
}

template <class Map> void note_keys(const Map &map, const std::string &owner)
{
	for (const auto &element : map)
		known(element.first.data(), "std::string buffer", owner);
}
