// Prints a "name number" line for the tests, without stdio's buffer, which would be allocated.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

static inline void say(const char *name, uint64_t value)
{
	char line[128];
	int length = snprintf(line, sizeof(line), "%s %llu\n", name, (unsigned long long)value);
	if (write(STDOUT_FILENO, line, length) != length)
		_exit(1);
}
