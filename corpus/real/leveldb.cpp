// A ledger in LevelDB.
#include "causes.h"

#include <leveldb/cache.h>
#include <leveldb/db.h>
#include <memory>
#include <string>

struct Ledger {
	std::unique_ptr<leveldb::Cache> block_cache;
	std::unique_ptr<leveldb::DB> db;
} g_ledger;

enum {
	ENTRIES = 82000,
	BATCH = 400
};

static std::string key_of(int number)
{
	return "entry/" + std::to_string(1000000 + number);
}

static void write_entries(int first, int count)
{
	for (int i = first; i < first + count; i++)
		require(g_ledger.db->Put({}, key_of(i), std::string(220, char('A' + i % 26))).ok());
}

static void read_entry(int number)
{
	std::string value;
	require(g_ledger.db->Get({}, key_of(number), &value).ok());
}

// Each iterator pins the memtable that it was made over.
static void forget_iterator(int number)
{
	write_entries(number * BATCH, BATCH);
	g_ledger.db->NewIterator({})->Seek(key_of(number));
}

int main()
{
	g_ledger.block_cache.reset(leveldb::NewLRUCache(512 << 20));
	leveldb::Options options;
	options.create_if_missing = true;
	options.block_cache = g_ledger.block_cache.get();
	leveldb::DB *db;
	require(leveldb::DB::Open(options, "ledger", &db).ok());
	g_ledger.db.reset(db);
	write_entries(0, ENTRIES);
	db->CompactRange(nullptr, nullptr);
	static const cause causes[] = {
	    {"block-cache", 80000, read_entry}, {"iterators", 200, forget_iterator}, {}};
	return grow_on_request(causes);
}
