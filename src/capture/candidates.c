#include "src/capture/candidates.h"

#include "base/user_error.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

uint64_t ch_file_key(const struct stat *status)
{
	uint64_t identity[] = {status->st_dev, status->st_ino};
	return ch_hash_bytes(identity, sizeof(identity));
}

static void add_failure(ch_candidates *candidates, const char *path, struct ch_error *error)
{
	CH_PUSH(candidates, (struct ch_candidate){.path = ch_strdup(path),
	                                          .status = CH_FILE_FAILED,
	                                          .problem = ch_strdup(error->message)});
	ch_error_destroy(error);
}

static void add_file(ch_candidates *candidates, const char *path, struct ch_map *seen)
{
	struct ch_candidate candidate = {0};
	if (stat(path, &candidate.stat) != 0 || !ch_map_add(seen, ch_file_key(&candidate.stat)))
		return;
	struct ch_error *error = ch_content_of_file(path, &candidate.content);
	if (error) {
		add_failure(candidates, path, error);
	} else if (candidate.content != CH_CONTENT_OTHER) {
		candidate.path = ch_strdup(path);
		CH_PUSH(candidates, candidate);
	}
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct ch_error *visit(FTS *walk, FTSENT *entry, struct ch_map *seen,
                              ch_candidates *candidates)
{
	bool is_operand = entry->fts_level == FTS_ROOTLEVEL;
	int kind = entry->fts_info;
	if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
		errno = entry->fts_errno;
		if (is_operand)
			return ch_error_system("cannot read");
		if (errno != ENOENT)
			add_failure(candidates, entry->fts_path, ch_error_system("cannot read"));
	} else if (kind == FTS_F || kind == FTS_SL) {
		add_file(candidates, entry->fts_path, seen);
	} else if (kind == FTS_D) {
		if (!ch_map_add(seen, ch_file_key(entry->fts_statp)))
			fts_set(walk, entry, FTS_SKIP);
	} else if (is_operand && kind != FTS_DP) {
		return ch_error_create(CH_ERROR_SYSTEM, "this is not a folder or a regular file");
	}
	return NULL;
}

static struct ch_error *search(const char *operand, struct ch_map *seen, ch_candidates *candidates)
{
	CH_AUTO_FREE char *root = ch_strdup(operand);
	FTS *walk =
	    fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
	if (!walk)
		return ch_error_system("cannot read");
	struct ch_error *error = NULL;
	for (FTSENT *entry; !error && (entry = fts_read(walk));)
		error = visit(walk, entry, seen, candidates);
	// The end of the walk clears errno.
	if (!error && errno)
		error = ch_error_system("cannot read");
	fts_close(walk);
	return error;
}

struct ch_error *ch_candidates_find(const ch_words *operands, ch_candidates *candidates)
{
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (operand, operands)
		CH_TRY(ch_error_about(*operand, search(*operand, &seen, candidates)));
	return NULL;
}

void ch_candidates_release(ch_candidates *candidates)
{
	CH_FOR_EACH (candidate, candidates) {
		free(candidate->path);
		free(candidate->problem);
		free(candidate->snapshot_path);
	}
	CH_ARRAY_RELEASE(candidates);
}
