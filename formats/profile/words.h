// Reading a line from left to right. Each function passes over any space first, and moves `*at`
// past what it took only when it returns true.
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool ch_take_text(const char **at, const char *text);
// In base 16, with or without 0x. False if it does not fit.
bool ch_take_number(const char **at, unsigned base, uint64_t *number);
bool ch_take_end(const char **at);
