#include "src/query/threads.h"
#include "src/render/sql/table.h"

static void sum_rows(struct ch_sql_model *model)
{
	const struct ch_snapshot *snapshot = model->snapshot;
	struct ch_sql_owner_sums *owners = model->owners;
	CH_FOR_EACH (row, &snapshot->rows) {
		ch_mixed_add(&owners[row->owner].self, ch_mixed_of_row(row));
		ch_mixed_add(&owners[row->owner].total, ch_mixed_of_row(row));
		owners[row->owner].waste += row->waste;
		ch_tally_add(&model->threads[row->thread], row->tally);
	}
	for (size_t owner = snapshot->owners.count - 1; owner; owner--)
		ch_mixed_add(&owners[snapshot->owners.items[owner].parent].total, owners[owner].total);
}

void ch_sql_model_init(struct ch_sql_model *model, const struct ch_snapshot *snapshot,
                       enum ch_sql_scope scope)
{
	struct ch_view *view = NULL;
	if (scope != CH_SQL_OF_BOTH)
		view = scope == CH_SQL_OF_BLOCKS ? ch_view_of_blocks(snapshot, true)
		                                 : ch_view_of_objects(snapshot);
	*model = (struct ch_sql_model){
	    .snapshot = view ? &view->snapshot : snapshot,
	    .view = view,
	    .types = ch_groups_create(snapshot, CH_KEY_TYPE),
	    .owners = ch_alloc(snapshot->owners.count, sizeof(*model->owners)),
	    .paths = ch_alloc(snapshot->owners.count, sizeof(*model->paths)),
	    .threads = ch_alloc(snapshot->threads.count + 1, sizeof(*model->threads)),
	};
	model->thread_names = ch_thread_names(snapshot, &model->arena);
	sum_rows(model);
	for (size_t thread = 0; thread < snapshot->threads.count; thread++) {
		for (size_t depth = 0; depth < snapshot->threads.items[thread].frames.count; depth++)
			CH_PUSH(&model->frames, (struct ch_sql_frame_place){thread, depth});
	}
}

static void release_text_index(struct ch_sql_text_index *index)
{
	CH_ARRAY_RELEASE(&index->texts);
	ch_sql_index_release(&index->blocks);
}

void ch_sql_model_release(struct ch_sql_model *model)
{
	ch_groups_destroy(model->types);
	ch_retention_destroy(model->retention);
	ch_view_destroy(model->view);
	free(model->owners);
	free(model->paths);
	free(model->threads);
	CH_ARRAY_RELEASE(&model->frames);
	release_text_index(&model->by_state);
	release_text_index(&model->by_type);
	release_text_index(&model->by_owner);
	ch_sql_index_release(&model->by_owner_id);
	ch_sql_index_release(&model->by_target);
	ch_arena_release(&model->arena);
	ch_text_release(&model->scratch);
}

const char *ch_sql_owner_path(struct ch_sql_model *model, uint32_t owner)
{
	if (!model->paths[owner])
		model->paths[owner] =
		    ch_arena_strdup(&model->arena, ch_owner_name(model->snapshot, owner, &model->scratch));
	return model->paths[owner];
}

const char *ch_sql_lack_of_heap(const struct ch_snapshot *snapshot)
{
	if (snapshot->sites.is_profile)
		return "a heap profile holds only `sites` and `calls`";
	return snapshot->allocators.count ? NULL : "no heap could be read";
}
