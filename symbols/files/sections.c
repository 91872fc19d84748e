// libelf unpacks zlib on one thread, at a third of libdeflate's speed. It unpacks zstd only from
// 0.189 on, and only if it was built to. libdw reads the first section of each name, but gcc gives
// every type unit of a .dwo file a section of its own.
#include "symbols/files/sections.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/text.h"
#include "symbols/files/cache.h"
#include "symbols/util/hash.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
	COMPRESS_ZSTD = 2, // ELFCOMPRESS_ZSTD, which elf.h has from glibc 2.37 on
	// A header's size is believed up to this ratio, which is also libelf's limit for zlib.
	MAX_RATIO = 1032,
	ALWAYS_PLAUSIBLE = 1 << 20,
	HASHED_AT_ONCE = 4 << 20,
	WORTH_A_THREAD = 32 << 10, // packed
	PAGE = 4096,
};

// Steps through the sections that have contents, from NULL. Returns the next one's name, or NULL.
static const char *next_section(const struct ch_elf *file, Elf_Scn **section, GElf_Shdr *header)
{
	size_t names;
	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	while ((*section = elf_nextscn(file->elf, *section))) {
		const char *name =
		    gelf_getshdr(*section, header) ? elf_strptr(file->elf, names, header->sh_name) : NULL;
		if (name && header->sh_type != SHT_NOBITS)
			return name;
	}
	return NULL;
}

static const char *next_debug_section(const struct ch_elf *file, Elf_Scn **section,
                                      GElf_Shdr *header)
{
	const char *name;
	do
		name = next_section(file, section, header);
	while (name && !ch_starts_with(name, ".debug_"));
	return name;
}

static void set_contents(Elf_Scn *section, void *bytes, size_t size)
{
	Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
	for (size_t i = 0; i < CH_LENGTH(views); i++) {
		if (!views[i])
			continue;
		views[i]->d_buf = bytes;
		views[i]->d_size = size;
		views[i]->d_type = ELF_T_BYTE;
	}
}

void ch_section_replace(struct ch_elf *file, Elf_Scn *section, void *bytes, size_t size)
{
	CH_PUSH(&file->buffers, bytes);
	set_contents(section, bytes, size);
}

static bool is_zstd(Elf_Scn *section, const GElf_Shdr *header, GElf_Chdr *packing)
{
	return header->sh_flags & SHF_COMPRESSED && gelf_getchdr(section, packing) &&
	       packing->ch_type == COMPRESS_ZSTD;
}

static bool is_unused(const char *name)
{
	static const char *const prefixes[] = {".debug_aranges", ".debug_mac", ".debug_pub",
	                                       ".debug_gnu_pub"};
	for (size_t i = 0; i < CH_LENGTH(prefixes); i++) {
		if (ch_starts_with(name, prefixes[i]))
			return true;
	}
	return false;
}

struct packed_section {
	Elf_Scn *section;
	GElf_Shdr header;
	GElf_Chdr packing;
	const uint8_t *bytes;
	size_t size;
	bool has_checksum;
	uint32_t checksum; // of those bytes
	// At most one of these is set once it is unpacked.
	void *buffer;
	struct ch_mapped cached;
};

// libelf is not thread-safe, so the tasks get all that they need of it beforehand.
struct unpacking {
	CH_ARRAY(struct packed_section) sections;
	struct ch_build_id id;
	struct ch_cache_options cache;
};

static void list_packed(struct ch_elf *file, struct unpacking *unpacking)
{
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	uint64_t total = 0;
	struct packed_section packed = {0};
	for (const char *name; (name = next_debug_section(file, &packed.section, &packed.header));) {
		if (!(packed.header.sh_flags & SHF_COMPRESSED))
			continue;
		if (is_unused(name)) {
			packed.header.sh_type = SHT_NOBITS;
			gelf_update_shdr(packed.section, &packed.header);
			continue;
		}
		const uint8_t *bytes = ch_elf_bytes(file, packed.header.sh_offset, packed.header.sh_size);
		if (!bytes || packed.header.sh_size < skipped ||
		    !gelf_getchdr(packed.section, &packed.packing))
			continue;
		packed.bytes = bytes + skipped;
		packed.size = packed.header.sh_size - skipped;
		// Sections that overlap could add up to far more than the file holds.
		total += packed.size;
		if (ch_elf_bytes(file, 0, total) &&
		    packed.packing.ch_size <= ALWAYS_PLAUSIBLE + (uint64_t)MAX_RATIO * packed.size)
			CH_PUSH(&unpacking->sections, packed);
	}
}

static bool decode(const struct packed_section *packed, void *out, size_t size)
{
	if (packed->packing.ch_type == COMPRESS_ZSTD)
		return ZSTD_decompress(out, size, packed->bytes, packed->size) == size;
	if (packed->packing.ch_type != ELFCOMPRESS_ZLIB)
		return false;
	struct libdeflate_decompressor *decoder = libdeflate_alloc_decompressor();
	if (!decoder)
		ch_out_of_memory();
	enum libdeflate_result result =
	    libdeflate_zlib_decompress(decoder, packed->bytes, packed->size, out, size, NULL);
	libdeflate_free_decompressor(decoder);
	return result == LIBDEFLATE_SUCCESS;
}

// A zero byte follows the contents, which ends a string that damage has left open. A size that
// cannot be allocated costs only the section.
static void *unpack_to_memory(const struct packed_section *packed)
{
	size_t size = packed->packing.ch_size;
	char *bytes = calloc(size + 1, 1);
	size_t before_page = -(uintptr_t)bytes % PAGE;
	if (bytes && size >= CH_LEAST_CACHED)
		madvise(bytes + before_page, (size - before_page) / PAGE * PAGE, MADV_HUGEPAGE);
	if (bytes && decode(packed, bytes, size))
		return bytes;
	free(bytes);
	return NULL;
}

// dwz and objcopy change a file's sections and keep its build-id, so that alone is not enough.
static struct ch_cache_entry *entry_for(const struct unpacking *unpacking,
                                        struct packed_section *packed)
{
	size_t size = packed->packing.ch_size;
	if (!unpacking->cache.folder || !unpacking->id.size || size < CH_LEAST_CACHED)
		return NULL;
	packed->has_checksum = true;
	packed->checksum = libdeflate_crc32(packed->packing.ch_type, packed->bytes, packed->size);
	if (size + CH_CACHE_TRAILER > unpacking->cache.limit)
		return NULL;
	CH_AUTO_FREE char *name = ch_format("%zx-%08x", packed->size, packed->checksum);
	return ch_cache_entry_create(
	    unpacking->cache, (struct ch_cache_key){CH_CACHE_SECTION, unpacking->id, name}, size);
}

static bool has_unpacked_size(void *context, struct ch_cache_piece content)
{
	return content.size == ((const struct packed_section *)context)->packing.ch_size;
}

static void unpack_task(void *context, size_t index)
{
	const struct unpacking *unpacking = context;
	struct packed_section *packed = &unpacking->sections.items[index];
	CH_AUTO(ch_cache_entry) *entry = entry_for(unpacking, packed);
	if (entry && ch_cache_find(entry, has_unpacked_size, packed, &packed->cached)) {
		// Most pages are not read again.
		madvise(packed->cached.bytes, packed->cached.size, MADV_DONTNEED);
		return;
	}
	packed->buffer = unpack_to_memory(packed);
	struct ch_cache_piece content = {packed->buffer, packed->packing.ch_size};
	// The kernel can take back the pages of a file, and shares them between runs.
	if (entry && packed->buffer && ch_cache_store(entry, &content, 1, &packed->cached))
		free(CH_MOVE(packed->buffer));
}

static int largest_first(const void *left, const void *right)
{
	const struct packed_section *a = left, *b = right;
	return CH_COMPARE(b->size, a->size);
}

void ch_sections_unpack(struct ch_elf *file, unsigned jobs, struct ch_cache_options cache)
{
	struct unpacking unpacking = {.id = ch_elf_shared_debug_id(file), .cache = cache};
	list_packed(file, &unpacking);
	CH_SORT(&unpacking.sections, largest_first);
	unsigned large = 0;
	CH_FOR_EACH (packed, &unpacking.sections)
		large += packed->size >= WORTH_A_THREAD;
	ch_parallel_for(CH_MIN(jobs, large), unpacking.sections.count, unpack_task, &unpacking);
	CH_FOR_EACH (packed, &unpacking.sections) {
		if (packed->buffer)
			CH_PUSH(&file->buffers, packed->buffer);
		if (packed->cached.bytes)
			CH_PUSH(&file->mappings, packed->cached);
		void *contents = packed->buffer ? packed->buffer : packed->cached.bytes;
		packed->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		if (!contents || !gelf_update_shdr(packed->section, &packed->header))
			continue;
		set_contents(packed->section, contents, packed->packing.ch_size);
		if (packed->has_checksum)
			ch_map_at(&file->packed_checksums, elf_ndxscn(packed->section))->number =
			    ch_key_pair(1, packed->checksum);
	}
	CH_ARRAY_RELEASE(&unpacking.sections);
}

struct stretch {
	const char *bytes; // NULL if the checksum is known
	size_t size;
	uint64_t checksum;
};

static void checksum_task(void *context, size_t index)
{
	struct stretch *stretch = (struct stretch *)context + index;
	if (stretch->bytes)
		stretch->checksum = libdeflate_crc32(0, stretch->bytes, stretch->size);
}

// libdw knows these by several prefixes. "debug_str" stands for the table of offsets too.
static bool holds_dies_or_names(const char *name)
{
	static const char *const stems[] = {"debug_info", "debug_types", "debug_abbrev", "debug_str",
	                                    "debug_line_str"};
	for (size_t i = 0; i < CH_LENGTH(stems); i++) {
		if (strstr(name, stems[i]))
			return true;
	}
	return false;
}

uint64_t ch_sections_hash_dies(const struct ch_elf *file, unsigned jobs)
{
	CH_ARRAY(struct stretch) stretches = {0};
	CH_AUTO_MAP seen = {0}; // libdw reads only the first section of a name
	uint64_t hash = 0;
	GElf_Shdr header;
	Elf_Scn *section = NULL;
	for (const char *name; (name = next_section(file, &section, &header));) {
		const Elf_Data *data = holds_dies_or_names(name) ? elf_getdata(section, NULL) : NULL;
		if (!data || !data->d_buf || !ch_map_add(&seen, ch_hash_text(name)))
			continue;
		hash = ch_hash_pair(hash + data->d_size, ch_hash_text(name));
		uint64_t known = ch_map_get(&file->packed_checksums, elf_ndxscn(section)).number;
		if (known)
			CH_PUSH(&stretches, (struct stretch){.checksum = known});
		for (size_t at = 0; !known && at < data->d_size; at += HASHED_AT_ONCE)
			CH_PUSH(&stretches,
			        (struct stretch){.bytes = (const char *)data->d_buf + at,
			                         .size = CH_MIN(data->d_size - at, HASHED_AT_ONCE)});
	}
	ch_parallel_for(jobs, stretches.count, checksum_task, stretches.items);
	CH_FOR_EACH (stretch, &stretches)
		hash = ch_hash_pair(hash, stretch->checksum);
	CH_ARRAY_RELEASE(&stretches);
	return hash;
}

bool ch_sections_need_joining(const struct ch_elf *file)
{
	CH_AUTO_MAP seen = {0};
	GElf_Shdr header;
	GElf_Chdr packing;
	Elf_Scn *section = NULL;
	for (const char *name; (name = next_debug_section(file, &section, &header));) {
		if (is_zstd(section, &header, &packing) ||
		    !ch_map_add(&seen, ch_hash_bytes(name, strlen(name))))
			return true;
	}
	return false;
}

// Adds the name to the table of names, which starts with an empty one.
static Elf_Scn *add_section(Elf *out, const char *name, uint32_t type, struct ch_text *names)
{
	GElf_Shdr header = {.sh_name = names->length, .sh_type = type, .sh_addralign = 1};
	ch_text_add_bytes(names, name, strlen(name) + 1);
	Elf_Scn *section = elf_newscn(out);
	return section && gelf_update_shdr(section, &header) ? section : NULL;
}

static bool append(Elf_Scn *section, void *bytes, size_t size)
{
	Elf_Data *data = elf_newdata(section);
	if (data)
		*data = (Elf_Data){bytes, ELF_T_BYTE, EV_CURRENT, size, 0, 1};
	return data;
}

static bool write_joined(const struct ch_elf *file, Elf *out)
{
	GElf_Ehdr model;
	if (!out || !gelf_getehdr(file->elf, &model) || !gelf_newehdr(out, gelf_getclass(file->elf)))
		return false;
	CH_AUTO_TEXT names = {0};
	ch_text_add_bytes(&names, "", 1);
	Elf_Scn *table = add_section(out, ".shstrtab", SHT_STRTAB, &names), *section = NULL;
	CH_AUTO_MAP by_name = {0};
	GElf_Shdr header;
	uint64_t total = 0;
	for (const char *name; (name = next_debug_section(file, &section, &header));) {
		// Sections that overlap could add up to far more than the file holds.
		total += header.sh_size;
		if (!ch_elf_bytes(file, 0, total) ||
		    (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
			return false;
		union ch_value *joined = ch_map_at(&by_name, ch_hash_bytes(name, strlen(name)));
		if (!joined->pointer)
			joined->pointer = add_section(out, name, SHT_PROGBITS, &names);
		Elf_Data *data = elf_getdata(section, NULL);
		if (!data || !append(joined->pointer, data->d_buf, data->d_size))
			return false;
	}
	model.e_shstrndx = elf_ndxscn(table);
	model.e_phnum = model.e_phoff = 0;
	return append(table, names.bytes, names.length) && gelf_update_ehdr(out, &model) &&
	       elf_update(out, ELF_C_WRITE) > 0;
}

int ch_sections_join(struct ch_elf *file)
{
	ch_sections_unpack(file, 1, (struct ch_cache_options){0});
	int fd = memfd_create("dwo", MFD_CLOEXEC);
	if (fd < 0)
		return -1;
	Elf *out = elf_begin(fd, ELF_C_WRITE, NULL);
	bool is_written = write_joined(file, out);
	elf_end(out);
	if (is_written)
		return fd;
	close(fd);
	return -1;
}
