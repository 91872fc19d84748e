#include "symbols/spelling/rust_paths.h"

#include <ctype.h>

size_t ch_rust_length_before(struct ch_slice text, const char *token)
{
	size_t depth = 0;
	for (size_t at = 0; at < text.length; at++) {
		char c = text.start[at];
		if (c == '>' && at && text.start[at - 1] == '-')
			continue;
		if (!depth && c == *token && ch_slice_starts(ch_slice_after(text, at), token))
			return at;
		if (c == '<' || c == '(' || c == '[' || c == '{')
			depth++;
		else if (depth && (c == '>' || c == ')' || c == ']' || c == '}'))
			depth--;
	}
	return text.length;
}

static size_t name_length(struct ch_slice text)
{
	if (ch_slice_starts(text, "{")) {
		size_t inside = ch_rust_length_before(ch_slice_after(text, 1), "}");
		return inside + 2 <= text.length ? inside + 2 : 0;
	}
	size_t length = 0;
	while (length < text.length && (isalnum((unsigned char)text.start[length]) ||
	                                text.start[length] == '_' || text.start[length] & 0x80))
		length++;
	return length;
}

size_t ch_rust_path_read(struct ch_slice text, struct ch_rust_path *path)
{
	struct ch_slice rest = text, next = text;
	for (size_t length; path->count < CH_MOST_SEGMENTS && (length = name_length(next));) {
		path->names[path->count] = (struct ch_slice){next.start, length};
		rest = ch_slice_after(next, length);
		// A function's arguments are written `::<T>`.
		if (ch_slice_starts(rest, "::<") && !ch_slice_starts(rest, "::<impl "))
			rest = ch_slice_after(rest, strlen("::"));
		struct ch_slice arguments = {rest.start, 0};
		if (ch_slice_starts(rest, "<")) {
			arguments = ch_slice_after(rest, 1);
			arguments.length = ch_rust_length_before(arguments, ">");
			rest = ch_slice_after(rest, arguments.length + 2);
		}
		path->arguments[path->count++] = arguments;
		if (ch_slice_starts(rest, "::<impl ")) {
			rest = ch_slice_after(rest, strlen("::<"));
			rest = ch_slice_after(rest, ch_rust_length_before(rest, ">") + 1);
		}
		if (!ch_slice_starts(rest, "::"))
			break;
		next = ch_slice_after(rest, strlen("::"));
	}
	return text.length - rest.length;
}

bool ch_rust_is_standard(struct ch_slice crate)
{
	return ch_slice_is(crate, "std") || ch_slice_is(crate, "core") || ch_slice_is(crate, "alloc");
}

bool ch_rust_is_own(const struct ch_rust_crates *crates, struct ch_slice crate)
{
	return crates->own && ch_slice_is(crate, crates->own);
}
