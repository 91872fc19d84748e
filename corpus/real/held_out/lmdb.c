// A mail store on LMDB.
#include "../causes.h"

#include <lmdb.h>

enum {
	MIB = 1 << 20
};

struct store {
	MDB_env *messages;
	MDB_env *staging;
	MDB_txn *import; // of staging
} g_store;

static MDB_env *open_file(const char *path, size_t size, unsigned flags)
{
	MDB_env *env;
	require(mdb_env_create(&env) == 0 && mdb_env_set_mapsize(env, size) == 0);
	require(mdb_env_open(env, path, MDB_NOSUBDIR | MDB_NOSYNC | flags, 0600) == 0);
	return env;
}

static MDB_txn *begin(MDB_env *env)
{
	MDB_txn *txn;
	require(mdb_txn_begin(env, NULL, 0, &txn) == 0);
	return txn;
}

static int put(MDB_txn *txn, int number)
{
	char name[16];
	char body[900];
	memset(body, 'a' + number % 26, sizeof(body));
	MDB_val key = {snprintf(name, sizeof(name), "%010d", number), name};
	MDB_val value = {sizeof(body), body};
	MDB_dbi table;
	require(mdb_dbi_open(txn, NULL, 0, &table) == 0);
	return mdb_put(txn, table, &key, &value, 0);
}

// The map doubles whenever it is over half full.
static void store_message(int number)
{
	MDB_envinfo info;
	require(mdb_env_info(g_store.messages, &info) == 0);
	if (info.me_last_pgno * 4096 > info.me_mapsize / 2)
		require(mdb_env_set_mapsize(g_store.messages, info.me_mapsize * 2) == 0);
	MDB_txn *txn = begin(g_store.messages);
	require(put(txn, number) == 0 && mdb_txn_commit(txn) == 0);
}

static void import_message(int number)
{
	require(put(g_store.import, number) == 0);
}

// The environment is never closed.
static void count_archive(int number)
{
	(void)number;
	MDB_stat counts;
	require(mdb_env_stat(open_file("archive.mdb", MIB / 4, MDB_RDONLY | MDB_NOLOCK), &counts) == 0);
}

int main(void)
{
	mdb_env_close(open_file("archive.mdb", MIB / 4, 0));
	g_store.messages = open_file("messages.mdb", MIB, MDB_WRITEMAP);
	g_store.staging = open_file("staging.mdb", 64 * MIB, 0);
	g_store.import = begin(g_store.staging);
	static const struct cause causes[] = {{"map", 5000, store_message},
	                                      {"dirty-pages", 8000, import_message},
	                                      {"environments", 80, count_archive},
	                                      {0}};
	return grow_on_request(causes);
}
