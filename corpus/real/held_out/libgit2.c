// A wiki that keeps its pages in Git, on libgit2.
#include "../causes.h"

#include <git2.h>
#include <git2/sys/mempack.h>

struct wiki {
	git_odb *objects;
	git_index *staged;
} g_wiki;

// The backend in memory is never written out or reset.
static void save_page(int number)
{
	char text[1024];
	int length = snprintf(text, sizeof(text), "%0*d\n", 300 + number % 700, number);
	git_oid id;
	require(git_odb_write(&id, g_wiki.objects, text, length, GIT_OBJECT_BLOB) == 0);
}

static void stage_page(int number)
{
	char path[96];
	int length = snprintf(path, sizeof(path), "pages/drafts/meeting-notes-%08d.md", number);
	git_index_entry entry = {.mode = GIT_FILEMODE_BLOB, .path = path};
	require(git_odb_hash(&entry.id, path, length, GIT_OBJECT_BLOB) == 0);
	require(git_index_add(g_wiki.staged, &entry) == 0);
}

// There is no git_patch_free.
static void compare_revisions(int number)
{
	static const char before[] = "Title\n\nFirst draft\n";
	char after[64];
	int length = snprintf(after, sizeof(after), "Title\n\nRevision %d\n", number);
	git_patch *patch;
	require(git_patch_from_buffers(&patch, before, strlen(before), "page.md", after, length,
	                               "page.md", NULL) == 0);
}

int main(void)
{
	git_odb_backend *memory;
	require(git_libgit2_init() > 0 && git_index_new(&g_wiki.staged) == 0);
	require(git_odb_new(&g_wiki.objects) == 0 && git_mempack_new(&memory) == 0);
	require(git_odb_add_backend(g_wiki.objects, memory, 1) == 0);
	static const struct cause causes[] = {{"mempack", 14000, save_page},
	                                      {"index", 50000, stage_page},
	                                      {"patches", 7000, compare_revisions},
	                                      {0}};
	return grow_on_request(causes);
}
