#include "src/engine/describe/words.h"

#include "base/alloc.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct word {
	const char *start;
	size_t length;
};

static bool is_letter(char c)
{
	return isalpha((unsigned char)c);
}

static bool is_upper(char c)
{
	return isupper((unsigned char)c);
}

static bool starts_word(const char *at)
{
	return is_upper(at[0]) && (!is_upper(at[-1]) || (is_letter(at[1]) && !is_upper(at[1])));
}

// Moves to the word after this one. Start with a word of no length.
static bool next_word(struct word *word)
{
	const char *at = word->start + word->length;
	while (*at && !is_letter(*at))
		at++;
	if (!*at)
		return false;
	word->start = at++;
	while (is_letter(*at) && !starts_word(at))
		at++;
	word->length = at - word->start;
	return true;
}

static bool has_word(const char *name, struct word wanted)
{
	for (struct word word = {name, 0}; name && next_word(&word);) {
		if (word.length == wanted.length && !strncasecmp(word.start, wanted.start, word.length))
			return true;
	}
	return false;
}

bool ch_name_has_word(const char *name, const char *list)
{
	for (struct word word = {name, 0}; name && next_word(&word);) {
		if (has_word(list, word))
			return true;
	}
	return false;
}

bool ch_name_is_plural(const char *name)
{
	struct word last = {name, 0};
	for (struct word word = last; next_word(&word);)
		last = word;
	const char *end = last.start + last.length;
	return last.length > 2 && end[-1] == 's' && !strchr("siu", end[-2]);
}

// The number of the first's words that count; 0 if the second lacks one of them.
static unsigned words_within(const char *first, const char *second, const char *common)
{
	unsigned count = 0;
	for (struct word word = {first, 0}; next_word(&word);) {
		// "_s" and "_t" end the names of structs and typedefs.
		if (has_word(common, word) || (word.start > first && word.start[-1] == '_' &&
		                               strchr("st", word.start[0]) && !word.start[1]))
			continue;
		if (!has_word(second, word))
			return 0;
		count++;
	}
	return count;
}

bool ch_names_agree(const char *clue, const char *name, const char *common)
{
	return name && words_within(clue, name, common) && words_within(name, clue, common);
}

// Abbreviations and plurals count: "conn" and "connection", "timers" and "timer".
static size_t shared_letters(struct word a, struct word b)
{
	size_t shorter = CH_MIN(a.length, b.length);
	if (shorter < (a.length == b.length ? 2 : 3) || strncasecmp(a.start, b.start, shorter) != 0)
		return 0;
	return shorter;
}

static size_t best_match(const char *name, struct word wanted)
{
	size_t best = 0;
	for (struct word word = {name, 0}; next_word(&word);) {
		size_t shared = shared_letters(word, wanted);
		best = CH_MAX(best, shared);
	}
	return best;
}

bool ch_name_counts(const char *name, const char *counted, const char *how_many)
{
	bool counts = false;
	for (struct word word = {name, 0}; next_word(&word);) {
		// "nitems"
		struct word rest = {word.start + 1, word.length - 1};
		if (has_word(how_many, word) || (*word.start == 'n' && best_match(counted, rest)))
			counts = true;
		else if (word.length > 1 && !best_match(counted, word))
			return false;
	}
	return counts;
}

unsigned ch_name_affinity(const char *clue, const char *name, const char *common)
{
	unsigned letters = 0;
	for (struct word wanted = {clue, 0}; name && next_word(&wanted);) {
		if (!has_word(common, wanted))
			letters += best_match(name, wanted);
	}
	return letters;
}
