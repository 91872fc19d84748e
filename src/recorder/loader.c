// NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers.
#include "src/recorder/loader.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
	OLD_VERSION = 0x8000
};

static const struct link_map *own_map;

// The loader relocates these entries in place, unless the section is read-only.
static void *table_of(const struct link_map *map, Elf64_Sxword tag)
{
	for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		uintptr_t address = entry->d_un.d_ptr;
		if (entry->d_tag == tag)
			return (void *)(address < map->l_addr ? address + map->l_addr : address);
	}
	return NULL;
}

static Elf64_Sym *definition_at(const struct link_map *map, uint32_t index, const char *name)
{
	Elf64_Sym *symbol = (Elf64_Sym *)table_of(map, DT_SYMTAB) + index;
	const Elf64_Half *versions = table_of(map, DT_VERSYM);
	if (symbol->st_shndx == SHN_UNDEF || (versions && versions[index] & OLD_VERSION))
		return NULL;
	return strcmp((char *)table_of(map, DT_STRTAB) + symbol->st_name, name) == 0 ? symbol : NULL;
}

static Elf64_Sym *symbol_in(const struct link_map *map, const char *name)
{
	Elf64_Sym *symbol = NULL;
	const uint32_t *table = table_of(map, DT_GNU_HASH);
	if (!table) {
		table = table_of(map, DT_HASH);
		for (uint32_t i = 0; table && !symbol && i < table[1]; i++)
			symbol = definition_at(map, i, name);
		return symbol;
	}
	uint32_t hash = 5381;
	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + *letter;
	uint32_t bucket_count = table[0], first_symbol = table[1], filter_words = table[2];
	const uint32_t *buckets = table + 4 + 2 * filter_words, *hashes = buckets + bucket_count;
	for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i && !symbol; i++) {
		uint32_t entry = hashes[i - first_symbol];
		if ((entry | 1) == (hash | 1))
			symbol = definition_at(map, i, name);
		if (entry & 1) // the last of its bucket
			break;
	}
	return symbol;
}

static struct ch_definition search(const struct link_map *map, const struct link_map *end,
                                   const char *name)
{
	for (; map != end; map = map->l_next) {
		const Elf64_Sym *symbol = symbol_in(map, name);
		if (!symbol)
			continue;
		void *address = (void *)(map->l_addr + symbol->st_value);
		if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
			address = ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
		return (struct ch_definition){address, map};
	}
	return (struct ch_definition){0};
}

struct ch_definition ch_loader_next(const char *name)
{
	return search(own_map->l_next, NULL, name);
}

struct ch_definition ch_loader_earlier(const char *name)
{
	return search(_r_debug.r_map, own_map, name);
}

extern const Elf64_Ehdr __ehdr_start; // NOLINT(bugprone-reserved-identifier)

void ch_loader_withdraw(const char *const *names, size_t count)
{
	// The symbols lie in the first segment, which may hold code as well.
	const Elf64_Phdr *segment = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
	while (segment->p_type != PT_LOAD)
		segment++;
	void *start = (void *)&__ehdr_start;
	int access = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
	if ((uintptr_t)table_of(own_map, DT_SYMTAB) - (uintptr_t)start >= segment->p_memsz ||
	    mprotect(start, segment->p_memsz, access | PROT_WRITE) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		Elf64_Sym *symbol = symbol_in(own_map, names[i]);
		if (symbol)
			symbol->st_value = 0; // the loader passes over such a symbol
	}
	mprotect(start, segment->p_memsz, access);
}

const Elf64_Phdr *ch_segment_of(const struct dl_phdr_info *module, uintptr_t address)
{
	for (unsigned i = 0; i < module->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &module->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD &&
		    address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

#if __GLIBC_PREREQ(2, 35)

bool ch_loader_find(uintptr_t address, struct ch_loaded *ret)
{
	struct dl_find_object found;
	if (_dl_find_object((void *)address, &found) != 0)
		return false;
	const struct link_map *map = found.dlfo_link_map;
	*ret = (struct ch_loaded){{.dlpi_addr = map->l_addr, .dlpi_name = map->l_name}, map};
	// For a module with gaps, what was found may be a later segment.
	if (map == _r_debug.r_map) {
		ret->info.dlpi_phdr = (const void *)getauxval(AT_PHDR);
		ret->info.dlpi_phnum = getauxval(AT_PHNUM);
		return true;
	}
	const Elf64_Ehdr *header = found.dlfo_map_start;
	if (memcmp(header, ELFMAG, SELFMAG) != 0)
		header = (const void *)map->l_addr;
	ret->info.dlpi_phdr = (const void *)((const char *)header + header->e_phoff);
	ret->info.dlpi_phnum = header->e_phnum;
	return true;
}

#else

struct query {
	uintptr_t address;
	struct ch_loaded *result;
};

static int match_module(struct dl_phdr_info *info, size_t size, void *context)
{
	struct query *query = context;
	if (!ch_segment_of(info, query->address))
		return 0;
	const struct link_map *map = _r_debug.r_map; // the loader's lock is held here
	while (map && map->l_name != info->dlpi_name)
		map = map->l_next;
	*query->result = (struct ch_loaded){*info, map};
	return 1;
}

bool ch_loader_find(uintptr_t address, struct ch_loaded *ret)
{
	return dl_iterate_phdr(match_module, &(struct query){address, ret});
}

#endif

void ch_loader_start(void)
{
	own_map = _r_debug.r_map;
	while (own_map->l_ld != _DYNAMIC)
		own_map = own_map->l_next;
}
// NOLINTEND(performance-no-int-to-ptr)
