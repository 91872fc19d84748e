#include "formats/snapshot_codec.h"

#define FIELD(member, ...)                                                                         \
	{                                                                                              \
		.offset = offsetof(RECORD, member), .size = sizeof(((RECORD *)0)->member), __VA_ARGS__     \
	}
#define NAME(member) FIELD(member, .is_name = true)
#define FLAG(member) FIELD(member, .limit = 2)
#define LAYOUT(name, ...)                                                                          \
	static const struct ch_field name##_fields[] = {__VA_ARGS__};                                  \
	const struct ch_layout ch_##name##_layout = {name##_fields, CH_LENGTH(name##_fields),          \
	                                             sizeof(RECORD)}

// The order of fields is the file format: a new one goes last, and zero must mean "not known".

#define RECORD struct ch_snapshot
LAYOUT(process, NAME(format), NAME(cpu), NAME(program), FIELD(pid), FIELD(signal),
       FLAG(has_fault_address), FIELD(fault_address), FLAG(complete), FIELD(exception_code),
       NAME(exception_name), FLAG(predates_pools));
#undef RECORD

#define RECORD struct ch_snapshot_allocator
LAYOUT(allocator, NAME(name), FIELD(live.count), FIELD(live.bytes), FIELD(cached.count),
       FIELD(cached.bytes), FIELD(free.count), FIELD(free.bytes), FIELD(overhead));
#undef RECORD

#define RECORD struct ch_snapshot_module
LAYOUT(module, NAME(path), NAME(build_id), FIELD(start), FIELD(end),
       FIELD(debug, .limit = CH_DEBUG_STATUS_COUNT));
#undef RECORD

#define RECORD struct ch_snapshot_thread
LAYOUT(thread, FIELD(id));
#undef RECORD

#define RECORD struct ch_snapshot_frame
LAYOUT(frame, FIELD(pc), NAME(function), NAME(file), NAME(module), FIELD(line), FLAG(inlined),
       FLAG(is_signal));
#undef RECORD

#define RECORD struct ch_owner
LAYOUT(owner, FIELD(parent), FIELD(kind, .limit = CH_OWNER_KIND_COUNT), NAME(label),
       NAME(declared_type), NAME(file), FIELD(line),
       FIELD(confidence, .limit = CH_CONFIDENCE_COUNT), FIELD(doubt, .limit = CH_DOUBT_COUNT),
       NAME(library));
#undef RECORD

#define RECORD struct ch_row
LAYOUT(row, FIELD(owner), NAME(type), NAME(module), FIELD(thread),
       FIELD(state, .limit = CH_STATE_COUNT), FIELD(tally.count), FIELD(tally.bytes), FIELD(waste),
       FIELD(samples[0]), FIELD(samples[1]), FIELD(samples[2]), NAME(class), NAME(pool),
       FIELD(objects), FIELD(slab_state, .limit = CH_STATE_COUNT));
#undef RECORD

#define RECORD struct ch_snapshot_slab
LAYOUT(slab, FIELD(extent.start), FIELD(extent.end), FIELD(row));
#undef RECORD

#define RECORD struct ch_size_row
LAYOUT(size, FIELD(size), FIELD(count));
#undef RECORD

#define RECORD struct ch_hint_wish
LAYOUT(wish, NAME(member), FIELD(untyped.count), FIELD(untyped.bytes));
#undef RECORD

#define RECORD struct ch_snapshot
LAYOUT(account, FLAG(account.is_known), FIELD(account.stack_in_use), FLAG(has_stack_only),
       FIELD(stack_only.count), FIELD(stack_only.bytes),
       FIELD(account.used_basis, .limit = CH_USED_BASIS_COUNT), FIELD(account.shared.bytes),
       FIELD(account.shared.held), FIELD(account.shared.used));
#undef RECORD

#define RECORD struct ch_extent
LAYOUT(extent, FIELD(bytes), FIELD(held), FIELD(used));
#undef RECORD

#define RECORD struct ch_mapping
LAYOUT(mapping, FIELD(use, .limit = CH_USE_COUNT), NAME(path), FIELD(start), FIELD(extent.bytes),
       FIELD(extent.held), FIELD(extent.used));
#undef RECORD

#define RECORD struct ch_region
LAYOUT(region, FIELD(kind, .limit = CH_REGION_KIND_COUNT), FIELD(owner), NAME(label),
       FIELD(confidence, .limit = CH_CONFIDENCE_COUNT), FIELD(count), FIELD(extent.bytes),
       FIELD(extent.held), FIELD(extent.used), FLAG(is_pool));
#undef RECORD

#define RECORD struct ch_usage
LAYOUT(usage, FIELD(allocator), FIELD(kind, .limit = CH_RUN_KIND_COUNT), FIELD(key),
       FIELD(live.count), FIELD(live.bytes), FIELD(cached.count), FIELD(cached.bytes),
       FIELD(free.count), FIELD(free.bytes), FLAG(is_released_known), FIELD(released),
       FIELD(pinned.count), FIELD(pinned.bytes), FLAG(is_returned_known), FIELD(returned));
#undef RECORD

#define RECORD struct ch_pinner
LAYOUT(pinner, NAME(owner), NAME(type), FIELD(blocks.count), FIELD(blocks.bytes), FIELD(pinned));
#undef RECORD

#define RECORD struct ch_sites
LAYOUT(sites, FLAG(is_profile), FLAG(has_allocated), FIELD(sampling_period));
#undef RECORD

#define RECORD struct ch_call
LAYOUT(call, FIELD(caller), FIELD(frame.pc), NAME(frame.function), NAME(frame.file),
       NAME(frame.module), FIELD(frame.line), FLAG(frame.inlined), FIELD(offset));
#undef RECORD

#define RECORD struct ch_site_row
LAYOUT(site_row, FIELD(call), FIELD(row), FIELD(in_use.count), FIELD(in_use.bytes),
       FIELD(allocated.count), FIELD(allocated.bytes));
#undef RECORD

static size_t varint_size(uint64_t value)
{
	return (70 - __builtin_clzll(value | 1)) / 7;
}

void ch_varint_put(struct ch_text *out, uint64_t value)
{
	uint8_t bytes[CH_VARINT_MOST_BYTES];
	size_t size = 0;
	for (; value >= 0x80; value >>= 7)
		bytes[size++] = value | 0x80;
	bytes[size++] = value;
	ch_text_add_bytes(out, bytes, size);
}

uint64_t ch_varint_get(struct ch_cursor *in, uint64_t most)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		const uint8_t *byte = ch_cursor_bytes(in, 1);
		if (!byte || (shift == 63 && *byte > 1))
			break;
		value |= (uint64_t)(*byte & 0x7f) << shift;
		if (value > most)
			break;
		if (*byte < 0x80)
			return value;
	}
	in->overrun = true;
	return 0;
}

void ch_record_put(struct ch_text *out, const struct ch_layout *layout, const void *item)
{
	size_t size = 0;
	for (size_t i = 0; i < layout->field_count; i++)
		size += varint_size(ch_field_get(&layout->fields[i], item));
	ch_varint_put(out, size);
	for (size_t i = 0; i < layout->field_count; i++)
		ch_varint_put(out, ch_field_get(&layout->fields[i], item));
}

void ch_record_get(struct ch_cursor *in, const struct ch_layout *layout, size_t name_count,
                   void *item)
{
	uint64_t size = ch_varint_get(in, UINT64_MAX);
	struct ch_cursor record = ch_cursor_slice(*in, 0, size);
	ch_cursor_bytes(in, size);
	for (size_t i = 0; i < layout->field_count; i++) {
		const struct ch_field *field = &layout->fields[i];
		ch_field_set(field, item,
		             record.left ? ch_varint_get(&record, ch_field_most(field, name_count)) : 0);
	}
	in->overrun |= record.overrun || !size;
}
