// What the units of the C++ program share.
#pragma once

#include "facts.h"

namespace mq
{
inline namespace v2
{
struct Topic {
	long id;
};
} // namespace v2

// Only the unit with the destructor describes this class.
struct Keyed {
	virtual ~Keyed();
	long key = 0;
};
} // namespace mq

extern mq::Topic *other_topic;
const char *other_hidden();
