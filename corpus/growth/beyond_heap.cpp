// Grows in the way that its first argument names, by as many steps as the second says, and aborts.
// Each step also adds an entry to a map, which is the wrong answer.
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <list>
#include <map>
#include <pthread.h>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

constexpr size_t PAGE = 4096, MIB = 1 << 20;

struct Order {
	char text[200];
};

std::map<long, std::string> g_index;
std::vector<char *> g_segments;
std::list<Order> g_pending, g_parked;
char *g_zone;
char *g_untouched;
std::list<long> g_pins;

static char *map(size_t size, int flags, int fd = -1)
{
	void *start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, fd, 0);
	if (start == MAP_FAILED)
		std::exit(1);
	return static_cast<char *>(start);
}

static char *filled_segment()
{
	return static_cast<char *>(std::memset(map(MIB, MAP_PRIVATE | MAP_ANONYMOUS), 1, MIB));
}

static void map_small_file(long number)
{
	std::string name = "page-" + std::to_string(number) + ".dat";
	int fd = open(name.c_str(), O_RDWR | O_CREAT, 0600);
	if (ftruncate(fd, PAGE) != 0)
		std::exit(1);
	map(PAGE, MAP_PRIVATE, fd);
	close(fd);
}

static void leave_thread_unjoined()
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, MIB);
	pthread_t thread;
	pthread_create(
	    &thread, &attributes, [](void *) -> void * { return nullptr; }, nullptr);
}

static void free_between_pins(long steps)
{
	std::vector<std::string> answer;
	answer.reserve(steps * 1024);
	for (long step = 0; step < steps; step++) {
		answer.resize(answer.size() + 1024, std::string(1000, 'r'));
		g_pins.push_back(step);
	}
}

static void grow(const std::string &way, long steps)
{
	g_zone = map(16 * MIB, MAP_SHARED | MAP_ANONYMOUS);
	for (long step = 0; step < steps; step++) {
		if (way == "held")
			g_segments.push_back(filled_segment());
		else if (way == "lost")
			filled_segment();
		else if (way == "files")
			map_small_file(step);
		else if (way == "shared")
			std::memset(g_zone + step * MIB, 1, MIB);
		else if (way == "threads")
			leave_thread_unjoined();
		if (way != "moved")
			g_index[step] = std::string(way == "held" ? 5000 : 100, 'i');
	}
	if (way == "free")
		free_between_pins(steps);
	if (way == "untouched" && steps)
		g_untouched = static_cast<char *>(std::malloc(steps * MIB));
	if (way == "moved") {
		g_pending.resize(5000);
		g_parked.splice(g_parked.end(), g_pending, g_pending.begin(),
		                std::next(g_pending.begin(), steps));
	}
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	grow(argv[1], std::atol(argv[2]));
	// For the threads to end.
	usleep(std::strcmp(argv[1], "threads") == 0 ? 300000 : 0);
	std::abort();
}
