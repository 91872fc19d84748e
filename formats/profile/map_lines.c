#include "formats/profile/map_lines.h"

#include "base/text.h"
#include "formats/profile/words.h"

#include <ctype.h>

enum {
	MOST_MAPPINGS = 1 << 17,
	MOST_VARIABLES = 16,
	LONGEST_NAME = 64,
	MOST_SUBSTITUTED = 16 << 20,
	SHORTEST_BUILD_ID = 8, // digits
};

// glog starts a line with "I0102 15:04:05.000000 123 file.cc:45] ".
static const char *after_log_prefix(const char *line)
{
	const char *end = line + strcspn(line, "[]"), *number = end;
	while (number > line && isdigit((unsigned char)number[-1]))
		number--;
	return *end == ']' && number < end && number > line && number[-1] == ':' ? end + 1 : line;
}

bool ch_map_lines_start_at(const char *line)
{
	line = after_log_prefix(line);
	return ch_take_text(&line, "MAPPED_LIBRARIES:") ||
	       (ch_take_text(&line, "---") && ch_take_text(&line, "Memory") &&
	        ch_take_text(&line, "map:"));
}

static bool take_access(const char **line, unsigned *access)
{
	static const char *const letters[] = {"r", "w", "x"};
	static const unsigned bits[] = {CH_READ, CH_WRITE, CH_EXECUTE};
	const char *at = *line;
	unsigned found = 0;
	for (size_t i = 0; i < CH_LENGTH(letters); i++) {
		if (ch_take_text(&at, letters[i]))
			found |= bits[i];
		else if (!ch_take_text(&at, "-"))
			return false;
	}
	if (*at && strchr("ps-", *at))
		at++;
	if (isgraph((unsigned char)*at))
		return false;
	*line = at;
	*access = found;
	return true;
}

static bool take_file_position(const char **line, struct ch_map_line *mapping)
{
	const char *at = *line;
	uint64_t offset = 0, device, inode;
	ch_take_number(&at, 16, &offset);
	if (!ch_take_number(&at, 16, &device) || !ch_take_text(&at, ":") ||
	    !ch_take_number(&at, 16, &device) || !ch_take_number(&at, 10, &inode))
		return false;
	*line = at;
	mapping->segment.file_offset = offset;
	mapping->inode = inode;
	return true;
}

static void trim(char *text)
{
	for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]);)
		text[--length] = '\0';
}

// NULL if there is only one.
static char *last_word(char *text)
{
	trim(text);
	char *word = text + strlen(text);
	while (word > text && !strchr(" \t", word[-1]))
		word--;
	return word > text ? word : NULL;
}

// A path may hold spaces, so what follows it is taken from the end.
static void cut_brief_tail(char *text, struct ch_map_line *mapping)
{
	char *word = last_word(text);
	size_t digits = word ? strspn(word, "0123456789abcdefABCDEF") : 0;
	if (digits >= SHORTEST_BUILD_ID && !word[digits]) {
		mapping->build_id_size = digits % 2 || digits / 2 > CH_MAX_BUILD_ID ? 0 : digits / 2;
		for (size_t i = 0; i < mapping->build_id_size; i++)
			mapping->build_id[i] = strtoul((char[]){word[2 * i], word[2 * i + 1], '\0'}, NULL, 16);
		*word = '\0';
		word = last_word(text);
	}
	const char *at = word;
	uint64_t offset;
	if (word && ch_take_text(&at, "(@") && ch_take_number(&at, 16, &offset) &&
	    ch_take_text(&at, ")")) {
		mapping->segment.file_offset = offset;
		*word = '\0';
	}
}

static size_t name_length(const char *text)
{
	size_t length = 0;
	while (length <= LONGEST_NAME && (isalnum((unsigned char)text[length]) || text[length] == '_'))
		length++;
	return length;
}

static const char *value_of(const struct ch_map_lines *lines, const char *name, size_t length)
{
	for (size_t i = lines->variables.count; i--;) {
		const struct ch_map_variable *variable = &lines->variables.items[i];
		if (strlen(variable->name) == length && memcmp(variable->name, name, length) == 0)
			return variable->value;
	}
	return NULL;
}

static char *substitute(struct ch_map_lines *lines, const char *at)
{
	CH_AUTO_TEXT text = {0};
	for (const char *sign; (sign = strchr(at, '$'));) {
		size_t length = name_length(sign + 1);
		const char *value =
		    lines->substituted < MOST_SUBSTITUTED ? value_of(lines, sign + 1, length) : NULL;
		const char *next = sign + 1 + length;
		ch_text_add_bytes(&text, at, (value ? sign : next) - at);
		if (value) {
			ch_text_add(&text, value);
			lines->substituted += strlen(value);
		}
		at = next;
	}
	ch_text_add(&text, at);
	return ch_text_take(&text);
}

// The kernel's own mappings have names in brackets, and so may anonymous memory.
static const char *read_path(struct ch_map_lines *lines, const char *at,
                             struct ch_map_line *mapping)
{
	if (ch_take_end(&at) || *at == '[')
		return NULL;
	CH_AUTO_FREE char *path = substitute(lines, at);
	if (mapping->is_brief)
		cut_brief_tail(path, mapping);
	trim(path);
	if (ch_ends_with(path, " (deleted)"))
		path[strlen(path) - strlen(" (deleted)")] = '\0';
	return ch_arena_strdup(lines->arena, path);
}

static bool add_mapping(struct ch_map_lines *lines, const char *at)
{
	struct ch_map_line mapping = {.segment.access = CH_READ | CH_EXECUTE};
	struct ch_segment *segment = &mapping.segment;
	if (!ch_take_number(&at, 16, &segment->start))
		return false;
	ch_take_text(&at, "-");
	if (!ch_take_number(&at, 16, &segment->end) || segment->end <= segment->start)
		return false;
	ch_take_text(&at, ":");
	take_access(&at, &segment->access);
	mapping.is_brief = !take_file_position(&at, &mapping);
	// Without a path, or with a number for one, it is what is left of the longer form.
	if (mapping.is_brief && (ch_take_end(&at) || (isdigit((unsigned char)*at) && !strchr(at, '/'))))
		return false;
	bool is_kernels = !ch_take_end(&at) && ch_starts_with(at, "[v");
	if (is_kernels || lines->mappings.count == MOST_MAPPINGS)
		return true;
	segment->path = read_path(lines, at, &mapping);
	// Of anonymous memory, only what may be a remapped part of a module matters.
	if (segment->path || segment->access & CH_EXECUTE || segment->access == CH_READ)
		CH_PUSH(&lines->mappings, mapping);
	return true;
}

static bool add_variable(struct ch_map_lines *lines, const char *at)
{
	ch_take_end(&at);
	size_t length = name_length(at);
	const char *rest = at + length;
	if (!length || !ch_take_text(&rest, "=") || lines->variables.count == MOST_VARIABLES)
		return false;
	ch_take_end(&rest);
	char *name = memcpy(ch_arena_alloc(lines->arena, length + 1, 1), at, length);
	char *value = ch_arena_strdup(lines->arena, rest);
	trim(value);
	CH_PUSH(&lines->variables, (struct ch_map_variable){name, value});
	return true;
}

bool ch_map_lines_add(struct ch_map_lines *lines, const char *line)
{
	if (add_mapping(lines, line))
		return true;
	line = after_log_prefix(line);
	return add_mapping(lines, line) || add_variable(lines, line) || ch_take_end(&line);
}

void ch_map_lines_release(struct ch_map_lines *lines)
{
	CH_ARRAY_RELEASE(&lines->mappings);
	CH_ARRAY_RELEASE(&lines->variables);
}
