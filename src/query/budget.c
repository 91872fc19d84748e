#include "src/query/budget.h"

#include "base/lines.h"
#include "src/query/footprint.h"

#include <string.h>

static const char *const measure_names[] = {"live", "leaked", "growth", "used"};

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
	for (size_t measure = 0; rest == subject && measure < CH_LENGTH(measure_names); measure++) {
		if (take_word(&rest, measure_names[measure]))
			rule->measure = measure;
	}
	if ((rule->measure == CH_MEASURE_GROWTH && take_word(&rest, "used")) ||
	    (rule->measure == CH_MEASURE_USED && take_word(&rest, "growth")))
		rule->measure = CH_MEASURE_USED_GROWTH;
	if (rule->measure >= CH_MEASURE_USED && *rest)
		return "`used` is of the whole process, and takes no type or owner";
	if (rule->measure == CH_MEASURE_USED && rule->limit.is_percent)
		return "`used` takes a size; a share is for `growth used`";
	if (!*rest)
		return NULL;
	bool is_type = take_word(&rest, "type");
	if ((!is_type && !take_word(&rest, "owner")) || !*rest)
		return "expected `live`, `leaked`, `growth` or `used`, or `type` or `owner` with a pattern";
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
	struct ch_totals totals = ch_totals_of(snapshot);
	if (totals.kind)
		return "an input is a profile of growth or fragmentation, not of the live heap";
	if (!totals.has_heap)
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

struct ch_budget_input *ch_budget_input_create(const struct ch_snapshot *snapshot,
                                               const struct ch_leaks *leaks)
{
	struct ch_budget_input *input = CH_NEW(struct ch_budget_input);
	*input = (struct ch_budget_input){
	    .lack = ch_gate_lack(snapshot),
	    .total_lack = ch_total_gate_lack(snapshot),
	    .snapshot = snapshot,
	    .lacks_names = lacks_names(snapshot),
	    .live = ch_totals_of(snapshot).live.bytes,
	    .measures = ch_measures_create(snapshot, leaks),
	};
	return input;
}

void ch_budget_input_destroy(struct ch_budget_input *input)
{
	if (input)
		ch_measures_destroy(input->measures);
	free(input);
}

static struct ch_amounts measure(const struct ch_rule *rule, const struct ch_budget_input *input)
{
	if (rule->type)
		return ch_measure_type(input->measures, rule->type);
	if (rule->owner)
		return ch_measure_owner(input->measures, rule->owner);
	// A heap profile has a size, but no rows.
	struct ch_amounts all = ch_measure_all(input->measures);
	all.live = input->live;
	return all;
}

static const char *lack_of(const struct ch_rule *rule, const struct ch_budget_input *input)
{
	bool needs_blocks = rule->type || rule->owner || rule->measure == CH_MEASURE_LEAKED;
	return needs_blocks ? input->lack : input->total_lack;
}

static bool has_used(const struct ch_snapshot *snapshot)
{
	return snapshot->account.is_known && snapshot->account.used_basis != CH_USED_UNKNOWN;
}

static bool lacks_memory(const struct ch_snapshot *snapshot)
{
	return ch_warnings_have(&snapshot->warnings, CH_WARNING_TRUNCATED) ||
	       ch_warnings_have(&snapshot->warnings, CH_WARNING_CORRUPT_DUMP) ||
	       ch_warnings_have(&snapshot->warnings, CH_WARNING_MISSING_MEMORY);
}

struct ch_verdict ch_judge_used(struct ch_limit limit, const struct ch_snapshot *before,
                                const struct ch_snapshot *after)
{
	static const struct ch_verdict partial = {.lack = "an input lacks some of its memory"};
	if (!has_used(after) || (before && !has_used(before)))
		return (struct ch_verdict){.lack = "an input does not tell how much memory was used"};
	if (!before && limit.is_percent)
		return (struct ch_verdict){.lack = "a share of used memory takes two inputs"};
	if (before && lacks_memory(before))
		return partial;
	uint64_t then = before ? ch_used_by_process(before) : 0, now = ch_used_by_process(after);
	struct ch_verdict verdict = {.limit = ch_limit_bytes(limit, then)};
	// The pages of files differ the most between the two ways of counting.
	bool is_mixed = before && before->account.used_basis != after->account.used_basis;
	if (is_mixed) {
		then -= ch_part_extent(&before->account, CH_PART_FILES).used;
		now -= ch_part_extent(&after->account, CH_PART_FILES).used;
	}
	verdict.bytes = now - CH_MIN(then, now);
	// What is missing could only add to it.
	if (verdict.bytes > verdict.limit)
		return verdict;
	if (is_mixed)
		return (struct ch_verdict){.lack = "the inputs count used memory in different ways"};
	return lacks_memory(after) ? partial : verdict;
}

struct ch_verdict ch_rule_judge(const struct ch_rule *rule, const struct ch_budget_input *before,
                                const struct ch_budget_input *after)
{
	static const struct ch_verdict nameless = {
	    .lack = "an input lacks the debug information that types and owners need"};
	bool is_growth = rule->measure == CH_MEASURE_GROWTH, has_pattern = rule->type || rule->owner;
	if ((is_growth || rule->measure == CH_MEASURE_USED_GROWTH) && !before)
		return (struct ch_verdict){.lack = "growth takes two inputs, as in `coreheap diff`"};
	if (rule->measure >= CH_MEASURE_USED)
		return ch_judge_used(rule->limit,
		                     rule->measure == CH_MEASURE_USED ? NULL : before->snapshot,
		                     after->snapshot);
	const char *lack = lack_of(rule, is_growth && !lack_of(rule, after) ? before : after);
	if (lack)
		return (struct ch_verdict){.lack = lack};
	if (has_pattern && is_growth && (before->lacks_names || after->lacks_names))
		return nameless;

	struct ch_amounts now = measure(rule, after);
	struct ch_amounts then = is_growth ? measure(rule, before) : (struct ch_amounts){0};
	bool is_leaked = rule->measure == CH_MEASURE_LEAKED;
	uint64_t surely_live = now.live - now.in_flight;
	uint64_t bytes = is_leaked ? now.leaked : surely_live - CH_MIN(surely_live, then.live);
	uint64_t limit = ch_limit_bytes(rule->limit, is_growth ? then.live : after->live);
	if (is_leaked && bytes > limit && bytes - now.undecided <= limit)
		return (struct ch_verdict){.lack = CH_LACK_UNDECIDED};
	// The blocks that could be named can prove that a limit is broken, but not that it is kept.
	if (has_pattern && bytes <= limit && after->lacks_names)
		return nameless;
	return (struct ch_verdict){.bytes = bytes,
	                           .limit = limit,
	                           .matches_nothing = has_pattern && !now.blocks && !then.blocks};
}
