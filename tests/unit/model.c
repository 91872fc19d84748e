#include "tests/unit/model.h"

#include "base/error.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void assert_fails(struct ch_error *error, const char *words)
{
	const char *message = error ? error->message : "(no error)";
	cr_assert(error && strstr(message, words), "wanted `%s`, got `%s`", words, message);
	ch_error_destroy(error);
}

struct ch_snapshot *model_create(void)
{
	struct ch_snapshot *model = ch_snapshot_create();
	model->complete = true;
	CH_PUSH(&model->allocators,
	        (struct ch_snapshot_allocator){.name = ch_names_add(&model->names, "glibc")});
	return model;
}

static enum ch_owner_kind kind_of(const struct ch_snapshot *model, uint32_t parent,
                                  const char *label)
{
	if (!parent)
		return label[0] == '(' || strcmp(label, "stack") == 0 ? CH_OWNER_GROUP : CH_OWNER_GLOBAL;
	if (strcmp(label, "[]") == 0)
		return CH_OWNER_ELEMENTS;
	const char *above = ch_snapshot_text(model, model->owners.items[parent].label);
	if (strcmp(above, "(leaked)") == 0)
		return CH_OWNER_LEAK;
	return strcmp(above, "stack") == 0 ? CH_OWNER_LOCAL : CH_OWNER_MEMBER;
}

uint32_t model_owner(struct ch_snapshot *model, const char *path)
{
	CH_AUTO_FREE char *copy = ch_strdup(path);
	uint32_t parent = 0;
	for (char *rest = copy, *label; (label = strsep(&rest, "/"));) {
		struct ch_owner wanted = {.parent = parent,
		                          .kind = kind_of(model, parent, label),
		                          .label = ch_names_add(&model->names, label)};
		const struct ch_owner *owners = model->owners.items;
		for (parent = 1; parent < model->owners.count; parent++) {
			if (owners[parent].parent == wanted.parent && owners[parent].label == wanted.label)
				break;
		}
		if (parent == model->owners.count)
			CH_PUSH(&model->owners, wanted);
	}
	return parent;
}

static int compare_sizes(const void *a, const void *b)
{
	return CH_COMPARE(((const struct ch_size_row *)a)->size, ((const struct ch_size_row *)b)->size);
}

static void add_size(struct ch_snapshot *model, uint64_t size, uint64_t count)
{
	CH_FOR_EACH (row, &model->sizes) {
		if (row->size == size) {
			row->count += count;
			return;
		}
	}
	CH_PUSH(&model->sizes, (struct ch_size_row){size, count});
	CH_SORT(&model->sizes, compare_sizes);
}

struct ch_row *model_add(struct ch_snapshot *model, const char *path, const char *type,
                         uint64_t count, uint64_t size)
{
	struct ch_row row = {.owner = model_owner(model, path), .tally = {count, count * size}};
	row.type = ch_names_add(&model->names, type);
	CH_PUSH(&model->rows, row);
	ch_tally_add(&model->allocators.items[0].live, row.tally);
	add_size(model, size, count);
	return &model->rows.items[model->rows.count - 1];
}

static void claim_from(struct ch_edges *edges, uint32_t start, bool *seen, uint32_t *queue)
{
	size_t end = 0;
	seen[queue[end++] = start] = true;
	for (size_t next = 0; next < end; next++) {
		for (uint32_t edge = edges->first[queue[next]]; edge < edges->first[queue[next] + 1];
		     edge++) {
			if (seen[edges->target[edge]])
				continue;
			seen[queue[end++] = edges->target[edge]] = true;
			edges->owning_edge[edges->target[edge]] = edge;
		}
	}
}

struct ch_snapshot *model_graph(size_t block_count, const struct model_edge *edges, size_t count)
{
	struct ch_snapshot *model = model_create();
	model_add(model, "g_root", "node", block_count, 16);
	model->has_blocks = true;
	model->row = ch_alloc(block_count, sizeof(uint32_t));
	for (size_t i = 0; i < block_count; i++)
		ch_blocks_add(&model->live, 0x1000 + 32 * i, 16);

	struct ch_edges *graph = &model->edges;
	graph->count = count;
	graph->first = ch_alloc(block_count + 2, sizeof(uint32_t));
	graph->target = ch_alloc(count, sizeof(uint32_t));
	graph->offset = ch_alloc(count, sizeof(uint32_t));
	graph->via = ch_alloc(count, sizeof(uint32_t));
	graph->owning_edge = ch_alloc(block_count, sizeof(uint32_t));
	memset(graph->owning_edge, 0xff, block_count * sizeof(uint32_t));
	for (size_t i = 0; i < count; i++) {
		graph->first[edges[i].source + 1]++;
		graph->target[i] = edges[i].target;
		graph->offset[i] = 8 * (i % 2);
		graph->via[i] = 1;
	}
	for (size_t source = 0; source <= block_count; source++)
		graph->first[source + 1] += graph->first[source];

	CH_AUTO_FREE bool *seen = ch_alloc(block_count + 1, sizeof(*seen));
	CH_AUTO_FREE uint32_t *queue = ch_alloc(block_count + 1, sizeof(*queue));
	claim_from(graph, block_count, seen, queue);
	for (size_t block = 0; block < block_count; block++) {
		if (!seen[block])
			claim_from(graph, block, seen, queue);
	}
	return model;
}

uint32_t model_random(uint64_t *state, uint32_t limit)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (*state >> 32) * limit >> 32;
}

void scratch_enter(void)
{
	char folder[] = P_tmpdir "/coreheap-test-XXXXXX";
	cr_assert(mkdtemp(folder) && chdir(folder) == 0);
}

void scratch_leave(void)
{
	CH_AUTO_FREE char *path = getcwd(NULL, 0);
	DIR *folder = path && strstr(path, "/coreheap-test-") ? opendir(".") : NULL;
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));)
		unlink(entry->d_name);
	closedir(folder);
	rmdir(path);
}

void scratch_write(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "wb");
	cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

void scratch_read(const char *path, struct ch_text *bytes)
{
	FILE *file = fopen(path, "rb");
	cr_assert_not_null(file);
	char buffer[4096];
	ch_text_truncate(bytes, 0);
	for (size_t got; (got = fread(buffer, 1, sizeof(buffer), file));)
		ch_text_add_bytes(bytes, buffer, got);
	fclose(file);
}
