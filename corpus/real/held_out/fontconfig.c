// A viewer of documents that looks up fonts, on Fontconfig.
#include "../causes.h"

#include <fontconfig/fontconfig.h>

struct viewer {
	FcFontSet *embedded;
} g_viewer;

static FcPattern *describe_font(int number)
{
	char name[96];
	snprintf(name, sizeof(name), "Subset %d-11:weight=80:slant=0:style=Regular", number);
	FcPattern *pattern = FcNameParse((FcChar8 *)name);
	require(pattern != NULL);
	return pattern;
}

// The fonts of a closed document stay in the set.
static void register_font(int number)
{
	require(FcFontSetAdd(g_viewer.embedded, describe_font(number)));
}

// There is no FcPatternDestroy.
static void query_font(int number)
{
	FcDefaultSubstitute(describe_font(number));
}

int main(void)
{
	g_viewer.embedded = FcFontSetCreate();
	static const struct cause causes[] = {
	    {"font-set", 16000, register_font}, {"patterns", 7000, query_font}, {0}};
	return grow_on_request(causes);
}
