#include "symbols/spelling/builtin.h"

#include "base/array.h"

bool ch_builtin_accept_word(struct ch_parser *in, struct ch_builtin *type)
{
	static const char *const nouns[] = {"int",   "char", "double", "__int128",
	                                    "float", "void", "bool"};
	for (size_t i = 0; i < CH_LENGTH(nouns); i++) {
		if (ch_parser_accept(in, nouns[i])) {
			type->noun = nouns[i];
			return true;
		}
	}
	if (ch_parser_accept(in, "_Bool"))
		type->noun = "bool";
	else if (ch_parser_accept(in, "decltype(nullptr)"))
		type->noun = "std::nullptr_t";
	else if (ch_parser_accept(in, "signed"))
		type->is_signed = true;
	else if (ch_parser_accept(in, "unsigned"))
		type->is_unsigned = true;
	else if (ch_parser_accept(in, "short"))
		type->is_short = true;
	else if (ch_parser_accept(in, "long"))
		type->longs++;
	else
		return false;
	return true;
}

void ch_builtin_write(const struct ch_builtin *type, struct ch_text *out)
{
	const char *noun = type->noun ? type->noun : "int";
	const char *length = type->longs > 1 ? "long long" : type->longs ? "long" : "short";
	if (type->is_unsigned)
		ch_text_add(out, "unsigned ");
	else if (type->is_signed && strcmp(noun, "char") == 0)
		ch_text_add(out, "signed ");
	if (!type->longs && !type->is_short)
		ch_text_add(out, noun);
	else if (strcmp(noun, "int") == 0)
		ch_text_add(out, length);
	else
		ch_text_format(out, "%s %s", length, noun);
}
