// The names of Rust's functions and statics.
#include "symbols/spelling/rust_paths.h"

// `<Type as Trait>::method` goes by the type or, if that has no path of its own, by the trait.
static struct ch_slice read_receiver(struct ch_slice text, struct ch_rust_path *path)
{
	struct ch_slice inside = ch_slice_after(text, 1);
	inside.length = ch_rust_length_before(inside, ">");
	struct ch_slice type = {inside.start, ch_rust_length_before(inside, " as ")};
	if ((ch_rust_path_read(type, path) != type.length || path->count < 2) &&
	    type.length < inside.length) {
		path->count = 0;
		ch_rust_path_read(ch_slice_after(inside, type.length + strlen(" as ")), path);
	} else if (path->count < 2) {
		// Only the standard library has methods of `[T]` and `str`.
		*path = (struct ch_rust_path){.names = {ch_slice_of("std"), type}, .count = 2};
	}
	return ch_slice_after(text, inside.length + strlen("<>::"));
}

// thread_local! and lazy_static! keep their values in statics some scopes below the user's name.
static size_t count_before_macro(const struct ch_rust_path *path)
{
	struct ch_slice last = path->names[path->count - 1];
	if (path->count > 3 && ch_slice_is(last, "LAZY") &&
	    ch_slice_is(path->names[path->count - 2], "__stability"))
		return path->count - 3;
	if (!ch_slice_is(last, "VAL") && !ch_slice_is(last, "__KEY") &&
	    !ch_slice_is(last, "__RUST_STD_INTERNAL_VAL"))
		return path->count;
	size_t count = path->count - 1;
	while (count > 1 && (ch_slice_starts(path->names[count - 1], "{") ||
	                     ch_slice_is(path->names[count - 1], "__getit")))
		count--;
	return count + 1 < path->count ? count : path->count;
}

const char *ch_spell_rust_item(struct ch_arena *arena, const struct ch_rust_crates *crates,
                               const char *text)
{
	struct ch_rust_path path = {0};
	struct ch_slice rest = ch_slice_of(text);
	if (*text == '<')
		rest = read_receiver(rest, &path);
	if (ch_rust_path_read(rest, &path) != rest.length || path.count < 2)
		return ch_arena_strdup(arena, text);
	CH_AUTO_TEXT name = {0};
	size_t count = count_before_macro(&path);
	for (size_t i = count > 1 && ch_rust_is_own(crates, path.names[0]); i < count; i++) {
		struct ch_slice segment = path.names[i];
		if (ch_slice_starts(segment, "{impl") || ch_slice_starts(segment, "{async_fn"))
			continue;
		// The source reaches `core` and `alloc` through `std`.
		if (!i && ch_rust_is_standard(segment))
			segment = ch_slice_of("std");
		ch_text_add(&name, name.length ? "::" : "");
		ch_text_add_slice(&name, segment);
	}
	return ch_arena_strdup(arena, ch_text_string(&name));
}
