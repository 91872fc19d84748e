#include "src/analysis/report/budget.h"

#include "base/lines.h"
#include "src/analysis/report/tree.h"

#include <string.h>

static const char *const measure_names[CH_MEASURE_COUNT] = {"live", "leaked", "growth"};

// Takes the word from the front of the text, with any colon after it.
static bool take_word(const char **text, const char *word)
{
	size_t length = strlen(word);
	if (strncasecmp(*text, word, length) != 0 || !strchr(" :", (*text)[length]))
		return false;
	*text += length + strspn(*text + length, " :");
	return true;
}

// What precedes the last sign, which the caller frees; or NULL. The sign is required: without one,
// `type Job 1 000` would be a limit of 0 on a type that does not exist.
static char *split_at_sign(const char *line, const char **limit)
{
	static const char *const signs[] = {"<=", "≤", "="};
	for (const char *end = line + strlen(line); end > line; end--) {
		for (size_t i = 0; i < CH_LENGTH(signs); i++) {
			size_t size = strlen(signs[i]), length = end - line;
			if (length < size || memcmp(end - size, signs[i], size) != 0)
				continue;
			length -= size;
			*limit = end;
			return ch_strndup(line, length - (length && line[length - 1] == ' '));
		}
	}
	return NULL;
}

// Returns the problem, or NULL.
static const char *parse_rule(const char *line, struct ch_rule *rule)
{
	const char *limit;
	CH_AUTO_FREE char *subject = split_at_sign(line, &limit);
	if (!subject || !*subject || strchr(subject, '=') || strstr(line, ">="))
		return "expected one rule like `live <= 100 MiB` or `growth type Session <= 5%`";
	if (!ch_limit_parse(limit, &rule->limit))
		return "the limit is not a size like `1.5 MiB` or a share like `5%`";
	const char *rest = subject;
	for (int measure = 0; rest == subject && measure < CH_MEASURE_COUNT; measure++) {
		if (take_word(&rest, measure_names[measure]))
			rule->measure = measure;
	}
	if (!*rest)
		return NULL;
	bool is_type = take_word(&rest, "type");
	if ((!is_type && !take_word(&rest, "owner")) || !*rest)
		return "expected `live`, `leaked` or `growth`, or `type` or `owner` with a pattern";
	*(is_type ? &rule->type : &rule->owner) = ch_strdup(rest);
	return NULL;
}

struct ch_error *ch_budget_read(const char *path, ch_budget *budget)
{
	CH_AUTO_LINES lines = {0};
	CH_TRY(ch_lines_read(path, &lines));
	if (!lines.count)
		return ch_error_create(CH_ERROR_MISSING, "%s: this budget has no rules", path);
	CH_FOR_EACH (line, &lines) {
		struct ch_rule rule = {.path = path, .line = line->number};
		const char *problem = parse_rule(line->text, &rule);
		if (problem)
			return ch_line_error(path, line, problem);
		rule.text = CH_MOVE(line->text);
		CH_PUSH(budget, rule);
	}
	return NULL;
}

void ch_budget_release(ch_budget *budget)
{
	CH_FOR_EACH (rule, budget) {
		free(rule->type);
		free(rule->owner);
		free(rule->text);
	}
	CH_ARRAY_RELEASE(budget);
}

const char *ch_total_gate_lack(const struct ch_snapshot *snapshot)
{
	if (!ch_totals_of(snapshot).has_heap)
		return "an input has no heap";
	return snapshot->complete ? NULL : "an input is partial";
}

const char *ch_gate_lack(const struct ch_snapshot *snapshot)
{
	return snapshot->sites.is_profile ? "a heap profile knows no leaks, types or owners"
	                                  : ch_total_gate_lack(snapshot);
}

static bool lacks_names(const struct ch_snapshot *snapshot)
{
	const ch_warnings *warnings = &snapshot->warnings;
	if (ch_warnings_have(warnings, CH_WARNING_NO_DEBUG_INFO) ||
	    ch_warnings_have(warnings, CH_WARNING_MISSING_BINARY) ||
	    ch_warnings_have(warnings, CH_WARNING_BUILD_ID_MISMATCH))
		return true;
	CH_FOR_EACH (module, &snapshot->modules) {
		if (module->path == snapshot->program)
			return module->debug != CH_DEBUG_DWARF;
	}
	return true;
}

// `matches` is set if the pattern names any block, whether or not the rule's measure counts it.
static uint64_t measure(const struct ch_rule *rule, const struct ch_snapshot *snapshot,
                        const bool *suppressed, bool *matches)
{
	if (snapshot->sites.is_profile)
		return ch_totals_of(snapshot).live.bytes;
	CH_AUTO_FREE bool *chosen =
	    ch_filter_rows(snapshot, (struct ch_filter){.type = rule->type, .owner = rule->owner});
	uint64_t bytes = 0;
	CH_FOR_EACH (row, &snapshot->rows) {
		size_t index = row - snapshot->rows.items;
		if (!chosen[index])
			continue;
		*matches = true;
		if (rule->measure != CH_MEASURE_LEAKED ||
		    (ch_state_is_leaked(row->state) && !(suppressed && suppressed[index])))
			bytes += row->tally.bytes;
	}
	return bytes;
}

struct ch_verdict ch_rule_judge(const struct ch_rule *rule, const struct ch_snapshot *before,
                                const struct ch_snapshot *after, const bool *suppressed)
{
	static const struct ch_verdict nameless = {
	    .lack = "an input lacks the debug information that types and owners need"};
	bool is_growth = rule->measure == CH_MEASURE_GROWTH, has_pattern = rule->type || rule->owner;
	if (is_growth && !before)
		return (struct ch_verdict){.lack = "growth takes two inputs, as in `coreheap diff`"};
	const char *(*lack_of)(const struct ch_snapshot *) =
	    has_pattern || rule->measure == CH_MEASURE_LEAKED ? ch_gate_lack : ch_total_gate_lack;
	const char *lack = lack_of(is_growth && !lack_of(after) ? before : after);
	if (lack)
		return (struct ch_verdict){.lack = lack};
	if (has_pattern && is_growth && (lacks_names(before) || lacks_names(after)))
		return nameless;

	bool matches = !has_pattern;
	uint64_t bytes = measure(rule, after, suppressed, &matches);
	uint64_t whole =
	    is_growth ? measure(rule, before, NULL, &matches) : ch_totals_of(after).live.bytes;
	if (is_growth)
		bytes -= CH_MIN(bytes, whole);
	uint64_t limit = ch_limit_bytes(rule->limit, whole);
	// The blocks that could be named can prove that a limit is broken, but not that it is kept.
	if (has_pattern && bytes <= limit && lacks_names(after))
		return nameless;
	return (struct ch_verdict){.bytes = bytes, .limit = limit, .matches_nothing = !matches};
}
