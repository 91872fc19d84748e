#include "src/cli/collect.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

uint64_t ch_file_key(const struct stat *status)
{
	uint64_t identity[] = {status->st_dev, status->st_ino};
	return ch_hash_bytes(identity, sizeof(identity));
}

static void add_failure(ch_finds *finds, const char *path, struct ch_error *error)
{
	CH_PUSH(finds, (struct ch_find){.path = ch_strdup(path),
	                                .status = CH_FIND_FAILED,
	                                .problem = ch_strdup(error->message)});
	ch_error_destroy(error);
}

static void add_file(ch_finds *finds, const char *path, struct ch_map *seen)
{
	struct ch_find find = {0};
	if (stat(path, &find.stat) != 0 || !ch_map_add(seen, ch_file_key(&find.stat)))
		return;
	struct ch_error *error = ch_content_of_file(path, &find.content);
	if (error) {
		add_failure(finds, path, error);
	} else if (find.content != CH_CONTENT_OTHER) {
		find.path = ch_strdup(path);
		CH_PUSH(finds, find);
	}
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct ch_error *visit(FTS *walk, FTSENT *entry, struct ch_map *seen, ch_finds *finds)
{
	bool is_operand = entry->fts_level == FTS_ROOTLEVEL;
	int kind = entry->fts_info;
	if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
		errno = entry->fts_errno;
		if (is_operand)
			return ch_error_system("cannot read");
		if (errno != ENOENT)
			add_failure(finds, entry->fts_path, ch_error_system("cannot read"));
	} else if (kind == FTS_F || kind == FTS_SL) {
		add_file(finds, entry->fts_path, seen);
	} else if (kind == FTS_D) {
		if (!ch_map_add(seen, ch_file_key(entry->fts_statp)))
			fts_set(walk, entry, FTS_SKIP);
	} else if (is_operand && kind != FTS_DP) {
		return ch_error_create(CH_ERROR_SYSTEM, "this is not a folder or a regular file");
	}
	return NULL;
}

static struct ch_error *search(const char *operand, struct ch_map *seen, ch_finds *finds)
{
	CH_AUTO_FREE char *root = ch_strdup(operand);
	FTS *walk =
	    fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
	if (!walk)
		return ch_error_system("cannot read");
	struct ch_error *error = NULL;
	for (FTSENT *entry; !error && (entry = fts_read(walk));)
		error = visit(walk, entry, seen, finds);
	// The end of the walk clears errno.
	if (!error && errno)
		error = ch_error_system("cannot read");
	fts_close(walk);
	return error;
}

struct ch_error *ch_collect_find(const ch_words *operands, ch_finds *finds)
{
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (operand, operands)
		CH_TRY(ch_error_about(*operand, search(*operand, &seen, finds)));
	return NULL;
}

void ch_finds_release(ch_finds *finds)
{
	CH_FOR_EACH (find, finds) {
		free(find->path);
		free(find->problem);
		free(find->snapshot_path);
	}
	CH_ARRAY_RELEASE(finds);
}
