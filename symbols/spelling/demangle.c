#include "symbols/spelling/demangle.h"

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/util/limits.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

struct output {
	struct ch_text *text;
	jmp_buf too_long;
};

// Back-references let a short name expand without limit. The callback interface allocates
// nothing, so jumping out of it is safe.
static void collect(const char *piece, size_t length, void *context)
{
	struct output *output = context;
	if (output->text->length + length > CH_MAX_NAME)
		longjmp(output->too_long, 1);
	ch_text_add_bytes(output->text, piece, length);
}

typedef int demangler(const char *mangled, int options, demangle_callbackref add, void *context);

static bool demangle_into(demangler *run, const char *mangled, int options, struct ch_text *text)
{
	struct output output = {.text = text};
	if (setjmp(output.too_long))
		return false;
	return run(mangled, options, collect, &output);
}

static char *demangle(const char *mangled, int options)
{
	CH_AUTO_TEXT text = {0};
	return demangle_into(cplus_demangle_v3_callback, mangled, options, &text) ? ch_text_take(&text)
	                                                                          : NULL;
}

char *ch_demangle_symbol(const char *symbol)
{
	CH_AUTO_FREE char *plain = ch_strndup(symbol, *symbol ? 1 + strcspn(symbol + 1, ".@") : 0);
	char *name = ch_starts_with(plain, "_Z") ? demangle(plain, DMGL_ANSI) : NULL;
	return name ? name : ch_strdup(plain);
}

char *ch_demangle_type(const char *encoded)
{
	// DMGL_PARAMS makes it insist on using the whole string.
	return demangle(encoded, DMGL_ANSI | DMGL_TYPES | DMGL_PARAMS);
}

// libiberty counts through the lifetimes of a `for<...>` even where it prints none of them.
static bool has_huge_binder(const char *symbol)
{
	static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	for (const char *at = symbol + 1; (at = strchr(at, 'G')); at++) {
		size_t length = strchr("FD", at[-1]) ? strspn(at + 1, digits) : 0;
		if (length > 2 && at[1 + length] == '_')
			return true;
	}
	return false;
}

// A legacy symbol is a C++ one that ends with a hash, and may have dots before that. 0 for others.
static size_t legacy_length(const char *symbol)
{
	for (const char *at = symbol; (at = strstr(at, "17h")); at++) {
		const char *hash = at + strlen("17h");
		if (strspn(hash, "0123456789abcdef") == 16 && hash[16] == 'E' && strchr(".@", hash[17]))
			return hash + 17 - symbol;
	}
	return 0;
}

char *ch_demangle_rust(const char *symbol)
{
	size_t length = 0;
	if (ch_starts_with(symbol, "_ZN"))
		length = legacy_length(symbol);
	else if (ch_starts_with(symbol, "_R") && !has_huge_binder(symbol))
		length = strcspn(symbol, ".@");
	if (!length)
		return NULL;
	CH_AUTO_FREE char *plain = ch_strndup(symbol, length);
	CH_AUTO_TEXT text = {0};
	return demangle_into(rust_demangle_callback, plain, 0, &text) ? ch_text_take(&text) : NULL;
}
