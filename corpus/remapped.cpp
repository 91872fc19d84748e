// Moves its own code off its file, as loaders of huge pages do, and then allocates and ends.
//   remapped WAY [abort]
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

struct Route {
	virtual ~Route() = default;
	char hops[504];
};

std::vector<Route *> *g_routes;

static std::string way;

static void remap(uintptr_t start, uintptr_t end, int access)
{
	start &= -4096UL;
	size_t size = (end - start + 4095) & -4096UL;
	int fd = way == "memfd" ? memfd_create("text", 0) : -1;
	if (fd >= 0 && ftruncate(fd, (off_t)size) != 0)
		_exit(1);
	int flags = fd >= 0 ? MAP_SHARED : MAP_ANONYMOUS | (way == "shared" ? MAP_SHARED : MAP_PRIVATE);
	void *copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, fd, 0);
	auto *original = reinterpret_cast<void *>(start); // NOLINT(performance-no-int-to-ptr)
	memcpy(copy, original, size);
	if (mprotect(copy, size, access) != 0 ||
	    (way == "undumped" && madvise(copy, size, MADV_DONTDUMP) != 0) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, original) == MAP_FAILED)
		_exit(1);
}

// "constants" takes all that is not writable, and "all" leaves nothing of the file mapped.
static int remap_program(dl_phdr_info *program, size_t /*size*/, void * /*context*/)
{
	for (int i = 0; i < program->dlpi_phnum; i++) {
		const auto &load = program->dlpi_phdr[i];
		bool is_code = load.p_flags & PF_X, is_data = load.p_flags & PF_W;
		uintptr_t start = program->dlpi_addr + load.p_vaddr;
		if (load.p_type == PT_LOAD && (is_code || way == "all" || (way == "constants" && !is_data)))
			remap(start, start + load.p_memsz,
			      PROT_READ | (is_code ? PROT_EXEC : 0) | (is_data ? PROT_WRITE : 0));
	}
	return 1;
}

__attribute__((noinline)) void load_routes()
{
	g_routes = new std::vector<Route *>(200);
	for (Route *&route : *g_routes)
		route = new Route;
}

int main(int argc, char **argv)
{
	way = argv[1];
	dl_iterate_phdr(remap_program, nullptr);
	load_routes();
	if (argc > 2)
		abort();
}
