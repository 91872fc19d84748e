#include "base/warnings.h"

#include "base/text.h"

#include <string.h>

enum {
	MOST_PER_CODE = 8
};

void ch_warn(ch_warnings *warnings, const char *code, const char *format, ...)
{
	CH_AUTO_TEXT raw = {0};
	CH_AUTO_TEXT message = {0};
	CH_TEXT_ADD_VARARGS(&raw, format);
	ch_text_add_safe(&message, ch_text_string(&raw), raw.length);

	size_t earlier = 0;
	CH_FOR_EACH (warning, warnings) {
		if (strcmp(warning->code, code) != 0)
			continue;
		if (++earlier > MOST_PER_CODE || strcmp(warning->message, ch_text_string(&message)) == 0)
			return;
	}
	char *text = earlier < MOST_PER_CODE ? ch_text_take(&message)
	                                     : ch_strdup("more warnings of this kind are left out");
	CH_PUSH(warnings, (struct ch_warning){ch_strdup(code), text});
}

void ch_warnings_append(ch_warnings *warnings, const ch_warnings *more)
{
	CH_FOR_EACH (warning, more)
		ch_warn(warnings, warning->code, "%s", warning->message);
}

bool ch_warnings_have(const ch_warnings *warnings, const char *code)
{
	CH_FOR_EACH (warning, warnings) {
		if (strcmp(warning->code, code) == 0)
			return true;
	}
	return false;
}

void ch_warnings_release(ch_warnings *warnings)
{
	CH_FOR_EACH (warning, warnings) {
		free(warning->code);
		free(warning->message);
	}
	CH_ARRAY_RELEASE(warnings);
}
