// Leaks that only the remains of old pointers lead to, in blocks that hold text and have no type.
#include "note.h"

#include <cstring>
#include <string_view>

enum {
	EACH = 200
};

struct Job {
	long id = 0;
	char payload[56] = {};
};

void *g_records[EACH], *g_pages[EACH];

static Job *job(const char *kind, const char *how)
{
	return note(kind, new Job, how);
}

// A record's text ends in a word that was a pointer, which now leads into the middle of a block.
static void leave_ends_of_text()
{
	for (void *&record : g_records) {
		char *text = note("indirect", new char[600](), "behind the end of a text");
		note("direct", new std::string_view(text, 600), "view");
		char *inside = text + 512;
		auto *bytes = new char[24]{1};
		std::memcpy(bytes + 16, &inside, sizeof(inside));
		std::memcpy(bytes + 8, "eight ch", sizeof("eight ch"));
		record = bytes;
	}
}

// A page of text has a header, and a pointer of its block's earlier life after the text.
static void leave_pointers_after_text()
{
	for (void *&page : g_pages) {
		Job *kept = job("kept", "in a page's header"), *lost = job("indirect", "after a text");
		note("direct", new Job *(lost), "holder");
		auto *bytes = new char[2048]();
		std::memcpy(bytes, &kept, sizeof(kept));
		std::memset(bytes + 16, 't', 1900);
		std::memcpy(bytes + 2000, &lost, sizeof(lost));
		page = bytes;
	}
}

int main()
{
	apart(leave_ends_of_text);
	apart(leave_pointers_after_text);
	dump();
}
