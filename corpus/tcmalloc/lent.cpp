// tcmalloc gets its memory from glibc's malloc, so that some of glibc's blocks are its spans.
#include <dlfcn.h>
#include <gperftools/malloc_extension.h>

#include <array>
#include <cstdlib>

namespace
{

class FromGlibc : public SysAllocator
{
  public:
	void *Alloc(size_t size, size_t *actual_size, size_t alignment) override
	{
		if (actual_size)
			*actual_size = size;
		return allocate_(alignment, size);
	}

  private:
	using Memalign = void *(*)(size_t, size_t);
	Memalign allocate_ =
	    reinterpret_cast<Memalign>(dlsym(dlopen("libc.so.6", RTLD_NOW), "memalign"));
};

} // namespace

std::array<void *, 8000> g_blocks;

int main()
{
	MallocExtension::instance()->SetSystemAllocator(new FromGlibc);
	for (void *&block : g_blocks)
		block = std::malloc(700);
	std::abort();
}
