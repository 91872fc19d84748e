#include "src/render/diff_wording.h"

#include "base/units.h"

#include <ctype.h>
#include <string.h>

enum {
	LONGEST_FILTER = 72
};

const char *const ch_part_labels[CH_PART_COUNT] = {
    [CH_PART_LIVE] = "live heap",
    [CH_PART_FREE] = "free in the allocator",
    [CH_PART_OVERHEAD] = "allocator overhead",
    [CH_PART_UNWALKED] = "heap that could not be walked",
    [CH_PART_STACKS] = "thread stacks",
    [CH_PART_ANONYMOUS] = "anonymous mappings",
    [CH_PART_SHARED] = "shared memory",
    [CH_PART_FILES] = "mapped files",
};

const char *const ch_suspect_kind_names[CH_SUSPECT_KIND_COUNT] = {
    "heap", "anonymous", "shared", "files", "stacks", "free", "pool"};

#define THIRD_DUMP "a third dump, which shows whether it keeps growing"
#define RECORDER "the recorder (`coreheap run --sites`)"
#define DEBUG_FILE "a debug file (--debug-dir)"

const struct ch_reason_words ch_reason_words[CH_REASON_COUNT] = {
    [CH_REASON_STALE_WORD] = {"stale-word", "it is held through a word that may be stale",
                              "a hint for that word, or " RECORDER},
    [CH_REASON_STACK_WORD] = {"stack-word", "only stack words hold it, and they may be stale",
                              DEBUG_FILE " that names the locals, or " RECORDER},
    [CH_REASON_UNNAMED_MEMORY] = {"unnamed-memory",
                                  "only words in memory that no variable describes hold it",
                                  RECORDER},
    [CH_REASON_UNTYPED_GLOBAL] = {"untyped-global",
                                  "it is held through a global that has no type, and may only "
                                  "be a cache or a list of what others own",
                                  DEBUG_FILE ", or " RECORDER},
    [CH_REASON_TIE] = {"tie", "another owner has just as good a claim",
                       "a hint that says which pointer only borrows; `coreheap why` shows both"},
    [CH_REASON_WEAK_PATH] = {"weak-path",
                             "it is held through a word that may be stale, or has a rival owner",
                             "a hint, or " RECORDER},
    [CH_REASON_SHARED_SLABS] = {"shared-slabs",
                                "it also took untyped blocks over from other owners, as when slabs "
                                "hold the objects of several",
                                "a run in which the library's own allocator is off, or " RECORDER},
    [CH_REASON_NO_VERDICT] = {"no-owner", "no variable that could be read holds it",
                              "a complete dump, or " RECORDER},
    [CH_REASON_DIFFERENT_NAMES] = {"different-names", "the inputs do not name their owners alike",
                                   "the same program and debug file for each input"},
    [CH_REASON_VOID_POINTER] = {"void-pointer",
                                "the path ends at a `void *`, and the cause may lie beyond it",
                                "a hint that gives its type, or " RECORDER},
    [CH_REASON_UNTYPED_BLOCKS] = {"untyped-blocks",
                                  "the blocks have no type, so this may only be a pool or a list "
                                  "that leads to them",
                                  "a hint, or " RECORDER},
    [CH_REASON_UNNAMED_LEAK] = {"unnamed-leak",
                                "the blocks are leaked, but nothing says what they are",
                                DEBUG_FILE ", or " RECORDER},
    [CH_REASON_UNNAMED_MAPPING] = {"unnamed-mapping",
                                   "nothing points to the mappings, so they may be leaked, or "
                                   "belong to an allocator that is not known",
                                   DEBUG_FILE " for what may hold them, or a trace of mmap"},
    [CH_REASON_POOL] = {"pool",
                        "the mappings look like an allocator's, and the cause lies inside them",
                        "a run in which that allocator uses malloc"},
    [CH_REASON_UNSEEN_POOL] =
        {"different-pools", "the cause lies inside a pool, and one input does not see into it",
         "two inputs that both do: snap the older dump again, or take a third"},
    [CH_REASON_CHURN] = {"churn", "other owners shrank by nearly as much, so it may be churn",
                         THIRD_DUMP},
    [CH_REASON_REUSE] = {"reuse",
                         "the heap is busy and has been this large before, so it may be churn",
                         THIRD_DUMP},
    [CH_REASON_SMALL] = {"small", "it is small for this process, so it may be noise", THIRD_DUMP},
    [CH_REASON_UNUSED] = {"unused", "the mappings are few, and little of them is used", THIRD_DUMP},
    [CH_REASON_MIXED_BASIS] = {"different-used", "the inputs count used memory in different ways",
                               "a third dump, taken in the same way as the last"},
};

const char *ch_suspect_confidence(const struct ch_suspect *suspect)
{
	if (suspect->confidence == CH_CONFIDENCE_GUESS)
		return "guess";
	return suspect->confidence == CH_CONFIDENCE_DECLARED ? "declared" : "inferred";
}

static void add_count(struct ch_text *text, int64_t count, const char *unit)
{
	ch_text_format(text, ", %s %s%s", ch_count_delta_figure(count).text, unit,
	               llabs(count) == 1 ? "" : "s");
}

char *ch_suspect_figures(const struct ch_suspect *suspect)
{
	const char *unit = suspect->kind == CH_SUSPECT_STACKS ? "stack" : "mapping";
	struct ch_text text = {0};
	if (suspect->node || suspect->kind == CH_SUSPECT_FREE) {
		unit = "block";
		ch_text_add(&text, ch_size_delta_figure(suspect->delta.bytes).text);
	} else {
		ch_text_format(&text, "%s used, %s mapped", ch_size_delta_figure(suspect->extent.used).text,
		               ch_size_delta_figure(suspect->extent.mapped).text);
	}
	int64_t count = suspect->delta.count - suspect->objects;
	if (count || (suspect->node && !suspect->objects))
		add_count(&text, count, unit);
	if (suspect->objects)
		add_count(&text, suspect->objects, "object");
	return ch_text_take(&text);
}

void ch_text_add_quoted(struct ch_text *text, const char *word)
{
	CH_AUTO_TEXT safe = {0};
	ch_text_add_safe(&safe, word, strlen(word));
	bool is_plain = safe.length;
	for (size_t i = 0; i < safe.length; i++)
		is_plain &= isalnum((unsigned char)safe.bytes[i]) || strchr("_-+.,:/@", safe.bytes[i]);
	ch_text_add(text, is_plain ? "" : "'");
	for (size_t i = 0; i < safe.length; i++) {
		if (safe.bytes[i] == '\'')
			ch_text_add(text, "'\\''");
		else
			ch_text_add_bytes(text, &safe.bytes[i], 1);
	}
	ch_text_add(text, is_plain ? "" : "'");
}

// A long path is matched by its end, and its template arguments by wildcards.
static void add_filter(struct ch_text *command, const char *path)
{
	CH_AUTO_TEXT glob = {0};
	while (strlen(path) > LONGEST_FILTER && strstr(path, " → ")) {
		path = strstr(path, " → ") + strlen(" → ");
		ch_text_add(&glob, glob.length ? "" : "*");
	}
	bool is_long = strlen(path) > LONGEST_FILTER;
	for (; *path; path++) {
		if (strchr("*?\\", *path))
			ch_text_add(&glob, "\\");
		ch_text_add_bytes(&glob, path, 1);
		if (is_long && *path == '<' && strrchr(path, '>')) {
			ch_text_add(&glob, "*");
			path = strrchr(path, '>') - 1;
		}
	}
	ch_text_add(command, " --filter ");
	ch_text_add_quoted(command, ch_text_string(&glob));
}

// A table that was joined from neighbouring words is no owner in a snapshot.
static bool is_joined_table(const struct ch_suspect *suspect)
{
	return suspect->node && suspect->node->kind == CH_OWNER_MEMORY && strstr(suspect->name, "..0x");
}

char *ch_next_command(const struct ch_diff *diff, const char *const *inputs)
{
	if (!diff->suspects.count)
		return NULL;
	const struct ch_suspect *suspect = diff->suspects.items;
	const char *last = inputs[diff->count - 1];
	struct ch_text command = {0};
	if (ch_reason_is_noise(suspect->reason))
		return ch_format("coreheap diff %s %s LATER", inputs[0], last);
	if (suspect->kind == CH_SUSPECT_FREE)
		return ch_format("coreheap frag %s", last);
	if (!suspect->node)
		return ch_format("coreheap info %s", last);
	if (ch_node_is_leaked(suspect->node))
		return ch_format("coreheap leaks %s%s", last, *suspect->site ? " --lines" : "");
	ch_text_format(&command, "coreheap tree %s", last);
	if (diff->has_profile || *suspect->site)
		ch_text_add(&command, " --by site --invert");
	if (!is_joined_table(suspect))
		add_filter(&command, suspect->name);
	return ch_text_take(&command);
}
