// A filter of logs on libjq, whose values are tagged and counted.
#include "../causes.h"

#include <jq.h>

struct log_filter {
	jq_state *program;
	jv_parser *input;
	jv last_by_request;
} g_log_filter;

static jv parse_event(int number)
{
	jv text = jv_string_fmt("{\"request\": \"r-%d\", \"level\": \"error\", \"took\": 12}", number);
	jv event = jv_parse(jv_string_value(text));
	jv_free(text);
	require(jv_is_valid(event));
	return event;
}

static jv select_event(int number)
{
	jq_start(g_log_filter.program, parse_event(number), 0);
	jv event = jq_next(g_log_filter.program);
	require(jv_is_valid(event) && !jv_is_valid(jq_next(g_log_filter.program)));
	return event;
}

static void remember_event(int number)
{
	jv event = select_event(number);
	jv request = jv_object_get(jv_copy(event), jv_string("request"));
	g_log_filter.last_by_request = jv_object_set(g_log_filter.last_by_request, request, event);
}

static void feed(const char *text)
{
	jv_parser_set_buf(g_log_filter.input, text, (int)strlen(text), 1);
	jv value = jv_parser_next(g_log_filter.input);
	require(!jv_is_valid(value) && !jv_invalid_has_msg(value));
}

// The sender wraps its events in one array, which never ends.
static void read_element(int number)
{
	static char text[64];
	snprintf(text, sizeof(text), "{\"request\": \"r-%d\", \"level\": \"info\"},", number);
	feed(text);
}

// jv_object_length consumes only the copy.
static void count_fields(int number)
{
	require(jv_object_length(jv_copy(select_event(number))) == 3);
}

int main(void)
{
	g_log_filter = (struct log_filter){jq_init(), jv_parser_new(0), jv_object()};
	require(jq_compile(g_log_filter.program, "select(.level == \"error\")"));
	feed("[");
	static const struct cause causes[] = {{"object", 10000, remember_event},
	                                      {"open-array", 12000, read_element},
	                                      {"copies", 10000, count_fields},
	                                      {0}};
	return grow_on_request(causes);
}
