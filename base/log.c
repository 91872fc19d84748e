#include "base/log.h"

#include "base/text.h"

#include <string.h>

void ch_log_warn(struct ch_log *log, const char *source, const char *code, const char *message)
{
	CH_AUTO_TEXT text = {0};
	if (source) {
		ch_text_add_safe(&text, source, strlen(source));
		ch_text_add(&text, ": ");
	}
	ch_text_add_safe(&text, message, strlen(message));
	if (!log->is_quiet)
		log->say("warning: %s [%s]", ch_text_string(&text), code);
	CH_PUSH(&log->warnings, (struct ch_warning){ch_strdup(code), ch_text_take(&text)});
}
