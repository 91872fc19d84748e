// A profiler that reads the modules of a process, on libelf.
#include "../causes.h"

#include <fcntl.h>
#include <libelf.h>
#include <unistd.h>

enum {
	MODULE_SIZE = 256 * 1024
};

struct module {
	struct module *next;
	int process;
	Elf *elf;
};

struct profiler {
	struct module *modules;
	unsigned long checksum;
} g_profiler;

static Elf *read_module(Elf_Cmd how)
{
	int file = open("module.elf", O_RDONLY);
	Elf *elf = elf_begin(file, how, NULL);
	require(elf_kind(elf) == ELF_K_ELF);
	size_t size;
	const char *bytes = elf_rawfile(elf, &size);
	require(bytes != NULL);
	for (size_t i = 0; i < size; i += 64)
		g_profiler.checksum += bytes[i];
	elf_cntl(elf, ELF_C_FDDONE);
	close(file);
	return elf;
}

// The modules of a process that has ended are kept.
static void cache_module(int number)
{
	struct module *module = malloc(sizeof(*module));
	require(module != NULL);
	*module = (struct module){g_profiler.modules, number, read_module(ELF_C_READ)};
	g_profiler.modules = module;
}

// There is no elf_end.
static void identify_module(int number)
{
	(void)number;
	read_module(ELF_C_READ_MMAP);
}

// Writes this program's own file, padded to a fixed size.
static void write_module(void)
{
	static char image[MODULE_SIZE];
	memset(image, 'p', sizeof(image));
	int from = open("/proc/self/exe", O_RDONLY);
	int to = creat("module.elf", 0600);
	require(read(from, image, sizeof(image)) > 0 && write(to, image, sizeof(image)) == MODULE_SIZE);
	close(from);
	close(to);
}

int main(void)
{
	elf_version(EV_CURRENT);
	write_module();
	static const struct cause causes[] = {
	    {"module-cache", 44, cache_module}, {"mappings", 44, identify_module}, {0}};
	return grow_on_request(causes);
}
