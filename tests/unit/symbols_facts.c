#include "tests/unit/symbols_facts.h"

#include "formats/dump.h"

#include <inttypes.h>
#include <stdio.h>

#define LINKING "-L. -Wl,-rpath,$PWD"

enum {
	MAX_FIELDS = 6
};

void shell(const char *format, ...)
{
	CH_AUTO_TEXT command = {0};
	ch_text_add(&command, "set -e; S='" SOURCE_DIR "/corpus/symbols'; ");
	CH_TEXT_ADD_VARARGS(&command, format);
	cr_assert_eq(system(ch_text_string(&command)), 0, "failed: %s", ch_text_string(&command));
}

void build_plain(const char *compiler)
{
	shell("CC='%s -O2 -g'; $CC -fPIC -shared \"$S/plain_library.c\" -o libplain.so;"
	      "$CC \"$S/plain.c\" \"$S/plain_other.c\" -o program -lplain " LINKING,
	      compiler);
}

void build_classes(const char *compiler)
{
	shell("%s -std=c++17 -pthread -O2 -g \"$S/classes.cpp\" \"$S/classes_other.cpp\" -o program",
	      compiler);
}

void build_threads(const char *compiler)
{
	shell("CC='%s -O2 -g'; for name in early gone late; do $CC -fPIC -shared -DNAME=$name "
	      "-DTOUCH=touch_$name \"$S/threads_library.c\" -o lib$name.so; done;"
	      "$CC -pthread \"$S/threads.c\" -o program -learly -ldl " LINKING,
	      compiler);
}

void dump_program(const char *writer)
{
	shell("PYTHONPATH=\"$S/../../tests/e2e\" /usr/bin/python3 -B -c 'import harness, os;"
	      "dump = harness.dump(os.path.abspath(\"program\"), \"run\", writer=\"%s\" or None);"
	      "dump.core.rename(\"core\")'; mv run/output facts; rm -r run",
	      writer ? writer : "");
}

struct subject subject_open(const struct ch_symbols_options *options)
{
	struct subject subject = {0};
	cr_assert_null(ch_file_open("core", &subject.file));
	cr_assert_null(ch_dump_read(subject.file, &subject.process));
	subject.symbols = ch_symbols_create(
	    subject.process, options ? options : &(struct ch_symbols_options){.jobs = 2});
	return subject;
}

void subject_close(struct subject *subject)
{
	ch_symbols_destroy(subject->symbols);
	ch_process_destroy(subject->process);
	ch_file_destroy(subject->file);
}

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

static const char *or_none(const char *text)
{
	return text ? text : "(none)";
}

static const struct ch_type *start_type(struct ch_symbols *symbols, const char *start)
{
	struct ch_variable variable;
	if (*start == 'n')
		return ch_symbols_find_type(symbols, start + 1);
	if (*start == 'f')
		return ch_symbols_function_class(symbols, number(start + 1));
	if (*start == '@')
		return ch_symbols_variable_at(symbols, number(start + 1), &variable) ? variable.type : NULL;
	const struct ch_vtable *vtable = ch_symbols_vtable(symbols, number(start + 1));
	return vtable ? vtable->type : NULL;
}

static const struct ch_type *member_type(const struct ch_type *type, const char *name)
{
	struct ch_members members = ch_type_members(type);
	for (size_t i = 0; i < members.count; i++) {
		if (strcmp(or_none(members.items[i].name), name) == 0)
			return members.items[i].type;
	}
	return NULL;
}

static const struct ch_type *follow_path(const struct subject *subject, char *path)
{
	const struct ch_type *type = start_type(subject->symbols, strsep(&path, "|"));
	for (char *step; type && (step = strsep(&path, "|")) && *step;) {
		if (*step == '*')
			type = ch_type_target(type);
		else
			type = *step == '<' ? ch_type_argument(type, number(step + 1))
			                    : member_type(type, step + 1);
	}
	return type;
}

__attribute__((format(printf, 2, 3))) static void add_word(struct ch_text *text, const char *format,
                                                           ...)
{
	ch_text_add(text, text->length ? " " : "");
	CH_TEXT_ADD_VARARGS(text, format);
}

static void describe_members(struct ch_members members, const char *base_mark, struct ch_text *out)
{
	for (size_t i = 0; i < members.count; i++) {
		const struct ch_member *member = &members.items[i];
		const char *name = member->is_base ? ch_type_name(member->type) : member->name;
		add_word(out, "%s%s@%" PRIu64, member->is_base ? base_mark : "",
		         member->is_vtable_pointer ? "(vptr)"
		         : name                    ? name
		                                   : "",
		         member->offset);
		if (member->bit_size)
			ch_text_format(out, ".%u:%u", member->bit_offset, member->bit_size);
	}
}

static void describe(const struct ch_type *type, const char *aspect, struct ch_text *out)
{
	if (strcmp(aspect, "members") == 0) {
		describe_members(ch_type_members(type), ":", out);
	} else if (strcmp(aspect, "virtual") == 0) {
		describe_members(ch_type_virtual_bases(type), "", out);
	} else if (strcmp(aspect, "alias") == 0) {
		ch_text_add(out, or_none(ch_type_alias(type)));
	} else if (strcmp(aspect, "bare") == 0) {
		ch_text_add(out, type->bare_name);
	} else if (strcmp(aspect, "embedders") == 0) {
		struct ch_types outer = ch_type_embedders(type);
		for (size_t i = 0; i < outer.count; i++)
			add_word(out, "%s", ch_type_name(outer.items[i]));
	} else if (strcmp(aspect, "enumerators") == 0) {
		struct ch_enumerators list = ch_type_enumerators(type);
		for (size_t i = 0; i < list.count; i++)
			add_word(out, "%s=%" PRIu64, list.items[i].name, list.items[i].value);
	} else {
		const char *names[] = {"complete", "c++", "lambda", "polymorphic", "nontrivial"};
		bool traits[] = {type->complete, type->is_cxx, type->is_lambda,
		                 ch_type_is_polymorphic(type), ch_type_is_nontrivial(type)};
		for (size_t i = 0; i < CH_LENGTH(traits); i++) {
			if (traits[i])
				add_word(out, "%s", names[i]);
		}
	}
}

// Each answer_ function writes the fields of its fact that follow the question, and returns how
// many fields the question has.

static size_t answer_type(const struct subject *subject, char **fields, struct ch_text *out)
{
	const struct ch_type *type = follow_path(subject, fields[1]);
	if (strcmp(fields[0], "none") == 0) {
		ch_text_add(out, type ? ch_type_name(type) : "");
	} else if (!type) {
		ch_text_add(out, "(no type)");
	} else if (strcmp(fields[0], "type") == 0) {
		ch_text_format(out, "%s\t%" PRIu64, ch_type_name(type), type->size);
	} else if (strcmp(fields[0], "aspect") == 0) {
		describe(type, fields[2], out);
		return 3;
	} else {
		const struct ch_type *other = follow_path(subject, fields[2]);
		if (!other || (other == type) != (strcmp(fields[0], "same") == 0))
			ch_text_format(out, "%s and %s", ch_type_name(type),
			               other ? ch_type_name(other) : "(no type)");
		return 3;
	}
	return 2;
}

static size_t answer_variable(const struct subject *subject, char **fields, struct ch_text *out)
{
	bool wants_place = strcmp(fields[0], "declared") == 0;
	uint64_t start = number(fields[1]), last = wants_place ? start : start + number(fields[2]) - 1;
	struct ch_variable found;
	if (!ch_symbols_variable_at(subject->symbols, last, &found) || found.address != start)
		ch_text_add(out, "(no variable)");
	else if (wants_place)
		ch_text_format(out, "%s\t%u", or_none(found.file), found.line);
	else
		ch_text_format(out, "%" PRIu64 "\t%s\t%s", found.size, found.name,
		               found.type ? ch_type_name(found.type) : "(no type)");
	return 2;
}

static size_t answer_vtable(const struct subject *subject, char **fields, struct ch_text *out)
{
	const struct ch_vtable *vtable = ch_symbols_vtable(subject->symbols, number(fields[1]));
	if (vtable)
		ch_text_format(out, "%s\t%" PRIu64, vtable->class_name, vtable->offset);
	return 2;
}

static const struct ch_thread *find_thread(const struct subject *subject, const char *id)
{
	CH_FOR_EACH (thread, &subject->process->threads) {
		if (thread->id == number(id))
			return thread;
	}
	cr_assert_fail("no thread %s", id);
	abort();
}

struct variable_search {
	const struct ch_process *process;
	const char *name;
	bool found;
	uint64_t address, first_word;
};

static void note_variable(void *context, const struct ch_variable *variable)
{
	struct variable_search *search = context;
	if (strcmp(variable->name, search->name) != 0)
		return;

	search->found = true;
	search->address = variable->address;
	if (variable->address)
		ch_memory_word(&search->process->memory, variable->address, &search->first_word);
	else if (variable->size >= search->process->cpu->word_size)
		search->first_word = ch_load(variable->value, search->process->cpu->word_size);
}

static size_t answer_thread_local(const struct subject *subject, char **fields, struct ch_text *out)
{
	struct variable_search search = {.process = subject->process, .name = fields[2]};
	ch_symbols_each_thread_local(subject->symbols, find_thread(subject, fields[1]), note_variable,
	                             &search);
	ch_text_format(out, search.found ? "%#" PRIx64 : "(nil)", search.address);
	return 3;
}

static size_t answer_frame(const struct subject *subject, char **fields, struct ch_text *out)
{
	const struct ch_thread *thread = find_thread(subject, fields[1]);
	struct ch_frames frames = ch_symbols_unwind(subject->symbols, thread);
	size_t at = 0;
	while (at < frames.count && strcmp(or_none(frames.items[at].function), fields[2]) != 0)
		at++;
	if (at == frames.count) {
		ch_text_add(out, "(no frame)");
		return 3;
	}
	const struct ch_frame *frame = &frames.items[at];
	if (strcmp(fields[0], "frame") == 0) {
		ch_text_format(out, "%s\t%u\t%d", or_none(frame->file), frame->line, frame->inlined);
		return 3;
	}
	struct variable_search search = {.process = subject->process, .name = fields[3]};
	ch_symbols_each_local(subject->symbols, thread, at, note_variable, &search);
	bool wants_address = strcmp(fields[0], "local-at") == 0;
	if (search.found)
		ch_text_format(out, "%#" PRIx64, wants_address ? search.address : search.first_word);
	if (wants_address && !ch_range_contains(frame->stack, search.address))
		ch_text_add(out, " (outside its frame)");
	return 4;
}

static const struct {
	const char *kind;
	size_t (*answer)(const struct subject *subject, char **fields, struct ch_text *out);
} kinds[] = {
    {"type", answer_type},         {"none", answer_type},
    {"same", answer_type},         {"different", answer_type},
    {"aspect", answer_type},       {"variable", answer_variable},
    {"declared", answer_variable}, {"vtable", answer_vtable},
    {"no-vtable", answer_vtable},  {"thread-local", answer_thread_local},
    {"frame", answer_frame},       {"local-at", answer_frame},
    {"local-is", answer_frame},    {"no-local", answer_frame},
};

// False if the line is not a fact of the kind.
static bool check_fact(struct subject *subject, const char *line, const char *kind)
{
	CH_AUTO_FREE char *copy = ch_strdup(line);
	char *rest = copy, *fields[MAX_FIELDS];
	for (size_t i = 0; i < MAX_FIELDS; i++)
		fields[i] = rest ? strsep(&rest, "\t") : copy + strlen(line);
	if (strcmp(fields[0], "note") == 0 || (kind && strcmp(fields[0], kind) != 0))
		return false;
	size_t at = 0;
	while (at < CH_LENGTH(kinds) - 1 && strcmp(kinds[at].kind, fields[0]) != 0)
		at++;
	cr_assert_str_eq(kinds[at].kind, fields[0]);
	CH_AUTO_TEXT answer = {0};
	const char *expected = line + (fields[kinds[at].answer(subject, fields, &answer)] - copy);
	subject->wrong_answers += strcmp(ch_text_string(&answer), expected) != 0;
	if (!subject->is_damaged)
		cr_expect_str_eq(ch_text_string(&answer), expected, "%s: fact [%s], but got [%s]",
		                 criterion_current_test->name, line, ch_text_string(&answer));
	return true;
}

void check_facts(struct subject *subject, const char *kind)
{
	CH_AUTO_TEXT facts = {0};
	scratch_read("facts", &facts);
	size_t count = 0;
	for (char *rest = facts.bytes, *line; (line = strsep(&rest, "\n")) && *line;)
		count += check_fact(subject, line, kind);
	cr_assert_gt(count, 0);
}

uint64_t fact_address(const char *text)
{
	CH_AUTO_TEXT facts = {0};
	scratch_read("facts", &facts);
	for (char *rest = facts.bytes, *line; (line = strsep(&rest, "\n"));) {
		const char *address = strstr(line, "0x");
		if (address && strstr(line, text))
			return number(address);
	}
	cr_assert_fail("no fact has %s", text);
	return 0;
}

void check_dump(const struct ch_symbols_options *options)
{
	struct subject subject = subject_open(options);
	check_facts(&subject, NULL);
	subject_close(&subject);
}
