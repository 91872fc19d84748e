#include "classes.h"

namespace
{
struct Hidden {
	virtual ~Hidden() = default;
	virtual int number()
	{
		return puts("other");
	}
#ifdef GCC_TYPE_UNITS // gcc itself gives equal classes one signature
	long other_value = 0;
#else
	long value = 0;
#endif
};
Hidden *hidden;
} // namespace

mq::Keyed::~Keyed() = default;
mq::Topic *other_topic;

const char *other_hidden()
{
	hidden = new Hidden;
	SAME(DYNAMIC(hidden, ""), OF(hidden, "*"));
	return OF(hidden, "*");
}
