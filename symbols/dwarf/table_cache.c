// A table is stored as it lies in memory, and is used in place. Its key covers all that it depends
// on: the sections that DIEs and their names lie in, and the builds of coreheap and libdw.
//
// Hostile DWARF can be given the checksums of other DWARF, so whatever is used as an index or an
// offset is tested too.
#include "symbols/dwarf/table_cache.h"

#include "base/parallel.h"
#include "base/text.h"
#include "symbols/files/context.h"
#include "symbols/files/sections.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <link.h>
#include <stdatomic.h>

// The program comes first, and one of its notes is its build-id.
static int hash_own_notes(struct dl_phdr_info *program, size_t size, void *context)
{
	(void)size;
	uint64_t *hash = context;
	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &program->dlpi_phdr[i];
		// NOLINTNEXTLINE(performance-no-int-to-ptr)
		const char *notes = (const char *)(program->dlpi_addr + header->p_vaddr);
		if (header->p_type == PT_NOTE)
			*hash = ch_hash_pair(*hash, ch_hash_bytes(notes, header->p_filesz));
	}
	return 1;
}

static uint64_t fingerprint(struct ch_image *image)
{
	if (image->fingerprint)
		return image->fingerprint;
	unsigned jobs = CH_MAX(image->symbols->options.jobs, 1);
	uint64_t hash = ch_hash_text(dwfl_version(NULL));
	dl_iterate_phdr(hash_own_notes, &hash);
	hash = ch_hash_pair(hash, ch_sections_hash_dies(ch_image_dwarf_file(image), jobs));
	if (image->shared_dwarf)
		hash = ch_hash_pair(hash, ch_sections_hash_dies(&image->shared_debug, jobs));
	return image->fingerprint = hash;
}

struct ch_cache_entry *ch_table_entry(struct ch_image *image, const char *name)
{
	struct ch_cache_options options = image->symbols->options.cache;
	size_t work = 0;
	CH_FOR_EACH (unit, &image->units)
		work += (*unit)->size;
	// The fingerprint leaves out .dwo files, which can change or be missing one by one.
	if (image->has_skeletons || work < CH_LEAST_CACHED || !options.folder)
		return NULL;
	struct ch_build_id id = ch_elf_build_id(ch_image_dwarf_file(image));
	if (!id.size)
		return NULL;
	CH_AUTO_FREE char *whole = ch_format("%016" PRIx64 "-%s", fingerprint(image), name);
	return ch_cache_entry_create(options, (struct ch_cache_key){CH_CACHE_TABLE, id, whole}, work);
}

// The outlines are one of these for each unit, and then the nodes of each in turn.
struct stored_unit {
	uint32_t node_count, has_simple_names;
};

struct reading {
	const struct ch_image *image;
	const struct stored_unit *units;
	const struct ch_node **nodes; // of each unit
	atomic_bool is_unfit;
};

static void test_nodes(void *context, size_t index)
{
	struct reading *reading = context;
	const struct ch_node *nodes = reading->nodes[index];
	uint32_t size = reading->image->units.items[index]->size;
	bool is_unfit = false;
	for (uint32_t i = 0; i < reading->units[index].node_count; i++)
		is_unfit |= nodes[i].start >= size || nodes[i].parent > i;
	if (is_unfit)
		reading->is_unfit = true;
}

static bool outlines_fit(void *context, struct ch_cache_piece content)
{
	struct reading *reading = context;
	size_t count = reading->image->units.count;
	struct ch_cursor in = ch_cursor_over(content.bytes, content.size);
	reading->units = (const void *)ch_cursor_bytes(&in, count * sizeof(*reading->units));
	for (size_t i = 0; i < count && !in.overrun; i++)
		reading->nodes[i] = (const void *)ch_cursor_bytes(
		    &in, (uint64_t)reading->units[i].node_count * sizeof(struct ch_node));
	reading->is_unfit = in.overrun || in.left;
	if (!reading->is_unfit)
		ch_parallel_for(CH_MAX(reading->image->symbols->options.jobs, 1), count, test_nodes,
		                reading);
	return !reading->is_unfit;
}

bool ch_outlines_find(struct ch_image *image, struct ch_cache_entry *entry)
{
	CH_AUTO_FREE const struct ch_node **nodes = ch_alloc(image->units.count, sizeof(*nodes));
	struct reading reading = {.image = image, .nodes = nodes};
	struct ch_mapped mapping;
	if (!ch_cache_find(entry, outlines_fit, &reading, &mapping))
		return false;
	// Other tables refer to nodes by number, which is the same in an outline that was made here.
	CH_PUSH(&image->cached_tables, mapping);
	for (size_t i = 0; i < image->units.count; i++) {
		struct ch_unit *unit = image->units.items[i];
		if (unit->loaded.nodes)
			continue;
		unit->loaded.nodes = unit->has_cached_nodes = true;
		unit->nodes.items = (struct ch_node *)nodes[i];
		unit->nodes.count = reading.units[i].node_count;
		unit->has_simple_names = reading.units[i].has_simple_names;
	}
	return true;
}

void ch_outlines_store(const struct ch_image *image, struct ch_cache_entry *entry)
{
	size_t count = image->units.count;
	CH_AUTO_FREE struct stored_unit *units = ch_alloc(count, sizeof(*units));
	CH_AUTO_FREE struct ch_cache_piece *pieces = ch_alloc(1 + count, sizeof(*pieces));
	pieces[0] = (struct ch_cache_piece){units, count * sizeof(*units)};
	for (size_t i = 0; i < count; i++) {
		const struct ch_unit *unit = image->units.items[i];
		units[i] = (struct stored_unit){unit->nodes.count, unit->has_simple_names};
		pieces[1 + i] =
		    (struct ch_cache_piece){unit->nodes.items, unit->nodes.count * sizeof(struct ch_node)};
	}
	ch_cache_store(entry, pieces, 1 + count, NULL);
}
