// A feed reader on libxml2.
#include "causes.h"

#include <libxml/parser.h>
#include <libxml/tree.h>

xmlDoc *g_preferences, *g_archive;

static xmlDoc *fetch_feed(int number)
{
	xmlBuffer *text = xmlBufferCreate();
	xmlBufferCCat(text, "<feed xmlns='urn:feeds'>");
	for (int i = 0; i < 8; i++) {
		char entry[128];
		snprintf(entry, sizeof(entry), "<entry id='%d.%d' lang='en'>The text of story %d</entry>",
		         number, i, number + i);
		xmlBufferCCat(text, entry);
	}
	xmlBufferCCat(text, "</feed>");
	xmlDoc *feed = xmlReadDoc(xmlBufferContent(text), "feed.xml", NULL, 0);
	xmlBufferFree(text);
	require(feed != NULL);
	return feed;
}

static void forget_feed(int number)
{
	fetch_feed(number);
}

static void archive_feed(int number)
{
	xmlDoc *feed = fetch_feed(number);
	xmlNode *copy = xmlDocCopyNode(xmlDocGetRootElement(feed), g_archive, 1);
	xmlAddChild(xmlDocGetRootElement(g_archive), copy);
	xmlFreeDoc(feed);
}

int main(void)
{
	g_preferences = fetch_feed(0);
	g_archive = fetch_feed(0);
	static const struct cause causes[] = {
	    {"documents", 1600, forget_feed}, {"one-document", 2400, archive_feed}, {0}};
	return grow_on_request(causes);
}
