// A type of the standard library or of the program's own crate goes by its last segment, as after
// `use`. Another crate's has the crate before that. Where two modules of a crate define one name,
// both keep their modules.
#include "symbols/spelling/rust_paths.h"

#include "symbols/util/hash.h"
#include "symbols/util/limits.h"

struct speller {
	const struct ch_rust_crates *crates;
	struct ch_text text;
	unsigned depth;
};

static void add_types(struct speller *speller, struct ch_slice text);

uint64_t ch_rust_namesake_key(struct ch_slice crate, struct ch_slice name)
{
	return ch_hash_pair(ch_hash_bytes(crate.start, crate.length),
	                    ch_hash_bytes(name.start, name.length));
}

// Takes the first of a list with commas.
static struct ch_slice take_argument(struct ch_slice *list)
{
	struct ch_slice first = {list->start, ch_rust_length_before(*list, ",")};
	*list = ch_slice_after(*list, first.length + 1);
	*list = ch_slice_after(*list, ch_slice_starts(*list, " "));
	return first;
}

static bool is_default(struct ch_slice argument)
{
	struct ch_rust_path path = {0};
	if (ch_rust_path_read(argument, &path) != argument.length || path.count < 3)
		return false;
	struct ch_slice last = path.names[path.count - 1];
	if (ch_slice_is(last, "RandomState"))
		return ch_rust_is_standard(path.names[0]);
	// Crates that offer allocators on a stable compiler have a `Global` of their own.
	return ch_slice_is(last, "Global") && memmem(argument.start, argument.length, "alloc::", 7);
}

// `(dyn A + Send)` needs its parentheses only behind a `&`.
static struct ch_slice without_parentheses(struct ch_slice text)
{
	struct ch_slice inside = ch_slice_after(text, 1);
	inside.length = ch_rust_length_before(inside, ")");
	bool is_one = ch_slice_starts(text, "(dyn ") && inside.length + 2 == text.length &&
	              ch_rust_length_before(inside, ",") == inside.length;
	return is_one ? inside : text;
}

static void add_arguments(struct speller *speller, struct ch_slice list)
{
	bool has_any = false;
	while (list.length) {
		struct ch_slice argument = take_argument(&list);
		if (has_any && is_default(argument))
			continue;
		ch_text_add(&speller->text, has_any ? ", " : "<");
		add_types(speller, without_parentheses(argument));
		has_any = true;
	}
	ch_text_add(&speller->text, has_any ? ">" : "");
}

// `Fn<(A, B), Output=R>` is `Fn(A, B) -> R`.
static void add_signature(struct speller *speller, struct ch_slice list)
{
	add_types(speller, take_argument(&list));
	if (ch_slice_starts(list, "Output=") && !ch_slice_is(list, "Output=()")) {
		ch_text_add(&speller->text, " -> ");
		add_types(speller, ch_slice_after(list, strlen("Output=")));
	}
}

// What the compiler makes of a closure or of async code is named by the function that it is in.
static bool add_unnamed(struct speller *speller, const struct ch_rust_path *path)
{
	static const char *const kinds[][2] = {{"{closure", "<closure in "},
	                                       {"{async_fn", "<async fn "},
	                                       {"{async_", "<async block in "},
	                                       {"{generator", "<coroutine in "},
	                                       {"{coroutine", "<coroutine in "}};
	size_t function = path->count - 1;
	while (function && ch_slice_starts(path->names[function], "{"))
		function--;
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (!ch_slice_starts(path->names[path->count - 1], kinds[i][0]))
			continue;
		ch_text_add(&speller->text, kinds[i][1]);
		if (function && !ch_rust_is_own(speller->crates, path->names[0])) {
			ch_text_add_slice(&speller->text, ch_rust_is_standard(path->names[0])
			                                      ? ch_slice_of("std")
			                                      : path->names[0]);
			ch_text_add(&speller->text, "::");
		}
		ch_text_add_slice(&speller->text, path->names[function]);
		ch_text_add(&speller->text, ">");
		return true;
	}
	return false;
}

static void add_modules(struct speller *speller, const struct ch_rust_path *path)
{
	struct ch_slice crate = path->names[0];
	if (ch_rust_is_standard(crate))
		return;
	uint64_t key = ch_rust_namesake_key(crate, path->names[path->count - 1]);
	size_t end = ch_map_get(&speller->crates->namesakes, key).number ? path->count - 1 : 1;
	for (size_t i = ch_rust_is_own(speller->crates, crate); i < end && i + 1 < path->count; i++) {
		if (ch_slice_starts(path->names[i], "{"))
			continue;
		ch_text_add_slice(&speller->text, path->names[i]);
		ch_text_add(&speller->text, "::");
	}
}

static void add_path(struct speller *speller, const struct ch_rust_path *path)
{
	struct ch_slice name = path->names[path->count - 1];
	struct ch_slice arguments = path->arguments[path->count - 1];
	bool is_standard = ch_rust_is_standard(path->names[0]);
	if (add_unnamed(speller, path))
		return;
	// Before Rust 1.67, every future of async code has this wrapper.
	if (is_standard && ch_slice_is(name, "GenFuture")) {
		add_types(speller, arguments);
		return;
	}
	add_modules(speller, path);
	ch_text_add_slice(&speller->text, name);
	if (is_standard && ch_slice_starts(name, "Fn") && ch_slice_starts(arguments, "("))
		add_signature(speller, arguments);
	else
		add_arguments(speller, arguments);
}

// Whatever lies between the paths is kept.
static void add_types(struct speller *speller, struct ch_slice text)
{
	if (speller->depth == CH_MAX_NESTING) {
		ch_text_add_slice(&speller->text, text);
		return;
	}
	speller->depth++;
	while (text.length) {
		struct ch_rust_path path;
		path.count = 0;
		size_t length = ch_rust_path_read(text, &path);
		// An open brace is searched to the end, so the rest is not tried byte by byte.
		size_t kept = *text.start == '{' ? text.length : 1;
		if (length)
			add_path(speller, &path);
		else
			ch_text_add_bytes(&speller->text, text.start, kept);
		text = ch_slice_after(text, length ? length : kept);
	}
	speller->depth--;
}

static const char *bare_name(struct ch_arena *arena, const struct ch_rust_crates *crates,
                             struct ch_slice text)
{
	struct ch_rust_path path = {0};
	if (ch_slice_starts(text, "(") && !ch_slice_starts(text, "(dyn "))
		return "core::primitive::tuple";
	if (!text.length || ch_rust_path_read(text, &path) != text.length)
		return "";
	// The program may well have a module called `core`.
	size_t first = ch_rust_is_own(crates, path.names[0]) ? path.count - 1 : 0;
	CH_AUTO_TEXT bare = {0};
	for (size_t i = first; i < path.count; i++) {
		ch_text_add(&bare, i > first ? "::" : "");
		ch_text_add_slice(&bare, path.names[i]);
	}
	return ch_arena_strdup(arena, ch_text_string(&bare));
}

struct ch_spelling ch_spell_rust_type(struct ch_arena *arena, const struct ch_rust_crates *crates,
                                      const char *text)
{
	struct ch_slice whole =
	    without_parentheses((struct ch_slice){text, strnlen(text, CH_MAX_NAME)});
	struct speller speller = {.crates = crates};
	add_types(&speller, whole);
	struct ch_spelling spelling = {.name = ch_arena_strdup(arena, ch_text_string(&speller.text)),
	                               .bare = bare_name(arena, crates, whole)};
	ch_text_release(&speller.text);
	return spelling;
}
