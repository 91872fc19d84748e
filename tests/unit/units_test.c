#include "base/units.h"

#include "base/alloc.h"

#include <criterion/criterion.h>

Test(units, sizes_read_as_people_type_them)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} cases[] = {
	    {"0", 0},
	    {"4096", 4096},
	    {"64k", 65536},
	    {"64 Ki", 65536},
	    {"10MB", 10000000},
	    {"10mib", 10485760},
	    {"1.5 GiB", 1610612736},
	    {".5M", 524288},
	    {"1,000,000", 1000000},
	    {"1_000 bytes", 1000},
	    {" 12B ", 12},
	    {"0.3kB", 300},
	    {"18446744073709551615", UINT64_MAX},
	};
	for (size_t i = 0; i < CH_LENGTH(cases); i++) {
		uint64_t bytes;
		cr_assert(ch_size_parse(cases[i].text, &bytes), "%s", cases[i].text);
		cr_assert_eq(bytes, cases[i].bytes, "%s", cases[i].text);
	}
}

Test(units, doubtful_sizes_are_refused)
{
	static const char *const cases[] = {"",       "k",      "-1",        "1,5M",
	                                    "0,500M", "1.5",    "1e3",       "1.2.3k",
	                                    "10 MBs", "1,0000", "20000000P", "18446744073709551616"};
	for (size_t i = 0; i < CH_LENGTH(cases); i++)
		cr_assert_not(ch_size_parse(cases[i], &(uint64_t){0}), "%s", cases[i]);
}

Test(units, addresses_need_no_prefix)
{
	static const char *const good[] = {"0x7fAb10", "0X7FAB10", "7fab10", "000000000000007fab10"};
	for (size_t i = 0; i < CH_LENGTH(good); i++) {
		uint64_t address;
		cr_assert(ch_address_parse(good[i], &address) && address == 0x7fab10, "%s", good[i]);
	}
	static const char *const bad[] = {"", "0x", "0x12g", "-1", "0x0x1", "10000000000000000"};
	for (size_t i = 0; i < CH_LENGTH(bad); i++)
		cr_assert_not(ch_address_parse(bad[i], &(uint64_t){0}), "%s", bad[i]);
}

Test(units, a_limit_is_a_size_or_a_share)
{
	struct ch_limit limit;
	cr_assert(ch_limit_parse("2.5%", &limit) && ch_limit_bytes(limit, 1000) == 25);
	cr_assert(ch_limit_parse("2k", &limit) && ch_limit_bytes(limit, 1000) == 2048);
	cr_assert_not(ch_limit_parse("2k%", &limit));
}

Test(units, figures)
{
	struct ch_figure figures[] = {
	    ch_size_figure(1023),        ch_size_figure(1048575),     ch_size_figure(UINT64_MAX),
	    ch_size_delta_figure(-1536), ch_count_figure(UINT64_MAX), ch_count_delta_figure(4663),
	    ch_percent_figure(1, 8),     ch_percent_figure(0, 0),
	};
	static const char *const expected[] = {
	    "1023 B", "1.0 MiB", "16.0 EiB", "-1.5 KiB", "18,446,744,073,709,551,615",
	    "+4,663", "12.5%",   "0.0%"};
	for (size_t i = 0; i < CH_LENGTH(figures); i++)
		cr_assert_str_eq(figures[i].text, expected[i]);
}
