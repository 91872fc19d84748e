// A feed of prices, on RapidJSON.
#include "../causes.h"

#include <rapidjson/document.h>
#include <string>
#include <vector>

struct Feed {
	rapidjson::Document message;
	std::vector<rapidjson::Document> snapshots;
} g_feed;

static void read_quote(rapidjson::Document &document, int number)
{
	std::string text = R"({"symbol":"a share with a long name","bids":[10,11,12],"serial":)" +
	                   std::to_string(number) + "}";
#ifndef __clang_analyzer__ // it reports a use after free inside RapidJSON's own stack
	document.Parse(text.c_str());
#endif
	require(document.IsObject());
}

// The document's allocator frees nothing between one message and the next.
static void parse_quote(int number)
{
	read_quote(g_feed.message, number);
}

// Each document has a chunk of 64 KiB, however little it holds.
static void keep_snapshot(int number)
{
	read_quote(g_feed.snapshots.emplace_back(), number);
}

int main()
{
	static const cause causes[] = {
	    {"reused-document", 50000, parse_quote}, {"snapshots", 200, keep_snapshot}, {}};
	return grow_on_request(causes);
}
