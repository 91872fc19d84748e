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

static bool demangle_into(const char *mangled, int options, struct ch_text *text)
{
	struct output output = {.text = text};
	if (setjmp(output.too_long))
		return false;
	return cplus_demangle_v3_callback(mangled, options, collect, &output);
}

static char *demangle(const char *mangled, int options)
{
	CH_AUTO_TEXT text = {0};
	return demangle_into(mangled, options, &text) ? ch_text_take(&text) : NULL;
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
