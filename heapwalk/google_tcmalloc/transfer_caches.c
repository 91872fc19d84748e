// A transfer cache starts with a lock. It has the slots in use and its capacity in the word before
// the pointer to its slots. A sharded one is the same up to there, and then has its class's number.
#include "heapwalk/google_tcmalloc/cached.h"

enum {
	CACHE_LINE = 64,
	MOST_STRIDE = 1024,
	MOST_SHARDS = 256,
	SHARD_BYTES = 16, // a pointer to its caches, and an Abseil once_flag
	ONCE_DONE = 221,
};

static void mark_cache(struct ch_gtc *gtc, unsigned class, uint64_t cache, const char *where)
{
	uint64_t counts = cache + gtc->slots_offset - CH_GTC_WORD;
	uint64_t used = ch_gtc_int(gtc, counts), capacity = ch_gtc_int(gtc, counts + 4);
	uint64_t slots = ch_gtc_word(gtc, cache + gtc->slots_offset);
	if (!gtc->classes[class].size || gtc->classes[class].is_lost)
		return;
	if (used > capacity || used > gtc->object_bits || ch_walk_is_missing(gtc->walk, counts)) {
		ch_gtc_lose_class(gtc, class, counts, where);
		return;
	}
	// An insertion counts its batch before it copies it, so the last slots may name live blocks.
	if (ch_gtc_is_locked(gtc, cache)) {
		uint64_t batch = CH_MIN(used, CH_GTC_MOST_BATCH);
		used -= batch;
		ch_gtc_note_in_transit(gtc, slots + used * CH_GTC_WORD, batch);
	}
	ch_gtc_mark_array(gtc, class, slots, used, where);
}

static bool has_stride(const struct ch_gtc *gtc, uint64_t caches, uint64_t stride)
{
	for (unsigned class = 0; class < gtc->class_count; class ++) {
		if (ch_gtc_int(gtc, caches + class * stride + gtc->slots_offset + CH_GTC_WORD) != class)
			return false;
	}
	return true;
}

static bool mark_shard(struct ch_gtc *gtc, uint64_t caches)
{
	for (uint64_t stride = CACHE_LINE; stride <= MOST_STRIDE; stride += CACHE_LINE) {
		if (!has_stride(gtc, caches, stride))
			continue;
		for (unsigned class = 1; class < gtc->class_count; class ++)
			mark_cache(gtc, class, caches + class * stride, "a sharded transfer cache");
		return true;
	}
	return false;
}

// The pointer to the shards is followed by their number, and by the number in use.
static bool mark_shards(struct ch_gtc *gtc, struct ch_gtc_variable shards, struct ch_map *seen)
{
	uint32_t count = ch_gtc_int(gtc, shards.address + CH_GTC_WORD);
	uint32_t active = ch_gtc_int(gtc, shards.address + CH_GTC_WORD + 4);
	if (!active || active > count || count > MOST_SHARDS)
		return true;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t shard = shards.value + i * SHARD_BYTES, caches = ch_gtc_word(gtc, shard);
		if (ch_walk_is_missing(gtc->walk, shard))
			return false;
		if (ch_gtc_int(gtc, shard + CH_GTC_WORD) == ONCE_DONE && ch_map_add(seen, caches) &&
		    !mark_shard(gtc, caches))
			return false;
	}
	return true;
}

bool ch_gtc_mark_transfer_caches(struct ch_gtc *gtc)
{
	for (uint64_t class = 1; class < gtc->class_count; class ++)
		mark_cache(gtc, class, gtc->central.start + class * gtc->central_stride,
		           "a transfer cache");
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (variable, &gtc->pointers) {
		if (!mark_shards(gtc, *variable, &seen))
			return false;
	}
	return true;
}
