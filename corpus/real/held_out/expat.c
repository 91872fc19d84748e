// A gateway that reads endless XML streams, on Expat.
#include "../causes.h"

#include <expat.h>

struct gateway {
	XML_Parser telemetry;
	XML_Parser upload;
} g_gateway;

static void feed(XML_Parser parser, const char *text)
{
	require(XML_Parse(parser, text, (int)strlen(text), XML_FALSE) == XML_STATUS_OK);
}

// A parser remembers the name of each element and attribute that it has seen.
static void read_new_names(int number)
{
	char element[96];
	snprintf(element, sizeof(element), "<sensor-%08d reading-%08d='1'/>", number, number);
	feed(g_gateway.telemetry, element);
}

// A parser keeps its input until the token ends.
static void read_more_of_comment(int number)
{
	char text[200000] = {0};
	memset(text, 'a' + number % 26, sizeof(text) - 1);
	feed(g_gateway.upload, text);
}

static void reject_request(int number)
{
	char text[96];
	int length = snprintf(text, sizeof(text), "<order id='%d'><item></order>", number);
	XML_Parser parser = XML_ParserCreate(NULL);
	if (XML_Parse(parser, text, length, XML_TRUE) != XML_STATUS_OK)
		return;
	XML_ParserFree(parser);
}

int main(void)
{
	g_gateway = (struct gateway){XML_ParserCreate(NULL), XML_ParserCreate(NULL)};
	feed(g_gateway.telemetry, "<stream>");
	feed(g_gateway.upload, "<upload><!-- ");
	static const struct cause causes[] = {{"names", 60000, read_new_names},
	                                      {"open-comment", 40, read_more_of_comment},
	                                      {"parsers", 1500, reject_request},
	                                      {0}};
	return grow_on_request(causes);
}
