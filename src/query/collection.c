#include "src/query/collection.h"

#include "src/query/budget.h"

#include <string.h>

struct ch_collection *ch_collection_create(const char *folder)
{
	struct ch_collection *collection = CH_NEW(struct ch_collection);
	collection->folder = folder;
	return collection;
}

void ch_collection_destroy(struct ch_collection *collection)
{
	if (!collection)
		return;
	CH_FOR_EACH (group, &collection->groups) {
		free(group->signature.title);
		ch_snapshot_destroy(group->snapshot);
		CH_ARRAY_RELEASE(&group->members);
	}
	CH_ARRAY_RELEASE(&collection->groups);
	CH_FOR_EACH (file, &collection->files)
		free(*file);
	CH_ARRAY_RELEASE(&collection->files);
	ch_map_release(&collection->by_signature);
	ch_arena_release(&collection->arena);
	free(collection);
}

static const char *copy(struct ch_collection *collection, const char *text)
{
	return text ? ch_arena_strdup(&collection->arena, text) : NULL;
}

struct ch_collected_file *ch_collection_add_file(struct ch_collection *collection,
                                                 struct ch_collected_file found,
                                                 const struct ch_snapshot *snapshot)
{
	struct ch_collected_file *file = CH_NEW(struct ch_collected_file);
	file->path = copy(collection, found.path);
	file->status = found.status;
	file->problem = copy(collection, found.problem);
	file->snapshot_path = copy(collection, found.snapshot_path);
	if (snapshot) {
		file->program = copy(collection, ch_snapshot_text(snapshot, snapshot->program));
		file->pid = snapshot->pid;
		file->signal = snapshot->signal;
		file->is_complete = !ch_gate_lack(snapshot);
		file->totals = ch_totals_of(snapshot);
	}
	collection->counts[file->status]++;
	CH_PUSH(&collection->files, file);
	return file;
}

void ch_collection_add_crash(struct ch_collection *collection, struct ch_collected_file *file,
                             struct ch_snapshot **snapshot)
{
	struct ch_signature signature = ch_signature_of(*snapshot);
	union ch_value alone = {0};
	union ch_value *index =
	    *signature.id ? ch_map_at(&collection->by_signature, strtoull(signature.id, NULL, 16))
	                  : &alone;
	if (index->number) {
		free(signature.title);
	} else {
		CH_PUSH(&collection->groups,
		        (struct ch_crash_group){.signature = signature, .snapshot = CH_MOVE(*snapshot)});
		index->number = collection->groups.count;
	}
	struct ch_crash_group *group = &collection->groups.items[index->number - 1];
	CH_PUSH(&group->members, file);
	file->signature = copy(collection, signature.id);
	collection->crashes++;
}

static int compare_groups(const void *left, const void *right)
{
	const struct ch_crash_group *a = left, *b = right;
	if (a->members.count != b->members.count)
		return CH_COMPARE(b->members.count, a->members.count);
	return strcmp(a->members.items[0]->path, b->members.items[0]->path);
}

void ch_collection_sort(struct ch_collection *collection)
{
	CH_SORT(&collection->groups, compare_groups);
}
