#include "src/cli/collect.h"

#include "src/cli/ci.h"
#include "src/cli/print.h"
#include "src/cli/target.h"
#include "src/query/signature.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
	USUAL_ROWS = 20,
	NOTED_FILES = 10
};

static const char *const status_names[CH_FIND_STATUS_COUNT] = {"new", "done", "snapshot",
                                                               "duplicate", "failed"};

struct group {
	struct ch_signature signature;
	struct ch_snapshot *snapshot; // of the first member
	CH_ARRAY(const struct ch_find *) members;
};

struct collection {
	struct ch_ci *ci;
	const char *folder;
	struct ch_input *prepared;
	ch_finds finds;
	CH_ARRAY(struct group) groups;
	struct ch_map by_signature; // 1 + the index of a group
	struct ch_map written;      // the snapshots of dumps, by ch_file_key
	struct ch_map moments;      // of dumps
	json_t *files;
	size_t counts[CH_FIND_STATUS_COUNT], crashes;
};

static void collection_release(struct collection *all)
{
	CH_FOR_EACH (group, &all->groups) {
		free(group->signature.title);
		ch_snapshot_destroy(group->snapshot);
		CH_ARRAY_RELEASE(&group->members);
	}
	CH_ARRAY_RELEASE(&all->groups);
	ch_finds_release(&all->finds);
	ch_map_release(&all->by_signature);
	ch_map_release(&all->written);
	ch_map_release(&all->moments);
	json_decref(all->files);
	ch_input_destroy(all->prepared);
}

// Equal for a dump and for a snapshot that was taken with it, as by `run --keep-core`.
static uint64_t moment_of(const struct ch_snapshot *snapshot)
{
	CH_AUTO_TEXT text = {0};
	ch_text_format(&text, "%s %u %u %" PRIu64, ch_snapshot_text(snapshot, snapshot->program),
	               snapshot->pid, snapshot->signal, ch_totals_of(snapshot).live.bytes);
	CH_FOR_EACH (thread, &snapshot->threads) {
		ch_text_format(&text, "\n%u", thread->id);
		CH_FOR_EACH (frame, &thread->frames)
			ch_text_format(&text, " %" PRIx64, frame->pc);
	}
	return ch_hash_bytes(text.bytes, text.length);
}

static json_t *json_unless_zero(uint32_t number)
{
	return number ? json_integer(number) : json_null();
}

static json_t *json_find(const struct ch_find *find, const struct ch_snapshot *snapshot)
{
	static const struct ch_snapshot none = {0};
	snapshot = snapshot ? snapshot : &none;
	json_t *file =
	    json_pack("{so ss so so so so so sn sb}", "path", ch_json_text(find->path), "status",
	              status_names[find->status], "error", ch_json_text(find->problem), "snapshot",
	              ch_json_text(find->snapshot_path), "program",
	              ch_json_text(ch_snapshot_text(snapshot, snapshot->program)), "pid",
	              json_unless_zero(snapshot->pid), "signal", json_unless_zero(snapshot->signal),
	              "signature", "complete", !ch_gate_lack(snapshot));
	struct ch_totals totals = ch_totals_of(snapshot);
	ch_json_set_tally(file, "live", totals.has_heap, totals.live);
	ch_json_set_tally(file, "leaked", totals.has_verdict, totals.leaked);
	return file;
}

// Takes the snapshot if it is the first of its group. A crash with no signature stands alone.
static struct group *join_group(struct collection *all, struct ch_snapshot **snapshot)
{
	struct ch_signature signature = ch_signature_of(*snapshot);
	union ch_value alone = {0};
	union ch_value *index =
	    *signature.id ? ch_map_at(&all->by_signature, strtoull(signature.id, NULL, 16)) : &alone;
	if (index->number) {
		free(signature.title);
	} else {
		CH_PUSH(&all->groups,
		        (struct group){.signature = signature, .snapshot = CH_MOVE(*snapshot)});
		index->number = all->groups.count;
	}
	return &all->groups.items[index->number - 1];
}

static void judge(struct ch_ci *ci, const struct ch_find *find, const struct ch_snapshot *snapshot,
                  json_t *file)
{
	CH_AUTO(ch_leaks) *leaks = ch_ci_find_leaks(ci, find->path, snapshot);
	if (ci->cli->options.suppress.count) {
		bool has_verdict = ch_totals_of(snapshot).has_verdict;
		ch_json_set_tally(file, "leaked", has_verdict, leaks->total);
		ch_json_set_tally(file, "suppressed", has_verdict, leaks->suppressed);
	}
	ci->leaks = leaks;
	ch_ci_judge(ci, find->path, NULL, snapshot);
	ci->leaks = NULL;
}

static void add_snapshot(struct collection *all, const struct ch_find *find,
                         struct ch_snapshot **snapshot, json_t *file)
{
	ch_input_accept(all->ci->cli, find->path, *snapshot);
	judge(all->ci, find, *snapshot, file);
	if (find->status == CH_FIND_SNAPSHOT)
		ch_input_say_hints_are_late(all->ci->cli, find->path);
	if (!ch_is_crash(*snapshot)) {
		ch_ci_add_heap(all->ci, find->path, *snapshot);
		return;
	}
	struct group *group = join_group(all, snapshot);
	CH_PUSH(&group->members, find);
	json_object_set_new(file, "signature", ch_json_text(group->signature.id));
	all->crashes++;
}

static void add_failure(struct collection *all, const struct ch_find *find)
{
	ch_cli_warn(all->ci->cli, find->path, CH_WARNING_UNREADABLE_INPUT, find->problem);
	all->ci->cli->partial = true;
	ch_cases_add(&all->ci->cases, "input", CH_UNJUDGED, find->path, find->problem, NULL);
	ch_ci_judge(all->ci, find->path, NULL, NULL);
}

static struct ch_error *take(struct collection *all, struct ch_find *find)
{
	// A stale snapshot is gone by now, and a current one is listed with its dump.
	struct stat status;
	if (find->content == CH_CONTENT_SNAPSHOT &&
	    (stat(find->path, &status) != 0 || ch_map_get(&all->written, ch_file_key(&status)).number))
		return NULL;
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	if (!find->problem)
		CH_TRY(ch_collect_snapshot(&all->ci->cli->options, all->prepared, all->folder, find,
		                           &snapshot));
	if (find->status == CH_FIND_IGNORED)
		return NULL;
	if (snapshot && find->status == CH_FIND_SNAPSHOT) {
		if (ch_map_get(&all->moments, moment_of(snapshot)).number)
			find->status = CH_FIND_DUPLICATE;
	} else if (snapshot) {
		ch_map_add(&all->moments, moment_of(snapshot));
		if (stat(find->snapshot_path, &status) == 0)
			ch_map_add(&all->written, ch_file_key(&status));
	}
	all->counts[find->status]++;
	json_t *file = json_find(find, snapshot);
	json_array_append_new(all->files, file);
	if (!snapshot)
		add_failure(all, find);
	else if (find->status != CH_FIND_DUPLICATE)
		add_snapshot(all, find, &snapshot, file);
	return NULL;
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	if (a->members.count != b->members.count)
		return CH_COMPARE(b->members.count, a->members.count);
	return strcmp(a->members.items[0]->path, b->members.items[0]->path);
}

static void add_path(struct ch_text *text, const char *label, const char *path)
{
	ch_text_add(text, label);
	ch_text_add_safe(text, path, strlen(path));
}

static void add_case(struct collection *all, const struct group *group)
{
	CH_AUTO_TEXT note = {0};
	size_t count = group->members.count;
	ch_text_format(&note, "crashes    %zu", count);
	for (size_t i = 0; i < CH_MIN(count, NOTED_FILES); i++) {
		const struct ch_find *find = group->members.items[i];
		add_path(&note, "\n  ", find->path);
		if (find->status != CH_FIND_SNAPSHOT)
			add_path(&note, "  saved as ", ch_base_name(find->snapshot_path));
	}
	if (count > NOTED_FILES)
		ch_text_format(&note, "\n  (%zu more)", count - NOTED_FILES);
	ch_ci_add_crash(all->ci, group->snapshot, ch_text_string(&note));
}

static const char *program_of(const struct group *group)
{
	return ch_snapshot_text(group->snapshot, group->snapshot->program);
}

static json_t *json_index(const struct collection *all, size_t shown)
{
	json_t *index = ch_json_result(all->ci->cli), *groups = json_array();
	CH_FOR_EACH (group, &all->groups) {
		if (json_array_size(groups) == shown)
			break;
		json_t *paths = json_array();
		CH_FOR_EACH (member, &group->members)
			json_array_append_new(paths, ch_json_text((*member)->path));
		json_array_append_new(groups, json_pack("{so ss so sI so}", "signature",
		                                        ch_json_text(group->signature.id), "name",
		                                        group->signature.title, "program",
		                                        ch_json_text(program_of(group)), "count",
		                                        (json_int_t)group->members.count, "paths", paths));
	}
	json_object_update_new(index, json_pack("{so so sO}", "output", ch_json_text(all->folder),
	                                        "groups", groups, "files", all->files));
	return ch_ci_with_gates(all->ci, index);
}

static struct ch_error *write_index(const struct collection *all, const char *json_path,
                                    const char *markdown_path)
{
	json_t *index = json_index(all, all->groups.count);
	CH_AUTO_FREE char *dumped = json_dumps(index, JSON_INDENT(2));
	json_decref(index);
	CH_AUTO_TEXT text = {0};
	ch_text_format(&text, "%s\n", dumped);
	CH_TRY(ch_report_write(json_path, &text));
	ch_text_truncate(&text, 0);
	ch_cases_markdown(&all->ci->cases, "coreheap collect", &text);
	return ch_report_write(markdown_path, &text);
}

static void print_text(const struct collection *all, size_t shown, const char *markdown_path)
{
	const struct ch_cli *cli = all->ci->cli;
	const size_t *counts = all->counts;
	printf("dumps      %zu new, %zu done before, %zu unreadable\n", counts[CH_FIND_NEW],
	       counts[CH_FIND_DONE], counts[CH_FIND_FAILED]);
	if (counts[CH_FIND_SNAPSHOT])
		printf("snapshots  %zu more\n", counts[CH_FIND_SNAPSHOT]);
	ch_print(cli, CH_BOLD, "crashes    %zu in %zu group%s\n", all->crashes, all->groups.count,
	         all->groups.count == 1 ? "" : "s");
	if (shown)
		ch_print(cli, CH_DIM, "\n%7s  %-16s  crash\n", "count", "signature");
	for (size_t i = 0; i < shown; i++) {
		const struct group *group = &all->groups.items[i];
		const char *program = ch_base_name(program_of(group));
		printf("%7zu  %-16s  %s: %s\n", group->members.count,
		       *group->signature.id ? group->signature.id : "?", *program ? program : "unknown",
		       group->signature.title);
	}
	if (shown < all->groups.count)
		ch_print(cli, CH_DIM, "%27s(%zu more)\n", "", all->groups.count - shown);
	CH_AUTO_TEXT line = {0};
	add_path(&line, "\nWrote ", markdown_path);
	printf("%s and index.json\n", ch_text_string(&line));
}

static const char *folder_of(const struct ch_cli *cli)
{
	return cli->options.output ? cli->options.output : "coreheap-index";
}

static struct ch_error *collect(struct ch_cli *cli, struct ch_ci *ci)
{
	__attribute__((cleanup(collection_release))) struct collection all = {
	    .ci = ci,
	    .folder = folder_of(cli),
	    .prepared = CH_NEW(struct ch_input),
	    .files = json_array()};
	CH_AUTO_FREE char *json_path = ch_format("%s/index.json", all.folder);
	CH_AUTO_FREE char *markdown_path = ch_format("%s/index.md", all.folder);
	CH_TRY(ch_input_prepare(cli, all.prepared));
	all.prepared->suppresses_stacks = ch_suppressions_name_stacks(&ci->suppressions);
	CH_TRY(ch_collect_find(&cli->operands, &all.finds));
	CH_TRY(ch_report_check(json_path));
	CH_TRY(ch_report_check(markdown_path));

	for (int takes_snapshots = 0; takes_snapshots <= 1; takes_snapshots++) {
		CH_FOR_EACH (find, &all.finds) {
			if ((find->content == CH_CONTENT_SNAPSHOT) == takes_snapshots)
				CH_TRY(take(&all, find));
		}
	}
	if (!json_array_size(all.files))
		ch_ci_judge(ci, NULL, NULL, NULL);
	ch_ci_warn_of_unused_suppressions(ci);
	CH_SORT(&all.groups, compare_groups);
	CH_FOR_EACH (group, &all.groups)
		add_case(&all, group);
	// Some services take a report with no cases for a fault.
	if (!ci->cases.count)
		ch_cases_add(&ci->cases, "crash", CH_PASSED, "none", "no dump was found", NULL);
	CH_TRY(write_index(&all, json_path, markdown_path));

	size_t shown = ch_cli_rows(cli, all.groups.count, USUAL_ROWS);
	if (cli->options.json)
		ch_json_print(json_index(&all, shown));
	else
		print_text(&all, shown, markdown_path);
	return NULL;
}

struct ch_error *ch_run_collect(struct ch_cli *cli)
{
	CH_FOR_EACH (operand, &cli->operands) {
		if (access(*operand, F_OK) != 0)
			return ch_error_system("%s", *operand);
	}
	// Reports may go into the folder, so it is made before their paths are checked.
	const char *folder = folder_of(cli);
	CH_TRY(ch_error_about(folder, ch_make_folder(folder)));
	return ch_ci_run(cli, collect);
}
