#include "base/error.h"

#include "base/alloc.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

static struct ch_error *from_text(enum ch_error_kind kind, struct ch_text *text)
{
	struct ch_error *error = CH_NEW(struct ch_error);
	error->kind = kind;
	error->message = ch_text_take(text);
	return error;
}

#undef ch_error_create
#undef ch_error_system
#undef ch_error_wrap

struct ch_error *ch_error_create(enum ch_error_kind kind, const char *format, ...)
{
	struct ch_text text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	return from_text(kind, &text);
}

struct ch_error *ch_error_system(const char *format, ...)
{
	int code = errno;
	struct ch_text text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	ch_text_format(&text, ": %s", strerror(code));
	return from_text(CH_ERROR_SYSTEM, &text);
}

struct ch_error *ch_error_wrap(struct ch_error *error, const char *format, ...)
{
	struct ch_text text = {0};
	CH_TEXT_ADD_VARARGS(&text, format);
	ch_text_format(&text, ": %s", error->message);
	free(error->message);
	error->message = ch_text_take(&text);
	return error;
}

void ch_error_destroy(struct ch_error *error)
{
	if (error)
		free(error->message);
	free(error);
}
