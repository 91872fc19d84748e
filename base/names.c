#include "base/names.h"

#include "base/attempt.h"
#include "base/text.h"

#include <string.h>

// Texts with equal hashes take consecutive keys. `key` ends at the text's own, or at a free one.
static ch_name find(const struct ch_names *names, const char *text, uint64_t *key)
{
	for (*key = ch_hash_bytes(text, strlen(text));; ++*key) {
		ch_name name = ch_map_get(&names->by_hash, *key).number;
		if (!name || strcmp(ch_names_text(names, name), text) == 0)
			return name;
	}
}

ch_name ch_names_find(const struct ch_names *names, const char *text)
{
	uint64_t key;
	return find(names, text, &key);
}

ch_name ch_names_add(struct ch_names *names, const char *text)
{
	if (!text || !*text)
		return 0;
	uint64_t key;
	ch_name name = find(names, text, &key);
	if (name)
		return name;
	ch_will_change_shared();
	CH_PUSH(&names->strings, ch_arena_strdup(&names->arena, text));
	return ch_map_at(&names->by_hash, key)->number = names->strings.count;
}

ch_name ch_names_add_safe(struct ch_names *names, const char *text)
{
	if (!text)
		return 0;
	ch_will_change_shared();
	CH_AUTO_TEXT safe = {0};
	ch_text_add_safe(&safe, text, strlen(text));
	return ch_names_add(names, ch_text_string(&safe));
}

void ch_names_release(struct ch_names *names)
{
	CH_ARRAY_RELEASE(&names->strings);
	ch_map_release(&names->by_hash);
	ch_arena_release(&names->arena);
}
