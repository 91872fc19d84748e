// Three words that read as a std::string, though the first leads to an object. In a program that is
// not position-independent, its vtable pointer is as long as the text would be.
#include <cstdlib>
#include <cstring>
#include <string>

struct Codec {
	virtual ~Codec() = default;
	long state[4] = {};
};

struct Slot {
	Codec *codec;
	size_t uses, limit;
} g_slot;

std::string g_title;

int main()
{
	g_title.assign(sizeof(Codec) - 1, 't');
	g_slot.codec = new Codec;
	g_slot.uses = strlen(reinterpret_cast<const char *>(g_slot.codec));
	g_slot.limit = sizeof(Codec) - 1;
	abort();
}
