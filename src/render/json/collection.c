#include "src/render/json/collection.h"

#include "src/render/json/gates.h"
#include "src/render/json/json.h"

static const char *const status_names[CH_FILE_STATUS_COUNT] = {"new", "done", "snapshot",
                                                               "duplicate", "failed"};

static json_t *json_file(const struct ch_collected_file *file)
{
	json_t *object =
	    json_pack("{so ss so so so so so so sb}", "path", ch_json_text(file->path), "status",
	              status_names[file->status], "error", ch_json_text(file->problem), "snapshot",
	              ch_json_text(file->snapshot_path), "program", ch_json_text(file->program), "pid",
	              ch_json_unless_zero(file->pid), "signal", ch_json_unless_zero(file->signal),
	              "signature", ch_json_text(file->signature), "complete", file->is_complete);
	ch_json_set_tally(object, "live", file->totals.has_heap, file->totals.live);
	ch_json_set_tally(object, "leaked", file->totals.has_verdict, file->totals.leaked);
	if (file->is_filtered)
		ch_json_set_tally(object, "suppressed", file->totals.has_verdict, file->suppressed);
	return object;
}

static json_t *json_group(const struct ch_crash_group *group)
{
	json_t *paths = json_array();
	CH_FOR_EACH (member, &group->members)
		json_array_append_new(paths, ch_json_text((*member)->path));
	return json_pack("{so ss so sI so}", "signature", ch_json_text(group->signature.id), "name",
	                 group->signature.title, "program",
	                 ch_json_text(group->members.items[0]->program), "count",
	                 (json_int_t)group->members.count, "paths", paths);
}

json_t *ch_json_collection(const struct ch_display *display, const struct ch_collection *collection)
{
	json_t *groups = json_array(), *files = json_array();
	for (size_t i = 0; i < ch_display_limit(display, collection->groups.count); i++)
		json_array_append_new(groups, json_group(&collection->groups.items[i]));
	CH_FOR_EACH (file, &collection->files)
		json_array_append_new(files, json_file(*file));
	json_t *result = ch_json_with_output(ch_json_result(display), collection->folder);
	json_object_update_new(result, json_pack("{so so}", "groups", groups, "files", files));
	return result;
}

void ch_json_collection_index(const struct ch_display *display,
                              const struct ch_collection *collection, const struct ch_gates *gates,
                              struct ch_text *out)
{
	struct ch_display all_rows = *display;
	all_rows.most_rows = SIZE_MAX;
	json_auto_t *index = ch_json_with_gates(ch_json_collection(&all_rows, collection), gates);
	CH_AUTO_FREE char *dumped = json_dumps(index, JSON_INDENT(2));
	ch_text_format(out, "%s\n", dumped);
}
