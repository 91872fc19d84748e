#include "formats/profile/words.h"

#include "base/lines.h"

#include <ctype.h>
#include <string.h>

static void skip_space(const char **at)
{
	for (size_t length; !isalnum((unsigned char)**at) && (length = ch_space_length(*at));)
		*at += length;
}

bool ch_take_text(const char **at, const char *text)
{
	skip_space(at);
	if (strncasecmp(*at, text, strlen(text)) != 0)
		return false;
	*at += strlen(text);
	return true;
}

static unsigned digit_of(unsigned char letter)
{
	if (isdigit(letter))
		return letter - '0';
	return isxdigit(letter) ? tolower(letter) - 'a' + 10 : UINT8_MAX;
}

bool ch_take_number(const char **at, unsigned base, uint64_t *number)
{
	skip_space(at);
	const char *first = *at + (base == 16 && strncasecmp(*at, "0x", 2) == 0 ? 2 : 0), *next = first;
	for (*number = 0; digit_of(*next) < base; next++) {
		if (__builtin_mul_overflow(*number, base, number) ||
		    __builtin_add_overflow(*number, digit_of(*next), number))
			return false;
	}
	if (next != first)
		*at = next;
	return next != first;
}

bool ch_take_end(const char **at)
{
	skip_space(at);
	return !**at;
}
