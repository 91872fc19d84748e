#include "src/engine/type/classes.h"

#include "base/team.h"
#include "src/engine/type/class_fit.h"
#include "src/engine/type/edges.h"

#include <elf.h>
#include <inttypes.h>

enum {
	BATCH = 4096, // blocks
	BATCHES = 32,
	WORDS_READ = 32,
	WORDS_COMPARED = 6,
	FEWEST_FITTED = 64,   // reached blocks that are worth a search of the DWARF
	LARGEST_EXACT = 4096, // above this, the sizes of reached blocks are told only roughly
	SMALLEST_PLAIN = 128, // below this, zeroed blocks of nearly one size are not one kind
};

struct class_key {
	uint64_t size;
	const struct ch_module *module; // that it points into, or NULL
	const char *symbol;             // that it points to, or NULL
	uint32_t pattern; // which of its first words are pointers, other numbers and zeros
	uint32_t reading;
	bool is_unreached;
};

struct block_class {
	struct class_key key;
	uint32_t number, type;
	uint32_t last_kind, last_arrival; // of its blocks
	uint64_t count;
	struct ch_samples samples;
	const struct ch_type *fit; // or NULL
};

struct classifier {
	struct ch_scanner *scanner;
	const struct ch_process *process;
	const bool *is_untyped; // by arrival
	struct batch *batches;
	size_t first_block;    // of those
	bool *says_nothing;    // by module
	struct ch_map classes; // by the hash of a key
	CH_ARRAY(struct block_class *) all;
	uint32_t first_type;   // that the graph does not have yet
	struct ch_map by_name; // types, by their class and reading
	struct ch_arena arena;
};

static const struct ch_module *module_at(const struct classifier *classifier, uint64_t value)
{
	const struct ch_module *module =
	    value - CH_LOWEST_ADDRESS < classifier->scanner->address_mask &&
	            ch_is_near_module(&classifier->scanner->typer, value)
	        ? ch_process_module(classifier->process, value)
	        : NULL;
	return module && !classifier->says_nothing[module - classifier->process->modules.items] ? module
	                                                                                        : NULL;
}

static struct class_key key_of(struct classifier *classifier, ch_block block)
{
	const struct ch_scanner *scanner = classifier->scanner;
	struct ch_hit hit = ch_index_block(scanner->index, block);
	struct class_key key = {.size = hit.size,
	                        .reading = ch_arrival_of(scanner->graph, block).type,
	                        .is_unreached = scanner->graph->entries[block].is_unreached};
	if (!key.is_unreached && key.size > LARGEST_EXACT)
		key.size = UINT64_C(2) << (63 - __builtin_clzll(key.size - 1));
	const uint64_t word = scanner->word, size = CH_MIN(hit.size, WORDS_READ * word) & -word;
	const uint8_t *bytes = ch_index_bytes(scanner->index, hit.start, size);
	for (uint64_t i = 0; bytes && i * word < size; i++) {
		uint64_t value = ch_load_word(bytes + i * word, word);
		if (!value)
			continue;
		bool is_compared = i < WORDS_COMPARED;
		if (ch_index_starting_at(scanner->index, value) != CH_NO_BLOCK) {
			key.pattern |= is_compared ? 1U << 2 * i : 0;
			continue;
		}
		key.pattern |= is_compared ? 2U << 2 * i : 0;
		const struct ch_module *module = key.symbol ? NULL : module_at(classifier, value);
		key.symbol = module ? ch_symbol_at(&classifier->scanner->typer, value) : key.symbol;
		key.module = module && (key.symbol || !key.module) ? module : key.module;
	}
	return key;
}

static uint64_t hash_of(struct class_key key)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = (2 * key.size + key.is_unreached) * odd + ch_key_pair(key.pattern, key.reading);
	return ((hash * odd + (uintptr_t)key.module) * odd + (uintptr_t)key.symbol);
}

static struct block_class *class_with(const struct classifier *classifier, struct class_key key)
{
	return ch_map_get(&classifier->classes, hash_of(key)).pointer;
}

// An allocator may hand out a larger block than usual, rather than leave a useless remainder. This
// gives the class that such blocks belong with, or the class itself.
static struct block_class *usual_class(const struct classifier *classifier,
                                       struct block_class *class)
{
	const struct ch_allocator *allocator = classifier->scanner->index->sole_allocator;
	struct class_key key = class->key;
	uint64_t step = 2 * classifier->scanner->word;
	if (!allocator || !allocator->rare_slack || key.size <= step ||
	    (!key.pattern && key.size < SMALLEST_PLAIN))
		return class;
	key.size -= step;
	struct block_class *smaller = class_with(classifier, key);
	// A whole run of sizes is not one struct's.
	key.size -= step;
	return smaller && !class_with(classifier, key) ? smaller : class;
}

static char *name_of(struct classifier *classifier, const struct block_class *class)
{
	const struct class_key *key = &class->key;
	const char *file = key->module ? ch_base_name(key->module->path) : NULL;
	if (class->fit)
		return ch_format("block that fits %s",
		                 ch_names_text(classifier->scanner->catalog->names,
		                               ch_catalog_name(classifier->scanner->catalog, class->fit)));
	if (key->symbol)
		return ch_format("block that points to %s in %s", key->symbol, file);
	CH_AUTO_FREE char *sized = key->is_unreached || key->size <= LARGEST_EXACT
	                               ? ch_format("%" PRIu64 "-byte block", key->size)
	                               : ch_format("block of %" PRIu64 " to %" PRIu64 " KiB",
	                                           key->size >> 11, key->size >> 10);
	return file ? ch_format("%s that points into %s", sized, file) : CH_MOVE(sized);
}

static uint32_t type_for(struct classifier *classifier, const struct block_class *class)
{
	struct ch_scanner *scanner = classifier->scanner;
	struct ch_type_catalog *catalog = scanner->catalog;
	const struct class_key *key = &class->key;
	struct ch_block_type type = scanner->graph->types.items[key->reading];
	CH_AUTO_FREE char *name = name_of(classifier, class);
	type.class = ch_names_add_safe(catalog->names, name);
	union ch_value *known = ch_map_at(&classifier->by_name, ch_key_pair(type.class, key->reading));
	if (known->number)
		return known->number;
	if (key->module && !class->fit &&
	    ch_symbols_survey(catalog->symbols, key->module) != CH_DEBUG_DWARF)
		type.library = ch_names_add_safe(catalog->names, ch_base_name(key->module->path));
	CH_PUSH(&scanner->graph->types, type);
	return known->number = scanner->graph->types.count - 1;
}

static struct block_class *class_of(struct classifier *classifier, ch_block block)
{
	struct class_key key = key_of(classifier, block);
	struct block_class *class = class_with(classifier, key);
	if (class)
		return class;
	ch_will_change_shared();
	class = CH_ARENA_NEW(&classifier->arena, struct block_class);
	*class = (struct block_class){.key = key, .number = classifier->all.count};
	CH_PUSH(&classifier->all, class);
	return ch_map_at(&classifier->classes, hash_of(key))->pointer = class;
}

// Until the classes have their names, each is a type of its own.
static void add_to_class(struct classifier *classifier, ch_block block, struct block_class *class)
{
	struct ch_scanner *scanner = classifier->scanner;
	if (class->count++ < CH_CLASS_SAMPLES)
		class->samples.blocks[class->samples.count++] = block;
	struct ch_vertex_entry *entry = &scanner->graph->entries[block];
	const uint32_t kind = scanner->graph->arrivals.items[entry->arrival].kind;
	if (!class->last_arrival || class->last_kind != kind)
		class->last_arrival = ch_arrival_for(scanner, kind, classifier->first_type + class->number);
	class->last_kind = kind;
	entry->arrival = class->last_arrival;
}

// The untyped ones among some blocks.
struct batch {
	_Alignas(CH_CACHE_LINE) struct classifier *classifier;
	CH_ARRAY(struct member {
		struct block_class *class; // NULL if it is new
		ch_block block;
	}) members;
	size_t next;
};

static void look_up_classes(void *context)
{
	struct batch *batch = context;
	for (; batch->next < batch->members.count; batch->next++) {
		struct member *member = &batch->members.items[batch->next];
		member->class = class_of(batch->classifier, member->block);
	}
}

static void fill_batch(void *context, size_t index, unsigned member)
{
	(void)member;
	struct classifier *classifier = context;
	const struct ch_graph *graph = classifier->scanner->graph;
	struct batch *batch = &classifier->batches[index];
	const size_t first = classifier->first_block + index * BATCH;
	batch->classifier = classifier;
	batch->members.count = 0;
	for (size_t block = first, end = CH_MIN(first + BATCH, graph->blocks->count); block < end;
	     block++) {
		if (classifier->is_untyped[graph->entries[block].arrival])
			CH_PUSH(&batch->members, (struct member){NULL, block});
	}
	struct ch_attempts attempts = {0};
	for (batch->next = 0; !ch_attempt(&attempts, look_up_classes, batch); batch->next++)
		continue;
	ch_attempts_release(&attempts);
}

// Threads look up the classes that exist. The blocks then join theirs in the order of addresses.
static void classify_blocks(struct classifier *classifier)
{
	const size_t count = classifier->scanner->graph->blocks->count;
	CH_AUTO(ch_team) *team =
	    ch_team_create(CH_MIN(classifier->scanner->options->jobs, CH_MIN(count / BATCH, BATCHES)));
	struct batch *batches = classifier->batches = ch_alloc_aligned(BATCHES, sizeof(*batches));
	// The first rounds are short, since they make most of the classes.
	for (size_t round = 1; classifier->first_block < count; round = CH_MIN(2 * round, BATCHES)) {
		ch_team_run(team, round, fill_batch, classifier);
		for (const struct batch *batch = batches; batch < batches + round; batch++) {
			CH_FOR_EACH (member, &batch->members)
				add_to_class(classifier, member->block,
				             member->class ? member->class : class_of(classifier, member->block));
		}
		classifier->first_block += round * BATCH;
	}
	for (size_t i = 0; i < BATCHES; i++)
		CH_ARRAY_RELEASE(&batches[i].members);
	free(batches);
}

typedef CH_ARRAY(const struct block_class *) class_list;

// Blocks whose pointers are null where others have them say less, but may be of the same kind.
static const struct ch_type *fit_of_like(struct classifier *classifier,
                                         const struct block_class *class, const class_list *fitted)
{
	const struct ch_type *found = NULL;
	CH_FOR_EACH (other, fitted) {
		if ((*other)->key.size != class->key.size ||
		    (*other)->key.is_unreached != class->key.is_unreached ||
		    (*other)->key.module != class->key.module || (*other)->fit == found ||
		    !ch_samples_allow(classifier->scanner, &class->samples, (*other)->fit))
			continue;
		if (found)
			return NULL;
		found = (*other)->fit;
	}
	return found;
}

static void fit_classes(struct classifier *classifier)
{
	class_list fitted = {0};
	CH_FOR_EACH (each, &classifier->all) {
		struct block_class *class = *each;
		bool is_worth_it = class->key.is_unreached ||
		                   (class->count >= FEWEST_FITTED && class->key.size <= LARGEST_EXACT);
		if (class->key.pattern && is_worth_it)
			class->fit = ch_fit_samples(classifier->scanner, &class->samples);
		if (class->fit)
			CH_PUSH(&fitted, class);
	}
	CH_FOR_EACH (class, &classifier->all) {
		if (!(*class)->fit && (*class)->key.pattern)
			(*class)->fit = fit_of_like(classifier, *class, &fitted);
	}
	CH_ARRAY_RELEASE(&fitted);
}

void ch_classify_untyped(struct ch_scanner *scanner)
{
	struct ch_graph *graph = scanner->graph;
	const struct ch_process *process = scanner->catalog->process;
	// The allocator leaves pointers into the C library in every block that it has had on a list.
	CH_AUTO_FREE bool *says_nothing = ch_alloc(process->modules.count, sizeof(*says_nothing));
	CH_FOR_EACH (module, &process->modules)
		says_nothing[module - process->modules.items] =
		    ch_module_is_c_library(module) ||
		    ch_range_contains(module->extent, ch_process_auxv(process, AT_BASE));
	struct classifier classifier = {.scanner = scanner,
	                                .process = process,
	                                .says_nothing = says_nothing,
	                                .first_type = graph->types.count};
	size_t arrivals = graph->arrivals.count;
	CH_AUTO_FREE bool *is_untyped = ch_alloc(arrivals, sizeof(*is_untyped));
	for (size_t i = 0; i < arrivals; i++)
		is_untyped[i] = !graph->types.items[graph->arrivals.items[i].type].name;
	classifier.is_untyped = is_untyped;
	classify_blocks(&classifier);
	fit_classes(&classifier);
	CH_FOR_EACH (class, &classifier.all)
		(*class)->type =
		    type_for(&classifier, (*class)->fit ? *class : usual_class(&classifier, *class));
	for (struct ch_arrival *arrival = graph->arrivals.items + arrivals;
	     arrival < graph->arrivals.items + graph->arrivals.count; arrival++)
		arrival->type = classifier.all.items[arrival->type - classifier.first_type]->type;
	ch_map_release(&classifier.classes);
	ch_map_release(&classifier.by_name);
	CH_ARRAY_RELEASE(&classifier.all);
	ch_arena_release(&classifier.arena);
}
