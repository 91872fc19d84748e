// One variable holds the address of the slabs, with the logarithm of a slab's size in its low byte.
// Each CPU's slab starts with a header for each class, `current` and `end`, which count words from
// the slab's start. A table that all CPUs share says where each class begins, and the words from
// there to `current` are its free objects. The kernel restarts a push or a pop that it interrupts,
// so a slab is never half changed.
#include "heapwalk/google_tcmalloc/cached.h"

enum {
	LEAST_SHIFT = 12,
	MOST_SHIFT = 19,
	ALIGNMENT = 4096,
	NEIGHBOURS = 4, // the words after that variable that hold the slabs' other tables
	HEADER = 4,
	MOST_CPUS = 8192,
};

struct slabs {
	uint64_t start, size;
	uint64_t stopped; // a byte for each CPU
	const uint8_t *begins;
};

static uint64_t begin_of(const struct slabs *slabs, uint64_t class)
{
	return ch_load(slabs->begins + 2 * class, 2);
}

// The first class begins after the headers and one word that marks the place.
static bool are_begins(const struct ch_gtc *gtc, const struct slabs *slabs)
{
	uint64_t last = (gtc->class_count * HEADER + CH_GTC_WORD - 1) / CH_GTC_WORD + 1;
	if (begin_of(slabs, 1) != last)
		return false;
	for (unsigned class = 2; class < gtc->class_count; class ++) {
		if (begin_of(slabs, class) < last)
			return false;
		last = begin_of(slabs, class);
	}
	return last * CH_GTC_WORD <= slabs->size;
}

// False if the variable is something else. Otherwise `begins` is NULL if they cannot be read.
static bool read_slabs(const struct ch_gtc *gtc, struct ch_gtc_variable variable, struct slabs *ret)
{
	uint64_t shift = variable.value % ALIGNMENT, tables = 0;
	if (shift < LEAST_SHIFT || shift > MOST_SHIFT ||
	    ch_range_contains(gtc->root, variable.address) ||
	    ch_range_contains(gtc->central, variable.address))
		return false;
	struct slabs slabs = *ret =
	    (struct slabs){variable.value - shift, (uint64_t)1 << shift, 0, NULL};
	for (uint64_t i = 1; i <= NEIGHBOURS; i++) {
		uint64_t table = ch_gtc_word(gtc, variable.address + i * CH_GTC_WORD);
		if (!ch_gtc_is_metadata(gtc, table))
			continue;
		if (!tables++) {
			slabs.stopped = table;
			continue;
		}
		slabs.begins = ch_memory_bytes(gtc->memory, table, 2 * (uint64_t)gtc->class_count);
		if (!ret->begins && slabs.begins && are_begins(gtc, &slabs))
			*ret = slabs;
	}
	// No other pointer to metadata is unaligned.
	return tables >= 2 || shift % CH_GTC_WORD;
}

// The word before a class's objects holds its own address, in later builds with the low bit set.
static bool is_marked(const struct ch_gtc *gtc, const struct slabs *slabs, uint64_t slab,
                      unsigned class)
{
	uint64_t mark = slab + (begin_of(slabs, class) - 1) * CH_GTC_WORD;
	return (ch_gtc_word(gtc, mark) | 1) == (mark | 1);
}

static void mark_slab(struct ch_gtc *gtc, const struct slabs *slabs, uint64_t slab, bool is_stopped)
{
	static const char where[] = "a CPU's cache";
	for (unsigned class = 1; class < gtc->class_count; class ++) {
		if (!gtc->classes[class].size || gtc->classes[class].is_lost)
			continue;
		uint64_t at = slab + (uint64_t) class * HEADER, header = ch_gtc_int(gtc, at);
		uint64_t begin = begin_of(slabs, class), current = header & UINT16_MAX, end = header >> 16;
		uint64_t limit =
		    class + 1 < gtc->class_count ? begin_of(slabs, class + 1) : slabs->size / CH_GTC_WORD;
		bool is_sound = begin <= current && current <= end && end <= limit;
		uint64_t objects = slab + begin * CH_GTC_WORD;
		// A thread that drains a stopped CPU hands the objects on before it clears the header.
		if (is_stopped)
			ch_gtc_note_in_transit(gtc, objects, is_sound ? current - begin : 0);
		else if (is_sound)
			ch_gtc_mark_array(gtc, class, objects, current - begin, where);
		else
			ch_gtc_lose_class(gtc, class, at, where);
	}
}

// The number of CPUs is kept elsewhere, but only a slab that is in use has its marks.
static void mark_slabs(struct ch_gtc *gtc, const struct slabs *slabs)
{
	for (uint64_t cpu = 0; cpu < MOST_CPUS; cpu++) {
		uint64_t slab = slabs->start + cpu * slabs->size;
		if (!ch_gtc_is_metadata(gtc, slab))
			return;
		if (ch_walk_is_missing(gtc->walk, slab + begin_of(slabs, 2) * CH_GTC_WORD)) {
			ch_gtc_lose_all_classes(gtc, slab + begin_of(slabs, 2) * CH_GTC_WORD,
			                        "the caches of some CPUs are not in the dump");
			return;
		}
		if (is_marked(gtc, slabs, slab, 1) || is_marked(gtc, slabs, slab, 2))
			mark_slab(gtc, slabs, slab, (uint8_t)ch_gtc_int(gtc, slabs->stopped + cpu) == 1);
	}
}

bool ch_gtc_mark_cpu_caches(struct ch_gtc *gtc, bool *is_used)
{
	bool is_proved = true;
	CH_FOR_EACH (variable, &gtc->pointers) {
		struct slabs slabs;
		if (!read_slabs(gtc, *variable, &slabs))
			continue;
		if (slabs.begins) {
			mark_slabs(gtc, &slabs);
			*is_used = true;
			return true;
		}
		is_proved = false;
	}
	return is_proved;
}
