#include "src/query/glob.h"

#include "base/alloc.h"
#include "base/text.h"
#include "base/type_keywords.h"

#include <ctype.h>
#include <string.h>

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

// Arrows become a byte that no name holds, so that both spellings are one character.
static char *canonical(const char *original)
{
	char *result = ch_without_type_keywords(original), *out = result;
	for (const char *text = result; *text; text++) {
		if ((*text == '-' && text[1] == '>') || (*text & 0x80 && ch_starts_with(text, "→"))) {
			text += *text == '-' ? 1 : strlen("→") - 1;
			*out++ = '\t';
		} else if (*text != ' ' ||
		           (out > result && is_word_byte(out[-1]) && is_word_byte(text[1]))) {
			*out++ = *text;
		}
	}
	*out = '\0';
	return result;
}

static const char *after_character(const char *text)
{
	do
		text++;
	while ((*text & 0xc0) == 0x80);
	return text;
}

// On a mismatch only the last star need take more, which keeps the work quadratic at worst.
static bool match(const char *pattern, const char *text)
{
	const char *after_star = NULL, *star_end = NULL;
	while (*text) {
		bool is_escape = pattern[0] == '\\' && pattern[1] && strchr("*?\\", pattern[1]);
		if (*pattern == '*') {
			after_star = ++pattern;
			star_end = text;
		} else if (*pattern == '?') {
			pattern++;
			text = after_character(text);
		} else if (pattern[is_escape] == *text) {
			pattern += 1 + is_escape;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = star_end = after_character(star_end);
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

bool ch_glob_match(const char *pattern, const char *text)
{
	CH_AUTO_FREE char *plain_pattern = canonical(pattern);
	CH_AUTO_FREE char *plain_text = canonical(text);
	return match(plain_pattern, plain_text);
}

struct entry {
	char *text; // canonical
	uint32_t number;
};

struct ch_glob_index {
	CH_ARRAY(struct entry) entries;
	bool is_sorted;
};

struct ch_glob_index *ch_glob_index_create(void)
{
	return CH_NEW(struct ch_glob_index);
}

void ch_glob_index_destroy(struct ch_glob_index *index)
{
	if (!index)
		return;
	CH_FOR_EACH (entry, &index->entries)
		free(entry->text);
	CH_ARRAY_RELEASE(&index->entries);
	free(index);
}

void ch_glob_index_add(struct ch_glob_index *index, const char *text, uint32_t number)
{
	CH_PUSH(&index->entries, (struct entry){canonical(text), number});
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return strcmp(a->text, b->text);
}

void ch_glob_index_find(struct ch_glob_index *index, const char *pattern, ch_glob_matches *matches)
{
	if (!index->is_sorted)
		CH_SORT(&index->entries, compare_entries);
	index->is_sorted = true;
	CH_AUTO_FREE char *plain = canonical(pattern);
	// Without a wildcard, the string's end is compared too.
	size_t fixed = strcspn(plain, "*?\\");
	fixed += !plain[fixed];
	const struct entry *entries = index->entries.items;
	size_t at = 0;
	for (size_t end = index->entries.count; at < end;) {
		size_t middle = at + (end - at) / 2;
		if (strncmp(entries[middle].text, plain, fixed) < 0)
			at = middle + 1;
		else
			end = middle;
	}
	for (; at < index->entries.count && strncmp(entries[at].text, plain, fixed) == 0; at++) {
		if (match(plain, entries[at].text))
			CH_PUSH(matches, entries[at].number);
	}
}
