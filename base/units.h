// Sizes, counts and addresses, as people type them and as reports print them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// "4096", "1,000,000", "64k", "10MB", "1.5 GiB". As in GNU coreutils, K and KiB are 1024 bytes and
// KB is 1000; case does not matter.
bool ch_size_parse(const char *text, uint64_t *bytes);
bool ch_is_size_unit(const char *text);
// A whole number, whose digits may be grouped in threes by commas or underscores.
bool ch_count_parse(const char *text, uint64_t *count);
// "2.5" or "2.5%".
bool ch_percent_parse(const char *text, double *percent);
// Hexadecimal in either case, with or without 0x.
bool ch_address_parse(const char *text, uint64_t *address);

// A size, or a share of something that the reader of the limit chooses.
struct ch_limit {
	bool is_set, is_percent;
	uint64_t bytes;
	double percent;
};

// A size, or a number followed by %.
bool ch_limit_parse(const char *text, struct ch_limit *limit);
uint64_t ch_limit_bytes(struct ch_limit limit, uint64_t whole);

// Returned by value, so `ch_size_figure(n).text` can be passed straight to printf.
struct ch_figure {
	char text[32];
};

struct ch_figure ch_size_figure(uint64_t bytes);                   // "4.7 MiB"
struct ch_figure ch_count_figure(uint64_t count);                  // "4,663"
struct ch_figure ch_size_delta_figure(int64_t bytes);              // "+4.7 MiB"
struct ch_figure ch_count_delta_figure(int64_t count);             // "-4,663"
struct ch_figure ch_percent_figure(uint64_t part, uint64_t whole); // "12.5%"
// "1 block", "4,663 blocks"
struct ch_figure ch_blocks_figure(uint64_t count);
