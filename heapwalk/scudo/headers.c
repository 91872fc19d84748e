// The header of a block holds a checksum of itself, its address and a secret cookie.
#include "heapwalk/scudo/state.h"

#include <elf.h>

enum {
	COOKIE_REACH = 512, // it lies this far before the table of regions at most
	CHECKSUM_SHIFT = 48,
	LEAST_SALVAGED = 3, // headers that must agree, when no cookie confirms them
};

static const uint32_t CASTAGNOLI = 0x82f63b78;
static const uint64_t HEADER_TAG = (uint64_t)2 << 56;

void ch_scudo_make_crc_tables(struct ch_scudo *scudo)
{
	uint32_t(*tables)[256] = scudo->crc_tables = ch_alloc(8, sizeof(*tables));
	for (uint32_t i = 0; i < 256; i++) {
		uint32_t crc = i;
		for (unsigned bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? CASTAGNOLI : 0);
		tables[0][i] = crc;
	}
	for (unsigned table = 1; table < 8; table++)
		for (unsigned i = 0; i < 256; i++)
			tables[table][i] = tables[table - 1][i] >> 8 ^ tables[0][tables[table - 1][i] & 0xff];
}

static uint32_t add_crc(uint32_t (*tables)[256], uint32_t crc, uint64_t word)
{
	word ^= crc;
	return tables[7][word & 0xff] ^ tables[6][word >> 8 & 0xff] ^ tables[5][word >> 16 & 0xff] ^
	       tables[4][word >> 24 & 0xff] ^ tables[3][word >> 32 & 0xff] ^
	       tables[2][word >> 40 & 0xff] ^ tables[1][word >> 48 & 0xff] ^ tables[0][word >> 56];
}

static uint16_t add_bsd(uint16_t sum, uint64_t word)
{
	for (unsigned i = 0; i < 8; i++, word >>= 8)
		sum = (uint16_t)(sum >> 1 | sum << 15) + (word & 0xff);
	return sum;
}

static bool fits(const struct ch_scudo *scudo, struct ch_scudo_key key, uint64_t block,
                 uint64_t word)
{
	uint64_t fields = word & (((uint64_t)1 << CHECKSUM_SHIFT) - 1);
	block |= key.tag;
	if (!key.is_crc)
		return add_bsd(add_bsd(key.cookie, block), fields) == word >> CHECKSUM_SHIFT;
	uint32_t crc =
	    add_crc(scudo->crc_tables, add_crc(scudo->crc_tables, key.cookie, block), fields);
	return (uint16_t)(crc ^ crc >> 16) == word >> CHECKSUM_SHIFT;
}

bool ch_scudo_unpack(const struct ch_scudo *scudo, uint64_t block, uint64_t word,
                     struct ch_scudo_header *ret)
{
	*ret = (struct ch_scudo_header){.class_id = word & 0xff,
	                                .state = word >> 8 & 3,
	                                .size = word >> 12 & 0xfffff,
	                                .offset = (word >> 32 & 0xffff) * CH_SCUDO_HEADER};
	if (ret->state > CH_SCUDO_QUARANTINED)
		return false;
	// The quarantine leaves the tag off the address of its own lists.
	struct ch_scudo_key untagged = {scudo->key.is_crc, scudo->key.cookie, 0};
	return fits(scudo, scudo->key, block, word) ||
	       (ret->size == CH_SCUDO_BATCH && fits(scudo, untagged, block, word));
}

static void try_key(struct ch_scudo *scudo, struct ch_scudo_key key,
                    const ch_scudo_samples *samples, size_t *most)
{
	size_t count = 0;
	CH_FOR_EACH (sample, samples)
		count += fits(scudo, key, sample->block, sample->header);
	if (count > *most) {
		*most = count;
		scudo->key = key;
	}
}

// A checksum has only 16 bits, so some small cookie does as well as the lost one.
static size_t guess_key(struct ch_scudo *scudo, const ch_scudo_samples *samples)
{
	size_t most = 0;
	for (size_t i = 0; i < CH_MIN(samples->count, LEAST_SALVAGED) && 2 * most <= samples->count;
	     i++) {
		for (uint32_t n = 0; n < 1 << 19; n++) {
			struct ch_scudo_key key = {.is_crc = n & 1, .cookie = n >> 1};
			if (fits(scudo, key, samples->items[i].block, samples->items[i].header))
				try_key(scudo, key, samples, &most);
		}
	}
	return most < LEAST_SALVAGED ? 0 : most;
}

bool ch_scudo_find_key(struct ch_scudo *scudo, const ch_scudo_samples *samples)
{
	if (!scudo->table)
		return 2 * guess_key(scudo, samples) > samples->count;
	bool may_tag = scudo->walk->process->cpu->elf_machine == EM_AARCH64;
	size_t most = 0;
	// The cookie is the allocator's first member, and the allocator is aligned to a cache line.
	for (uint64_t at = scudo->table & -64; scudo->table - at < COOKIE_REACH; at -= 64) {
		uint64_t word = ch_scudo_word(scudo, at);
		size_t before = most;
		for (unsigned kind = 0; kind < (may_tag ? 4 : 2); kind++)
			try_key(scudo, (struct ch_scudo_key){!(kind & 1), word, kind & 2 ? HEADER_TAG : 0},
			        samples, &most);
		if (most > before)
			scudo->self.start = CH_MIN(scudo->self.start, at);
	}
	return !samples->count || 2 * most > samples->count;
}
