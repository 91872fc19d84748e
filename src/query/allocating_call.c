// Which frame of an allocation stack is the user's own.
#include "src/query/sites.h"
#include "src/query/user_source.h"

#include <ctype.h>
#include <string.h>

enum {
	LONGEST_PREFIX = 3 // as in xmalloc, my_malloc and ngx_alloc
};

// From the least telling frame to the most.
enum standing {
	WRAPPER,
	LIBRARY,
	UNKNOWN, // it has no source, so it may be the user's
	OWN,
};

// Returns what comes before the last word of a name, if that is an allocating one; otherwise -1.
// Digits and `_n` may follow it, as in g_malloc0_n.
static ptrdiff_t allocating_word_at(const char *function)
{
	static const char *const words[] = {"malloc", "calloc",  "realloc", "zalloc",  "alloc",
	                                    "strdup", "strndup", "memdup",  "memalign"};
	size_t length = strlen(function);
	if (length > 2 && ch_ends_with(function, "_n"))
		length -= 2;
	while (length && isdigit((unsigned char)function[length - 1]))
		length--;
	for (size_t i = 0; i < CH_LENGTH(words); i++) {
		size_t size = strlen(words[i]);
		if (length >= size && strncasecmp(function + length - size, words[i], size) == 0)
			return (ptrdiff_t)(length - size);
	}
	return -1;
}

// The user's `leak_with_malloc` is no wrapper, so outside libraries the prefix must be short.
static bool is_wrapper(const char *function, bool is_in_library)
{
	if (ch_starts_with(function, "std::") || ch_starts_with(function, "__gnu_cxx::"))
		return true;
	ptrdiff_t prefix = allocating_word_at(function);
	if (prefix > 0 && function[prefix - 1] == '_')
		prefix--;
	return prefix >= 0 && (is_in_library || prefix <= LONGEST_PREFIX);
}

static bool is_system_library(const struct ch_snapshot *snapshot, ch_name name)
{
	const char *base = ch_snapshot_text(snapshot, name);
	if (!strstr(base, ".so"))
		return false;
	CH_FOR_EACH (module, &snapshot->modules) {
		const char *path = ch_snapshot_text(snapshot, module->path);
		if (strcmp(ch_base_name(path), base) == 0)
			return ch_is_system_module(path);
	}
	return false;
}

static enum standing standing_of(const struct ch_snapshot *snapshot,
                                 const struct ch_snapshot_frame *frame, bool is_in_system)
{
	const char *function = ch_snapshot_text(snapshot, frame->function);
	const char *module = ch_snapshot_text(snapshot, frame->module);
	bool is_library = is_in_system || ch_is_library_source(ch_snapshot_text(snapshot, frame->file));
	if (ch_starts_with(module, "libstdc++.so") || ch_starts_with(module, "libc++.so") ||
	    is_wrapper(function, is_library || !frame->file))
		return WRAPPER;
	// Every stack of the main thread starts in the program's entry point.
	if (is_library || strcmp(function, "_start") == 0)
		return LIBRARY;
	return frame->file ? OWN : UNKNOWN;
}

uint32_t ch_allocating_call(const struct ch_snapshot *snapshot, uint32_t call,
                            struct ch_site_view view)
{
	const struct ch_call *calls = snapshot->sites.calls.items;
	enum standing best = WRAPPER;
	ch_name module = 0;
	bool is_in_system = false;
	for (uint32_t at = call; !view.library_frames && at && best != OWN; at = calls[at].caller) {
		const struct ch_snapshot_frame *frame = &calls[at].frame;
		if (frame->module != module)
			is_in_system = is_system_library(snapshot, module = frame->module);
		enum standing standing = standing_of(snapshot, frame, is_in_system);
		if (standing > best) {
			best = standing;
			call = at;
		}
	}
	return call;
}
