#include "base/units.h"

#include "base/alloc.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

static size_t count_digits(const char *text)
{
	return strspn(text, "0123456789");
}

// Returns what follows the number, or NULL. "1,5" is refused: it is 1.5 to some and 15 to others.
static const char *read_whole(const char *text, uint64_t *value)
{
	size_t digits = count_digits(text);
	if (!digits)
		return NULL;
	bool may_group = digits <= 3 && text[0] != '0';
	for (*value = 0;; text++) {
		if (may_group && (*text == ',' || *text == '_') && count_digits(text + 1) == 3)
			continue;
		if (!isdigit((unsigned char)*text))
			return text;
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *text - '0', value))
			return NULL;
	}
}

static const char *read_decimal(const char *text, uint64_t *whole, double *fraction)
{
	text = skip_spaces(text);
	*whole = 0;
	*fraction = 0;
	if (text[0] != '.' || !count_digits(text + 1))
		text = read_whole(text, whole);
	if (!text || *text != '.')
		return text;
	size_t digits = count_digits(++text);
	for (size_t i = digits; i-- > 0;)
		*fraction = (*fraction + (text[i] - '0')) / 10;
	return text + digits;
}

static bool is_word(const char *text, const char *word)
{
	return strncasecmp(text, word, strlen(word)) == 0 && !*skip_spaces(text + strlen(word));
}

// The bytes in a unit, or 0.
static uint64_t unit_size(const char *unit)
{
	if (is_word(unit, "") || is_word(unit, "b") || is_word(unit, "byte") || is_word(unit, "bytes"))
		return 1;
	static const char prefixes[] = "kmgtp";
	const char *prefix = strchr(prefixes, tolower((unsigned char)*unit++));
	bool binary = is_word(unit, "") || is_word(unit, "i") || is_word(unit, "ib");
	if (!prefix || !(binary || is_word(unit, "b")))
		return 0;
	uint64_t size = 1;
	for (ptrdiff_t i = 0; i <= prefix - prefixes; i++)
		size *= binary ? 1024 : 1000;
	return size;
}

bool ch_is_size_unit(const char *text)
{
	return *text && unit_size(text);
}

bool ch_size_parse(const char *text, uint64_t *bytes)
{
	uint64_t whole;
	double fraction;
	text = read_decimal(text, &whole, &fraction);
	uint64_t unit = text ? unit_size(skip_spaces(text)) : 0;
	if (!unit || (unit == 1 && fraction > 0))
		return false;
	uint64_t halves = (uint64_t)(2 * fraction * (double)unit);
	return !__builtin_mul_overflow(whole, unit, bytes) &&
	       !__builtin_add_overflow(*bytes, (halves + 1) / 2, bytes);
}

bool ch_count_parse(const char *text, uint64_t *count)
{
	text = read_whole(skip_spaces(text), count);
	return text && is_word(text, "");
}

bool ch_percent_parse(const char *text, double *percent)
{
	uint64_t whole;
	text = read_decimal(text, &whole, percent);
	*percent += (double)whole;
	return text && (is_word(text, "") || is_word(skip_spaces(text), "%"));
}

bool ch_address_parse(const char *text, uint64_t *address)
{
	text = skip_spaces(text);
	if (strncasecmp(text, "0x", 2) == 0)
		text += 2;
	size_t digits = strspn(text, "0123456789abcdefABCDEF");
	if (!digits || digits - strspn(text, "0") > 16 || !is_word(text + digits, ""))
		return false;
	*address = strtoull(text, NULL, 16);
	return true;
}

bool ch_limit_parse(const char *text, struct ch_limit *limit)
{
	*limit = (struct ch_limit){.is_set = true, .is_percent = strchr(text, '%')};
	return limit->is_percent ? ch_percent_parse(text, &limit->percent)
	                         : ch_size_parse(text, &limit->bytes);
}

uint64_t ch_limit_bytes(struct ch_limit limit, uint64_t whole)
{
	if (!limit.is_percent)
		return limit.bytes;
	double bytes = limit.percent * (double)whole / 100;
	return bytes < 0x1p64 ? (uint64_t)bytes : UINT64_MAX;
}

__attribute__((format(printf, 1, 2))) static struct ch_figure figure(const char *format, ...)
{
	struct ch_figure result;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

struct ch_figure ch_size_figure(uint64_t bytes)
{
	static const char prefixes[] = "KMGTPE";
	if (bytes < 1024)
		return figure("%" PRIu64 " B", bytes);
	double value = (double)bytes / 1024;
	size_t prefix = 0;
	for (; value >= 1023.95; prefix++)
		value /= 1024;
	return figure("%.1f %ciB", value, prefixes[prefix]);
}

struct ch_figure ch_count_figure(uint64_t count)
{
	struct ch_figure digits = figure("%" PRIu64, count), result = {{0}};
	size_t length = strlen(digits.text), at = 0;
	for (size_t i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			result.text[at++] = ',';
		result.text[at++] = digits.text[i];
	}
	return result;
}

static struct ch_figure with_sign(int64_t value, struct ch_figure (*unsigned_figure)(uint64_t))
{
	const char *sign = value > 0 ? "+" : value < 0 ? "-" : "";
	return figure("%s%s", sign,
	              unsigned_figure(value < 0 ? -(uint64_t)value : (uint64_t)value).text);
}

struct ch_figure ch_size_delta_figure(int64_t bytes)
{
	return with_sign(bytes, ch_size_figure);
}

struct ch_figure ch_count_delta_figure(int64_t count)
{
	return with_sign(count, ch_count_figure);
}

struct ch_figure ch_percent_figure(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100 * (double)part / (double)whole : 0;
	return figure(percent >= 99.95 ? "%.0f%%" : "%.1f%%", percent);
}

struct ch_figure ch_blocks_figure(uint64_t count)
{
	return figure("%s block%s", ch_count_figure(count).text, count == 1 ? "" : "s");
}
