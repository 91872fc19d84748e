// A table is stored by column, so that like values lie together and pack well. The writer gives
// each column the coding in which its numbers have the fewest bits.
#include "formats/snapshot_table.h"

// Stored in files: append only.
enum coding {
	PLAIN,
	DELTAS,    // each value less the one above it, zigzag-coded
	QUOTIENTS, // of each value by the one to its left, and then the remainders
	CODING_COUNT,
};

static uint64_t cell(const struct ch_layout *layout, const void *items, size_t row, size_t column)
{
	return ch_field_get(&layout->fields[column], (const char *)items + row * layout->struct_size);
}

// Bytes follow their count, so the quotient is the size of a block.
static uint64_t divisor(const struct ch_layout *layout, const void *items, size_t row,
                        size_t column)
{
	return column ? cell(layout, items, row, column - 1) ?: 1 : 1;
}

// Returns how many numbers it made: one for each row, or two.
static size_t encode(const struct ch_layout *layout, const void *items, size_t count, size_t column,
                     enum coding coding, uint64_t *numbers)
{
	uint64_t above = 0;
	for (size_t row = 0; row < count; row++) {
		uint64_t value = cell(layout, items, row, column), delta = value - above;
		if (coding == QUOTIENTS) {
			numbers[row] = value / divisor(layout, items, row, column);
			numbers[count + row] = value % divisor(layout, items, row, column);
		} else {
			numbers[row] = coding == DELTAS ? delta << 1 ^ -(delta >> 63) : value;
		}
		above = value;
	}
	return coding == QUOTIENTS ? 2 * count : count;
}

static enum coding best_coding(const struct ch_layout *layout, const void *items, size_t count,
                               size_t column, uint64_t *numbers)
{
	enum coding best = PLAIN;
	uint64_t fewest = UINT64_MAX;
	for (enum coding coding = 0; coding < CODING_COUNT; coding++) {
		uint64_t bits = 0;
		for (size_t i = encode(layout, items, count, column, coding, numbers); i-- > 0;)
			bits += 64 - __builtin_clzll(numbers[i] | 1);
		if (bits < fewest) {
			fewest = bits;
			best = coding;
		}
	}
	return best;
}

void ch_table_put(struct ch_text *out, const struct ch_layout *layout, const void *items,
                  size_t count)
{
	ch_varint_put(out, count);
	if (!count)
		return;
	ch_varint_put(out, layout->field_count);
	CH_AUTO_FREE uint64_t *numbers = ch_alloc(2 * count, sizeof(*numbers));
	CH_AUTO_TEXT bytes = {0};
	for (size_t column = 0; column < layout->field_count; column++) {
		enum coding coding = best_coding(layout, items, count, column, numbers);
		size_t number_count = encode(layout, items, count, column, coding, numbers);
		ch_text_truncate(&bytes, 0);
		ch_varint_put(&bytes, coding);
		for (size_t i = 0; i < number_count; i++)
			ch_varint_put(&bytes, numbers[i]);
		ch_varint_put(out, bytes.length);
		ch_text_add_bytes(out, bytes.bytes, bytes.length);
	}
}

// Arithmetic wraps, and only its result is proved.
static bool get_column(struct ch_cursor in, const struct ch_layout *layout, size_t name_count,
                       void *items, size_t count, size_t column)
{
	const struct ch_field *field = &layout->fields[column];
	enum coding coding = ch_varint_get(&in, CODING_COUNT - 1);
	struct ch_cursor remainders = in;
	for (size_t row = 0; coding == QUOTIENTS && row < count; row++)
		ch_varint_get(&remainders, UINT64_MAX);
	uint64_t value = 0;
	for (size_t row = 0; row < count; row++) {
		uint64_t number = ch_varint_get(&in, UINT64_MAX);
		if (coding == QUOTIENTS)
			value = number * divisor(layout, items, row, column) +
			        ch_varint_get(&remainders, UINT64_MAX);
		else
			value = coding == DELTAS ? value + (number >> 1 ^ -(number & 1)) : number;
		if (in.overrun || remainders.overrun || value > ch_field_most(field, name_count))
			return false;
		ch_field_set(field, (char *)items + row * layout->struct_size, value);
	}
	return true;
}

static void get_columns(struct ch_cursor *in, const struct ch_layout *layout, size_t name_count,
                        void *items, size_t count)
{
	size_t column_count = ch_varint_get(in, in->left);
	in->overrun |= !column_count;
	for (size_t column = 0; column < column_count && !in->overrun; column++) {
		uint64_t size = ch_varint_get(in, UINT64_MAX);
		struct ch_cursor numbers = ch_cursor_slice(*in, 0, size);
		ch_cursor_bytes(in, size);
		if (column < layout->field_count && !in->overrun)
			in->overrun = !get_column(numbers, layout, name_count, items, count, column);
	}
}

void *ch_table_get(struct ch_cursor *in, unsigned version, const struct ch_layout *layout,
                   size_t name_count, size_t *count)
{
	// A row takes a byte at least.
	*count = ch_varint_get(in, CH_MIN(in->left, UINT32_MAX - 1));
	if (!*count)
		return NULL;
	char *items = ch_alloc(*count, layout->struct_size);
	if (version > 1)
		get_columns(in, layout, name_count, items, *count);
	for (size_t row = 0; version == 1 && row < *count && !in->overrun; row++)
		ch_record_get(in, layout, name_count, items + row * layout->struct_size);
	return items;
}
