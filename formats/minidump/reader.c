#include "formats/minidump/reader.h"

struct ch_cursor ch_minidump_bytes(struct ch_minidump *dump, uint64_t offset, uint64_t size)
{
	uint64_t end;
	if (!offset || !size)
		return (struct ch_cursor){0};
	if (__builtin_add_overflow(offset, size, &end)) {
		dump->damaged = true;
		return (struct ch_cursor){0};
	}
	dump->expected_size = CH_MAX(dump->expected_size, end);
	if (offset >= dump->file.left)
		return (struct ch_cursor){0};
	return ch_cursor_slice(dump->file, offset, CH_MIN(size, dump->file.left - offset));
}

struct ch_cursor ch_minidump_location(struct ch_minidump *dump, struct ch_cursor record, size_t at)
{
	return ch_minidump_bytes(dump, ch_minidump_field(record, at + 4, 4),
	                         ch_minidump_field(record, at, 4));
}

struct ch_cursor ch_minidump_stream(const struct ch_minidump *dump, uint32_t type)
{
	CH_FOR_EACH (stream, &dump->streams) {
		if (stream->type == type)
			return stream->content;
	}
	return (struct ch_cursor){0};
}

struct ch_cursor ch_minidump_records(struct ch_minidump *dump, struct ch_cursor in, uint64_t count,
                                     size_t record_size)
{
	uint64_t held = CH_MIN(count, in.left / record_size);
	dump->damaged |= in.overrun || held < count;
	return ch_cursor_over(in.next, held * record_size);
}

struct ch_cursor ch_minidump_list(struct ch_minidump *dump, uint32_t type, size_t record_size)
{
	struct ch_cursor in = ch_minidump_stream(dump, type);
	if (!in.left)
		return in;
	uint64_t count = ch_cursor_uint(&in, 4);
	// Some writers align the records to 8 bytes.
	if (in.left == count * record_size + 4)
		ch_cursor_bytes(&in, 4);
	return ch_minidump_records(dump, in, count, record_size);
}

bool ch_minidump_next(struct ch_cursor *list, size_t record_size, struct ch_cursor *record)
{
	if (list->left < record_size)
		return false;
	*record = ch_cursor_over(ch_cursor_bytes(list, record_size), record_size);
	return true;
}

void ch_minidump_capture(struct ch_minidump *dump, uint64_t address, struct ch_cursor content)
{
	if (!content.left)
		return;
	if (!ch_memory_is_addressable(&dump->process->memory, address, content.left)) {
		dump->damaged = true;
		return;
	}
	CH_PUSH(&dump->captured.segments, (struct ch_segment){.start = address,
	                                                      .end = address + content.left,
	                                                      .bytes = content.next,
	                                                      .present = content.left});
}

bool ch_minidump_next_line(struct ch_cursor *text, struct ch_cursor *line)
{
	if (!text->left)
		return false;
	const uint8_t *end = memchr(text->next, '\n', text->left);
	*line = ch_cursor_over(text->next, end ? (size_t)(end - text->next) : text->left);
	ch_cursor_bytes(text, line->left + (end != NULL));
	return true;
}
