// What the parts of the minidump reader share. A minidump is a directory of streams, which refer to
// further data by its offset in the file.
#pragma once

#include "base/model/process.h"

enum ch_minidump_stream_type {
	CH_STREAM_THREADS = 3,
	CH_STREAM_MODULES = 4,
	CH_STREAM_MEMORY = 5,
	CH_STREAM_EXCEPTION = 6,
	CH_STREAM_SYSTEM = 7,
	CH_STREAM_MEMORY_64 = 9,
	CH_STREAM_MISC = 15,
	CH_STREAM_MEMORY_INFO = 16,
	CH_STREAM_CRASHPAD = 0x43500001,
	CH_STREAM_LINUX_STATUS = 0x47670004,
	CH_STREAM_LINUX_AUXV = 0x47670008,
	CH_STREAM_LINUX_MAPS = 0x47670009,
};

struct ch_minidump_stream {
	uint32_t type;
	struct ch_cursor content;
};

struct ch_minidump {
	struct ch_cursor file;
	struct ch_process *process;
	CH_ARRAY(struct ch_minidump_stream) streams;
	struct ch_memory captured; // the ranges whose bytes the file holds
	struct ch_memory mappings; // the address space, without content
	bool is_mapped;            // a stream describes the whole address space
	struct ch_range stack;     // the mapping of the main thread's stack, when it is named
	ch_ranges kernel_pages;    // mappings of the kernel's own data, which cannot be read
	uint64_t expected_size;    // of the file, going by what it refers to
	bool damaged;
};

// The unsigned field at an offset in a record, or 0 when the record is too short to hold it.
static inline uint64_t ch_minidump_field(struct ch_cursor record, size_t offset, unsigned size)
{
	ch_cursor_bytes(&record, offset);
	return ch_cursor_uint(&record, size);
}

// An address field. Those of 32-bit Windows have their sign extended.
static inline uint64_t ch_minidump_address(const struct ch_minidump *dump, struct ch_cursor record,
                                           size_t offset)
{
	return ch_minidump_field(record, offset, dump->process->cpu->word_size);
}

// As much as the file holds of these bytes; `overrun` is not set. Offset 0 stands for none.
struct ch_cursor ch_minidump_bytes(struct ch_minidump *dump, uint64_t offset, uint64_t size);
// The same, for the size and offset that lie at `at` in a record.
struct ch_cursor ch_minidump_location(struct ch_minidump *dump, struct ch_cursor record, size_t at);
// The first stream of a type; empty when there is none.
struct ch_cursor ch_minidump_stream(const struct ch_minidump *dump, uint32_t type);
// The whole records of a stream that opens with their 32-bit count.
struct ch_cursor ch_minidump_list(struct ch_minidump *dump, uint32_t type, size_t record_size);
// As many of `count` records as `in` holds whole. It is damage when that is not all.
struct ch_cursor ch_minidump_records(struct ch_minidump *dump, struct ch_cursor in, uint64_t count,
                                     size_t record_size);
// Takes the next record from a list. False at the end.
bool ch_minidump_next(struct ch_cursor *list, size_t record_size, struct ch_cursor *record);
// Takes the next line from a text stream, less its newline. False at the end.
bool ch_minidump_next_line(struct ch_cursor *text, struct ch_cursor *line);
// Adds memory to `captured`.
void ch_minidump_capture(struct ch_minidump *dump, uint64_t address, struct ch_cursor content);

// The steps, in their order.
void ch_minidump_read_threads(struct ch_minidump *dump);
void ch_minidump_read_mappings(struct ch_minidump *dump);
void ch_minidump_read_memory(struct ch_minidump *dump);
void ch_minidump_read_modules(struct ch_minidump *dump);
void ch_minidump_judge_coverage(struct ch_minidump *dump);
