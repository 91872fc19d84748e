// A tcache is itself an allocated chunk: a count for each bin, then each bin's first link. One that
// holds anything proves itself, since its lists have the stated lengths and their chunks the right
// sizes and key. An empty tcache looks like any zeroed block of its size, and is known by the
// thread-local that points at it; failing that, by being the first chunk of its arena.
//
// A thread that ends clears that thread-local, and then empties the bins in order without touching
// their counts. Meanwhile the first bins have no head, and the next one's list is short.
#include "heapwalk/glibc/tcache.h"

#include "heapwalk/glibc/damage.h"
#include "heapwalk/glibc/tls.h"

#include <inttypes.h>

enum {
	SMALL_BINS = 64,
	MOST_BINS = 76,
	MOST_ODD_BINS = 8,
	USUAL_SLOTS = 7,
	SPARE_STEPS = 1 << 22,
	KEY_STEPS = 1 << 27
};

static const struct shape {
	unsigned bins, count_size;
	bool counts_down; // the counts are of free slots
} shapes[] = {{SMALL_BINS, 2, false}, {MOST_BINS, 2, true}, {SMALL_BINS, 1, false}};

struct tcache {
	struct ch_glibc_block block;
	uint64_t address;
	const struct shape *shape;
	uint64_t counts[MOST_BINS], heads[MOST_BINS];
	unsigned used_bins, odd_bins; // an odd bin has a count or a head, but not both
	unsigned first_used;          // or the number of bins
	unsigned drained_bins; // the odd ones before that, if an ending thread could have left them
};

// What its lists turned out to hold.
struct verdict {
	unsigned sound_bins, miscounted_bins, broken_bins;
	uint64_t stray;
	bool is_plain;
	bool is_first_short; // that list is one of the miscounted
	struct ch_glibc_list_end ends[MOST_BINS];
};

struct finder {
	struct ch_glibc *glibc;
	const struct ch_glibc_params *params;
	const struct shape *shape; // NULL until known
	ch_glibc_trail trail;
	ch_glibc_words proven;
	bool is_in_use;  // a thread-local points at the one that is being accepted
	bool is_parents; // and a fork left that thread behind
	struct ch_map is_proven, draining, wrong_keys;
	int64_t budget;     // of steps for proofs, since any number of look-alikes can share long lists
	int64_t key_budget; // of words searched for keys
};

static uint64_t struct_size(const struct ch_glibc *glibc, const struct shape *shape)
{
	return shape->bins * (shape->count_size + glibc->layout.word);
}

// The block of a tcache is less than this much larger than the structure. A low mmap threshold
// gives it a page of its own, and builds that count down round its size up twice.
static uint64_t slack(const struct ch_glibc *glibc, const struct ch_glibc_region *region,
                      const struct shape *shape)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	return region->arena ? layout->min_chunk + shape->counts_down * layout->alignment
	                     : layout->page;
}

static bool read_tcache(const struct finder *finder, struct ch_glibc_block block,
                        const struct shape *shape, struct tcache *out)
{
	const struct ch_glibc *glibc = finder->glibc;
	uint8_t bytes[MOST_BINS * (2 + sizeof(uint64_t))];
	if (!block.region ||
	    ch_glibc_block_size(block) - struct_size(glibc, shape) >= slack(glibc, block.region, shape))
		return false;
	out->block = block;
	out->shape = shape;
	out->address = block.region->blocks.live.address[block.index];
	out->used_bins = out->odd_bins = 0;
	if (!ch_memory_read(glibc->memory, out->address, struct_size(glibc, shape), bytes))
		return false;

	// Without malloc_par, the last bin stands for an empty one: it is for chunks of megabytes.
	uint64_t slots = finder->params->has_tcache ? finder->params->tcache_count
	                                            : ch_load(bytes + 2 * (MOST_BINS - 1), 2);
	const uint8_t *heads = bytes + shape->bins * shape->count_size;
	for (unsigned bin = 0; bin < shape->bins; bin++) {
		uint64_t count = ch_load(bytes + bin * shape->count_size, shape->count_size);
		out->counts[bin] = shape->counts_down ? slots - count : count;
		out->heads[bin] = ch_load(heads + bin * glibc->layout.word, glibc->layout.word);
		out->used_bins += out->heads[bin] != 0;
		out->odd_bins += !out->counts[bin] != !out->heads[bin];
	}
	uint64_t most = CH_MAX(finder->params->tcache_count, USUAL_SLOTS);
	unsigned bin = 0, drained = 0;
	bool could_be_drained = true;
	for (; bin < shape->bins && !out->heads[bin]; bin++) {
		drained += out->counts[bin] != 0;
		could_be_drained &= out->counts[bin] <= most;
	}
	out->first_used = bin;
	out->drained_bins = could_be_drained ? drained : 0;
	return true;
}

static struct ch_range bin_sizes(const struct ch_glibc_layout *layout, unsigned bin)
{
	uint64_t size = layout->min_chunk + CH_MIN(bin, SMALL_BINS - 1) * layout->alignment;
	size -= layout->word;
	return bin < SMALL_BINS ? (struct ch_range){size, size + 1}
	                        : (struct ch_range){size + 1, UINT64_MAX};
}

// Whether libc's data holds the value, as it holds the process-wide key; or is lost.
static bool could_be_the_key(struct finder *finder, uint64_t key)
{
	const struct ch_glibc *glibc = finder->glibc;
	bool is_pointer = glibc->layout.word == 8 && ch_memory_segment(glibc->memory, key);
	if (key == glibc->tcache_key || key <= UINT16_MAX || is_pointer)
		return key && key == glibc->tcache_key;
	if (finder->key_budget < 0 || ch_map_get(&finder->wrong_keys, key).number)
		return false;
	CH_FOR_EACH (arena, &glibc->arenas) {
		if (!arena->is_main)
			continue;
		struct ch_glibc_scan scan = {.rest = ch_glibc_data_around(glibc, arena->address),
		                             .stride = glibc->layout.word};
		if (!arena->address || ch_walk_is_missing(glibc->walk, scan.rest.end - glibc->layout.word))
			return true;
		for (; ch_glibc_scan_next(glibc, &scan); finder->key_budget--) {
			if (scan.word == key)
				return true;
		}
	}
	ch_map_add(&finder->wrong_keys, key);
	return false;
}

// The key that its chunks carry: the tcache's address or a random number. 0 if they carry none.
static uint64_t find_key(struct finder *finder, const struct tcache *tcache)
{
	const struct ch_glibc *glibc = finder->glibc;
	for (unsigned bin = 0; bin < tcache->shape->bins; bin++) {
		struct ch_glibc_block first = ch_glibc_block_at(glibc, tcache->heads[bin]);
		if (!first.region || tcache->counts[bin] == 0 ||
		    !ch_range_contains(bin_sizes(&glibc->layout, bin), ch_glibc_block_size(first)))
			continue;
		uint64_t key = ch_glibc_word(glibc, tcache->heads[bin] + glibc->layout.word);
		if (key == tcache->address || could_be_the_key(finder, key))
			return key;
	}
	return 0;
}

// malloc does not need the keys, so a write after free may have changed one. In a tcache that is
// known to be real, a list of the right length is believed without them.
static struct ch_glibc_list_end follow_bin(struct finder *finder, const struct tcache *tcache,
                                           unsigned bin, uint64_t key, bool is_sure)
{
	struct ch_glibc_list list = {.head = tcache->heads[bin],
	                             .sizes = bin_sizes(&finder->glibc->layout, bin)};
	if (is_sure) {
		size_t before = finder->trail.count;
		struct ch_glibc_list_end end = ch_glibc_follow_list(finder->glibc, &list, &finder->trail);
		// Protected links, and the head, do not lead to blocks of the right size by chance.
		if (!end.is_plain || end.length == 1 || (end.is_clean && end.length == tcache->counts[bin]))
			return end;
		ch_glibc_take_back(&finder->trail, before);
	}
	list.key = key;
	return ch_glibc_follow_list(finder->glibc, &list, &finder->trail);
}

// Marks what its lists lead to, and leaves that on the trail.
static struct verdict follow_bins(struct finder *finder, const struct tcache *tcache, uint64_t key,
                                  bool is_sure)
{
	struct verdict verdict = {0};
	finder->trail.count = 0;
	for (unsigned bin = 0; bin < tcache->shape->bins; bin++) {
		struct ch_glibc_list_end end = follow_bin(finder, tcache, bin, key, is_sure);
		verdict.ends[bin] = end;
		if (!end.is_clean) {
			verdict.broken_bins++;
			verdict.stray = end.stray;
		} else if (end.length != tcache->counts[bin]) {
			verdict.miscounted_bins++;
			verdict.is_first_short |= bin == tcache->first_used && end.length < tcache->counts[bin];
		} else if (end.length) {
			verdict.is_plain = end.is_plain && (verdict.is_plain || !verdict.sound_bins);
			verdict.sound_bins++;
		}
	}
	return verdict;
}

// Whether all that is amiss in it is what the end of its thread would do.
static bool is_draining(const struct tcache *tcache, const struct verdict *verdict)
{
	return verdict->miscounted_bins && !verdict->broken_bins &&
	       verdict->miscounted_bins == tcache->drained_bins + verdict->is_first_short;
}

static bool proves_itself(struct finder *finder, const struct tcache *tcache)
{
	if (!tcache->used_bins || tcache->odd_bins - tcache->drained_bins > MOST_ODD_BINS ||
	    finder->budget < 0)
		return false;
	// Only the first builds with a tcache have no key, and they have one-byte counts.
	uint64_t key = find_key(finder, tcache);
	bool may_lack_key = tcache->shape->count_size == 1 && !finder->params->has_huge_page_fields &&
	                    (finder->params->has_tcache || !finder->params->extent.end);
	if (!key && !may_lack_key)
		return false;
	struct verdict verdict = follow_bins(finder, tcache, key, false);
	finder->budget -= finder->trail.count;
	ch_glibc_take_back(&finder->trail, 0);
	bool is_random = key && key != tcache->address;
	bool drains = is_draining(tcache, &verdict);
	bool is_plain =
	    verdict.sound_bins ? verdict.is_plain : verdict.ends[tcache->first_used].is_plain;
	if (!(verdict.sound_bins || (drains && key)) || (is_random && is_plain) ||
	    (!key && !drains && verdict.broken_bins + verdict.miscounted_bins))
		return false;
	if (drains)
		ch_map_add(&finder->draining, tcache->address);
	if (is_random)
		finder->glibc->tcache_key = key;
	return true;
}

// In a dump that is cut short, none of its lists may be whole. Counts and heads that agree must do.
static bool has_lost_its_lists(struct finder *finder, const struct tcache *tcache)
{
	const struct ch_glibc *glibc = finder->glibc;
	if (!tcache->used_bins || tcache->odd_bins || finder->budget < 0)
		return false;
	uint64_t most = CH_MAX(finder->params->tcache_count, USUAL_SLOTS);
	for (unsigned bin = 0; bin < tcache->shape->bins; bin++) {
		uint64_t head = tcache->heads[bin];
		if (head && (tcache->counts[bin] > most || head % glibc->layout.alignment ||
		             !ch_memory_segment(glibc->memory, head)))
			return false;
	}
	struct verdict verdict = follow_bins(finder, tcache, find_key(finder, tcache), true);
	finder->budget -= finder->trail.count;
	ch_glibc_take_back(&finder->trail, 0);
	return verdict.broken_bins && !verdict.miscounted_bins &&
	       ch_walk_is_missing(glibc->walk, verdict.stray);
}

// The first block from this one on that has such a size, or else the count.
static size_t next_of_size(const struct ch_blocks *blocks, size_t at, uint32_t least,
                           uint32_t spread)
{
	enum {
		GROUP = 32 // which the compiler tests at once
	};
	for (; at + GROUP <= blocks->count; at += GROUP) {
		uint32_t found = 0;
		for (size_t i = 0; i < GROUP; i++)
			found |= blocks->size[at + i] - least < spread;
		if (found)
			break;
	}
	while (at < blocks->count && blocks->size[at] - least >= spread)
		at++;
	return at;
}

static void find_proven(struct finder *finder, const struct shape *shape,
                        bool (*proves)(struct finder *, const struct tcache *))
{
	struct ch_glibc *glibc = finder->glibc;
	uint32_t least = struct_size(glibc, shape);
	CH_FOR_EACH (region, &glibc->regions) {
		const struct ch_blocks *blocks = &region->blocks.live;
		uint32_t spread = slack(glibc, region, shape);
		for (size_t i = 0; (i = next_of_size(blocks, i, least, spread)) < blocks->count; i++) {
			struct tcache tcache;
			if (region->use[i] != CH_GLIBC_LIVE ||
			    !read_tcache(finder, (struct ch_glibc_block){region, i}, shape, &tcache) ||
			    !proves(finder, &tcache))
				continue;
			finder->shape = shape;
			CH_PUSH(&finder->proven, tcache.address);
			ch_map_add(&finder->is_proven, tcache.address);
		}
	}
}

// Reads the block as the process's shape of tcache or, while that is unknown, as the first that
// fits.
static bool read_any(const struct finder *finder, uint64_t address, struct tcache *out)
{
	struct ch_glibc_block block = ch_glibc_block_at(finder->glibc, address);
	if (finder->shape)
		return read_tcache(finder, block, finder->shape, out);
	bool fits = false;
	for (size_t i = CH_LENGTH(shapes); i-- > 0;) {
		struct tcache tcache;
		if (read_tcache(finder, block, &shapes[i], &tcache) &&
		    (!fits || tcache.odd_bins <= out->odd_bins)) {
			*out = tcache;
			fits = true;
		}
	}
	return fits;
}

static unsigned rate(void *context, uint64_t value)
{
	struct finder *finder = context;
	struct tcache tcache;
	// What points at one that is being emptied is more likely a stack slot.
	if (ch_map_get(&finder->is_proven, value).number)
		return ch_map_get(&finder->draining, value).number ? 1 : CH_GLIBC_CERTAIN;
	if (!read_any(finder, value, &tcache) || tcache.odd_bins > MOST_ODD_BINS)
		return 0;
	// Counts of free slots mark an empty one. In a block of text, every bin only seems to be used.
	bool is_marked = tcache.shape->counts_down && finder->params->tcache_count &&
	                 tcache.used_bins <= MOST_ODD_BINS && !tcache.drained_bins;
	return is_marked ? CH_GLIBC_CERTAIN / 2 : 1;
}

static bool is_head(const struct tcache *tcache, uint64_t address)
{
	for (unsigned bin = 0; bin < tcache->shape->bins; bin++) {
		if (tcache->heads[bin] == address)
			return true;
	}
	return false;
}

// The trail holds the tcache's blocks. Every build with two-byte counts has keys.
static void check_keys(struct finder *finder, const struct tcache *tcache, uint64_t key)
{
	struct ch_glibc *glibc = finder->glibc;
	if (!key && tcache->shape->count_size == 1)
		return;
	CH_FOR_EACH (block, &finder->trail) {
		uint64_t address = block->region->blocks.live.address[block->index], word;
		if (ch_memory_word(glibc->memory, address + glibc->layout.word, &word) &&
		    (!key || word != key) && word != tcache->address && !could_be_the_key(finder, word) &&
		    finder->key_budget >= 0 && !(finder->is_parents && is_head(tcache, address)))
			ch_glibc_blame_word(glibc, NULL, address, 1,
			                    "the key of a free block in a tcache is overwritten",
			                    "the key that marks it as free");
	}
}

// A tcache has no lock, and a count changes an instruction or two before or after its list.
static bool is_caught_in_a_call(const struct finder *finder, const struct tcache *tcache,
                                const struct verdict *verdict)
{
	if (verdict->broken_bins || verdict->miscounted_bins != 1)
		return false;
	for (unsigned bin = 0; bin < tcache->shape->bins; bin++) {
		if (verdict->ends[bin].length + 1 - tcache->counts[bin] > 2)
			return false;
	}
	return finder->is_parents || ch_glibc_is_any_thread_interrupted(finder->glibc);
}

static void report_bins(struct finder *finder, const struct tcache *tcache,
                        const struct verdict *verdict)
{
	struct ch_glibc *glibc = finder->glibc;
	// The lists are whole in both cases, so no block is missing.
	bool is_ending = !finder->is_in_use && is_draining(tcache, verdict);
	if (is_ending || is_caught_in_a_call(finder, tcache, verdict)) {
		ch_warn(glibc->walk->warnings, CH_WARNING_HEAP_IN_FLUX,
		        "glibc: a thread was %s the tcache at %#" PRIx64
		        "; the block that it had in hand may count as live",
		        is_ending ? "ending, and emptying" : "changing", tcache->address);
		return;
	}
	uint64_t heads = tcache->address + tcache->shape->bins * tcache->shape->count_size;
	for (unsigned bin = 0; bin < tcache->shape->bins; bin++) {
		struct ch_glibc_list_end end = verdict->ends[bin];
		if (!end.is_clean)
			ch_glibc_blame_list(glibc, NULL, heads + bin * glibc->layout.word, end);
		else if (finder->is_in_use && end.last && end.length + 1 < tcache->counts[bin])
			ch_glibc_blame_word(glibc, NULL, end.last, 0, "a tcache list ends before its count",
			                    "a link to another free block");
		else if (end.length != tcache->counts[bin])
			ch_glibc_report(glibc, NULL, CH_GLIBC_CHANGING, tcache->address, "the tcache");
	}
}

// `is_sure` is false for one that may be the program's copy of another.
static void accept(struct finder *finder, uint64_t address, bool is_sure)
{
	struct ch_glibc *glibc = finder->glibc;
	struct tcache tcache = {0};
	if (!read_any(finder, address, &tcache) ||
	    tcache.block.region->use[tcache.block.index] != CH_GLIBC_LIVE)
		return;
	uint64_t key = find_key(finder, &tcache);
	struct verdict verdict = follow_bins(finder, &tcache, key, is_sure);
	struct ch_glibc_block stray = ch_glibc_block_at(glibc, verdict.stray);
	if (!is_sure && stray.region && stray.region->use[stray.index] == CH_GLIBC_CACHED &&
	    verdict.sound_bins < verdict.broken_bins) {
		ch_glibc_take_back(&finder->trail, 0);
		return;
	}
	ch_glibc_set_use(tcache.block, CH_GLIBC_OWN);
	ch_map_add(&glibc->tcaches, address);
	// A lone null link may also be a protected one that the program has zeroed.
	if (verdict.sound_bins && !glibc->plain_linking && !glibc->safe_linking &&
	    (!verdict.is_plain || key || tcache.shape->count_size == 1))
		*(verdict.is_plain ? &glibc->plain_linking : &glibc->safe_linking) = true;
	report_bins(finder, &tcache, &verdict);
	if (finder->is_in_use)
		check_keys(finder, &tcache, key);
}

static void accept_first_chunks(struct finder *finder)
{
	struct ch_glibc *glibc = finder->glibc;
	CH_FOR_EACH (region, &glibc->regions) {
		const struct ch_glibc_arena *arena = region->arena;
		uint64_t address = region->first + glibc->layout.header;
		struct tcache tcache;
		if (arena &&
		    (!arena->address || ch_range_contains(region->extent, arena->address) ||
		     region->extent.start == arena->params.sbrk_base) &&
		    read_any(finder, address, &tcache) && !tcache.odd_bins)
			accept(finder, address, true);
	}
}

// A minidump is partial when it leaves any memory out, though it may have every thread's own.
static bool may_lack_thread_locals(const struct ch_process *process)
{
	bool lacks = false;
	CH_FOR_EACH (warning, &process->warnings)
		lacks |= strcmp(warning->code, CH_WARNING_MISSING_MEMORY) != 0;
	uint64_t word;
	CH_FOR_EACH (thread, &process->threads)
		lacks |= !ch_memory_word(&process->memory, thread->thread_pointer, &word);
	return process->partial && lacks;
}

void ch_glibc_read_tcaches(struct ch_glibc *glibc)
{
	struct finder finder = {.glibc = glibc,
	                        .params = &glibc->arenas.items[0].params,
	                        .budget = SPARE_STEPS,
	                        .key_budget = KEY_STEPS};
	CH_FOR_EACH (arena, &glibc->arenas) {
		if (arena->params.extent.end && !arena->params.has_tcache &&
		    !arena->params.has_huge_page_fields)
			return;
	}
	CH_FOR_EACH (region, &glibc->regions)
		finder.budget += region->blocks.live.count;
	for (size_t i = 0; i < CH_LENGTH(shapes) && !finder.shape; i++)
		find_proven(&finder, &shapes[i], proves_itself);
	for (size_t i = 0; i < CH_LENGTH(shapes) && may_lack_thread_locals(glibc->process); i++) {
		if (!finder.shape || finder.shape == &shapes[i])
			find_proven(&finder, &shapes[i], has_lost_its_lists);
	}

	ch_glibc_words pointed_at = {0}, parents = {0};
	bool has_thread_local = ch_glibc_read_thread_local(glibc, rate, &finder, &pointed_at, &parents);
	finder.is_in_use = true;
	CH_FOR_EACH (address, &pointed_at)
		accept(&finder, *address, true);
	finder.is_parents = true;
	CH_FOR_EACH (address, &parents)
		accept(&finder, *address, true);
	finder.is_in_use = finder.is_parents = false;
	if (!has_thread_local || may_lack_thread_locals(glibc->process))
		accept_first_chunks(&finder);
	CH_FOR_EACH (address, &finder.proven)
		accept(&finder, *address, false);

	CH_ARRAY_RELEASE(&pointed_at);
	CH_ARRAY_RELEASE(&parents);
	ch_map_release(&finder.draining);
	CH_ARRAY_RELEASE(&finder.trail);
	CH_ARRAY_RELEASE(&finder.proven);
	ch_map_release(&finder.is_proven);
	ch_map_release(&finder.wrong_keys);
}
