// An exporter of history on Subversion's libraries, which allocate from the pools of APR.
#include "../causes.h"

#include <apr_general.h>
#include <apr_strings.h>
#include <svn_hash.h>
#include <svn_mergeinfo.h>
#include <svn_pools.h>
#include <svn_props.h>
#include <svn_string.h>

struct exporter {
	apr_pool_t *session_pool, *iteration_pool, *log_pool;
	apr_hash_t *log_entries;
	unsigned merged_branches;
} g_exporter;

static void count_merges(int revision, apr_pool_t *pool)
{
	const char *text =
	    apr_psprintf(pool, "/trunk:1-%d\n/branches/stable:3,7-9,%d", revision + 2, revision + 20);
	svn_mergeinfo_t merges;
	require(svn_mergeinfo_parse(&merges, text, pool) == SVN_NO_ERROR);
	g_exporter.merged_branches += apr_hash_count(merges);
}

// Each turn should begin with svn_pool_clear.
static void export_revision(int number)
{
	count_merges(number, g_exporter.iteration_pool);
}

static void cache_log_entry(int number)
{
	apr_pool_t *pool = g_exporter.log_pool;
	svn_log_entry_t *entry = svn_log_entry_create(pool);
	entry->revision = number;
	entry->revprops = apr_hash_make(pool);
	svn_hash_sets(entry->revprops, SVN_PROP_REVISION_AUTHOR, svn_string_create("builder", pool));
	svn_hash_sets(entry->revprops, SVN_PROP_REVISION_LOG,
	              svn_string_createf(pool, "Update the translations for build %d", number));
	apr_hash_set(g_exporter.log_entries, &entry->revision, sizeof(entry->revision), entry);
}

// The request's pool is never destroyed, so its parent keeps it.
static void answer_request(int number)
{
	count_merges(number, svn_pool_create(g_exporter.session_pool));
}

int main(void)
{
	require(apr_initialize() == APR_SUCCESS);
	apr_pool_t *root = svn_pool_create(NULL);
	g_exporter.session_pool = svn_pool_create(root);
	g_exporter.iteration_pool = svn_pool_create(root);
	g_exporter.log_pool = svn_pool_create(root);
	g_exporter.log_entries = apr_hash_make(g_exporter.log_pool);
	static const struct cause causes[] = {{"iteration-pool", 8000, export_revision},
	                                      {"log-cache", 16000, cache_log_entry},
	                                      {"subpools", 1200, answer_request},
	                                      {0}};
	return grow_on_request(causes);
}
