// Writes tcmalloc's growth stacks before and after it takes 48 MiB and frees them again.
#include <gperftools/malloc_extension.h>

#include <cstdlib>
#include <fstream>
#include <string>

void *volatile g_frames[12];

__attribute__((noinline)) void decode_frames()
{
	for (auto &frame : g_frames)
		frame = malloc(4 << 20);
	for (auto &frame : g_frames)
		free(frame);
}

static void write_growth(const char *path)
{
	std::string text;
	MallocExtension::instance()->GetHeapGrowthStacks(&text);
	std::ofstream(path) << text;
}

int main()
{
	write_growth("before");
	decode_frames();
	write_growth("after");
}
