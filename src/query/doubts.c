// A suspect is as sure as the owners that carry most of its growth. It is only a guess when there
// is a sign that it is the wrong owner, that it stops short of the cause, or that the growth is
// noise.
#include "src/query/doubts.h"

#include "src/query/churn.h"
#include "src/query/user_source.h"

#include <string.h>

// Parts of a suspect's gain.
#define NOTABLE 0.05
#define MOST 0.5
#define NEARLY_ALL 0.9

static bool lies_in_local(const struct ch_tree_node *node)
{
	while (node && node->kind != CH_OWNER_LOCAL)
		node = node->parent;
	return node;
}

static enum ch_reason doubt_group(const struct ch_tree_node *node)
{
	const char *label = ch_node_root(node)->label;
	if (strcmp(label, "stack") == 0)
		return lies_in_local(node) ? CH_REASON_NONE : CH_REASON_STACK_WORD;
	if (strcmp(label, "(stale pointer)") == 0 || strcmp(label, "(unaligned pointer)") == 0)
		return CH_REASON_STALE_WORD;
	if (strcmp(label, CH_GROUP_ANONYMOUS) == 0 || strcmp(label, "(thread data)") == 0)
		return CH_REASON_UNNAMED_MEMORY;
	return ch_node_is_leaked(node) ? CH_REASON_NONE : CH_REASON_NO_VERDICT;
}

// A library's own variable often keeps a list or a cache of what the user's variables hold.
static enum ch_reason doubt_root(struct ch_suspect *suspect, const struct ch_evidence *evidence,
                                 const struct ch_snapshot *snapshot)
{
	const struct ch_tree_node *root = ch_node_root(suspect->node);
	if (root->kind == CH_OWNER_GROUP)
		return doubt_group(suspect->node);
	const char *program = ch_base_name(ch_snapshot_text(snapshot, snapshot->program));
	bool is_in_library = *evidence->module && strcmp(evidence->module, program) != 0;
	if (*root->declared_type || (root->kind != CH_OWNER_MEMORY && !is_in_library))
		return CH_REASON_NONE;
	if (is_in_library && !*suspect->library)
		suspect->library = evidence->module;
	return CH_REASON_UNTYPED_GLOBAL;
}

// A sure owner that gained some blocks surely is not made a guess by the weak steps beneath it.
static bool rests_on_guesses(const struct ch_suspect *suspect, const struct ch_evidence *evidence)
{
	double part = suspect->node->confidence == CH_CONFIDENCE_GUESS ? MOST : NEARLY_ALL;
	return evidence->by_confidence[CH_CONFIDENCE_GUESS] > part * evidence->gain;
}

static enum ch_reason doubt_path(const struct ch_suspect *suspect,
                                 const struct ch_evidence *evidence)
{
	// Whichever leaked block holds another, both are leaked.
	if (ch_node_is_leaked(suspect->node))
		return CH_REASON_NONE;
	if (!rests_on_guesses(suspect, evidence)) {
		bool took_over = evidence->moved_in > NOTABLE * evidence->gain;
		return took_over && evidence->untyped > MOST * evidence->gain ? CH_REASON_SHARED_SLABS
		                                                              : CH_REASON_NONE;
	}
	double stale = evidence->by_doubt[CH_DOUBT_STALE_WORD], tied = evidence->by_doubt[CH_DOUBT_TIE];
	if (stale <= 0 && tied <= 0)
		return CH_REASON_WEAK_PATH;
	return stale > tied ? CH_REASON_STALE_WORD : CH_REASON_TIE;
}

// Which of the blocks heads a leaked structure is not known unless one has more than a size.
static enum ch_reason doubt_leak(const struct ch_suspect *suspect,
                                 const struct ch_evidence *evidence)
{
	const struct ch_tree_node *group = suspect->node;
	while (group->kind != CH_OWNER_LEAK && group->parent->parent)
		group = group->parent;
	bool is_only_size =
	    ch_ends_with(group->label, "-byte block") || ch_ends_with(group->label, " KiB");
	return is_only_size && !*suspect->site && evidence->indirect_leaks > evidence->gain / 4
	           ? CH_REASON_UNNAMED_LEAK
	           : CH_REASON_NONE;
}

// Untyped blocks beneath a member that has DWARF were found by words that its type does not
// explain.
static enum ch_reason doubt_depth(const struct ch_suspect *suspect,
                                  const struct ch_evidence *evidence)
{
	const struct ch_tree_node *node = suspect->node;
	if (ch_node_is_leaked(node))
		return doubt_leak(suspect, evidence);
	// A zone of shared memory is an answer whatever its objects are.
	if (evidence->untyped_own <= MOST * evidence->gain || suspect->kind == CH_SUSPECT_SHARED)
		return CH_REASON_NONE;
	while (ch_node_is_offset(node))
		node = node->parent;
	// What the user declared beside the variable is an answer whatever it points to, and so is an
	// object of a library.
	if (node->kind != CH_OWNER_MEMBER || strcmp(node->file, ch_node_root(node)->file) == 0 ||
	    *suspect->library || !*node->file || ch_is_library_source(node->file))
		return CH_REASON_NONE;
	return ch_node_is_void_pointer(node) ? CH_REASON_VOID_POINTER : CH_REASON_UNTYPED_BLOCKS;
}

// An owner that both inputs have is named alike in both.
static enum ch_reason doubt_names(const struct ch_diff *diff, const struct ch_suspect *suspect)
{
	bool is_new = !suspect->node->sums[0].total.count;
	return ch_warnings_have(&diff->warnings, CH_WARNING_DIFFERENT_PROGRAMS) ||
	               (is_new && ch_warnings_have(&diff->warnings, CH_WARNING_DIFFERENT_NAMES))
	           ? CH_REASON_DIFFERENT_NAMES
	           : CH_REASON_NONE;
}

void ch_judge_heap_suspects(struct ch_diff *diff, const struct ch_snapshot *const *snapshots,
                            const struct ch_evidence *evidence)
{
	const struct ch_snapshot *last = snapshots[diff->count - 1];
	struct ch_churn churn = ch_churn_of(diff, snapshots);
	CH_FOR_EACH (suspect, &diff->suspects) {
		const struct ch_evidence *own = &evidence[suspect - diff->suspects.items];
		if (own->by_confidence[CH_CONFIDENCE_DECLARED] > MOST * own->gain)
			suspect->confidence = CH_CONFIDENCE_DECLARED;
		ch_suspect_doubt(suspect, ch_churn_doubt(&churn, diff, suspect));
		if (diff->has_profile)
			continue;
		ch_suspect_doubt(suspect, doubt_names(diff, suspect));
		ch_suspect_doubt(suspect, doubt_root(suspect, own, last));
		ch_suspect_doubt(suspect, doubt_path(suspect, own));
		ch_suspect_doubt(suspect, doubt_depth(suspect, own));
	}
}
