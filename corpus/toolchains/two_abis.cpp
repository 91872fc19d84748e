// A library that defines one name twice, as libstdc++ does std::string, and a program whose DWARF
// only declares the newer of the two.
#ifdef LIBRARY
struct Letters {
	long first, second, third;
};

struct Text {
	char *shared;
} old_text;

inline namespace v2
{
struct Text {
	long length, capacity;
	Letters *data;
} new_text;

void *make_text(void *data)
{
	return new Text{1, 1, static_cast<Letters *>(data)};
}
} // namespace v2
#else
#include "reach/note.h"

inline namespace v2
{
struct Text;
void *make_text(void *data);
} // namespace v2

Text *unused;
void *context;

int main()
{
	context = note("known", make_text(note("known", calloc(1, 24), "Letters|context → Text.data")),
	               "Text|context");
	dump();
}
#endif
