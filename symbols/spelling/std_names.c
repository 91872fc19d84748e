#include "symbols/spelling/std_names.h"

#include "base/alloc.h"
#include "base/text.h"

#include <string.h>

// In a default, %0 and %1 stand for the first two arguments, and %k for the first made const.
#define ALLOCATOR "std::allocator<%0>"
#define PAIR_ALLOCATOR "std::allocator<std::pair<%k, %1>>"
#define HASH "std::hash<%0>", "std::equal_to<%0>"
#define LESS "std::less<%0>"

#define BOOST_HASH "boost::hash<%0>", "std::equal_to<%0>"
#define DENSE_INFO "llvm::DenseMapInfo<%0, void>"

struct template_defaults {
	const char *name;
	const char *defaults[5]; // by position
};

// These names are matched by their start, so as to cover a family.
static const struct template_defaults other_templates[] = {
    {"absl::btree_", {[1] = LESS, ALLOCATOR}},
    {"absl::btree_m", {[2] = LESS, PAIR_ALLOCATOR}},
    {"absl::InlinedVector", {[2] = ALLOCATOR}},
    {"boost::circular_buffer", {[1] = ALLOCATOR}},
    {"boost::container::", {[1] = "void", "void", "void", "void"}},
    {"boost::container::", {[1] = LESS, LESS}},
    {"boost::multi_index::multi_index_container", {[2] = ALLOCATOR}},
    {"boost::unordered::unordered_", {[1] = BOOST_HASH, ALLOCATOR}},
    {"boost::unordered::unordered_", {[2] = BOOST_HASH, PAIR_ALLOCATOR}},
    {"llvm::DenseMap", {[2] = DENSE_INFO, "llvm::detail::DenseMapPair<%0, %1>"}},
    {"llvm::SmallDenseMap", {[3] = DENSE_INFO, "llvm::detail::DenseMapPair<%0, %1>"}},
    {"llvm::DenseSet", {[1] = DENSE_INFO}},
    {"llvm::StringMap", {[1] = "llvm::MallocAllocator"}},
};

static const struct template_defaults templates[] = {
    {"vector", {[1] = ALLOCATOR}},
    {"deque", {[1] = ALLOCATOR}},
    {"list", {[1] = ALLOCATOR}},
    {"forward_list", {[1] = ALLOCATOR}},
    {"set", {[1] = LESS, ALLOCATOR}},
    {"multiset", {[1] = LESS, ALLOCATOR}},
    {"map", {[2] = LESS, PAIR_ALLOCATOR}},
    {"multimap", {[2] = LESS, PAIR_ALLOCATOR}},
    {"unordered_set", {[1] = HASH, ALLOCATOR}},
    {"unordered_multiset", {[1] = HASH, ALLOCATOR}},
    {"unordered_map", {[2] = HASH, PAIR_ALLOCATOR}},
    {"unordered_multimap", {[2] = HASH, PAIR_ALLOCATOR}},
    {"unique_ptr", {[1] = "std::default_delete<%0>"}},
    {"stack", {[1] = "std::deque<%0>"}},
    {"queue", {[1] = "std::deque<%0>"}},
    {"priority_queue", {[1] = "std::vector<%0>", LESS}},
    {"ratio", {[1] = "1"}},
    {"chrono::duration", {[1] = "std::ratio<1>"}},
    {"basic_regex", {[1] = "std::regex_traits<%0>"}},
};

// Each of these is std::basic_NAME<C, std::char_traits<C>, std::allocator<C>>, or has fewer.
static const char *const character_templates[] = {
    "string",       "string_view",   "ios",           "streambuf", "istream", "ostream",
    "iostream",     "stringbuf",     "filebuf",       "fstream",   "regex",   "ifstream",
    "stringstream", "istringstream", "ostringstream", "ofstream",
};

bool ch_std_is_inline_namespace(const char *name)
{
	static const char *const names[] = {"__cxx11", "__1", "__2",  "__ndk1", "__Cr",
	                                    "_V2",     "__8", "__fs", "__n4861"};
	for (size_t i = 0; i < CH_LENGTH(names); i++) {
		if (strcmp(name, names[i]) == 0)
			return true;
	}
	return false;
}

const char *ch_std_char_alias(const char *bare_name)
{
	if (!ch_starts_with(bare_name, "std::basic_"))
		return NULL;
	for (size_t i = 0; i < CH_LENGTH(character_templates); i++) {
		if (strcmp(bare_name + strlen("std::basic_"), character_templates[i]) == 0)
			return character_templates[i];
	}
	return NULL;
}

const char *ch_std_list_iterator(const char *bare_name)
{
	if (strcmp(bare_name, "std::_List_iterator") == 0 ||
	    strcmp(bare_name, "std::__list_iterator") == 0)
		return "iterator";
	if (strcmp(bare_name, "std::_List_const_iterator") == 0 ||
	    strcmp(bare_name, "std::__list_const_iterator") == 0)
		return "const_iterator";
	return NULL;
}

bool ch_std_owns(const char *bare_name)
{
	return ch_starts_with(bare_name, "std::") || ch_starts_with(bare_name, "__gnu_cxx::");
}

static const char *default_argument(const char *bare_name, size_t position)
{
	for (size_t i = 0; i < CH_LENGTH(templates); i++) {
		if (strcmp(bare_name + strlen("std::"), templates[i].name) == 0)
			return position < CH_LENGTH(templates[i].defaults) ? templates[i].defaults[position]
			                                                   : NULL;
	}
	if (!ch_std_char_alias(bare_name))
		return NULL;
	return position == 1 ? "std::char_traits<%0>" : position == 2 ? ALLOCATOR : NULL;
}

static void add_const(struct ch_text *text, const char *type)
{
	const char *function_pointer = ch_ends_with(type, ")") ? strstr(type, "(*)") : NULL;
	if (function_pointer)
		ch_text_format(text, "%.*s(*const%s", (int)(function_pointer - type), type,
		               function_pointer + 2);
	else if (ch_ends_with(type, "*"))
		ch_text_format(text, "%sconst", type);
	else
		ch_text_format(text, "%s%s", ch_starts_with(type, "const ") ? "" : "const ", type);
}

static bool is_spelled(const char *pattern, char *const *arguments, size_t position)
{
	if (!pattern)
		return false;
	CH_AUTO_TEXT expected = {0};
	for (; *pattern; pattern++) {
		if (*pattern != '%')
			ch_text_add_bytes(&expected, pattern, 1);
		else if (*++pattern == 'k')
			add_const(&expected, arguments[0]);
		else
			ch_text_add(&expected, arguments[*pattern - '0']);
	}
	return strcmp(arguments[position], ch_text_string(&expected)) == 0;
}

static bool is_default(const char *bare_name, char *const *arguments, size_t position)
{
	return strcmp(arguments[position], "__gnu_cxx::_S_atomic") == 0 ||
	       is_spelled(default_argument(bare_name, position), arguments, position);
}

static bool is_other_default(const char *bare_name, char *const *arguments, size_t position)
{
	// Boost's templates from before C++11 fill up their lists with this.
	if (strcmp(arguments[position], "mpl_::na") == 0)
		return true;
	for (size_t i = 0; i < CH_LENGTH(other_templates); i++) {
		const struct template_defaults *known = &other_templates[i];
		if (ch_starts_with(bare_name, known->name) && position < CH_LENGTH(known->defaults) &&
		    !strchr(bare_name + strlen(known->name), ':') &&
		    is_spelled(known->defaults[position], arguments, position))
			return true;
	}
	return false;
}

// Abseil's hash tables have the standard ones' defaults, but hash and compare in their own way.
static size_t written_for_abseil(const char *bare_name, char *const *arguments, size_t count)
{
	const char *like =
	    ch_ends_with(bare_name, "_map") ? "std::unordered_map" : "std::unordered_set";
	while (count > 1 && (is_default(like, arguments, count - 1) ||
	                     ch_starts_with(arguments[count - 1], "absl::hash_internal::") ||
	                     ch_starts_with(arguments[count - 1], "absl::container_internal::")))
		count--;
	return count;
}

size_t ch_std_written_arguments(const char *bare_name, char *const *arguments, size_t count)
{
	if (ch_starts_with(bare_name, "absl::flat_hash_") ||
	    ch_starts_with(bare_name, "absl::node_hash_"))
		return written_for_abseil(bare_name, arguments, count);
	bool is_standard = ch_starts_with(bare_name, "std::");
	while (count && (is_standard ? is_default : is_other_default)(bare_name, arguments, count - 1))
		count--;
	return count;
}

void ch_std_use_alias(struct ch_text *name)
{
	static const char json[] =
	    "nlohmann::basic_json<std::map, std::vector, std::string, bool, long, unsigned long, "
	    "double, std::allocator, nlohmann::adl_serializer, std::vector<unsigned char>";
	if (!ch_starts_with(ch_text_string(name), json))
		return;
	const char *rest = ch_text_string(name) + strlen(json);
	if (strcmp(rest, ">") == 0 || strcmp(rest, ", void>") == 0) {
		ch_text_truncate(name, 0);
		ch_text_add(name, "nlohmann::json");
	}
}
