#include "symbols/spelling/spelling.h"

#include "base/alloc.h"
#include "base/text.h"

#include <criterion/criterion.h>
#include <string.h>

#define GNU_STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

// Each row is what a programmer writes, then what compilers and the demangler do.
static const char *const spellings[][5] = {
    {"unsigned long", "long unsigned int", "unsigned long int"},
    {"signed char", "char signed"},
    {"unsigned __int128", "__int128 unsigned"},
    {"const char *const *", "char const* const*"},
    {"std::string", GNU_STRING,
     "std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> >"},
    {"nlohmann::json", "nlohmann::basic_json<std::map, std::vector, " GNU_STRING
                       ", bool, long int, long unsigned int, "
                       "double, std::allocator, nlohmann::adl_serializer, "
                       "std::vector<unsigned char, std::allocator<unsigned char> > >"},
    {"std::wstring_view", "std::basic_string_view<wchar_t, std::char_traits<wchar_t> >"},
    {"std::vector<std::string>", "std::vector<" GNU_STRING ", std::allocator<" GNU_STRING " > >"},
    {"std::map<Job *, int>",
     "std::map<Job*, int, std::less<Job*>, std::allocator<std::pair<Job* const, int> > >"},
    {"std::set<int, std::less<void>>", "std::set<int, std::less<void>, std::allocator<int> >"},
    {"std::vector<int, Pool<int>>", "std::vector<int, Pool<int> >"},
    {"std::pair<int, std::less<int>>", "std::pair<int, std::less<int> >"},
    {"std::queue<int>", "std::queue<int, std::deque<int, std::allocator<int> > >"},
    {"std::unique_ptr<int[]>", "std::unique_ptr<int [], std::default_delete<int []> >"},
    {"std::__shared_ptr<Job>", "std::__shared_ptr<Job, (__gnu_cxx::_Lock_policy)2>",
     "std::__shared_ptr<Job, __gnu_cxx::_S_atomic>"},
    {"std::array<short, 4>", "std::array<short int, 4>", "std::array<short, 4ul>",
     "std::array<short, 4UL>"},
    {"P<'x', 10, -1, true>", "P<'x', '\\012', -1, true>", "P<'x', '\\n', -1L, true>",
     "P<(char)120, (char)10, -1l, (bool)1>"},
    {"P<-2, 233, 8364>", "P<'\\37777777776', 233, 8364>", "P<'\\xfe', L'\\xe9', u'\\u20ac'>",
     "P<(char)-2, (wchar_t)233, (char16_t)8364>"},
    {"P<18446744073709551615>", "P<18446744073709551615UL>",
     "P<(unsigned long)18446744073709551615>"},
    {"H<a::B<?> *>", "H<a::B<?>*>"},
    {"std::function<void()>", "std::function<void ()>", "std::function<void(void)>"},
    {"F<int (*)(long, ...)>", "F<int (*)(long int, ...)>"},
    {"F<void (S::*)(int &&) const>", "F<void (S::*)(int&&) const>"},
    {"F<int S::*>", "F<int  S::*>"},
    {"a::B", "a::(anonymous namespace)::B", "a::{anonymous}::B", "struct ::a::B[abi:cxx11]"},
    {"H<Local>", "H<ns::S::run(int) const::Local>", "H<main::Local>", "H<main()::Local>"},
    {"H<<lambda in S::run>>", "H<S::run(int)::<lambda(int)> >", "H<S::run(int)::$_3>",
     "H<S<int>::run<char>(int)::{lambda(int)#3}>",
     "H<S::run()::{lambda()#1}::operator()() const::{lambda()#2}>"},
    {"<lambda in S::operator<>", "S::operator<(S const&) const::{lambda()#1}"},
    {"S::operator<< <int>", "S::operator<< <int>"},
    {"S::~S", "S::~S"},
};

Test(symbols_spelling, every_dialect_is_spelled_as_the_programmer_writes)
{
	struct ch_arena arena = {0};
	struct ch_speller speller = {.arena = &arena};
	for (size_t i = 0; i < CH_LENGTH(spellings); i++) {
		for (size_t j = 0; j < CH_LENGTH(spellings[i]) && spellings[i][j]; j++) {
			const char *name = ch_spell(&speller, spellings[i][j]).name;
			cr_expect_str_eq(name, spellings[i][0], "%s gave %s", spellings[i][j], name);
		}
	}
	cr_assert_str_eq(ch_spell(&speller, "std::__1::map<int, Job>::node<int>").bare,
	                 "std::map::node");
	speller.keeps_functions = true;
	cr_assert_str_eq(ch_spell(&speller, "ns::S::run(int) const::cache").name,
	                 "ns::S::run()::cache");
	ch_arena_release(&arena);
}

Test(symbols_spelling, a_name_that_is_cut_short_is_kept)
{
	struct ch_arena arena = {0};
	struct ch_speller speller = {.arena = &arena};
	for (size_t i = 0; i < CH_LENGTH(spellings); i++) {
		const char *whole = spellings[i][1], *open = strchr(whole, '<');
		if (!open || strstr(whole, "operator"))
			continue;
		for (size_t length = open + 1 - whole; length < strlen(whole); length++) {
			CH_AUTO_FREE char *cut = ch_strndup(whole, length);
			cr_expect_str_eq(ch_spell(&speller, cut).name, cut);
		}
	}
	ch_arena_release(&arena);
}

Test(symbols_spelling, nesting_is_bounded)
{
	const char *const openers[] = {"a<", "a(", "(*", "a<("};
	struct ch_arena arena = {0};
	for (size_t i = 0; i < CH_LENGTH(openers); i++) {
		CH_AUTO_TEXT text = {0};
		ch_text_add(&text, "b ");
		while (text.length < 60000)
			ch_text_add(&text, openers[i]);
		cr_assert_str_eq(ch_spell(&(struct ch_speller){.arena = &arena}, text.bytes).name,
		                 text.bytes);
	}
	ch_arena_release(&arena);
}
