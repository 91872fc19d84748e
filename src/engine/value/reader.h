// What reading a dump's values takes. Nothing here changes the analysis.
#pragma once

#include "src/engine/describe/shape.h"
#include "src/engine/model/index.h"

struct ch_reader {
	struct ch_type_catalog *catalog;
	const struct ch_index *index;
	// Containers in a damaged dump may all lead to one long chain, so their walks share this bound.
	uint64_t steps_left;
};

// Where a value lies. A member that is no bit-field has only its type.
struct ch_lvalue {
	const struct ch_type *type; // NULL for none
	uint64_t address;
	uint16_t bit_offset, bit_size;
};

static inline struct ch_reader ch_reader_of(struct ch_type_catalog *catalog,
                                            const struct ch_index *index)
{
	return (struct ch_reader){catalog, index, 16 * (uint64_t)index->blocks->count + (1 << 24)};
}

static inline struct ch_lvalue ch_lvalue_at(const struct ch_type *type, uint64_t address)
{
	return (struct ch_lvalue){.type = type, .address = address};
}

static inline struct ch_lvalue ch_lvalue_of(const struct ch_member *member, uint64_t object)
{
	return (struct ch_lvalue){member->type, object + member->offset, member->bit_offset,
	                          member->bit_size};
}

// A bit-field can end before its type does, or straddle two of them.
static inline uint64_t ch_lvalue_size(const struct ch_reader *reader, struct ch_lvalue value)
{
	return value.bit_size ? CH_MIN((value.bit_offset + value.bit_size + 7U) / 8, 8)
	                      : ch_catalog_facts(reader->catalog, value.type)->size;
}

// Its bytes are NULL if the value has no size, or the dump lacks some of it.
static inline struct ch_view ch_lvalue_view(const struct ch_reader *reader, struct ch_lvalue value)
{
	uint64_t size = value.type ? ch_lvalue_size(reader, value) : 0;
	return (struct ch_view){value.address,
	                        size ? ch_index_bytes(reader->index, value.address, size) : NULL};
}
