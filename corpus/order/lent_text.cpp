// An index points to the characters of strings that lie at the end of a list.
#include <cstdlib>
#include <string>

struct Target {
	Target *next;
	std::string path;
};

enum {
	TARGETS = 200
};

Target *g_targets;
const char *g_index[TARGETS];

int main()
{
	for (const char *&entry : g_index) {
		g_targets = new Target{g_targets, std::string(40, 'p')};
		entry = g_targets->path.c_str();
	}
	abort();
}
