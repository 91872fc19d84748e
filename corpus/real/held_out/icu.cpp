// A calendar that shows dates and titles, on ICU.
#include "../causes.h"

#include <map>
#include <memory>
#include <unicode/brkiter.h>
#include <unicode/datefmt.h>

struct Agenda {
	std::map<int, std::unique_ptr<icu::DateFormat>> formats; // by user
};

static Agenda &agenda()
{
	static Agenda instance;
	return instance;
}

static void keep_format(int user)
{
	auto &format = agenda().formats[user];
	format.reset(icu::DateFormat::createDateTimeInstance(
	    icu::DateFormat::kLong, icu::DateFormat::kShort, icu::Locale::getGermany()));
	require(format != nullptr);
}

// The caller owns the iterator, and does not delete it.
static void find_first_word(int)
{
	static const icu::UnicodeString title(u"Weekly planning meeting");
	UErrorCode status = U_ZERO_ERROR;
	icu::BreakIterator *words =
	    icu::BreakIterator::createWordInstance(icu::Locale::getUK(), status);
	require(U_SUCCESS(status));
	words->setText(title);
	require(words->next() > 0);
}

int main()
{
	static const cause causes[] = {
	    {"formats", 320, keep_format}, {"iterators", 2000, find_first_word}, {}};
	return grow_on_request(causes);
}
