// The text of cases is safe to print, so it has no character that XML 1.0 forbids.
#include "src/render/ci/junit.h"

#include <string.h>

static void add_escaped(struct ch_text *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"", *text))
			ch_text_format(out, "&#%d;", *text);
		else
			ch_text_add_bytes(out, text, 1);
	}
}

static void add_attribute(struct ch_text *out, const char *name, const char *value)
{
	ch_text_format(out, " %s=\"", name);
	add_escaped(out, value);
	ch_text_add(out, "\"");
}

static void add_case(struct ch_text *out, const struct ch_case *item)
{
	static const char *const elements[CH_OUTCOME_COUNT] = {"system-out", "failure", "error"};
	ch_text_format(out, "    <testcase classname=\"coreheap.%s\"", item->kind);
	add_attribute(out, "name", item->name);
	ch_text_format(out, " time=\"0\">\n      <%s", elements[item->outcome]);
	if (item->outcome != CH_PASSED) {
		add_attribute(out, "type", item->kind);
		add_attribute(out, "message", item->message);
	}
	// Some readers show only the body.
	ch_text_add(out, ">");
	add_escaped(out, item->message);
	ch_text_add(out, "\n");
	add_escaped(out, item->details);
	ch_text_format(out, "</%s>\n    </testcase>\n", elements[item->outcome]);
}

static void open_suite(struct ch_text *out, const char *tag, const ch_cases *cases,
                       const char *title)
{
	ch_text_add(out, tag);
	add_attribute(out, "name", title);
	ch_text_format(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"0\">\n",
	               cases->count, ch_cases_count(cases, CH_FAILED),
	               ch_cases_count(cases, CH_UNJUDGED));
}

void ch_cases_junit(const ch_cases *cases, const char *title, struct ch_text *out)
{
	ch_text_add(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
	open_suite(out, "<testsuites", cases, title);
	open_suite(out, "  <testsuite skipped=\"0\"", cases, title);
	CH_FOR_EACH (item, cases)
		add_case(out, item);
	ch_text_add(out, "  </testsuite>\n</testsuites>\n");
}
