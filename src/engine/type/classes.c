#include "src/engine/type/classes.h"

#include "src/engine/type/edges.h"

#include <elf.h>
#include <inttypes.h>

enum {
	WORDS_READ = 32,
	WORDS_COMPARED = 8,
	LARGEST_EXACT = 4096, // above this, the sizes of reached blocks are told only roughly
	SMALLEST_PLAIN =
	    128, // below this, blocks of zeros that are nearly of one size are not one kind
};

// It has no padding, and is hashed whole.
struct class_key {
	uint64_t size;
	const struct ch_module *module; // that it points into, or NULL
	const char *symbol;             // that it points to, or NULL
	uint32_t pattern;               // of its first words, if it is unreached
	uint32_t reading;
	uint64_t is_unreached;
};

struct classifier {
	struct ch_scanner *scanner;
	const struct ch_process *process;
	const struct ch_module *loader;
	struct ch_map symbols; // by address; the classifier stands for none
	struct ch_map types;   // by the hash of a key
	struct ch_map by_name; // and reading
	struct ch_map seen;    // the keys of unreached blocks
};

// The allocator leaves pointers into the C library in every block that it has had on a list.
static const struct ch_module *module_at(const struct classifier *classifier, uint64_t value)
{
	const struct ch_module *module =
	    value >= CH_LOWEST_ADDRESS ? ch_process_module(classifier->process, value) : NULL;
	return module && module != classifier->loader && !ch_module_is_c_library(module) ? module
	                                                                                 : NULL;
}

static const char *symbol_at(struct classifier *classifier, uint64_t address)
{
	union ch_value *known = ch_map_at(&classifier->symbols, address);
	if (!known->constant) {
		const char *name = ch_symbols_name_at(classifier->scanner->catalog->symbols, address);
		known->constant = name ? (const void *)name : classifier;
	}
	return known->constant == classifier ? NULL : known->constant;
}

static struct class_key key_of(struct classifier *classifier, ch_block block)
{
	const struct ch_scanner *scanner = classifier->scanner;
	struct ch_hit hit = ch_index_block(scanner->index, block);
	struct class_key key = {.size = hit.size,
	                        .reading = ch_arrival_of(scanner->graph, block).type,
	                        .is_unreached = scanner->graph->entries[block].is_unreached};
	uint64_t count = CH_MIN(hit.size / scanner->word, WORDS_READ);
	const uint8_t *bytes = ch_index_bytes(scanner->index, hit.start, count * scanner->word);
	for (uint64_t i = 0; bytes && i < count; i++) {
		uint64_t value = ch_load(bytes + i * scanner->word, scanner->word);
		if (!value)
			continue;
		bool is_compared = key.is_unreached && i < WORDS_COMPARED;
		if (ch_index_starting_at(scanner->index, value) != CH_NO_BLOCK) {
			key.pattern |= is_compared << (2 * i % 32);
			continue;
		}
		key.pattern |= 2U * is_compared << (2 * i % 32);
		const struct ch_module *module = key.symbol ? NULL : module_at(classifier, value);
		key.symbol = module ? symbol_at(classifier, value) : key.symbol;
		key.module = module && (key.symbol || !key.module) ? module : key.module;
	}
	return key;
}

static uint64_t hash_of(struct class_key key)
{
	return ch_hash_bytes(&key, sizeof(key));
}

// An allocator may hand out a larger block than usual, rather than leave a useless remainder.
static uint64_t usual_size(const struct classifier *classifier, struct class_key key)
{
	const struct ch_allocator *allocator = classifier->scanner->index->sole_allocator;
	uint64_t size = key.size, step = 2 * classifier->scanner->word;
	if (!allocator || !allocator->rare_slack || size <= step ||
	    (!key.pattern && size < SMALLEST_PLAIN))
		return size;
	key.size -= step;
	if (!ch_map_get(&classifier->seen, hash_of(key)).number)
		return size;
	// A whole run of sizes is not one struct's.
	key.size -= step;
	return ch_map_get(&classifier->seen, hash_of(key)).number ? size : size - step;
}

static char *name_of(const struct class_key *key)
{
	const char *file = key->module ? ch_base_name(key->module->path) : NULL;
	if (key->symbol)
		return ch_format("block that points to %s in %s", key->symbol, file);
	CH_AUTO_FREE char *sized = key->is_unreached || key->size <= LARGEST_EXACT
	                               ? ch_format("%" PRIu64 "-byte block", key->size)
	                               : ch_format("block of %" PRIu64 " to %" PRIu64 " KiB",
	                                           key->size >> 11, key->size >> 10);
	return file ? ch_format("%s that points into %s", sized, file) : CH_MOVE(sized);
}

static uint32_t add_type(struct classifier *classifier, const struct class_key *key)
{
	struct ch_scanner *scanner = classifier->scanner;
	struct ch_type_catalog *catalog = scanner->catalog;
	struct ch_block_type type = scanner->graph->types.items[key->reading];
	CH_AUTO_FREE char *name = name_of(key);
	type.class = ch_names_add_safe(catalog->names, name);
	union ch_value *known = ch_map_at(&classifier->by_name, ch_key_pair(type.class, key->reading));
	if (known->number)
		return known->number;
	if (key->module && ch_symbols_survey(catalog->symbols, key->module) != CH_DEBUG_DWARF)
		type.library = ch_names_add_safe(catalog->names, ch_base_name(key->module->path));
	CH_PUSH(&scanner->graph->types, type);
	return known->number = scanner->graph->types.count - 1;
}

static uint32_t type_of(struct classifier *classifier, ch_block block)
{
	struct class_key key = key_of(classifier, block);
	if (!key.is_unreached && key.size > LARGEST_EXACT)
		key.size = UINT64_C(2) << (63 - __builtin_clzll(key.size - 1));
	union ch_value *known = ch_map_at(&classifier->types, hash_of(key));
	if (!known->number) {
		key.size = key.is_unreached ? usual_size(classifier, key) : key.size;
		known->number = add_type(classifier, &key);
	}
	return known->number;
}

void ch_classify_untyped(struct ch_scanner *scanner)
{
	struct ch_graph *graph = scanner->graph;
	const struct ch_process *process = scanner->catalog->process;
	struct classifier classifier = {
	    .scanner = scanner,
	    .process = process,
	    .loader = ch_process_module(process, ch_process_auxv(process, AT_BASE))};
	CH_AUTO_FREE bool *is_untyped = ch_alloc(graph->arrivals.count, sizeof(*is_untyped));
	for (size_t i = 0; i < graph->arrivals.count; i++)
		is_untyped[i] = !graph->types.items[graph->arrivals.items[i].type].name;
	for (ch_block block = 0; graph->reached < graph->blocks->count && block < graph->blocks->count;
	     block++) {
		if (graph->entries[block].is_unreached && is_untyped[graph->entries[block].arrival])
			ch_map_add(&classifier.seen, hash_of(key_of(&classifier, block)));
	}
	for (ch_block block = 0; block < graph->blocks->count; block++) {
		struct ch_vertex_entry *entry = &graph->entries[block];
		if (is_untyped[entry->arrival])
			entry->arrival = ch_arrival_for(scanner, graph->arrivals.items[entry->arrival].kind,
			                                type_of(&classifier, block));
	}
	ch_map_release(&classifier.symbols);
	ch_map_release(&classifier.types);
	ch_map_release(&classifier.by_name);
	ch_map_release(&classifier.seen);
}
